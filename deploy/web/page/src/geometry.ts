import type { Point, Polygon, Raster } from "./api";

export interface Box {
  minX: number;
  minY: number;
  maxX: number;
  maxY: number;
}

export function boundsOf(points: Point[], margin = 0): Box {
  const xs = points.map(([x]) => x);
  const ys = points.map(([, y]) => y);
  return {
    minX: Math.min(...xs) - margin,
    minY: Math.min(...ys) - margin,
    maxX: Math.max(...xs) + margin,
    maxY: Math.max(...ys) + margin,
  };
}

export const centreOf = ({ minX, minY, maxX, maxY }: Box): Point => [(minX + maxX) / 2, (minY + maxY) / 2];
export const longerSide = ({ minX, minY, maxX, maxY }: Box) => Math.max(maxX - minX, maxY - minY);
export const cornersOf = ({ minX, minY, maxX, maxY }: Box): Polygon => [
  [minX, minY],
  [maxX, minY],
  [maxX, maxY],
  [minX, maxY],
];

export const clamp = (value: number, min: number, max: number) => Math.min(Math.max(value, min), max);

/** An SVG path over the chosen cells, each of which is one unit wide. */
export function rasterPath({ width, runs }: Raster, isChosen: (value: number) => boolean): string {
  let path = "";
  let cell = 0;
  for (const [value, count] of runs) {
    const end = cell + count;
    while (cell < end) {
      const column = cell % width;
      const length = Math.min(end - cell, width - column);
      if (isChosen(value)) path += `M${column} ${Math.floor(cell / width)}h${length}v1h${-length}z`;
      cell += length;
    }
  }
  return path;
}

/** Where a pointer is, in the coordinates of the SVG element that handles its event. */
export function pointerPosition(event: PointerEvent | MouseEvent): Point {
  const screenFromElement = (event.currentTarget as SVGGraphicsElement).getScreenCTM();
  const { x, y } = new DOMPoint(event.clientX, event.clientY).matrixTransform(screenFromElement?.inverse());
  return [x, y];
}
