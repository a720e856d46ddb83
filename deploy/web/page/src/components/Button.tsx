import type { ComponentChildren } from "preact";
import { Icon, type IconName } from "./Icon";

export interface ButtonProps {
  kind?: "plain" | "primary" | "danger" | "quiet";
  type?: "button" | "submit";
  icon?: IconName;
  /** Its name, if the children do not give all of it. */
  label?: string;
  disabled?: boolean;
  busy?: boolean;
  onClick?: () => void;
  children?: ComponentChildren;
}

/** A disabled one keeps the focus, so that a keyboard's user does not lose their place while it is busy. */
export function Button({
  kind = "plain",
  type = "button",
  icon,
  label,
  disabled,
  busy,
  onClick,
  children,
}: ButtonProps) {
  const isOff = disabled || busy;
  return (
    <button
      type={type}
      class={`button ${kind}`}
      aria-label={label}
      aria-disabled={isOff}
      onClick={(event) => (isOff ? event.preventDefault() : onClick?.())}
    >
      {busy ? <span class="spinner" /> : icon && <Icon name={icon} />}
      {children && <span>{children}</span>}
    </button>
  );
}
