import { useState } from "preact/hooks";
import type { Polygon } from "../../api";
import { Button } from "../../components/Button";
import { Card } from "../../components/Card";
import { Confirmation } from "../../components/Confirmation";
import { boundsOf } from "../../geometry";

interface Props {
  zones: Polygon[];
  onAdd: () => void;
  onChange: (zones: Polygon[]) => Promise<void>;
}

export function ZoneList({ zones, onAdd, onChange }: Props) {
  const [toDelete, setToDelete] = useState<number>();
  return (
    <Card title="Keep-out zones">
      {zones.length === 0 ? (
        <p class="muted">There are none. Give a zone to anything low, and to anything that hangs above the floor.</p>
      ) : (
        <ul class="list">
          {zones.map((zone, index) => (
            <li key={zone.join()}>
              <div class="row">
                <div class="grow">
                  <strong>Zone {index + 1}</strong>
                  <p class="hint">{describe(zone)}</p>
                </div>
                <Button
                  kind="quiet"
                  icon="trash"
                  label={`Delete zone ${index + 1}`}
                  onClick={() => setToDelete(index)}
                />
              </div>
              {toDelete === index && (
                <Confirmation
                  question="Let the robot into this zone again?"
                  answer="Delete"
                  kind="danger"
                  onConfirm={() => onChange(zones.filter((other) => other !== zone))}
                  onClose={() => setToDelete(undefined)}
                />
              )}
            </li>
          ))}
        </ul>
      )}
      <Button icon="zone" onClick={onAdd}>
        Draw a zone
      </Button>
    </Card>
  );
}

function describe(zone: Polygon): string {
  const { minX, minY, maxX, maxY } = boundsOf(zone);
  return `x ${minX.toFixed(2)} to ${maxX.toFixed(2)} m, y ${minY.toFixed(2)} to ${maxY.toFixed(2)} m`;
}
