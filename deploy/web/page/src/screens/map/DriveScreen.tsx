import { LivePicture } from "../../components/LivePicture";
import { OrderButton } from "../../components/OrderButton";
import { Screen } from "../../components/Screen";
import { Words } from "../../components/Words";
import { useLiveState } from "../../hooks/live";
import { Joystick } from "./Joystick";

export function DriveScreen() {
  const state = useLiveState();
  const isDriving = state?.robot?.state === "driving";
  // A paused robot asks for Start, which this screen does not have.
  const detail = state?.robot?.state !== "paused" && state?.summary.detail;
  return (
    <Screen title="Drive" parent={{ href: "#/map", title: "Map" }}>
      <div class="columns wide-first drive">
        <LivePicture plain />
        <div class="stack">
          {isDriving ? (
            <Joystick />
          ) : (
            <div class="card">
              <p>
                The robot moves only while you hold the pad. It goes forward and turns, but never backs, since it cannot
                see behind it.
              </p>
              <OrderButton order="drive" kind="primary" />
            </div>
          )}
          {detail && (
            <p class="muted">
              <Words text={detail} />
            </p>
          )}
          <div class="buttons">
            <OrderButton order="pause" />
            <OrderButton order="home" />
          </div>
        </div>
      </div>
    </Screen>
  );
}
