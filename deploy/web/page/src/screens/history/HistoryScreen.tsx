import { useState } from "preact/hooks";
import { api } from "../../api";
import { Card } from "../../components/Card";
import { Empty } from "../../components/Empty";
import { Loaded } from "../../components/Loaded";
import { PenMap } from "../../components/PenMap";
import { Screen } from "../../components/Screen";
import { Segments } from "../../components/Segments";
import { count } from "../../format";
import { useResource } from "../../hooks/resource";
import { EggChart } from "./EggChart";
import { MissionList } from "./MissionList";
import { useHistoryRevision } from "./revision";

const PERIODS = [7, 30, 90].map((days) => ({ value: days, text: `${days} days` }));

export function HistoryScreen() {
  const [period, setPeriod] = useState(7);
  const revision = useHistoryRevision();
  const days = useResource(() => api.days(period), [period, revision]);
  const places = useResource(() => Promise.all([api.pen(), api.places(period)]), [period, revision]);

  return (
    <Screen title="History">
      <div class="columns">
        <div class="stack">
          <Card title="Eggs per day">
            <Loaded resource={days}>
              {(days) =>
                days.length > 0 ? (
                  <EggChart days={days} />
                ) : (
                  <Empty icon="chart" title="There are no days to show">
                    The robot does not know the date yet.
                  </Empty>
                )
              }
            </Loaded>
            <Segments label="Period" options={PERIODS} isChosen={(days) => days === period} onPress={setPeriod} />
          </Card>
          <Card title="Where the hens lay">
            <Loaded resource={places}>
              {([pen, eggs]) =>
                eggs.length > 0 ? (
                  <PenMap
                    label={`Map of the places of ${count(eggs.length, "egg")}`}
                    pen={pen && { ...pen, markers: [] }}
                    eggs={eggs}
                  />
                ) : (
                  <Empty icon="pin" title={`No eggs were found in the last ${period} days`}>
                    Each egg's place will show here.
                  </Empty>
                )
              }
            </Loaded>
          </Card>
        </div>
        <MissionList revision={revision} />
      </div>
    </Screen>
  );
}
