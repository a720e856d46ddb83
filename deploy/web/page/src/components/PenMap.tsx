// The pen from above. Its layers are drawn in the pen's own frame: in metres, with y up.

import type { ComponentChildren } from "preact";
import { useMemo } from "preact/hooks";
import type { Egg, Grid, Pen, Point, Robot } from "../api";
import { FATE_GROUPS, groupOf } from "../fates";
import { boundsOf, centreOf, longerSide, rasterPath, type Box } from "../geometry";
import { ICON_PATHS } from "./Icon";
import { Legend } from "./Legend";

/** A cell with this value or more is an obstacle. */
const OCCUPIED = 50;
/** In metres. */
const MIN_MARGIN = 0.15;
/** The space around the pen, as a share of its size. The axes' numbers stand in it. */
const MARGIN = 0.08;
/** The map's longer side, in the units of its symbols. */
const SYMBOL_UNITS = 360;
/** More eggs than this are drawn smaller. */
const MANY_EGGS = 25;

interface Props {
  label: string;
  pen: Pen | null;
  grid?: Grid | null;
  robot?: Robot | null;
  path?: Point[];
  eggs?: Egg[];
  /** Whether each egg shows its number. */
  numbered?: boolean;
  /** A layer on top, which gets the part of the pen's frame that is in view. */
  overlay?: (view: Box) => ComponentChildren;
}

export function PenMap(props: Props) {
  const { label, pen, grid, robot, path = [], eggs = [], numbered, overlay } = props;
  const view = viewOf(props);
  const eggSize = numbered ? 1.3 : eggs.length > MANY_EGGS ? 0.55 : 0.9;
  const scale = longerSide(view) / SYMBOL_UNITS;
  /** For a symbol that is upright, and has the same size in any pen. */
  const at = ([x, y]: Point) => `translate(${x} ${y}) scale(${scale} ${-scale})`;

  return (
    <figure class="pen-map">
      <svg
        role="img"
        aria-label={label}
        viewBox={`${view.minX} ${-view.maxY} ${view.maxX - view.minX} ${view.maxY - view.minY}`}
      >
        <g transform="scale(1 -1)">
          {pen && <polygon class="ground" points={pen.outline.join(" ")} />}
          {grid && <Cells grid={grid} />}
          <Axes view={view} at={at} />
          {pen && <Fixtures pen={pen} at={at} />}
          <polyline class="path" points={path.join(" ")} />
          {robot && robot.plan.length > 0 && (
            <polyline class="plan" points={[robot.position, ...robot.plan].join(" ")} />
          )}
          {eggs.map((egg, index) => (
            <g class={`egg ${groupOf(egg.fate)}`} transform={at(egg.position)}>
              <path d={ICON_PATHS.egg} transform={`scale(${eggSize}) translate(-12 -13)`} />
              {numbered && <text>{index + 1}</text>}
            </g>
          ))}
          {robot && (
            <g class="robot" transform={`${at(robot.position)} rotate(${(-robot.heading * 180) / Math.PI})`}>
              <circle class="halo" r="21" />
              <circle r="13" />
              <path d="M8 0-5.5-6.5-2.5 0-5.5 6.5z" />
            </g>
          )}
          {overlay?.(view)}
        </g>
      </svg>
      <Legend entries={legendOf(props)} />
    </figure>
  );
}

function viewOf({ pen, grid, robot, path = [], eggs = [] }: Props): Box {
  const points = [...(pen?.outline ?? []), ...path, ...eggs.map((egg) => egg.position)];
  if (robot) points.push(robot.position);
  if (grid && !pen) {
    const [x, y] = grid.origin;
    points.push([x, y], [x + grid.width * grid.resolution, y + grid.height * grid.resolution]);
  }
  if (points.length === 0) points.push([0, 0]);
  return boundsOf(points, Math.max(MIN_MARGIN, MARGIN * longerSide(boundsOf(points))));
}

/** Only what is on the map. */
function legendOf({ pen, grid, robot, path, eggs = [] }: Props): Record<string, string> {
  const groups = Object.entries(FATE_GROUPS).filter(([group]) => eggs.some((egg) => groupOf(egg.fate) === group));
  return {
    ...(robot && { robot: "Robot" }),
    ...(path?.length && { path: "Path" }),
    ...(robot?.plan.length && { plan: "Plan" }),
    ...Object.fromEntries(groups),
    ...(grid && { obstacle: "Obstacle" }),
    ...(pen?.markers.length && { marker: "Marker" }),
    ...(pen?.keep_out.length && { zone: "Keep out" }),
  };
}

type Placement = (point: Point) => string;

function Cells({ grid }: { grid: Grid }) {
  const floor = useMemo(() => rasterPath(grid, (value) => value >= 0 && value < OCCUPIED), [grid]);
  const obstacles = useMemo(() => rasterPath(grid, (value) => value >= OCCUPIED), [grid]);
  return (
    <g transform={`translate(${grid.origin.join(" ")}) scale(${grid.resolution})`}>
      <path class="seen-floor" d={floor} />
      <path class="obstacles" d={obstacles} />
    </g>
  );
}

function Axes({ view, at }: { view: Box; at: Placement }) {
  const step = [0.5, 1, 2].find((step) => longerSide(view) / step < 8) ?? 5;
  // A number at the very edge would be cut off.
  const inset = (MARGIN / 2) * longerSide(view);
  function ticks(min: number, max: number) {
    const first = Math.ceil((min + inset) / step);
    return Array.from({ length: Math.floor((max - inset) / step) - first + 1 }, (_, index) => (first + index) * step);
  }
  return (
    <g class="axes">
      {ticks(view.minX, view.maxX).map((x) => (
        <>
          <path d={`M${x} ${view.minY + inset}V${view.maxY}`} />
          <text transform={at([x, view.minY])} y="-7">
            {x} m
          </text>
        </>
      ))}
      {ticks(view.minY, view.maxY).map((y) => (
        <>
          <path d={`M${view.minX + inset} ${y}H${view.maxX}`} />
          <text transform={at([view.minX, y])} x="9">
            {y}
          </text>
        </>
      ))}
    </g>
  );
}

function Fixtures({ pen, at }: { pen: Pen; at: Placement }) {
  return (
    <>
      <polygon class="wall" points={pen.outline.join(" ")} />
      {pen.keep_out.map((zone, index) => (
        <g class="zone">
          <polygon points={zone.join(" ")} />
          <text transform={at(centreOf(boundsOf(zone)))}>{index + 1}</text>
        </g>
      ))}
      {pen.markers.map(({ id, position }) => (
        <g class="marker" transform={at(position)}>
          <rect x="-7" y="-7" width="14" height="14" rx="3" />
          <text>{id}</text>
        </g>
      ))}
      <g class="home" transform={at(pen.home.position)}>
        <circle r="16" />
        <path d={ICON_PATHS.home} transform="scale(0.85) translate(-12 -12.5)" />
      </g>
    </>
  );
}
