"""Simple solids that the parts are made of."""

from collections.abc import Iterable, Sequence

import numpy as np
from build123d import Box, Circle, Face, Part, Plane, Polygon, Pos, Sketch, Wire, extrude, offset
from scipy.spatial import ConvexHull

Point = tuple[float, float]
Span = tuple[float, float]


def box(x: Span, y: Span, z: Span) -> Part:
    low, high = np.sort([x, y, z]).T
    return Pos(*(low + high) / 2) * Box(*(high - low))


def prism(outline: Sketch | Face, z: Span) -> Part:
    return extrude(Pos(Z=z[0]) * outline, z[1] - z[0], dir=(0, 0, 1))


def side_prism(corners: Sequence[Point], width: float) -> Part:
    """From an outline in x and z. It is centred on y = 0."""
    return extrude(Plane.XZ * Face(Wire.make_polygon(corners)), width / 2, both=True)


def cylinders(centres: Iterable[Point], diameter: float, z: Span) -> list[Part]:
    return [prism(Pos(*centre) * Circle(diameter / 2), z) for centre in centres]


def rounded_hull(points: Sequence[Point], margin: float) -> Sketch:
    corners = [points[index] for index in ConvexHull(points).vertices]
    return Sketch(offset(Polygon(*corners, align=None), margin).faces())


def mirrored(points: Iterable[Point]) -> list[Point]:
    """The points, and their twins on the other side of the robot."""
    return sorted({(x, side * y) for x, y in points for side in (1, -1)})
