"""The left basket: a stiff floor on a spacer and a post, over the wheel, and a soft liner that forms the pockets."""

from build123d import Circle, Part, Pos, RectangleRounded, Sketch

from .shapes import Point, box, cylinders, prism, rounded_hull
from .sizes import M3_HOLE, millimetres

POCKETS: list[list[float]] = sorted(pocket for pocket in millimetres("basket", "pockets") if pocket[1] > 0)
LENGTH, WIDTH = millimetres("basket", "pocket_size")
WALL: float = millimetres("basket", "wall_thickness")
PADDING_TOP = POCKETS[0][2]
FLOOR_TOP: float = PADDING_TOP - millimetres("basket", "padding_thickness")
UNDERSIDE: float = FLOOR_TOP - millimetres("basket", "floor_thickness")
SPACER_HOLES: list[Point] = [(0, 80), (0, 100), (-20, 100)]
# In the waist between the two pockets.
POST_HOLE: Point = (80, 60)
HOLES = [*SPACER_HOLES, POST_HOLE]
SPACER_MARGIN = 6.0
POST_DIAMETER = 9.0
# The floor's raised edge holds the liner, which is pressed in.
EDGE_WIDTH = 1.8
LINER_CLEARANCE = 0.1


def outline(margin: float) -> Sketch:
    """Of both pockets, this far outside the middle of their walls."""
    radius = millimetres("basket", "corner_radius") + margin
    pocket = RectangleRounded(LENGTH + 2 * margin, WIDTH + 2 * margin, radius)
    return Sketch() + [Pos(x, y) * pocket for x, y, _ in POCKETS]


def floor() -> Part:
    recess = WALL / 2 + LINER_CLEARANCE
    x, y, _ = POCKETS[0]
    tab = rounded_hull([*SPACER_HOLES, (x, y - WIDTH / 3), (x, y + WIDTH / 3)], SPACER_MARGIN)
    plan = outline(recess + EDGE_WIDTH) + tab + Pos(*POST_HOLE) * Circle(POST_DIAMETER / 2)
    # The outer front corner would stand out over the bumper.
    plan -= plan - Circle(millimetres("bumper", "radius"))
    height = (UNDERSIDE, PADDING_TOP)
    return prism(plan, height) - prism(outline(recess), (FLOOR_TOP, PADDING_TOP)) - cylinders(HOLES, M3_HOLE, height)


def liner() -> Part:
    rim = (PADDING_TOP, PADDING_TOP + millimetres("basket", "rim_height"))
    half_notch = millimetres("basket", "notch_width") / 2
    above_sill = (PADDING_TOP + millimetres("basket", "sill_height"), rim[1])
    notches = [box((x - LENGTH, x + LENGTH), (y - half_notch, y + half_notch), above_sill) for x, y, _ in POCKETS]
    return prism(outline(WALL / 2), (FLOOR_TOP, rim[1])) - prism(outline(-WALL / 2), rim) - notches


def spacer() -> Part:
    height = (0, UNDERSIDE)
    return prism(rounded_hull(SPACER_HOLES, SPACER_MARGIN), height) - cylinders(SPACER_HOLES, M3_HOLE, height)


def post() -> Part:
    return prism(Pos(*POST_HOLE) * (Circle(POST_DIAMETER / 2) - Circle(M3_HOLE / 2)), (0, UNDERSIDE))
