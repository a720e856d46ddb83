// The time and the time zone by which schedules run.

import { api } from "../../api";
import { Button } from "../../components/Button";
import { Callout, Problem } from "../../components/Callout";
import { Card } from "../../components/Card";
import { Field } from "../../components/Form";
import { weekdayAndTime } from "../../format";
import { useAction } from "../../hooks/action";
import { useLiveState } from "../../hooks/live";

export const DEVICE_TIME_ZONE = Intl.DateTimeFormat().resolvedOptions().timeZone;
const TIME_ZONES = Intl.supportedValuesOf("timeZone");

export function ClockWarning() {
  const setting = useAction();
  if (useLiveState()?.time !== null) return null;
  return (
    <Callout tone="warning" title="The robot does not know the time">
      <p>No schedule runs until it does.</p>
      <Button busy={setting.isBusy} onClick={() => setting.run(() => api.setClock(new Date()))}>
        Use this device's time
      </Button>
      <Problem error={setting.error} />
    </Callout>
  );
}

export function TimeZone({ zone, onChange }: { zone: string; onChange: (zone: string) => Promise<void> }) {
  const saving = useAction();
  const zones = [...new Set([zone, DEVICE_TIME_ZONE, ...TIME_ZONES])].sort();
  return (
    <Card title="Clock" aside={<RobotTime zone={zone} />}>
      <Field label="Time zone" hint="Schedules follow the changes between summer and winter time.">
        {(attributes) => (
          <select
            {...attributes}
            value={saving.isBusy ? undefined : zone}
            onChange={({ currentTarget: { value } }) => saving.run(() => onChange(value))}
          >
            {zones.map((name) => (
              <option key={name} value={name}>
                {name.replaceAll("_", " ")}
              </option>
            ))}
          </select>
        )}
      </Field>
      <Problem error={saving.error} />
    </Card>
  );
}

function RobotTime({ zone }: { zone: string }) {
  const time = useLiveState()?.time;
  return time ? <span class="muted">{weekdayAndTime(time, zone)}</span> : null;
}
