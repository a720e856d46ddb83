import type { Schedule, Weekday } from "../../api";
import { Confirmation } from "../../components/Confirmation";
import { TextField } from "../../components/Form";
import { Segments } from "../../components/Segments";
import { useDraft } from "../../hooks/draft";
import { WEEKDAYS } from "./weekdays";

export const NEW_SCHEDULE: Schedule = {
  name: "Morning",
  time: "09:00",
  days: WEEKDAYS.map(({ value }) => value),
  enabled: true,
};

interface Props {
  title: string;
  schedule: Schedule;
  onSave: (schedule: Schedule) => Promise<void>;
  onClose: () => void;
}

export function ScheduleForm({ title, schedule, onSave, onClose }: Props) {
  const { draft, bind } = useDraft({ ...schedule, time: schedule.time.slice(0, "09:00".length) });
  const { value: days, onChange: setDays } = bind("days");
  const toggle = (day: Weekday) => setDays(days.includes(day) ? days.filter((other) => other !== day) : [...days, day]);

  async function save() {
    if (days.length === 0) throw new Error("Choose at least one day.");
    await onSave({ ...draft, name: draft.name.trim(), enabled: schedule.enabled });
  }

  return (
    <Confirmation question={title} answer="Save" onConfirm={save} onClose={onClose}>
      <div class="pair">
        <TextField label="Name" required maxLength={60} {...bind("name")} />
        <TextField label="Time" type="time" required {...bind("time")} />
      </div>
      <Segments label="Days" options={WEEKDAYS} isChosen={(day) => days.includes(day)} onPress={toggle} />
    </Confirmation>
  );
}
