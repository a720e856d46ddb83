/** Outlines on a grid of 24 by 24. */
export const ICON_PATHS = {
  egg: "M12 3c3.7 0 7 6 7 11a7 7 0 0 1-14 0c0-5 3.3-11 7-11z",
  map: "M9 4 3 6.5V20l6-2.5 6 2.5 6-2.5V4l-6 2.5zM9 4v13.5M15 6.5V20",
  clock: "M12 3a9 9 0 1 0 0 18 9 9 0 0 0 0-18zM12 7.5V12l3 2",
  chart: "M4 20h16M7 16v-4M12 16V5M17 16V9",
  teach: "M2.5 9.5 12 5l9.5 4.5L12 14zM6.5 12v4.5c3 2.7 8 2.7 11 0V12M21.5 9.5V15",
  sliders:
    "M4 7h9M18 7h2M4 17h2M11 17h9M15.5 4.5a2.5 2.5 0 1 0 0 5 2.5 2.5 0 0 0 0-5zM8.5 14.5a2.5 2.5 0 1 0 0 5 2.5 2.5 0 0 0 0-5z",
  stop: "M8.3 3h7.4L21 8.3v7.4L15.7 21H8.3L3 15.7V8.3zM8 12h8",
  play: "M7 4.5v15L19.5 12z",
  pause: "M8.5 5v14M15.5 5v14",
  home: "M3.5 11.5 12 4l8.5 7.5M6 10v10h12V10M10 20v-5h4v5",
  basket: "M3 11h18l-2 9H5zM7 11c0-9 10-9 10 0M9.5 14.5v2M14.5 14.5v2",
  unlock: "M5 11h14v9H5zM8 11V8a4 4 0 0 1 7.7-1.5",
  pin: "M12 21c-4-4-7-7.5-7-11a7 7 0 0 1 14 0c0 3.5-3 7-7 11zM12 8a2 2 0 1 0 0 4 2 2 0 0 0 0-4z",
  battery: "M3 7.5h15.5v9H3zM21.5 10.5v3",
  camera: "M3 8h4l2-3h6l2 3h4v11H3zM12 9.5a3.5 3.5 0 1 0 0 7 3.5 3.5 0 0 0 0-7z",
  offline:
    "M3 3l18 18M2.5 9.5a14 14 0 0 1 3.5-2.5M11 5.5a14 14 0 0 1 10.5 4M6 13.5a9 9 0 0 1 4-2.4M16 12a9 9 0 0 1 2 1.5M9.5 17a4 4 0 0 1 5 0M12 20.5h.01",
  warning: "M12 4 2.5 20h19zM12 10v4.5M12 17.3h.01",
  info: "M12 3a9 9 0 1 0 0 18 9 9 0 0 0 0-18zM12 11v5.5M12 7.7h.01",
  check: "M5 12.5 10 17.5 19 7",
  close: "M6 6l12 12M18 6 6 18",
  plus: "M12 5v14M5 12h14",
  skip: "M6 12h12",
  trash: "M4 7h16M9 7V4h6v3M6 7l1 13h10l1-13M10 11v5M14 11v5",
  edit: "M4 20l1-4.5L16 4.5 19.5 8 8.5 19zM13.5 7l3.5 3.5",
  left: "M14.5 5.5 8 12l6.5 6.5",
  right: "M9.5 5.5 16 12l-6.5 6.5",
  joystick: "M12 3a3 3 0 1 0 0 6 3 3 0 0 0 0-6zM12 9v7M4 16h16v4H4z",
  zone: "M4 4h16v16H4zM4 12l8-8M4 20 20 4M12 20l8-8",
  download: "M12 4v11M7.5 10.5 12 15l4.5-4.5M5 20h14",
  printer: "M7 9V4h10v5M7 17H4V9h16v8h-3M7 14h10v6H7z",
  pulse: "M3 12h4l2.5-7 5 14 2.5-7h4",
  bell: "M4.5 17.5c1.5-2 1.5-4 1.5-7.5a6 6 0 0 1 12 0c0 3.5 0 5.5 1.5 7.5zM10 21h4",
  phone: "M7 3h10v18H7zM11 17.5h2",
  undo: "M8 5 4 9l4 4M4 9h10a5.5 5.5 0 0 1 0 11h-4",
};

export type IconName = keyof typeof ICON_PATHS;

/** It only decorates: the words beside it carry the meaning. */
export function Icon({ name }: { name: IconName }) {
  return (
    <svg class="icon" viewBox="0 0 24 24" aria-hidden="true">
      <path d={ICON_PATHS[name]} />
    </svg>
  );
}
