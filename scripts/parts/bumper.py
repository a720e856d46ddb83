"""The bumper: six equal segments that bolt together, and three spokes from their joints to the lower plate."""

from build123d import Circle, Cylinder, Part, Polygon, Pos, Rot

from .shapes import Point, box, cylinders, prism, rounded_hull, side_prism
from .sizes import M3_HOLE, PLATE_THICKNESS, UNDERSIDE_Z, millimetres

RADIUS: float = millimetres("bumper", "radius")
TOP: float = UNDERSIDE_Z + millimetres("bumper", "height")
SEGMENTS = 6
SEGMENT_ANGLE = 360 / SEGMENTS
WALL = 3.0
FLANGE_THICKNESS = 4.0
FLANGE_START = RADIUS - 18
BOLT_RADIUS = RADIUS - 10
# A spoke lies on the lower plate, and its fork takes the two flanges of a joint.
SPOKE_Z = UNDERSIDE_Z + PLATE_THICKNESS
BOLT_HEIGHTS = (SPOKE_Z + 6, TOP - 6)
SPOKE_THICKNESS = 5.0
SPOKE_MARGIN = 6.0
RIB_THICKNESS = 4.0
FORK_START = FLANGE_START - 6
FORK_CLEARANCE = 0.2
# The holes in the lower plate, by the spoke's bearing in degrees.
SPOKE_HOLES: dict[int, list[Point]] = {
    0: [(80, 0), (100, 20), (100, -20)],
    120: [(-40, 60), (-40, 80), (-60, 80)],
    240: [(-40, -60), (-40, -80), (-60, -80)],
}


def bolt_holes() -> list[Part]:
    """Of the joint that is straight ahead."""
    return [Pos(BOLT_RADIUS, 0, z) * Rot(X=90) * Cylinder(M3_HOLE / 2, 6 * FLANGE_THICKNESS) for z in BOLT_HEIGHTS]


def segment() -> Part:
    """The one that begins straight ahead and goes to the left."""
    height = (UNDERSIDE_Z, TOP)
    far_end = Rot(Z=SEGMENT_ANGLE)
    far_corner = (far_end * Pos(2 * RADIUS, 0)).position
    sector = Polygon((0, 0), (2 * RADIUS, 0), (far_corner.X, far_corner.Y), align=None)
    arc = prism(Circle(RADIUS) - Circle(RADIUS - WALL) - (Circle(2 * RADIUS) - sector), height)
    first, last = (
        box((FLANGE_START, RADIUS - WALL / 2), (0, side * FLANGE_THICKNESS), height) - bolt_holes() for side in (1, -1)
    )
    return arc + first + far_end * last


def spoke(bearing: int) -> Part:
    turned = [(Rot(Z=-bearing) * Pos(*hole)).position for hole in SPOKE_HOLES[bearing]]
    holes = [(hole.X, hole.Y) for hole in turned]
    half_gap = FLANGE_THICKNESS + FORK_CLEARANCE
    half_fork = half_gap + FLANGE_THICKNESS
    height = (SPOKE_Z, SPOKE_Z + SPOKE_THICKNESS)
    bar = prism(rounded_hull([*holes, (FORK_START, 0)], SPOKE_MARGIN), height) - cylinders(holes, M3_HOLE, height)
    rib_start = max(x for x, _ in holes) + SPOKE_MARGIN
    rib = side_prism([(rib_start, height[1]), (FORK_START, height[1]), (FORK_START, TOP)], RIB_THICKNESS)
    fork = box((FORK_START, RADIUS - WALL - 1), (-half_fork, half_fork), (SPOKE_Z, TOP))
    gap = box((FLANGE_START - FORK_CLEARANCE, RADIUS), (-half_gap, half_gap), (SPOKE_Z, TOP))
    return Rot(Z=bearing) * (bar + rib + fork - gap - bolt_holes())
