import { api, type RobotTask } from "../../api";
import { Callout } from "../../components/Callout";
import { Confirmation } from "../../components/Confirmation";
import { Checkbox, TextField } from "../../components/Form";
import { useDraft } from "../../hooks/draft";
import { TASKS } from "../../tasks";
import { STEPS } from "./steps";

/** Says how to prepare for a task, and starts it. `task` holds the choices that the robot proposes. */
export function StepForm({ task, onClose }: { task: RobotTask; onClose: () => void }) {
  const { preparations, movesRobot, needsPrintout } = STEPS[task.kind];
  const { draft, bind } = useDraft({
    fisheye: task.kind === "lens" && task.fisheye,
    forwardMm: task.kind === "mount" ? String(Math.round(1000 * task.forward_m)) : "",
  });

  function withChoices(): RobotTask {
    if (task.kind === "lens") return { ...task, fisheye: draft.fisheye };
    if (task.kind === "mount") return { ...task, forward_m: Number(draft.forwardMm) / 1000 };
    return task;
  }

  async function start() {
    await api.startRobotTask(withChoices());
    location.hash = `#/${TASKS[task.kind].screen}`;
  }

  return (
    <Confirmation question="Before you begin" answer="Begin" onConfirm={start} onClose={onClose}>
      <ul class="bullets">
        {preparations.map((text) => (
          <li>{text}</li>
        ))}
      </ul>
      {needsPrintout && (
        <a class="text-link" href="#/setup/printouts">
          Go to the printouts
        </a>
      )}
      {task.kind === "lens" && (
        <Checkbox label="It is a fisheye lens" hint="Choose this if the lens sees 120° or more." {...bind("fisheye")} />
      )}
      {task.kind === "mount" && (
        <TextField
          label="Distance in millimetres"
          hint="How far the lens is ahead of the robot's middle."
          type="number"
          min={-1000}
          max={1000}
          required
          {...bind("forwardMm")}
        />
      )}
      {movesRobot && (
        <Callout tone="warning">
          <p>The robot moves in this step. Stay near it.</p>
        </Callout>
      )}
    </Confirmation>
  );
}
