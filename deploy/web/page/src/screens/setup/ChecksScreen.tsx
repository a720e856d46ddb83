import { useEffect, useMemo, useState } from "preact/hooks";
import { api, type Finding } from "../../api";
import { Button } from "../../components/Button";
import { Callout, Problem, TONE_ICONS, type Tone } from "../../components/Callout";
import { Card } from "../../components/Card";
import { Icon } from "../../components/Icon";
import { Loading } from "../../components/Loaded";
import { Screen } from "../../components/Screen";
import { Words } from "../../components/Words";
import { capitalised, count, sentence } from "../../format";
import { useAction } from "../../hooks/action";
import { useLiveState } from "../../hooks/live";
import { SETUP } from "./SetupScreen";

const STATUSES: Record<Finding["status"], { text: string; tone: Tone }> = {
  fault: { text: "Fault", tone: "bad" },
  warning: { text: "Warning", tone: "warning" },
  ok: { text: "In order", tone: "good" },
};
const ACRONYMS = ["gpu", "i2c", "imu"];

export function ChecksScreen() {
  const [findings, setFindings] = useState<Finding[]>();
  const checking = useAction();
  const isSimulated = useLiveState()?.simulated;
  // The checks take long, and must not keep a connection after the owner has left.
  const leaving = useMemo(() => new AbortController(), []);

  function check() {
    setFindings(undefined);
    void checking.run(() => api.doctor(leaving.signal).then(setFindings));
  }

  useEffect(() => {
    check();
    return () => leaving.abort();
  }, []);

  return (
    <Screen title="Checks" parent={SETUP}>
      <div class="stack narrow">
        {isSimulated && (
          <Callout tone="neutral">
            <p>The robot is simulated, so these checks are of the computer that it runs on.</p>
          </Callout>
        )}
        {checking.isBusy && (
          <div class="card">
            <Loading text="Checking the robot. This takes some seconds." />
          </div>
        )}
        <Problem error={checking.error} />
        {findings && <Findings findings={findings} />}
        <Button icon="pulse" disabled={checking.isBusy} onClick={check}>
          Check again
        </Button>
      </div>
    </Screen>
  );
}

function Findings({ findings }: { findings: Finding[] }) {
  const having = (status: Finding["status"]) => findings.filter((finding) => finding.status === status);
  const problems = [...having("fault"), ...having("warning")];
  return (
    <Card title={problems.length > 0 ? `${count(problems.length, "thing")} to look at` : "Everything is in order"}>
      {problems.length > 0 && <FindingList findings={problems} />}
      <details>
        <summary>{count(having("ok").length, "check")} passed</summary>
        <FindingList findings={having("ok")} />
      </details>
    </Card>
  );
}

function FindingList({ findings }: { findings: Finding[] }) {
  return (
    <ul class="list">
      {findings.map(({ check, status, found, remedy }) => {
        const { text, tone } = STATUSES[status];
        return (
          <li class="row top">
            <span class={`disc tone-${tone}`} role="img" aria-label={text}>
              <Icon name={status === "fault" ? "close" : TONE_ICONS[tone]} />
            </span>
            <div class="grow">
              <strong>{ACRONYMS.includes(check) ? check.toUpperCase() : capitalised(check)}</strong>
              <p class="muted">
                <Words text={sentence(found)} />
              </p>
              {remedy && (
                <p>
                  <Words text={sentence(remedy)} />
                </p>
              )}
            </div>
          </li>
        );
      })}
    </ul>
  );
}
