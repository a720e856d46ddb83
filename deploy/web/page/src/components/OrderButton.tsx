import { api, type Order, type Robot, type StateName } from "../api";
import { useAction } from "../hooks/action";
import { useLiveState } from "../hooks/live";
import { notify } from "../shell/Notice";
import { Button, type ButtonProps } from "./Button";
import type { IconName } from "./Icon";

const isIn = (robot: Robot, ...states: StateName[]) => states.includes(robot.state);
const isHeld = (robot: Robot) => isIn(robot, "stopped", "fault");
const isCollecting = (robot: Robot) => isIn(robot, "searching", "approaching", "grasping");
const isResting = (robot: Robot) => isIn(robot, "idle", "done");

/** An order applies if it can change something. The controller may still refuse it, and then says why. */
export const ORDERS: Record<Order, { text: string; icon: IconName; applies: (robot: Robot) => boolean }> = {
  start: { text: "Start", icon: "play", applies: (robot) => !isHeld(robot) && !isCollecting(robot) },
  pause: {
    text: "Pause",
    icon: "pause",
    applies: (robot) => isCollecting(robot) || isIn(robot, "returning", "driving"),
  },
  home: {
    text: "Home",
    icon: "home",
    applies: (robot) => !isHeld(robot) && robot.state !== "returning" && !(isResting(robot) && robot.at_home),
  },
  drive: { text: "Start driving", icon: "joystick", applies: (robot) => !isHeld(robot) && robot.state !== "driving" },
  emptied: { text: "Emptied", icon: "basket", applies: () => true },
  release: { text: "Release", icon: "unlock", applies: isHeld },
  placed: {
    text: "Placed",
    icon: "pin",
    applies: (robot) => robot.has_pen && !robot.at_home && (isResting(robot) || robot.state === "paused"),
  },
};

/** Sends an order, and shows the words of its receipt. */
export function OrderButton({ order, kind }: { order: Order; kind?: ButtonProps["kind"] }) {
  const state = useLiveState();
  const sending = useAction();
  const { text, icon, applies } = ORDERS[order];

  const send = (stamp: number) =>
    api.order(order, stamp).then(
      ({ words }) => notify(words),
      (error: Error) => notify(error.message, "warning"),
    );

  return (
    <Button
      kind={kind}
      icon={icon}
      disabled={!state?.robot || !applies(state.robot)}
      busy={sending.isBusy}
      onClick={() => state && sending.run(() => send(state.stamp))}
    >
      {text}
    </Button>
  );
}
