import { api, links, type Mission } from "../../api";
import { Button } from "../../components/Button";
import { Problem } from "../../components/Callout";
import { Card } from "../../components/Card";
import { Empty } from "../../components/Empty";
import { Icon } from "../../components/Icon";
import { Loaded } from "../../components/Loaded";
import { Words } from "../../components/Words";
import { dateAndTime } from "../../format";
import { useAction } from "../../hooks/action";
import { useLink } from "../../hooks/live";
import { useResource } from "../../hooks/resource";
import { OUTCOMES, tally } from "./outcomes";

export function MissionList({ revision }: { revision: number }) {
  const list = useResource(() => api.missions(), [revision]);
  const paging = useAction();

  async function appendOlder(shown: Mission[]) {
    const older = await api.missions(shown.at(-1)?.id);
    list.update(() => ({ ...older, missions: [...shown, ...older.missions] }));
  }

  return (
    <Card
      title="Missions"
      aside={
        <a class="button quiet" href={links.csv} download>
          <Icon name="download" />
          Export CSV
        </a>
      }
    >
      <Loaded resource={list}>
        {({ missions, has_more }) =>
          missions.length === 0 ? (
            <Empty icon="basket" title="There has been no mission yet">
              Press Start on the Now screen, or add a schedule.
            </Empty>
          ) : (
            <>
              <ul class="list">
                {missions.map((mission) => (
                  <MissionRow key={mission.id} mission={mission} />
                ))}
              </ul>
              <Problem error={paging.error} />
              {has_more && (
                <Button busy={paging.isBusy} onClick={() => paging.run(() => appendOlder(missions))}>
                  Show older missions
                </Button>
              )}
            </>
          )
        }
      </Loaded>
    </Card>
  );
}

function MissionRow({ mission }: { mission: Mission }) {
  const { id, started, schedule, outcome, reason } = mission;
  const { timeZone } = useLink();
  const { text, tone, icon } = OUTCOMES[outcome];
  const isSkipped = outcome === "skipped";
  const content = (
    <>
      <span class={`disc tone-${tone}`}>
        <Icon name={icon} />
      </span>
      <div class="grow">
        <strong>{isSkipped ? text : tally(mission)}</strong>
        <p class="hint">{isSkipped ? <Words text={reason} /> : text}</p>
        <p class="hint">
          {dateAndTime(started, timeZone)}
          {schedule && ` · ${schedule}`}
        </p>
      </div>
    </>
  );
  return (
    <li>
      {isSkipped ? (
        <div class="row">{content}</div>
      ) : (
        <a class="row" href={`#/history/${id}`}>
          {content}
          <Icon name="right" />
        </a>
      )}
    </li>
  );
}
