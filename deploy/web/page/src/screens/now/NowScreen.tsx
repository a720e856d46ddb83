import { Callout } from "../../components/Callout";
import { LivePicture } from "../../components/LivePicture";
import { OrderButton, ORDERS } from "../../components/OrderButton";
import { Screen } from "../../components/Screen";
import { Words } from "../../components/Words";
import type { State } from "../../api";
import { count, duration } from "../../format";
import { useLiveState } from "../../hooks/live";
import { useHeadline } from "../../shell/Dock";
import { Tiles } from "./Tiles";

export function NowScreen() {
  const state = useLiveState();
  const robot = state?.robot;
  return (
    <Screen title="Now" heading={useHeadline()}>
      {state && <Detail state={state} />}
      <div class="columns wide-first">
        <LivePicture />
        <div class="stack">
          <div class="orders" role="group" aria-label="Orders">
            <OrderButton order="start" kind="primary" />
            <OrderButton order="pause" />
            <OrderButton order="home" />
            <OrderButton order="emptied" />
          </div>
          {robot && ORDERS.placed.applies(robot) && (
            <div class="card row">
              <p class="grow muted">Have you carried the robot to its home?</p>
              <OrderButton order="placed" />
            </div>
          )}
          <Tiles state={state} />
        </div>
      </div>
    </Screen>
  );
}

function Detail({ state }: { state: State }) {
  const { summary, robot } = state;
  const text = <Words text={summary.detail || progressOf(state)} />;
  if (summary.needs_help) {
    return (
      <Callout tone="bad">
        <p>{text}</p>
        {!robot && (
          <a class="button plain" href="#/setup/checks">
            Run the checks
          </a>
        )}
      </Callout>
    );
  }
  return (
    <>
      <p class="lead">{text}</p>
      {robot && !robot.has_pen && (
        <a class="button primary" href="#/setup">
          Go to the set-up
        </a>
      )}
    </>
  );
}

/** For when the robot has nothing more to say. */
function progressOf({ robot }: State): string {
  if (robot?.mission.outcome !== "under_way") return robot?.at_home ? "It is resting until the next mission." : "";
  const time = `It has been out for ${duration(robot.mission.seconds)}`;
  return robot.mission.purpose === "collect"
    ? `${time}, and has found ${count(robot.eggs.length, "egg")}.`
    : `${time}.`;
}
