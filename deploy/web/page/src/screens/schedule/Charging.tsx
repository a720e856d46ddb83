import { api } from "../../api";
import { Button } from "../../components/Button";
import { Callout, Problem } from "../../components/Callout";
import { useAction } from "../../hooks/action";
import { useLiveState } from "../../hooks/live";
import { useResource } from "../../hooks/resource";

/** A robot never drives off while it may be plugged in. This settles the matter for one that cannot tell. */
export function Charging() {
  const isUnknown = useLiveState()?.robot?.battery.charger === "unknown";
  const charging = useResource(api.charging);
  const saving = useAction();
  const offRobot = charging.value?.off_robot;

  const answer = (text: string, isOffRobot: boolean) => (
    <>
      <Button busy={saving.isBusy} onClick={() => saving.run(() => api.setCharging(isOffRobot).then(charging.reload))}>
        {text}
      </Button>
      <Problem error={saving.error} />
    </>
  );

  if (offRobot) {
    return (
      <Callout tone="neutral" icon="battery">
        <p>You take the battery out to charge it, so the robot is never plugged in.</p>
        {answer("That is no longer true", false)}
      </Callout>
    );
  }
  if (!isUnknown) return null;
  if (offRobot === undefined) return <Problem error={charging.error} />;
  if (offRobot === null) {
    return (
      <Callout tone="warning" icon="battery" title="Plug the charger in once">
        <p>The robot must sense its charger once, to know that the wire works. Until then, schedules are skipped.</p>
      </Callout>
    );
  }
  return (
    <Callout tone="warning" icon="battery" title="How do you charge the battery?">
      <p>
        This robot cannot tell whether it is plugged in, so schedules are skipped. Wire the charger's socket as the
        manual shows, or confirm that you never charge the battery in the robot.
      </p>
      {answer("I take the battery out to charge it", true)}
    </Callout>
  );
}
