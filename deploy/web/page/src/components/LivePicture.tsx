// What the camera sees now, with the eggs, the hens and the floor that the robot finds in it.

import { useEffect, useLayoutEffect, useRef } from "preact/hooks";
import { api, type CameraFrame, type Sight, type Sighting } from "../api";
import { count } from "../format";
import { rasterPath } from "../geometry";
import { useLink, useLiveState } from "../hooks/live";
import { usePolling } from "../hooks/polling";
import { createStore } from "../hooks/store";
import { Empty } from "./Empty";
import { Legend } from "./Legend";
import { Loading } from "./Loaded";

const TIMING = { periodMs: 100, maxAgeMs: 1500 };
/** The gap between a thing and its outline, as a share of the picture's width. A far egg is only a few pixels wide. */
const OUTLINE_GAP = 0.01;

const SIGHT_PROBLEMS: Record<Exclude<Sight, "clear">, { title: string; remedy: string }> = {
  lost: { title: "The camera gives no picture", remedy: "Check its cable." },
  damaged: { title: "The picture is damaged", remedy: "Check the camera's cable." },
  dark: { title: "It is too dark to see", remedy: "The robot needs more light." },
  covered: { title: "The lens is covered", remedy: "Wipe it clean." },
  frozen: { title: "The picture is frozen", remedy: "Unplug the camera, and plug it in again." },
  standby: { title: "The camera is waking up", remedy: "It rests while nobody needs it." },
};

/** The space for the picture keeps its shape while there is none, so that the buttons below stay in place. */
const lastShape = createStore("4 / 3");

/** The bitmap is decoded first, so that it and its outlines appear together. */
type Picture = CameraFrame & { bitmap?: ImageBitmap };

async function nextPicture(signal: AbortSignal, last?: Picture | null): Promise<Picture | null> {
  const frame = await api.camera(last?.number, signal);
  if (!frame?.jpeg) return frame;
  const bytes = Uint8Array.from(atob(frame.jpeg), (letter) => letter.charCodeAt(0));
  return { ...frame, bitmap: await createImageBitmap(new Blob([bytes])) };
}

/** `plain` leaves out the legend, as for a calibration, in which nothing is detected. */
export function LivePicture({ plain }: { plain?: boolean }) {
  const { status } = useLink();
  return (
    <figure class="live-picture">
      <div class="viewfinder" style={{ aspectRatio: lastShape.use() }}>
        {status === "live" && <Stream />}
        {status === "connecting" && <Loading text="Connecting…" />}
        {status === "lost" && <Empty icon="offline" title="There is no picture without the link" />}
      </div>
      {!plain && <Legend entries={{ egg: "Egg", hen: "Hen", floor: "Clear floor" }} />}
    </figure>
  );
}

function Stream() {
  const { value: picture, isOverdue } = usePolling(nextPicture, TIMING);
  const reportedSight = useLiveState()?.sight;
  const sight = picture?.sight ?? reportedSight;
  const problem = sight && sight !== "clear" ? SIGHT_PROBLEMS[sight] : undefined;

  if (picture?.bitmap) {
    return (
      <>
        <Frame frame={picture} bitmap={picture.bitmap} />
        {problem ? (
          <p class="viewfinder-problem">
            {problem.title}. {problem.remedy}
          </p>
        ) : (
          <span class="live-mark">Live</span>
        )}
      </>
    );
  }
  if (problem)
    return (
      <Empty icon="camera" title={problem.title}>
        {problem.remedy}
      </Empty>
    );
  if (picture)
    return (
      <Empty icon="camera" title="This camera sends no picture">
        The robot sees {findings(picture)}.
      </Empty>
    );
  if (isOverdue)
    return (
      <Empty icon="camera" title="The pictures do not arrive in time">
        The network may be too slow.
      </Empty>
    );
  if (picture === null)
    return (
      <Empty icon="camera" title="No picture is coming">
        If this lasts, run the checks under Set-up.
      </Empty>
    );
  return <Loading text="Waiting for the camera…" />;
}

const findings = ({ eggs, hens }: CameraFrame) => `${count(eggs.length, "egg")} and ${count(hens.length, "hen")}`;

function Frame({ frame, bitmap }: { frame: CameraFrame; bitmap: ImageBitmap }) {
  const { width, height, floor } = frame;
  const canvas = useRef<HTMLCanvasElement>(null);
  useLayoutEffect(() => {
    canvas.current?.getContext("bitmaprenderer")?.transferFromImageBitmap(bitmap);
  }, [bitmap]);
  useEffect(() => lastShape.set(`${width} / ${height}`), [width, height]);

  const gap = OUTLINE_GAP * width;
  const outline = (kind: string, { bbox: [x, y, width, height] }: Sighting) => (
    <rect class={kind} x={x - gap} y={y - gap} width={width + 2 * gap} height={height + 2 * gap} rx={1.5 * gap} />
  );

  return (
    <div class="frame" role="img" aria-label={`Live picture, with ${findings(frame)}`}>
      <canvas ref={canvas} width={width} height={height} />
      <svg viewBox={`0 0 ${width} ${height}`}>
        {floor && (
          <path
            class="floor"
            d={rasterPath(floor, (value) => value > 0)}
            transform={`scale(${width / floor.width} ${height / floor.height})`}
          />
        )}
        {frame.hens.map((hen) => outline("hen", hen))}
        {frame.eggs.map((egg) => outline("egg", egg))}
      </svg>
    </div>
  );
}
