import { useEffect, useRef, useState } from "preact/hooks";
import { useLiveState } from "../../hooks/live";

/** The server writes the history a moment after the state has changed. */
const WRITE_DELAY_MS = 1000;

/** A number that grows when the history has changed, as an input of what is loaded from it. */
export function useHistoryRevision(): number {
  const state = useLiveState();
  const robot = state?.robot;
  const facts = state && [state.next_run?.time, robot?.mission.outcome, robot?.eggs.map((egg) => egg.fate)].join();
  const [revision, setRevision] = useState(0);
  const known = useRef(facts);

  useEffect(() => {
    known.current ??= facts;
    if (facts === undefined || facts === known.current) return;
    const timer = setTimeout(() => {
      known.current = facts;
      setRevision((revision) => revision + 1);
    }, WRITE_DELAY_MS);
    return () => clearTimeout(timer);
  }, [facts]);

  return revision;
}
