// The frame around the screens, and the choice of a screen by the address.

import type { ComponentType } from "preact";
import { useLayoutEffect, useRef } from "preact/hooks";
import { Icon, type IconName } from "../components/Icon";
import { useRoute } from "../route";
import { HistoryScreen } from "../screens/history/HistoryScreen";
import { MissionScreen } from "../screens/history/MissionScreen";
import { DriveScreen } from "../screens/map/DriveScreen";
import { MapScreen } from "../screens/map/MapScreen";
import { NowScreen } from "../screens/now/NowScreen";
import { ScheduleScreen } from "../screens/schedule/ScheduleScreen";
import { AlertsScreen } from "../screens/setup/AlertsScreen";
import { ChecksScreen } from "../screens/setup/ChecksScreen";
import { DevicesScreen } from "../screens/setup/DevicesScreen";
import { HomeAssistantScreen } from "../screens/setup/HomeAssistantScreen";
import { PrintoutsScreen } from "../screens/setup/PrintoutsScreen";
import { SetupScreen } from "../screens/setup/SetupScreen";
import { TeachScreen } from "../screens/teach/TeachScreen";
import { Dock } from "./Dock";
import { clearNotice } from "./Notice";

const TABS: { name: string; text: string; icon: IconName }[] = [
  { name: "now", text: "Now", icon: "egg" },
  { name: "map", text: "Map", icon: "map" },
  { name: "schedule", text: "Schedule", icon: "clock" },
  { name: "history", text: "History", icon: "chart" },
  { name: "teach", text: "Teach", icon: "teach" },
  { name: "setup", text: "Set-up", icon: "sliders" },
];

const SCREENS = new Map<string, ComponentType>([
  ["now", NowScreen],
  ["map", MapScreen],
  ["map/drive", DriveScreen],
  ["schedule", ScheduleScreen],
  ["history", HistoryScreen],
  ["teach", TeachScreen],
  ["setup", SetupScreen],
  ["setup/checks", ChecksScreen],
  ["setup/printouts", PrintoutsScreen],
  ["setup/home-assistant", HomeAssistantScreen],
  ["setup/alerts", AlertsScreen],
  ["setup/devices", DevicesScreen],
]);

export function Shell() {
  const route = useRoute();
  const missionId = /^history\/(\d+)$/.exec(route)?.[1];
  const screen = missionId || SCREENS.has(route) ? route : "now";
  const Screen = SCREENS.get(screen) ?? NowScreen;
  useArrival(screen);

  return (
    <>
      <div class="chrome">
        <header class="brand">
          <img src="/icon.svg" alt="" width="36" height="36" />
          Clutch
        </header>
        <Dock screen={screen} />
        <nav aria-label="Screens">
          {TABS.map(({ name, text, icon }) => (
            <a href={`#/${name}`} aria-current={screen.split("/")[0] === name ? "page" : undefined}>
              <Icon name={icon} />
              {text}
            </a>
          ))}
        </nav>
      </div>
      <main key={screen}>{missionId ? <MissionScreen id={Number(missionId)} /> : <Screen />}</main>
    </>
  );
}

/** A new screen begins at its top, and a screen reader reads its heading. */
function useArrival(screen: string) {
  const last = useRef(screen);
  useLayoutEffect(() => {
    if (last.current === screen) return;
    last.current = screen;
    clearNotice();
    scrollTo(0, 0);
    document.querySelector("h1")?.focus({ preventScroll: true });
  }, [screen]);
}
