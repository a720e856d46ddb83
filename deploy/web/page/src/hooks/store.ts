import { useLayoutEffect, useState } from "preact/hooks";

/** A value that outlasts the screens. A component that calls `use` follows it. */
export function createStore<T>(value: T) {
  const listeners = new Set<(value: T) => void>();
  return {
    set(newValue: T) {
      value = newValue;
      listeners.forEach((listener) => listener(value));
    },
    use(): T {
      const [, rerender] = useState(value);
      useLayoutEffect(() => {
        listeners.add(rerender);
        return () => listeners.delete(rerender);
      }, []);
      return value;
    },
  };
}
