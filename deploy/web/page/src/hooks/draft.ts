import { useState } from "preact/hooks";

export interface Binding<T> {
  value: T;
  onChange: (value: T) => void;
}

/** A form's values. `bind` gives the props for the field that edits one of them. */
export function useDraft<T extends object>(initial: T) {
  const [draft, setDraft] = useState(initial);
  const bind = <Key extends keyof T>(key: Key): Binding<T[Key]> => ({
    value: draft[key],
    onChange: (value) => setDraft((draft) => ({ ...draft, [key]: value })),
  });
  return { draft, setDraft, bind };
}
