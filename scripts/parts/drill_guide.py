"""A guide for drilling the arm's four holes into a LeKiwi's deck.

The deck's own holes would put the arm 10.8 mm further forward than control/dimensions.toml has it. There its shoulder
would strike the mast.
"""

from build123d import Part

from .shapes import Point, cylinders, mirrored, prism, rounded_hull
from .sizes import M3_HOLE, M4_HOLE, millimetres

# Measured on the makers' model of the arm, from the first joint's axis.
ARM_HOLES: list[Point] = mirrored(
    (millimetres("arm", "pan_axis_ahead") + x, y) for x, y in [(-52.7, 31.75), (17.1, 27.8)]
)
# Screws in these holes of the deck hold the guide in place.
HOLES: list[Point] = mirrored([(0, 20), (60, 40)])
THICKNESS = 6.0
MARGIN = 6.0


def drill_guide() -> Part:
    height = (0, THICKNESS)
    points = HOLES + ARM_HOLES
    frame = prism(rounded_hull(points, MARGIN) - rounded_hull(points, -MARGIN), height)
    return frame - cylinders(HOLES, M3_HOLE, height) - cylinders(ARM_HOLES, M4_HOLE, height)
