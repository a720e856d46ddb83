// How a mission went, in the owner's words.

import type { Mission, Outcome } from "../../api";
import type { Tone } from "../../components/Callout";
import type { IconName } from "../../components/Icon";
import { groupOf, type FateGroup } from "../../fates";
import { count } from "../../format";

export const OUTCOMES: Record<Outcome, { text: string; tone: Tone; icon: IconName }> = {
  under_way: { text: "Under way", tone: "neutral", icon: "play" },
  searched: { text: "Searched the whole pen", tone: "good", icon: "check" },
  basket_full: { text: "Filled its basket", tone: "good", icon: "basket" },
  battery_low: { text: "Came home with a low battery", tone: "warning", icon: "battery" },
  sent_home: { text: "Sent home", tone: "neutral", icon: "home" },
  gave_up: { text: "Gave up", tone: "warning", icon: "warning" },
  failed: { text: "Failed", tone: "bad", icon: "warning" },
  interrupted: { text: "Interrupted", tone: "warning", icon: "warning" },
  skipped: { text: "Skipped", tone: "neutral", icon: "skip" },
};

/** Such as "3 eggs collected, 1 left". */
export function tally({ eggs }: Mission): string {
  if (eggs.length === 0) return "No eggs found";
  const number = (group: FateGroup) => eggs.filter((egg) => groupOf(egg.fate) === group).length;
  const others = (["unconfirmed", "waiting", "left"] as const).filter((group) => number(group) > 0);
  return [`${count(number("collected"), "egg")} collected`, ...others.map((group) => `${number(group)} ${group}`)].join(
    ", ",
  );
}
