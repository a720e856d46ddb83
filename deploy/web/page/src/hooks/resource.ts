import { useEffect, useRef, useState } from "preact/hooks";
import { useLink } from "./live";

export interface Resource<T> {
  /** `undefined` until it has first been loaded. */
  value?: T;
  error?: string;
  reload: () => void;
  /** For a change that the server has confirmed. */
  update: (change: (value: T) => T) => void;
  /** For a request that replaces all of `value`. It is refused if that would undo a change which is not shown yet. */
  overwrite: (save: () => Promise<unknown>) => Promise<void>;
}

/** Loads something, and loads it again when one of `inputs` changes or the link comes back. */
export function useResource<T>(load: () => Promise<T>, inputs: unknown[] = []): Resource<T> {
  const [{ value, error }, setLoaded] = useState<{ value?: T; error?: string }>({});
  const [reloads, setReloads] = useState(0);
  const { reconnections } = useLink();
  const lastSave = useRef<Promise<unknown>>(Promise.resolve());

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

  async function saveIfCurrent(save: () => Promise<unknown>) {
    const isCurrent = JSON.stringify(await load()) === JSON.stringify(value);
    if (isCurrent) await save();
    setLoaded({ value: await load() });
    if (!isCurrent) throw new Error("This has just been changed, perhaps on another device. Check it, and try again.");
  }

  function overwrite(save: () => Promise<unknown>) {
    const saving = lastSave.current.then(() => saveIfCurrent(save));
    lastSave.current = saving.catch(() => {});
    return saving;
  }

  return {
    overwrite,
    value,
    error,
    reload: () => setReloads((count) => count + 1),
    update: (change) => setLoaded(({ value }) => ({ value: value && change(value) })),
  };
}
