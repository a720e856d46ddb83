// One picture with its outlines. The chosen one is shown enlarged, beside the buttons that mark it.

import { useState } from "preact/hooks";
import { api, type Mark, type OutlinedObject, type Point, type UnsureFrame } from "../../api";
import { Problem } from "../../components/Callout";
import { Segments } from "../../components/Segments";
import { percent } from "../../format";
import { boundsOf, centreOf, clamp, longerSide, pointerPosition } from "../../geometry";
import { useAction } from "../../hooks/action";
import { usePicture } from "../../hooks/picture";

const MARKS: { value: Mark; text: string }[] = [
  { value: "egg", text: "Egg" },
  { value: "hen", text: "Hen" },
  { value: "neither", text: "Neither" },
];
/** A crop's side: in sizes of its object, and at least so many pixels. */
const CROP_SIZES = 1.8;
const MIN_CROP_PIXELS = 48;

export function FrameMarker({ frame, onChanged }: { frame: UnsureFrame; onChanged: (frame: UnsureFrame) => void }) {
  const { id, width, height, objects } = frame;
  const picture = usePicture(() => api.framePicture(id));
  const marking = useAction();
  const [index, setIndex] = useState(() =>
    Math.max(
      0,
      objects.findIndex((object) => object.unsure && !object.mark),
    ),
  );
  const chosen = objects[index];
  const image = <image href={picture.url} width={width} height={height} />;

  /** A second press takes the mark back. */
  const mark = (mark: Mark) =>
    marking.run(() => api.mark(id, index, mark === chosen?.mark ? null : mark).then(onChanged));

  return (
    <>
      <svg
        class="outlines whole"
        viewBox={`0 0 ${width} ${height}`}
        role="img"
        aria-label="The whole picture"
        onClick={(event) => setIndex(nearest(objects, pointerPosition(event)))}
      >
        {image}
        {objects.map((object) => (
          <Outline object={object} />
        ))}
        {chosen && <rect class="chosen" {...cropOf(chosen, frame)} rx="8" />}
      </svg>
      <div class="crops" role="group" aria-label="Outlined things">
        {objects.map((object, number) => (
          <button type="button" aria-pressed={object === chosen} onClick={() => setIndex(number)}>
            <svg class="outlines" viewBox={Object.values(cropOf(object, frame)).join(" ")} aria-hidden="true">
              {image}
              <Outline object={object} />
            </svg>
            <span class="visually-hidden">Thing {number + 1}: </span>
            <span class={object.mark ? "crop-label marked" : "crop-label"}>
              {object.mark ?? `${object.guess}${object.unsure ? "?" : ""}`}
            </span>
          </button>
        ))}
      </div>
      {chosen && (
        <>
          <Segments
            label={`Mark for thing ${index + 1}`}
            options={MARKS}
            isChosen={(value) => value === chosen.mark}
            onPress={mark}
          />
          <p class="hint">
            The robot is {percent(chosen.score)} sure that this is {chosen.guess === "egg" ? "an egg" : "a hen"}. Tap
            another outline to choose it.
          </p>
        </>
      )}
      <Problem error={marking.error ?? picture.error} />
    </>
  );
}

function Outline({ object: { outline, mark, guess, unsure } }: { object: OutlinedObject }) {
  return <polygon class={mark ?? (unsure ? "unsure" : guess)} points={outline.join(" ")} />;
}

/** A square around an object, moved so that it lies within the picture. */
function cropOf({ outline }: OutlinedObject, frame: UnsureFrame) {
  const bounds = boundsOf(outline);
  const [x, y] = centreOf(bounds);
  const side = clamp(CROP_SIZES * longerSide(bounds), MIN_CROP_PIXELS, Math.min(frame.width, frame.height));
  return {
    x: clamp(x - side / 2, 0, frame.width - side),
    y: clamp(y - side / 2, 0, frame.height - side),
    width: side,
    height: side,
  };
}

/** A far egg is smaller than a fingertip, so a tap need not hit it. */
function nearest(objects: OutlinedObject[], [x, y]: Point): number {
  const distances = objects.map(({ outline }) => {
    const [centreX, centreY] = centreOf(boundsOf(outline));
    return Math.hypot(centreX - x, centreY - y);
  });
  return distances.indexOf(Math.min(...distances));
}
