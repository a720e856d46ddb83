import { useState } from "preact/hooks";
import { api, type SetupStep } from "../../api";
import { Button } from "../../components/Button";
import { Card } from "../../components/Card";
import { Icon, type IconName } from "../../components/Icon";
import { Loaded } from "../../components/Loaded";
import { Screen } from "../../components/Screen";
import { TaskPanel } from "../../components/TaskPanel";
import { useLiveState } from "../../hooks/live";
import { useResource } from "../../hooks/resource";
import { useRunningTask, useTaskPhase } from "../../tasks";
import { StepForm } from "./StepForm";
import { STEPS } from "./steps";

export const SETUP = { href: "#/setup", title: "Set-up" };

const SUBSCREENS: { name: string; icon: IconName; title: string; purpose: string }[] = [
  { name: "checks", icon: "pulse", title: "Checks", purpose: "Find out what is wrong, and how to mend it." },
  {
    name: "printouts",
    icon: "printer",
    title: "Printouts",
    purpose: "Print the markers, the chessboard and the card.",
  },
  { name: "alerts", icon: "bell", title: "Alerts", purpose: "Get a message when it is done, full or stuck." },
  { name: "home-assistant", icon: "home", title: "Home Assistant", purpose: "Connect to an MQTT broker." },
  { name: "devices", icon: "phone", title: "Paired devices", purpose: "Choose who may use this page." },
];

export function SetupScreen() {
  const steps = useResource(api.setupSteps, [useTaskPhase()]);
  return (
    <Screen title="Set-up">
      <div class="columns">
        <div class="stack">
          <TaskPanel screen="setup" />
          <Card title="Steps to the first egg">
            <Loaded resource={steps}>{(steps) => <Checklist steps={steps} />}</Loaded>
          </Card>
        </div>
        <ul class="card list">
          {SUBSCREENS.map(({ name, icon, title, purpose }) => (
            <li>
              <a class="row" href={`#/setup/${name}`}>
                <span class="disc tone-neutral">
                  <Icon name={icon} />
                </span>
                <div class="grow">
                  <strong>{title}</strong>
                  <p class="hint">{purpose}</p>
                </div>
                <Icon name="right" />
              </a>
            </li>
          ))}
        </ul>
      </div>
    </Screen>
  );
}

function Checklist({ steps }: { steps: SetupStep[] }) {
  const [opened, setOpened] = useState<string>();
  const isSimulated = useLiveState()?.simulated;
  const isOccupied = useRunningTask() !== undefined;
  const next = steps.find((step) => step.done === false);

  return (
    <>
      {isSimulated && <p class="muted">A simulated robot needs no calibration.</p>}
      <ol class="list">
        {steps.map((step, index) => {
          const { task, done } = step;
          const { title, purpose } = STEPS[task.kind];
          const verb = done ? "Redo" : "Open";
          return (
            <li key={task.kind}>
              <div class="row">
                {done ? (
                  <span class="disc tone-good" role="img" aria-label="Done">
                    <Icon name="check" />
                  </span>
                ) : (
                  <span class="disc tone-neutral">{index + 1}</span>
                )}
                <div class="grow">
                  <strong>{title}</strong>
                  <p class="hint">{purpose}</p>
                </div>
                <Button
                  kind={step === next ? "primary" : "plain"}
                  label={`${verb}: ${title}`}
                  disabled={isOccupied}
                  onClick={() => setOpened(task.kind)}
                >
                  {verb}
                </Button>
              </div>
              {opened === task.kind && <StepForm task={task} onClose={() => setOpened(undefined)} />}
            </li>
          );
        })}
      </ol>
    </>
  );
}
