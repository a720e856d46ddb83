// What became of an egg, in the owner's words.

import type { Fate } from "./api";

/** The fates that are drawn alike. */
export type FateGroup = "waiting" | "collected" | "unconfirmed" | "left";

export const FATE_GROUPS: Record<FateGroup, string> = {
  waiting: "To collect",
  collected: "Collected",
  unconfirmed: "Unconfirmed",
  left: "Left behind",
};

export const FATE_REASONS: Record<Fate, string> = {
  waiting: "The robot has not picked it up yet.",
  collected: "The robot put it in the basket.",
  unconfirmed: "The robot picked it up, but is not sure that it is in the basket.",
  unreachable: "There was no way to it, no room for the arm, or hens were in the way.",
  not_grasped: "The robot tried several times, but could not pick it up.",
  not_seen_again: "It was gone, or the robot could not see it well enough from nearby.",
  basket_full: "The basket was full.",
  battery_low: "The battery was low.",
  sent_home: "The robot was sent home first.",
  interrupted: "The mission was interrupted first.",
};

export function groupOf(fate: Fate): FateGroup {
  return fate === "waiting" || fate === "collected" || fate === "unconfirmed" ? fate : "left";
}
