// A long job, with its progress, its questions and its log.

import { useLayoutEffect, useRef, useState } from "preact/hooks";
import { api, type Question, type Task, type TaskKind } from "../api";
import { percent, sentence } from "../format";
import { useAction } from "../hooks/action";
import { useLiveState } from "../hooks/live";
import { usePolling } from "../hooks/polling";
import { dismissedTask, TASKS, type TaskScreen } from "../tasks";
import { Button } from "./Button";
import { Problem, type Tone } from "./Callout";
import { Card } from "./Card";
import { Form, TextField } from "./Form";
import { LivePicture } from "./LivePicture";
import { Words } from "./Words";

const LOG_TIMING = { periodMs: 500, maxAgeMs: 5000 };
const WITH_PICTURE: TaskKind[] = ["lens", "mount", "arm", "grip"];
const STATES: Record<Task["state"], { text: string; tone: Tone }> = {
  running: { text: "Running", tone: "neutral" },
  done: { text: "Done", tone: "good" },
  failed: { text: "Failed", tone: "bad" },
  cancelled: { text: "Cancelled", tone: "warning" },
};

/** The task that belongs to this screen, if there is one. */
export function TaskPanel({ screen }: { screen: TaskScreen }) {
  const task = useLiveState()?.task;
  const dismissed = dismissedTask.use();
  // After a restart of the server, a new task can have the id of a dismissed one.
  const isDismissed = task?.id === dismissed && task?.state !== "running";
  if (!task || isDismissed || TASKS[task.kind].screen !== screen) return null;
  return <Panel key={task.id} task={task} />;
}

function Panel({ task }: { task: Task }) {
  const cancelling = useAction();
  const [isCancelled, setCancelled] = useState(false);
  const report = usePolling(api.task, LOG_TIMING).value;
  const log = report?.id === task.id ? report.log : [];
  const lastLine = log.at(-1);
  const isRunning = task.state === "running";
  const { text, tone } = STATES[task.state];

  const element = useRef<HTMLDivElement>(null);
  useLayoutEffect(() => element.current?.scrollIntoView({ block: "nearest" }), []);

  return (
    <div class="task" ref={element}>
      <Card
        title={TASKS[task.kind].title}
        aside={
          <span class={`badge tone-${tone}`} role="status">
            {text}
          </span>
        }
      >
        {isRunning && WITH_PICTURE.includes(task.kind) && <LivePicture plain />}
        {isRunning && !task.question && <Progress share={task.progress} />}
        <div aria-live="polite">
          {task.question && (
            <QuestionForm key={task.question_number} number={task.question_number} {...task.question} />
          )}
        </div>
        {lastLine && !task.question && !task.error && (
          <p class="muted last-line">
            <Words text={sentence(lastLine)} />
          </p>
        )}
        <Problem error={task.error ? sentence(task.error) : cancelling.error} />
        {log.length > 0 && <Log lines={log} />}
        {isRunning ? (
          <Button
            busy={cancelling.isBusy || isCancelled}
            onClick={() => cancelling.run(() => api.cancelTask().then(() => setCancelled(true)))}
          >
            {isCancelled ? "Cancelling…" : "Cancel"}
          </Button>
        ) : (
          <Button onClick={() => dismissedTask.set(task.id)}>Close</Button>
        )}
      </Card>
    </div>
  );
}

function Progress({ share }: { share: number | null }) {
  if (share === null) return <div class="progress-unknown" role="progressbar" aria-label="Progress" />;
  return (
    <div class="progress">
      <progress value={share} aria-label="Progress" />
      <span>{percent(share)}</span>
    </div>
  );
}

function QuestionForm({ number, question, expects }: Question & { number: number }) {
  const [typed, setTyped] = useState("");
  const answering = useAction();
  const { isBusy } = answering;
  const answer = (text: string) => api.answer(number, text);

  return (
    <div class="inset question">
      <Form action={answering} onSubmit={() => answer(expects === "yes_or_no" ? "y" : typed)}>
        <strong>
          <Words text={sentence(question)} />
        </strong>
        {expects === "number" && (
          <TextField label="Your answer" type="number" step="any" value={typed} onChange={setTyped} />
        )}
        <div class="buttons">
          {expects === "yes_or_no" && (
            <Button disabled={isBusy} onClick={() => answering.run(() => answer("n"))}>
              No
            </Button>
          )}
          <Button type="submit" kind="primary" busy={isBusy}>
            {expects === "yes_or_no" ? "Yes" : "Enter"}
          </Button>
        </div>
      </Form>
    </div>
  );
}

function Log({ lines }: { lines: string[] }) {
  return (
    <details>
      <summary>Log</summary>
      <div class="log" role="group" aria-label="The task's log" tabIndex={0}>
        <pre>{lines.join("\n")}</pre>
      </div>
    </details>
  );
}
