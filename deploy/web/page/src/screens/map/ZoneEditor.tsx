// A new keep-out zone. A drag on the map and the form's four numbers edit the same draft.

import { useRef } from "preact/hooks";
import type { Point, Polygon } from "../../api";
import { Confirmation } from "../../components/Confirmation";
import { TextField } from "../../components/Form";
import { boundsOf, clamp, cornersOf, pointerPosition, type Box } from "../../geometry";

/** In metres. A smaller zone is a slip of the finger. */
const MIN_SIDE = 0.05;

/** The edges in metres, as they are typed. */
export type ZoneDraft = Record<keyof Box, string>;

export const BLANK_ZONE: ZoneDraft = { minX: "", maxX: "", minY: "", maxY: "" };
const EDGES: [keyof Box, string][] = [
  ["minX", "Left"],
  ["maxX", "Right"],
  ["minY", "Bottom"],
  ["maxY", "Top"],
];

function toBox({ minX, minY, maxX, maxY }: ZoneDraft): Box | undefined {
  const corners: Point[] = [
    [parseFloat(minX), parseFloat(minY)],
    [parseFloat(maxX), parseFloat(maxY)],
  ];
  return corners.flat().every(Number.isFinite) ? boundsOf(corners) : undefined;
}

function toDraft({ minX, minY, maxX, maxY }: Box): ZoneDraft {
  return { minX: minX.toFixed(2), minY: minY.toFixed(2), maxX: maxX.toFixed(2), maxY: maxY.toFixed(2) };
}

interface DraftProps {
  draft: ZoneDraft;
  onChange: (draft: ZoneDraft) => void;
}

/** The map's layer that takes the drag. */
export function ZoneSketch({ view, draft, onChange }: DraftProps & { view: Box }) {
  const anchor = useRef<Point>();
  const box = toBox(draft);

  function positionOf(event: PointerEvent): Point {
    const [x, y] = pointerPosition(event);
    return [clamp(x, view.minX, view.maxX), clamp(y, view.minY, view.maxY)];
  }

  return (
    <>
      {box && <polygon class="zone-draft" points={cornersOf(box).join(" ")} />}
      <polygon
        class="sketch"
        points={cornersOf(view).join(" ")}
        onPointerDown={(event) => {
          event.currentTarget.setPointerCapture(event.pointerId);
          anchor.current = positionOf(event);
        }}
        onPointerMove={(event) => anchor.current && onChange(toDraft(boundsOf([anchor.current, positionOf(event)])))}
        onLostPointerCapture={() => (anchor.current = undefined)}
      />
    </>
  );
}

interface FormProps extends DraftProps {
  onSave: (zone: Polygon) => Promise<void>;
  onClose: () => void;
}

export function ZoneForm({ draft, onChange, onSave, onClose }: FormProps) {
  async function save() {
    const box = toBox(draft);
    if (!box || Math.min(box.maxX - box.minX, box.maxY - box.minY) < MIN_SIDE) {
      throw new Error(`Each side of a zone must be at least ${100 * MIN_SIDE} cm long.`);
    }
    await onSave(cornersOf(box));
  }

  return (
    <Confirmation
      question="Drag over the map, or type the edges in metres."
      answer="Save zone"
      onConfirm={save}
      onClose={onClose}
    >
      <div class="edges">
        {EDGES.map(([edge, label]) => (
          <TextField
            label={label}
            type="number"
            step="any"
            required
            value={draft[edge]}
            onChange={(value) => onChange({ ...draft, [edge]: value })}
          />
        ))}
      </div>
    </Confirmation>
  );
}
