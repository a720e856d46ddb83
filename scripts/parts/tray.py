"""The tray for a Jetson developer kit. It is open at the back for the ports, and two straps hold the kit down."""

from build123d import Part

from .shapes import Point, box, cylinders, mirrored
from .sizes import M3_HOLE, millimetres

LENGTH, WIDTH, HEIGHT = millimetres("tray", "size")
CENTRE: float = millimetres("tray", "centre_ahead")
HOLES: list[Point] = mirrored([(-80, 40), (-40, 40)])
FLOOR_THICKNESS = 5.0
WALL = 2.4
# The side walls carry the straps. The stops at the corners stay below the kit's ports.
WALL_TOP = 14.0
STOP_TOP = 8.0
STOP_LENGTH = 10.0
HEAD_DIAMETER = 6.2
HEAD_HEIGHT = 3.0
# The straps lie either side of the fan.
STRAP_OFFSET = 32.0
STRAP_WIDTH = 13.0
STRAP_SLOT_Z = (7.0, 10.0)
WINDOW = (66.0, 64.0)


def tray() -> Part:
    def centred(length: float, width: float, z: tuple[float, float], ahead: float = 0) -> Part:
        return box((CENTRE + ahead - length / 2, CENTRE + ahead + length / 2), (-width / 2, width / 2), z)

    length, width = LENGTH + 2 * WALL, WIDTH + 2 * WALL
    return centred(length, width, (0, WALL_TOP)) - [
        centred(LENGTH, WIDTH, (FLOOR_THICKNESS, WALL_TOP)),
        centred(length, WIDTH, (STOP_TOP, WALL_TOP)),
        centred(length, WIDTH - 2 * STOP_LENGTH, (FLOOR_THICKNESS, WALL_TOP)),
        centred(*WINDOW, (0, FLOOR_THICKNESS)),
        *(centred(STRAP_WIDTH, width, STRAP_SLOT_Z, ahead) for ahead in (-STRAP_OFFSET, STRAP_OFFSET)),
        *cylinders(HOLES, M3_HOLE, (0, FLOOR_THICKNESS)),
        *cylinders(HOLES, HEAD_DIAMETER, (FLOOR_THICKNESS - HEAD_HEIGHT, FLOOR_THICKNESS)),
    ]
