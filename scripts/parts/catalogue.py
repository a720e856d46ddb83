"""Every part to print: of what, how it lies on the bed, and where its copies are fitted."""

from dataclasses import dataclass, field

import numpy as np
from build123d import Location, Part, Plane, Pos, Rot
from trimesh import Trimesh

from . import basket, bumper, drill_guide, mast, pads, tray, walker_deck

STIFF = "PETG"
SOFT = "TPU"
# How far a mesh may be from its solid, in millimetres and in radians.
MESH_TOLERANCE = 0.05
MESH_ANGLE = 0.25


@dataclass(frozen=True)
class Printable:
    name: str
    material: str
    solid: Part
    # What moves the solid to each copy's place. A part that is not fitted to a LeKiwi's base has none.
    places: list[Location] = field(default_factory=lambda: [Location()])
    # What turns the side that it is printed on downwards.
    print_rotation: Location = field(default_factory=Location)

    @property
    def count(self) -> int:
        return max(len(self.places), 1)

    def on_bed(self) -> Part:
        turned = self.print_rotation * self.solid
        bounds = turned.bounding_box()
        return Pos(-bounds.center().X, -bounds.center().Y, -bounds.min.Z) * turned


def to_mesh(solid: Part) -> Trimesh:
    vertices, triangles = solid.tessellate(MESH_TOLERANCE, MESH_ANGLE)
    return Trimesh(np.array([tuple(vertex) for vertex in vertices]).round(5), triangles)


def catalogue() -> list[Printable]:
    floor = basket.floor()
    # Turned over, the left spacer and post are the right ones.
    turned_over = [Location(), Pos(Z=basket.UNDERSIDE) * Rot(X=180)]
    liners = [Location(), Pos(Y=-2 * basket.POCKETS[0][1])]
    segments: list[Location] = [Rot(Z=index * bumper.SEGMENT_ANGLE) for index in range(bumper.SEGMENTS)]
    tip_up = Rot(Z=180) * Rot(Y=-90)
    return [
        Printable("basket_left", STIFF, floor),
        Printable("basket_right", STIFF, floor.mirror(Plane.XZ)),
        Printable("basket_liner", SOFT, basket.liner(), liners),
        Printable("basket_spacer", STIFF, basket.spacer(), turned_over),
        Printable("basket_post", STIFF, basket.post(), turned_over),
        Printable("camera_mast", STIFF, mast.mast()),
        Printable("jetson_tray", STIFF, tray.tray()),
        Printable("pad_fixed", SOFT, pads.pad(pads.FIXED), [], tip_up),
        Printable("pad_moving", SOFT, pads.pad(pads.MOVING), [], tip_up),
        Printable("bumper_segment", STIFF, bumper.segment(), segments, Rot(Z=-bumper.SEGMENT_ANGLE / 2)),
        *(
            Printable(f"bumper_spoke_{side}", STIFF, bumper.spoke(bearing), print_rotation=Rot(Z=-bearing))
            for side, bearing in zip(("front", "left", "right"), bumper.SPOKE_HOLES, strict=True)
        ),
        Printable("arm_drill_guide", STIFF, drill_guide.drill_guide(), []),
        Printable("walker_deck", STIFF, walker_deck.walker_deck(), []),
    ]
