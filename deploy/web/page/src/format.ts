// Numbers and times, as the owner reads them. Dates are English, in the order that this device prefers.

import type { Timestamp } from "./api";

const LOCALE = navigator.languages.find((language) => language.startsWith("en")) ?? "en-GB";

export const count = (number: number, noun: string) => `${number} ${noun}${number === 1 ? "" : "s"}`;
export const capitalised = (text: string) => text.charAt(0).toUpperCase() + text.slice(1);
export const percent = (share: number) => `${Math.round(100 * share)}%`;

/** The program's commands write in lower case, with no full stop. */
export const sentence = (text: string) => capitalised(text) + (/[.?!:]$/.test(text) ? "" : ".");

export function duration(seconds: number): string {
  return seconds < 90 ? `${Math.round(seconds)} s` : `${Math.round(seconds / 60)} min`;
}

function formatTime(time: Timestamp, options: Intl.DateTimeFormatOptions): string {
  try {
    return new Date(time).toLocaleString(LOCALE, options);
  } catch {
    // The robot may know a time zone that this browser does not.
    return new Date(time).toLocaleString(LOCALE, { ...options, timeZone: undefined });
  }
}

const HAS_AM_AND_PM = Intl.DateTimeFormat(LOCALE, { hour: "numeric" }).resolvedOptions().hour12;
const TIME = { hour: HAS_AM_AND_PM ? "numeric" : "2-digit", minute: "2-digit" } as const;
const DATE = { day: "numeric", month: "short" } as const;

export const weekdayAndTime = (time: Timestamp, timeZone?: string) =>
  formatTime(time, { weekday: "short", ...TIME, timeZone });

export const dateAndTime = (time: Timestamp | null, timeZone?: string) =>
  time ? formatTime(time, { weekday: "short", ...DATE, ...TIME, timeZone }) : "At an unknown time";

/** For a date with no time zone, such as 2027-03-14. */
export const calendarDate = (date: string) => formatTime(`${date}T00:00:00Z`, { ...DATE, timeZone: "UTC" });

/** For a time with no date, such as 06:30:00. */
export const timeOfDay = (time: string) => formatTime(`2000-01-01T${time}Z`, { ...TIME, timeZone: "UTC" });
