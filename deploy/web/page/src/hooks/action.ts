import { useState } from "preact/hooks";

export interface Action {
  /** It never throws: a failure goes into `error`. */
  run: (work: () => Promise<unknown>) => Promise<void>;
  isBusy: boolean;
  error?: string;
}

/** Follows something that the owner has asked for, until it is done or has failed. */
export function useAction(): Action {
  const [progress, setProgress] = useState<Omit<Action, "run">>({ isBusy: false });

  async function run(work: () => Promise<unknown>) {
    setProgress({ isBusy: true });
    try {
      await work();
      setProgress({ isBusy: false });
    } catch (error) {
      setProgress({ isBusy: false, error: (error as Error).message });
    }
  }

  return { run, ...progress };
}
