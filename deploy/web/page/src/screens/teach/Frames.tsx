// The pictures that the robot was unsure of, one at a time.

import { useState } from "preact/hooks";
import { api, type UnsureFrame } from "../../api";
import { Button } from "../../components/Button";
import { Card } from "../../components/Card";
import { Confirmation } from "../../components/Confirmation";
import { Empty } from "../../components/Empty";
import { dateAndTime } from "../../format";
import { useLink } from "../../hooks/live";
import { FrameMarker } from "./FrameMarker";

export const isMarked = (frame: UnsureFrame) => frame.objects.some((object) => object.mark !== null);

interface Props {
  /** Newest first. */
  frames: UnsureFrame[];
  onChanged: (frame: UnsureFrame) => void;
  onDeleted: (id: number) => void;
}

export function Frames({ frames, onChanged, onDeleted }: Props) {
  const { timeZone } = useLink();
  const [shownId, setShownId] = useState(() => frames.find((frame) => !isMarked(frame))?.id ?? Infinity);
  const [isDeleting, setDeleting] = useState(false);
  // If that one has been deleted, the next older one takes its place.
  const frame = frames.find(({ id }) => id <= shownId) ?? frames.at(-1);

  if (!frame) {
    return (
      <Card title="What is this?">
        <Empty icon="teach" title="There is nothing to mark yet">
          During a mission, the robot keeps the pictures that it is unsure of. Your marks on them teach it your own
          coop.
        </Empty>
      </Card>
    );
  }

  const index = frames.indexOf(frame);
  function show(other?: UnsureFrame) {
    if (other) setShownId(other.id);
    setDeleting(false);
  }

  return (
    <Card
      title="What is this?"
      aside={
        <div class="pager">
          <Button
            kind="quiet"
            icon="left"
            label="Previous picture"
            disabled={index === 0}
            onClick={() => show(frames[index - 1])}
          />
          <span role="status">
            {index + 1} of {frames.length}
          </span>
          <Button
            kind="quiet"
            icon="right"
            label="Next picture"
            disabled={index === frames.length - 1}
            onClick={() => show(frames[index + 1])}
          />
        </div>
      }
    >
      <FrameMarker key={frame.id} frame={frame} onChanged={onChanged} />
      <div class="row">
        <p class="grow hint">{dateAndTime(frame.taken, timeZone)}</p>
        <Button kind="quiet" icon="trash" onClick={() => setDeleting(true)}>
          Delete picture
        </Button>
      </div>
      {isDeleting && (
        <Confirmation
          question="Delete this picture and its marks?"
          answer="Delete"
          kind="danger"
          onConfirm={() => api.deleteFrame(frame.id).then(() => onDeleted(frame.id))}
          onClose={() => setDeleting(false)}
        />
      )}
    </Card>
  );
}
