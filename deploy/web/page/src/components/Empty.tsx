import type { ComponentChildren } from "preact";
import { Icon, type IconName } from "./Icon";

/** Stands in for something that is not there, and says why. */
export function Empty({ icon, title, children }: { icon: IconName; title: string; children?: ComponentChildren }) {
  return (
    <div class="empty">
      <Icon name={icon} />
      <strong>{title}</strong>
      {children && <p>{children}</p>}
    </div>
  );
}
