/** A sentence whose `backticked` words are shown as code. It is never read as HTML. */
export function Words({ text }: { text: string }) {
  return <>{text.split(/`([^`]+)`/).map((part, index) => (index % 2 ? <code>{part}</code> : part))}</>;
}
