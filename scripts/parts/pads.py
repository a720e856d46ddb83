"""The soft pads: sleeves that are pushed over the fingertips, each with a cup of four facets.

A pad's frame has its origin at the finger's joint, x along the finger, and z towards the egg.
"""

import math
from dataclasses import dataclass

import numpy as np
from build123d import Keep, Part, Plane, Polygon, Solid, Wire, split

from lekiwi.dimensions import DIMENSIONS

from .shapes import Point, box, prism, side_prism
from .sizes import millimetres

SLEEVE_WALL = 1.6
CLEARANCE = 0.15
# Of the cup's side edges, below its middle.
EDGE_DEPTH = 1.0
# Further than any point of a pad is from its finger's axis.
FAR = 40.0


@dataclass(frozen=True)
class Finger:
    """Its shape was measured on the makers' model. A depth counts from the tip."""

    # In the lists of the table [pads].
    index: int
    # As (x, z).
    tip: Point
    # The corners of its stepped face, as (depth, z).
    face: list[Point]
    # As (depth, z of its back, half width).
    sections: list[tuple[float, float, float]]


FIXED = Finger(
    index=0,
    tip=(millimetres("arm", "fingertip")[0], millimetres("arm", "fingertip")[1]),
    face=[(0, -7.9), (10.1, -7.9), (10.1, -9.9), (20.1, -9.9), (20.1, -11.6), (35, -11.6)],
    sections=[(0, -12.9, 2.8), (3, -14.0, 3.9), (6, -15.1, 5.0), (10, -16.5, 5.9), (20, -20.2, 7.3), (35, -25.6, 8.3)],
)
MOVING = Finger(
    index=1,
    tip=(millimetres("arm", "jaw_tip")[0], -millimetres("arm", "jaw_tip")[1]),
    face=[(0, 12.3), (10, 12.3), (10, 10.3), (20, 10.3), (20, 8.3), (35, 8.3)],
    sections=[(0, 7.3, 2.8), (3, 5.8, 3.8), (6, 4.4, 4.9), (10, 2.4, 5.9), (22, -3.6, 7.4), (35, -5.1, 8.2)],
)


def cavity(finger: Finger) -> Part:
    tip = finger.tip[0]
    back = [(tip - depth, z - CLEARANCE) for depth, z, _ in reversed(finger.sections)]
    profile = side_prism([(tip - depth, z) for depth, z in finger.face] + back, FAR)
    left = [(tip - depth, half_width + CLEARANCE) for depth, _, half_width in finger.sections]
    plan = Polygon(*left, *[(x, -y) for x, y in reversed(left)], align=None)
    return Part(profile.intersect(prism(plan, (-FAR, FAR))))


def pad(finger: Finger) -> Part:
    pads = DIMENSIONS["pads"]
    tip_x, tip_z = finger.tip
    middle_x = tip_x - millimetres("pads", "depths")[finger.index]
    middle_z = tip_z + millimetres("pads", "thickness")
    facet_length, facet_width = (side / 2 for side in millimetres("pads", "size"))
    slopes = [math.radians(slope) for slope in pads["slopes_deg"][finger.index]]
    side_slope = math.radians(pads["side_slope_deg"])
    start, end = middle_x - facet_length * math.cos(slopes[0]), middle_x + facet_length * math.cos(slopes[1])
    half_width = facet_width * math.cos(side_slope)
    # The highest corner of a facet.
    top = middle_z + max(facet_length * math.sin(s) + facet_width * math.sin(side_slope) * math.cos(s) for s in slopes)
    depths, backs, half_widths = zip(*finger.sections, strict=True)

    def section(x: float) -> Wire:
        back = np.interp(tip_x - x, depths, backs) - CLEARANCE - SLEEVE_WALL
        sleeve = np.interp(tip_x - x, depths, half_widths) + CLEARANCE + SLEEVE_WALL
        left = [(sleeve, back), (half_width, middle_z - EDGE_DEPTH), (half_width, top)]
        return Wire.make_polygon([(x, y, z) for y, z in left] + [(x, -y, z) for y, z in reversed(left)])

    bends = [tip_x - depth for depth in reversed(depths) if start < tip_x - depth < end]
    blank = Part() + Solid.loft([section(x) for x in (start, *bends, end)], ruled=True)
    cup = box((start - 1, end + 1), (-FAR, FAR), (middle_z - 1, FAR))
    for along, slope in zip((-1, 1), slopes, strict=True):
        for across in (-1, 1):
            normal = (-along * math.sin(slope), -across * math.tan(side_slope), math.cos(slope))
            cup = Part(split(cup, Plane((middle_x, 0, middle_z), z_dir=normal), Keep.TOP).solids())
    return blank - cup - cavity(finger)
