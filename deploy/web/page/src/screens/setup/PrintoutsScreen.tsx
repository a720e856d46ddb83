import { links } from "../../api";
import { Callout } from "../../components/Callout";
import { Card } from "../../components/Card";
import { Icon } from "../../components/Icon";
import { Screen } from "../../components/Screen";
import { SETUP } from "./SetupScreen";

const MARKERS = [0, 1, 2, 3, 4, 5, 6, 7];

export function PrintoutsScreen() {
  return (
    <Screen title="Printouts" parent={SETUP}>
      <div class="stack narrow">
        <Callout tone="neutral" icon="printer" title="Print at 100%">
          <p>Switch off "fit to page". The robot measures distances by the size of these sheets.</p>
        </Callout>
        <Card title="Markers">
          <p class="muted">The robot finds its place by them. Hang at least two, upright on the walls.</p>
          <div class="markers">
            {MARKERS.map((id) => (
              <Printout name={`marker-${id}`} text={`Marker ${id}`} />
            ))}
          </div>
        </Card>
        <Card title="For the calibration">
          <p class="muted">The chessboard is for the lens and the mount. The card is for an SO-101 arm.</p>
          <div class="buttons">
            <Printout name="board" text="Chessboard" />
            <Printout name="card" text="Card" />
          </div>
        </Card>
      </div>
    </Screen>
  );
}

function Printout({ name, text }: { name: Parameters<typeof links.printout>[0]; text: string }) {
  return (
    <a class="button plain" href={links.printout(name)} target="_blank">
      <Icon name="printer" />
      {text}
    </a>
  );
}
