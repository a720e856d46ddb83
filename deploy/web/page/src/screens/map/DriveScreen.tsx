import { LivePicture } from "../../components/LivePicture";
import { OrderButton } from "../../components/OrderButton";
import { Screen } from "../../components/Screen";
import { Words } from "../../components/Words";
import { useLiveState } from "../../hooks/live";
import { Joystick } from "./Joystick";

export function DriveScreen() {
  const state = useLiveState();
  const isDriving = state?.robot?.state === "driving";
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
          {state?.summary.detail && (
            <p class="muted">
              <Words text={state.summary.detail} />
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
