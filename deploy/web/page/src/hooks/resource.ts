import { useEffect, useState } from "preact/hooks";
import { useLink } from "./live";

export interface Resource<T> {
  /** `undefined` until it has first been loaded. */
  value?: T;
  error?: string;
  reload: () => void;
  /** For a change that the server has confirmed. */
  update: (change: (value: T) => T) => void;
}

/** Loads something, and loads it again when one of `inputs` changes or the link comes back. */
export function useResource<T>(load: () => Promise<T>, inputs: unknown[] = []): Resource<T> {
  const [{ value, error }, setLoaded] = useState<{ value?: T; error?: string }>({});
  const [reloads, setReloads] = useState(0);
  const { reconnections } = useLink();

  useEffect(() => {
    let isWanted = true;
    load().then(
      (value) => isWanted && setLoaded({ value }),
      (error: Error) => isWanted && setLoaded(({ value }) => ({ value, error: error.message })),
    );
    return () => {
      isWanted = false;
    };
  }, [reloads, reconnections, ...inputs]);

  return {
    value,
    error,
    reload: () => setReloads((count) => count + 1),
    update: (change) => setLoaded(({ value }) => ({ value: value && change(value) })),
  };
}
