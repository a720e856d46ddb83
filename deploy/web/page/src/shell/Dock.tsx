// What is on every screen: the robot's state in a few words, and Stop.

import { useRef, useState } from "preact/hooks";
import { api, NoAnswer, type State } from "../api";
import { Button } from "../components/Button";
import type { Tone } from "../components/Callout";
import { Icon } from "../components/Icon";
import { OrderButton, ORDERS } from "../components/OrderButton";
import { Words } from "../components/Words";
import { percent } from "../format";
import { useLink, useLiveState } from "../hooks/live";
import { TASKS, useDismissalOfOldTask, useRunningTask } from "../tasks";
import { Notice, notify } from "./Notice";

/** The owner is warned after this time, while the request goes on. */
const STOP_PATIENCE_MS = 1500;
const NO_ANSWER = "It did not answer, and may still be moving. Use the stop button or the power switch on the robot.";

export function useHeadline(): string {
  const { status } = useLink();
  return useLiveState()?.summary.headline ?? (status === "lost" ? "Link lost" : "Connecting…");
}

export function Dock({ screen }: { screen: string }) {
  const state = useLiveState();
  const headline = useHeadline();
  const isLost = useLink().status === "lost";
  const { stop, alarm, dismissAlarm } = useStop();

  return (
    <section class="dock" aria-label="Robot">
      <div class="dock-messages">
        <Notice />
        {alarm && (
          <div class="alarm" role="alert">
            <div>
              <strong>The stop is not confirmed!</strong>
              <p>
                <Words text={alarm} />
              </p>
            </div>
            <Button kind="quiet" icon="close" label="Dismiss the warning" onClick={dismissAlarm} />
          </div>
        )}
      </div>
      <TaskLink screen={screen} />
      <p class={`dock-headline tone-${isLost ? "bad" : toneOf(state)}`} role="status" aria-label="State">
        {headline}
      </p>
      {state?.robot && ORDERS.release.applies(state.robot) && <OrderButton order="release" />}
      {/* A browser sends no click while another finger is down, or after the finger has slid. */}
      <button type="button" class="stop" onPointerDown={stop} onClick={stop}>
        <Icon name="stop" />
        Stop
      </button>
    </section>
  );
}

function toneOf(state?: State): Tone {
  if (!state) return "neutral";
  if (state.summary.needs_help) return "bad";
  return state.robot?.state === "stopped" || state.robot?.state === "paused" ? "warning" : "good";
}

/** The alarm stays until a stop is confirmed, or the owner dismisses it. */
function useStop() {
  const [alarm, setAlarm] = useState<string>();
  const presses = useRef({ sent: 0, confirmed: 0 }).current;

  async function stop() {
    const press = ++presses.sent;
    const warn = (text: string) => press > presses.confirmed && setAlarm(text);
    const patience = setTimeout(() => warn(NO_ANSWER), STOP_PATIENCE_MS);
    try {
      notify((await api.stop()).words);
      presses.confirmed = Math.max(presses.confirmed, press);
      setAlarm(undefined);
    } catch (error) {
      warn(error instanceof NoAnswer ? NO_ANSWER : (error as Error).message);
    } finally {
      clearTimeout(patience);
    }
  }

  return { stop, alarm, dismissAlarm: () => setAlarm(undefined) };
}

function TaskLink({ screen }: { screen: string }) {
  const task = useRunningTask();
  useDismissalOfOldTask();
  if (!task || screen === TASKS[task.kind].screen) return null;
  const { title, screen: taskScreen } = TASKS[task.kind];
  return (
    <a class="task-link" href={`#/${taskScreen}`}>
      <span class="spinner" />
      <span class="grow">{title}</span>
      {task.question ? "Answer" : task.progress !== null && percent(task.progress)}
      <Icon name="right" />
    </a>
  );
}
