/** The key to a picture. Each swatch gets its looks from the class `swatch-NAME`. */
export function Legend({ entries }: { entries: Record<string, string> }) {
  return (
    <ul class="legend" aria-label="Legend">
      {Object.entries(entries).map(([name, text]) => (
        <li key={name}>
          <span class={`swatch swatch-${name}`} />
          {text}
        </li>
      ))}
    </ul>
  );
}
