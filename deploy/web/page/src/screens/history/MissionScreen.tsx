import { api, type Mission } from "../../api";
import { Callout } from "../../components/Callout";
import { Card } from "../../components/Card";
import { Empty } from "../../components/Empty";
import { Icon } from "../../components/Icon";
import { Loaded } from "../../components/Loaded";
import { PenMap } from "../../components/PenMap";
import { Screen } from "../../components/Screen";
import { Words } from "../../components/Words";
import { FATE_GROUPS, FATE_REASONS, groupOf } from "../../fates";
import { dateAndTime, duration } from "../../format";
import { useLink } from "../../hooks/live";
import { usePicture } from "../../hooks/picture";
import { useResource } from "../../hooks/resource";
import { OUTCOMES } from "./outcomes";
import { useHistoryRevision } from "./revision";

export function MissionScreen({ id }: { id: number }) {
  const resource = useResource(() => Promise.all([api.mission(id), api.pen()]), [useHistoryRevision()]);
  return (
    <Screen title="Mission" parent={{ href: "#/history", title: "History" }}>
      <Loaded resource={resource}>
        {([mission, pen]) => (
          <div class="columns">
            <div class="stack">
              <Summary mission={mission} />
              <Eggs mission={mission} />
            </div>
            {mission.path.length > 0 && (
              <Card title="Its path">
                <PenMap
                  label="Map of the mission's path and eggs"
                  pen={pen && { ...pen, markers: [] }}
                  path={mission.path}
                  eggs={mission.eggs}
                  numbered
                />
              </Card>
            )}
          </div>
        )}
      </Loaded>
    </Screen>
  );
}

function Summary({ mission: { outcome, reason, started, seconds, schedule } }: { mission: Mission }) {
  const { timeZone } = useLink();
  const { text, tone, icon } = OUTCOMES[outcome];
  return (
    <Callout tone={tone} icon={icon} title={text}>
      {reason && (
        <p>
          <Words text={reason} />
        </p>
      )}
      <p>{[dateAndTime(started, timeZone), duration(seconds), schedule].filter(Boolean).join(" · ")}</p>
    </Callout>
  );
}

function Eggs({ mission: { id, eggs } }: { mission: Mission }) {
  return (
    <Card title="Its eggs">
      {eggs.length === 0 ? (
        <Empty icon="egg" title="The robot found no eggs" />
      ) : (
        <ul class="list">
          {eggs.map(({ fate, has_photo }, index) => (
            <li class="row">
              {has_photo ? <Photo mission={id} egg={index} /> : <NoPhoto />}
              <div class="grow">
                <strong>
                  Egg {index + 1}: {FATE_GROUPS[groupOf(fate)].toLowerCase()}
                </strong>
                <p class="hint">{FATE_REASONS[fate]}</p>
              </div>
            </li>
          ))}
        </ul>
      )}
    </Card>
  );
}

function Photo({ mission, egg }: { mission: number; egg: number }) {
  const { url, error } = usePicture(() => api.eggPhoto(mission, egg));
  if (url) return <img class="thumbnail" src={url} alt={`Photo of egg ${egg + 1}`} />;
  return error ? <NoPhoto /> : <span class="thumbnail" />;
}

function NoPhoto() {
  return (
    <span class="thumbnail" role="img" aria-label="No photo">
      <Icon name="egg" />
    </span>
  );
}
