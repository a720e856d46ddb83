import type { ComponentChildren } from "preact";
import { useLayoutEffect } from "preact/hooks";
import { useLink, useLiveState } from "../hooks/live";
import { Callout } from "./Callout";
import { Icon } from "./Icon";

interface Props {
  title: string;
  /** Shown in place of the title. */
  heading?: string;
  /** The screen above this one. */
  parent?: { href: string; title: string };
  children: ComponentChildren;
}

export function Screen({ title, heading = title, parent, children }: Props) {
  const isLost = useLink().status === "lost";
  const isSimulated = useLiveState()?.simulated;
  useLayoutEffect(() => {
    document.title = `${title} · Clutch`;
  }, [title]);

  return (
    <>
      <header class="screen-header">
        {parent && (
          <a class="button quiet" href={parent.href} aria-label={`Back to ${parent.title}`}>
            <Icon name="left" />
          </a>
        )}
        <h1 tabIndex={-1}>{heading}</h1>
        {isSimulated && <span class="badge tone-warning">Simulated</span>}
      </header>
      {isLost && (
        <Callout tone="bad" icon="offline" title="The link to the robot is lost">
          <p>The robot may still be moving. This page keeps trying to reach it.</p>
        </Callout>
      )}
      {children}
    </>
  );
}
