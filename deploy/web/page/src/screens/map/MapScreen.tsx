import { useState } from "preact/hooks";
import { api, type Pen, type Polygon, type Robot } from "../../api";
import { Button } from "../../components/Button";
import { Empty } from "../../components/Empty";
import { Icon } from "../../components/Icon";
import { Loaded } from "../../components/Loaded";
import { PenMap } from "../../components/PenMap";
import { Screen } from "../../components/Screen";
import { TaskPanel } from "../../components/TaskPanel";
import { count } from "../../format";
import { useLiveState } from "../../hooks/live";
import { usePolling } from "../../hooks/polling";
import { useResource } from "../../hooks/resource";
import { useRunningTask, useTaskPhase } from "../../tasks";
import { StepForm } from "../setup/StepForm";
import { BLANK_ZONE, ZoneForm, ZoneSketch, type ZoneDraft } from "./ZoneEditor";
import { ZoneList } from "./ZoneList";

const TIMING = { periodMs: 1000, maxAgeMs: 4000 };

export function MapScreen() {
  const pen = useResource(api.pen, [useTaskPhase()]);
  const saveZones = (zones: Polygon[]) => pen.overwrite(() => api.setKeepOut(zones));

  return (
    <Screen title="Map">
      <Loaded resource={pen}>{(pen) => <LiveMap pen={pen} saveZones={saveZones} />}</Loaded>
    </Screen>
  );
}

function LiveMap({ pen, saveZones }: { pen: Pen | null; saveZones: (zones: Polygon[]) => Promise<void> }) {
  const state = useLiveState();
  const polled = usePolling(api.map, TIMING).value;
  const task = useRunningTask();
  const [draft, setDraft] = useState<ZoneDraft>();
  const [isAskingToMap, setAskingToMap] = useState(false);

  const robot = state?.robot?.has_pen ? state.robot : undefined;
  const live = robot && polled;
  // While it maps, the robot's frame begins where it stands, so the old pen would not fit.
  const shownPen = task?.kind === "map" ? null : pen;

  return (
    <div class="columns wide-first">
      <div class="card">
        {shownPen || live?.grid ? (
          <PenMap
            label={describe(robot)}
            pen={shownPen}
            robot={robot}
            eggs={robot?.eggs}
            {...live}
            overlay={draft && ((view) => <ZoneSketch view={view} draft={draft} onChange={setDraft} />)}
          />
        ) : task?.kind === "map" ? (
          <Empty icon="map" title="The map will appear here">
            It grows while the robot explores.
          </Empty>
        ) : (
          <Empty icon="map" title="There is no map yet">
            The robot makes one by itself, so you measure nothing.
          </Empty>
        )}
      </div>
      <div class="stack">
        <TaskPanel screen="map" />
        {draft && pen ? (
          <ZoneForm
            draft={draft}
            onChange={setDraft}
            onSave={(zone) => saveZones([...pen.keep_out, zone])}
            onClose={() => setDraft(undefined)}
          />
        ) : (
          <div class="buttons">
            {pen && (
              <a class="button plain" href="#/map/drive">
                <Icon name="joystick" />
                Drive
              </a>
            )}
            <Button kind={pen ? "plain" : "primary"} icon="map" disabled={!!task} onClick={() => setAskingToMap(true)}>
              {pen ? "Map again" : "Map the pen"}
            </Button>
          </div>
        )}
        {isAskingToMap && <StepForm task={{ kind: "map" }} onClose={() => setAskingToMap(false)} />}
        {shownPen && <ZoneList zones={shownPen.keep_out} onAdd={() => setDraft(BLANK_ZONE)} onChange={saveZones} />}
      </div>
    </div>
  );
}

function describe(robot?: Robot): string {
  if (!robot) return "Map of the pen. The robot's place is not known.";
  const [x, y] = robot.position.map((metres) => metres.toFixed(1));
  return `Map of the pen. The robot is at x ${x} m, y ${y} m, and knows of ${count(robot.eggs.length, "egg")}.`;
}
