import { useLayoutEffect, useRef } from "preact/hooks";

/**
 * For something that opens in place, such as a form. It takes the focus, and gives it back when it closes.
 * The element needs `tabIndex={-1}`.
 */
export function useFocusWhileOpen<T extends HTMLElement>() {
  const element = useRef<T>(null);
  useLayoutEffect(() => {
    const opener = document.activeElement as HTMLElement | null;
    element.current?.focus({ preventScroll: true });
    element.current?.scrollIntoView({ block: "nearest" });
    return () =>
      queueMicrotask(() => {
        if (document.activeElement !== document.body) return;
        const target = opener?.isConnected ? opener : document.querySelector("h1");
        target?.focus({ preventScroll: true });
      });
  }, []);
  return element;
}
