"""The camera's mast. Its foot lies between the arm's feet, and its column stands outside the shoulder's sweep."""

from build123d import Location, Part, Plane, Polygon, Pos, Rectangle, Rot, SlotCenterToCenter, extrude

from lekiwi.dimensions import DIMENSIONS

from .shapes import Point, cylinders, prism, side_prism
from .sizes import M3_HOLE, millimetres

HOLES: list[Point] = [(80, 0), (100, 0)]
# The lens, with x along the optical axis.
LENS: Location = Pos(*millimetres("camera", "lens")) * Rot(Y=DIMENSIONS["camera"]["pitch_deg"])
BOARD_DEPTH: float = millimetres("camera", "depth")
BACK_DEPTH: float = BOARD_DEPTH + millimetres("camera", "back")
PLATE_SIDE: float = millimetres("camera", "board_side") + 4
PLATE_THICKNESS = 4.0
# The least and the greatest distance between neighbouring holes of a camera's board.
HOLE_PITCHES = (28.0, 34.0)
M2_HOLE = 2.3
BOSS_WIDTH = 4.0
CABLE_WINDOW = 20.0
FOOT_THICKNESS = 8.0
# Of the foot, as (x, half width): narrow between the arm's feet, and wide at the plate's edge.
FOOT_OUTLINE: list[Point] = [(74, 8), (86, 8), (106, 20)]
COLUMN_LENGTH = 16.0


def camera_plate() -> Part:
    back = Plane(LENS * Plane.YZ.offset(-BACK_DEPTH).location)
    least, greatest = (pitch / 2**0.5 for pitch in HOLE_PITCHES)
    corners = [Rot(Z=angle) * Pos((least + greatest) / 2, 0) for angle in (45, 135, 225, 315)]

    def at_corners(width: float) -> list[Part]:
        slot = SlotCenterToCenter(greatest - least, width)
        return [extrude(back * corner * slot, BACK_DEPTH - BOARD_DEPTH) for corner in corners]

    frame = Rectangle(PLATE_SIDE, PLATE_SIDE) - Rectangle(CABLE_WINDOW, CABLE_WINDOW)
    return extrude(back * frame, PLATE_THICKNESS) + at_corners(BOSS_WIDTH) - at_corners(M2_HOLE)


def mast() -> Part:
    # The column ends in the lower edge of the plate.
    back, front = ((LENS * Pos(ahead - BACK_DEPTH, 0, -PLATE_SIDE / 2)).position for ahead in (0, PLATE_THICKNESS))
    toe = back.X + COLUMN_LENGTH
    profile = [(back.X, 0), (toe, 0), (toe, FOOT_THICKNESS), (front.X, front.Z), (back.X, back.Z)]
    left = [*FOOT_OUTLINE, (back.X, PLATE_SIDE / 2), (toe, PLATE_SIDE / 2)]
    height = (0, FOOT_THICKNESS)
    foot = prism(Polygon(*[(x, -y) for x, y in left], *reversed(left), align=None), height)
    return foot + side_prism(profile, PLATE_SIDE) + camera_plate() - cylinders(HOLES, M3_HOLE, height)
