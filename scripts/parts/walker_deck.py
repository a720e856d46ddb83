"""The deck that two straps hold on a SpotMicro's back. It takes the arm, and the same parts as a LeKiwi's deck."""

from build123d import Part, Pos, RegularPolygon

from . import basket, mast, tray
from .drill_guide import ARM_HOLES
from .shapes import box, cylinders, mirrored, prism, rounded_hull
from .sizes import M3_HOLE, M4_HOLE, PLATE_THICKNESS

PART_HOLES = mirrored([*basket.HOLES, *mast.HOLES, *tray.HOLES])
# The nuts are sunk into the underside, which lies on the walker. These are the pockets' widths across their flats.
M3_NUT = 5.8
M4_NUT = 7.3
NUT_DEPTH = 4.0
MARGIN = 7.0
BODY_WIDTH = 110.0
# Each strap lies in a groove, under the tray or the arm.
STRAPS_AHEAD = (-60, 50)
STRAP_WIDTH = 22.0
STRAP_THICKNESS = 2.5


def walker_deck() -> Part:
    height = (-PLATE_THICKNESS, 0)
    under_tray = mirrored([(tray.CENTRE - tray.LENGTH / 2 + MARGIN, BODY_WIDTH / 2 + MARGIN)])
    deck = prism(rounded_hull(PART_HOLES + under_tray, MARGIN), height)
    cuts = []
    for holes, diameter, nut in ((PART_HOLES, M3_HOLE, M3_NUT), (ARM_HOLES, M4_HOLE, M4_NUT)):
        pocket = prism(RegularPolygon(nut / 2, 6, major_radius=False), (height[0], height[0] + NUT_DEPTH))
        cuts += cylinders(holes, diameter, height) + [Pos(*hole) * pocket for hole in holes]
    inner, outer = BODY_WIDTH / 2, BODY_WIDTH / 2 + 2 * STRAP_THICKNESS
    for ahead in STRAPS_AHEAD:
        along = (ahead - STRAP_WIDTH / 2, ahead + STRAP_WIDTH / 2)
        cuts += [box(along, (side * inner, side * outer), height) for side in (1, -1)]
        cuts.append(box(along, (-outer, outer), (-STRAP_THICKNESS, 0)))
    return deck - cuts
