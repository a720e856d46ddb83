import type { Weekday } from "../../api";

export const WEEKDAYS: { value: Weekday; text: string; name: string }[] = [
  { value: "mon", text: "Mon", name: "Monday" },
  { value: "tue", text: "Tue", name: "Tuesday" },
  { value: "wed", text: "Wed", name: "Wednesday" },
  { value: "thu", text: "Thu", name: "Thursday" },
  { value: "fri", text: "Fri", name: "Friday" },
  { value: "sat", text: "Sat", name: "Saturday" },
  { value: "sun", text: "Sun", name: "Sunday" },
];

export function describeDays(days: Weekday[]): string {
  const chosen = WEEKDAYS.filter(({ value }) => days.includes(value));
  if (chosen.length === WEEKDAYS.length) return "Every day";
  const list = chosen.map(({ text }) => text).join(", ");
  return list === "Mon, Tue, Wed, Thu, Fri" ? "Monday to Friday" : list;
}
