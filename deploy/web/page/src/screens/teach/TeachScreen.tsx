import { api, type UnsureFrame } from "../../api";
import { Loaded } from "../../components/Loaded";
import { Screen } from "../../components/Screen";
import { TaskPanel } from "../../components/TaskPanel";
import { useResource } from "../../hooks/resource";
import { useTaskPhase } from "../../tasks";
import { Frames } from "./Frames";
import { Training } from "./Training";

export function TeachScreen() {
  const teaching = useResource(api.teaching, [useTaskPhase()]);

  const replaceFrame = (id: number, replacements: UnsureFrame[]) =>
    teaching.update((old) => ({
      ...old,
      frames: old.frames.flatMap((frame) => (frame.id === id ? replacements : [frame])),
    }));

  return (
    <Screen title="Teach">
      <Loaded resource={teaching}>
        {(value) => (
          <div class="columns">
            <Frames
              frames={value.frames}
              onChanged={(frame) => replaceFrame(frame.id, [frame])}
              onDeleted={(id) => replaceFrame(id, [])}
            />
            <div class="stack">
              <TaskPanel screen="teach" />
              <Training teaching={value} />
            </div>
          </div>
        )}
      </Loaded>
    </Screen>
  );
}
