import { useState } from "preact/hooks";
import { api, type Schedule, type Schedules } from "../../api";
import { Button } from "../../components/Button";
import { Problem } from "../../components/Callout";
import { Card } from "../../components/Card";
import { Confirmation } from "../../components/Confirmation";
import { Empty } from "../../components/Empty";
import { Loaded } from "../../components/Loaded";
import { Screen } from "../../components/Screen";
import { timeOfDay } from "../../format";
import { useAction } from "../../hooks/action";
import { useLink } from "../../hooks/live";
import { useResource } from "../../hooks/resource";
import { Charging } from "./Charging";
import { ClockWarning, DEVICE_TIME_ZONE, TimeZone } from "./Clock";
import { NEW_SCHEDULE, ScheduleForm } from "./ScheduleForm";
import { describeDays } from "./weekdays";

export function ScheduleScreen() {
  const settings = useResource(api.schedules);
  const robotZone = useLink().timeZone ?? DEVICE_TIME_ZONE;

  const save = (old: Schedules, change: Partial<Schedules>) =>
    settings.overwrite(() => api.setSchedules({ ...old, time_zone: old.time_zone ?? DEVICE_TIME_ZONE, ...change }));

  return (
    <Screen title="Schedule">
      <ClockWarning />
      <Charging />
      <Loaded resource={settings}>
        {(value) => (
          <div class="columns wide-first">
            <ScheduleList schedules={value.schedules} onChange={(schedules) => save(value, { schedules })} />
            <TimeZone zone={value.time_zone ?? robotZone} onChange={(time_zone) => save(value, { time_zone })} />
          </div>
        )}
      </Loaded>
    </Screen>
  );
}

function ScheduleList({
  schedules,
  onChange,
}: {
  schedules: Schedule[];
  onChange: (all: Schedule[]) => Promise<void>;
}) {
  const [isAdding, setAdding] = useState(false);
  const replace = (old: Schedule, replacements: Schedule[]) =>
    onChange(schedules.flatMap((schedule) => (schedule === old ? replacements : [schedule])));

  return (
    <Card title="Every week">
      {schedules.length > 0 ? (
        <ul class="list">
          {schedules.map((schedule) => (
            <ScheduleRow
              key={`${schedule.name} ${schedule.time} ${schedule.days}`}
              schedule={schedule}
              onChange={(changed) => replace(schedule, [changed])}
              onDelete={() => replace(schedule, [])}
            />
          ))}
        </ul>
      ) : (
        !isAdding && (
          <Empty icon="clock" title="There is no schedule yet">
            Choose a time, and the robot collects the eggs by itself.
          </Empty>
        )
      )}
      {isAdding && (
        <ScheduleForm
          title="New schedule"
          schedule={NEW_SCHEDULE}
          onSave={(added) => onChange([...schedules, added])}
          onClose={() => setAdding(false)}
        />
      )}
      <Button kind={isAdding ? "plain" : "primary"} icon="plus" disabled={isAdding} onClick={() => setAdding(true)}>
        Add a schedule
      </Button>
      <p class="hint">
        A run is skipped if the robot is stopped, paused or plugged in, or has a full basket or a low battery. The
        history says why.
      </p>
    </Card>
  );
}

interface RowProps {
  schedule: Schedule;
  onChange: (schedule: Schedule) => Promise<void>;
  onDelete: () => Promise<void>;
}

function ScheduleRow({ schedule, onChange, onDelete }: RowProps) {
  const { name, time, days, enabled } = schedule;
  const [opened, setOpened] = useState<"edit" | "delete">();
  const switching = useAction();
  const close = () => setOpened(undefined);

  return (
    <li class={enabled ? "schedule" : "schedule off"}>
      <div class="row">
        <p class="grow schedule-time">{timeOfDay(time)}</p>
        <Button kind="quiet" icon="trash" label={`Delete ${name}`} onClick={() => setOpened("delete")} />
        <Button kind="quiet" icon="edit" label={`Edit ${name}`} onClick={() => setOpened("edit")} />
        <button
          type="button"
          class="switch"
          role="switch"
          aria-label={name}
          aria-checked={enabled}
          onClick={() => switching.run(() => onChange({ ...schedule, enabled: !enabled }))}
        />
      </div>
      <p>
        <strong>{name}</strong>
      </p>
      <p class="hint">{describeDays(days)}</p>
      <Problem error={switching.error} />
      {opened === "edit" && (
        <ScheduleForm title="Change this schedule" schedule={schedule} onSave={onChange} onClose={close} />
      )}
      {opened === "delete" && (
        <Confirmation
          question="Delete this schedule?"
          answer="Delete"
          kind="danger"
          onConfirm={onDelete}
          onClose={close}
        />
      )}
    </li>
  );
}
