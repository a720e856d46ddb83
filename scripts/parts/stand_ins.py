"""Simple shapes for what is bought, for the picture and the tests."""

from build123d import Circle, Cylinder, Part, Pos, Rot

from lekiwi.dimensions import DIMENSIONS

from . import mast, tray
from .shapes import box, prism
from .sizes import FLOOR_Z, PLATE_THICKNESS, UNDERSIDE_Z, millimetres

# An Orin Nano developer kit, with its ports to the back.
JETSON_SIZE = (90.5, 103.0, 35.0)
LENS_DIAMETER = 14.0
BOARD_THICKNESS = 1.6


def plates() -> list[Part]:
    disc = Circle(millimetres("base", "plate_radius"))
    return [prism(disc, (z, z + PLATE_THICKNESS)) for z in (UNDERSIDE_Z, -PLATE_THICKNESS)]


def wheels() -> list[Part]:
    radius = millimetres("base", "wheel_radius")
    wheel = Rot(Y=90) * Cylinder(radius, millimetres("base", "wheel_width"))
    places = zip(DIMENSIONS["base"]["wheel_bearings_deg"], millimetres("base", "wheel_distances"), strict=True)
    return [Rot(Z=bearing) * Pos(distance, 0, FLOOR_Z + radius) * wheel for bearing, distance in places]


def jetson() -> Part:
    length, width, height = JETSON_SIZE
    along = (tray.CENTRE - length / 2, tray.CENTRE + length / 2)
    return box(along, (-width / 2, width / 2), (tray.FLOOR_THICKNESS, tray.FLOOR_THICKNESS + height))


def camera() -> Part:
    half_side, depth = millimetres("camera", "board_side") / 2, mast.BOARD_DEPTH
    board = box((-depth, BOARD_THICKNESS - depth), (-half_side, half_side), (-half_side, half_side))
    return mast.LENS * (board + Pos(X=-depth / 2) * Rot(Y=90) * Cylinder(LENS_DIAMETER / 2, depth))
