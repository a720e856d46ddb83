import { useEffect, useState } from "preact/hooks";

interface Timing {
  /** The least time between the starts of two requests. */
  periodMs: number;
  /** An answer is dropped when it is this old. */
  maxAgeMs: number;
}

export interface Polled<T> {
  value?: T;
  /** Whether there is no value because the answers have stopped, rather than because the first is still to come. */
  isOverdue: boolean;
}

/**
 * Asks again and again, one request at a time, while the tab is visible. It never gives an old value.
 * `load` must be the same function in each render.
 */
export function usePolling<T>(
  load: (signal: AbortSignal, last?: T) => Promise<T>,
  { periodMs, maxAgeMs }: Timing,
): Polled<T> {
  const [polled, setPolled] = useState<Polled<T>>({ isOverdue: false });

  useEffect(() => {
    let controller: AbortController;
    let expiry: number | undefined;

    function show(value?: T) {
      setPolled({ value, isOverdue: false });
      clearTimeout(expiry);
      expiry = window.setTimeout(() => setPolled({ isOverdue: true }), maxAgeMs);
    }

    async function poll(signal: AbortSignal) {
      let last: T | undefined;
      while (!signal.aborted) {
        const period = new Promise((resolve) => setTimeout(resolve, periodMs));
        try {
          last = await load(signal, last);
          if (!signal.aborted) show(last);
        } catch {
          // A failure shows once the last value has expired.
        }
        await period;
      }
    }

    function restart() {
      controller?.abort();
      controller = new AbortController();
      show(undefined);
      if (!document.hidden) void poll(controller.signal);
    }

    restart();
    document.addEventListener("visibilitychange", restart);
    return () => {
      document.removeEventListener("visibilitychange", restart);
      controller.abort();
      clearTimeout(expiry);
    };
  }, [load, periodMs, maxAgeMs]);

  return polled;
}
