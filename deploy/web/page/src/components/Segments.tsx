interface Props<T> {
  label: string;
  options: readonly { value: T; text: string; name?: string }[];
  isChosen: (value: T) => boolean;
  onPress: (value: T) => void;
}

/** A row of buttons, each of which is on or off. */
export function Segments<T>({ label, options, isChosen, onPress }: Props<T>) {
  return (
    <div class="segments" role="group" aria-label={label}>
      {options.map(({ value, text, name }) => (
        <button type="button" aria-label={name} aria-pressed={isChosen(value)} onClick={() => onPress(value)}>
          {text}
        </button>
      ))}
    </div>
  );
}
