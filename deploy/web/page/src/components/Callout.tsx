import type { ComponentChildren } from "preact";
import { Icon, type IconName } from "./Icon";
import { Words } from "./Words";

export type Tone = "neutral" | "good" | "warning" | "bad";

export const TONE_ICONS: Record<Tone, IconName> = {
  neutral: "info",
  good: "check",
  warning: "warning",
  bad: "warning",
};

interface Props {
  tone: Tone;
  icon?: IconName;
  title?: string;
  children?: ComponentChildren;
}

/** A message that stands out. A screen reader reads a bad one at once. */
export function Callout({ tone, icon = TONE_ICONS[tone], title, children }: Props) {
  return (
    <div class={`callout tone-${tone}`} role={tone === "bad" ? "alert" : undefined}>
      <Icon name={icon} />
      <div>
        {title && <strong>{title}</strong>}
        {children}
      </div>
    </div>
  );
}

/** Why something has failed, if it has. */
export function Problem({ error }: { error?: string | null }) {
  if (!error) return null;
  return (
    <Callout tone="bad">
      <p>
        <Words text={error} />
      </p>
    </Callout>
  );
}
