// Fine-tuning on the marked pictures, its result, and the choice of the model.

import type { ComponentChildren } from "preact";
import { api, links, type ModelTaskKind, type Score, type Teaching, type TrainingResult } from "../../api";
import { Button, type ButtonProps } from "../../components/Button";
import { Callout, Problem } from "../../components/Callout";
import { Card } from "../../components/Card";
import { capitalised, count, sentence } from "../../format";
import { useAction } from "../../hooks/action";
import { useLiveState } from "../../hooks/live";
import { useRunningTask } from "../../tasks";
import { isMarked } from "./Frames";

const CLASS_NAMES: Record<string, string> = { egg: "Eggs", chicken: "Hens" };

export function Training({ teaching: { frames, model, result } }: { teaching: Teaching }) {
  const task = useLiveState()?.task;
  const marked = frames.filter(isMarked).length;
  const lacksLibtorch = task?.kind === "finetune" && task.error?.includes("libtorch install");

  return (
    <>
      {lacksLibtorch && (
        <Callout tone="warning" title="Learning needs the library libtorch">
          <p>It is a large download, so the robot must reach the internet.</p>
          <TaskButton task="install_libtorch" icon="download">
            Install libtorch
          </TaskButton>
        </Callout>
      )}
      {result && <Result result={result} />}
      <Card title="Learn from your marks">
        <p class="muted">
          {marked === 0 ? "Mark at least one picture first." : `You have marked ${count(marked, "picture")}.`} Learning
          takes some minutes. The robot keeps its model until you choose the new one.
        </p>
        <TaskButton task="finetune" kind="primary" icon="teach" disabled={marked === 0}>
          Fine-tune
        </TaskButton>
      </Card>
      <Card title="Model in use">
        <p class="muted">
          {model.name === "bundled" ? (
            "The robot uses the model that came with Clutch."
          ) : (
            <>
              The robot uses <code>{model.name}</code>.
            </>
          )}
        </p>
        {model.can_roll_back && (
          <TaskButton task="roll_back" icon="undo">
            Roll back
          </TaskButton>
        )}
      </Card>
    </>
  );
}

function Result({ result: { scores, verdict, worse, in_use } }: { result: TrainingResult }) {
  const sets = [...new Set(scores.map((score) => score.measured_on))];
  return (
    <Card title="Before and after" aside={in_use && <span class="badge tone-good">In use</span>}>
      <Callout tone={worse ? "warning" : "neutral"}>
        <p>
          {sentence(verdict)}
          {worse && " Mark more pictures, and try again."}
        </p>
      </Callout>
      {sets.map((set) => (
        <Scores set={set} scores={scores.filter((score) => score.measured_on === set)} />
      ))}
      <p class="hint">Higher is better, except for "false per photo".</p>
      <a class="button plain" href={links.report} target="_blank">
        Open the full report
      </a>
      {!in_use && !worse && (
        <TaskButton task="use_model" kind="primary" icon="check">
          Use this model
        </TaskButton>
      )}
    </Card>
  );
}

function Scores({ set, scores }: { set: string; scores: Score[] }) {
  const figure = (value: number | null) => value?.toFixed(2) ?? "–";
  return (
    <table>
      <caption>On {set}</caption>
      <thead>
        <tr>
          <th scope="col">Score</th>
          <th scope="col">Before</th>
          <th scope="col">After</th>
        </tr>
      </thead>
      <tbody>
        {scores.map((score) => (
          <tr>
            <th scope="row">
              {CLASS_NAMES[score.class] ?? capitalised(score.class)} <span class="muted">{score.metric}</span>
            </th>
            <td>{figure(score.before)}</td>
            <td>
              {score.worse && <span class="badge tone-bad">Worse</span>} {figure(score.after)}
            </td>
          </tr>
        ))}
      </tbody>
    </table>
  );
}

function TaskButton({ task, disabled, ...button }: ButtonProps & { task: ModelTaskKind; children: ComponentChildren }) {
  const starting = useAction();
  const isOccupied = useRunningTask() !== undefined;
  return (
    <>
      <Button
        {...button}
        disabled={disabled || isOccupied}
        busy={starting.isBusy}
        onClick={() => starting.run(() => api.startModelTask(task))}
      />
      <Problem error={starting.error} />
    </>
  );
}
