// The robot's state as it is now, for every part of the page.

import { createContext, type ComponentChildren } from "preact";
import { useContext, useMemo, useRef } from "preact/hooks";
import { api, type State } from "../api";
import { usePolling } from "./polling";

const TIMING = { periodMs: 250, maxAgeMs: 1500 };

/** What changes seldom. */
export interface Link {
  status: "connecting" | "live" | "lost";
  /** How often the link has come back. Whatever was loaded before then may have changed. */
  reconnections: number;
  /** The robot's, in which all times are shown. */
  timeZone?: string;
}

const FIRST_LINK: Link = { status: "connecting", reconnections: 0 };
const StateContext = createContext<State | undefined>(undefined);
const LinkContext = createContext(FIRST_LINK);

/** It is `undefined` unless the link is live, so old state cannot be shown by mistake. */
export const useLiveState = () => useContext(StateContext);
export const useLink = () => useContext(LinkContext);

export function LiveProvider({ children }: { children: ComponentChildren }) {
  const { value: state, isOverdue } = usePolling(api.state, TIMING);
  const status = state ? "live" : isOverdue ? "lost" : "connecting";
  const last = useRef(FIRST_LINK);
  const timeZone = state?.time_zone ?? last.current.timeZone;

  last.current = useMemo(() => {
    const before = last.current;
    if (status === before.status && timeZone === before.timeZone) return before;
    const isBack = status === "live" && before.status !== "live" && before !== FIRST_LINK;
    return { status, timeZone, reconnections: before.reconnections + Number(isBack) };
  }, [status, timeZone]);

  return (
    <LinkContext.Provider value={last.current}>
      <StateContext.Provider value={state}>{children}</StateContext.Provider>
    </LinkContext.Provider>
  );
}
