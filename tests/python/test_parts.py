"""Checks the parts to print. Lengths are in millimetres, from the middle of the deck, and angles are in radians."""

import itertools
import math
from collections.abc import Iterator
from dataclasses import astuple, dataclass, replace
from pathlib import Path

import mujoco
import numpy as np
import pytest
import trimesh
from build123d import Part, import_step
from manifold3d import Manifold, Mesh
from PIL import Image
from scipy.spatial.transform import Rotation
from trimesh import Trimesh

from lekiwi.arm import JOINTS, STOPS_DEG
from lekiwi.dimensions import DIMENSIONS, ROBOTS
from parts import stand_ins
from parts.__main__ import write_files
from parts.catalogue import catalogue, to_mesh
from parts.sizes import FLOOR_Z, UNDERSIDE_Z, millimetres

BED = 220
# Parts that only touch share less than this, in cubic millimetres.
MAX_OVERLAP = 1.0
MIN_GAP = 1.0
MODEL_FILE = ROBOTS / "lekiwi_egg.xml"
needs_models = pytest.mark.skipif(not MODEL_FILE.exists(), reason=f"the makers' models are not in {ROBOTS}")

PARTS = {part.name: part for part in catalogue()}
FITTED = {
    f"{part.name} {index}": to_mesh(place * part.solid)
    for part in PARTS.values()
    for index, place in enumerate(part.places)
}


def manifold(shape: Trimesh | Part) -> Manifold:
    mesh: Trimesh = to_mesh(shape) if isinstance(shape, Part) else shape
    solid = Manifold(Mesh(mesh.vertices.astype(np.float32), mesh.faces.astype(np.uint32)))
    # A mesh that is not closed gives an empty solid, which would be clear of everything.
    assert solid.volume() > 0
    return solid


def gap(first: Manifold, second: Manifold, at_most: float = 5) -> float:
    one, other = np.array(first.bounding_box()), np.array(second.bounding_box())
    if max(*(one[:3] - other[3:]), *(other[:3] - one[3:])) > at_most:
        return at_most
    return float(first.min_gap(second, at_most))


def outlines(mesh: Trimesh, z: float) -> list[np.ndarray]:
    """The loops of a level section."""
    section = mesh.section(plane_normal=[0, 0, 1], plane_origin=[0, 0, z])
    assert section is not None
    return [loop[:, :2] for loop in section.discrete]


def round_holes(mesh: Trimesh, z: float) -> np.ndarray:
    """The circles in a level section, as rows of x, y and diameter."""
    holes = []
    for points in outlines(mesh, z):
        fit = np.linalg.lstsq(np.c_[2 * points, np.ones(len(points))], (points**2).sum(axis=1))[0]
        radii = np.linalg.norm(points - fit[:2], axis=1)
        if np.ptp(radii) < 0.2 and radii.max() < 3:
            holes.append([*fit[:2], 2 * radii.max()])
    return np.array(holes).reshape(-1, 3)


def assert_holes_match(holes: np.ndarray, others: np.ndarray) -> None:
    for hole in holes:
        assert np.abs(others - hole).max(axis=1).min() < 0.2, f"nothing matches the hole {hole.round(1)}"


def hits(mesh: Trimesh, origin: np.ndarray | list[float], direction: np.ndarray | list[float]) -> list[float]:
    """The distances at which a ray crosses the surface, nearest first."""
    points = mesh.ray.intersects_location(np.array([origin]), np.array([direction]))[0].reshape(-1, 3)
    return sorted(np.linalg.norm(points - origin, axis=1))


def together(*prefixes: str) -> Trimesh:
    """The fitted parts whose names begin like this, as one mesh."""
    mesh = trimesh.util.concatenate([mesh for name, mesh in FITTED.items() if name.startswith(prefixes)])
    assert isinstance(mesh, Trimesh)
    return mesh


@pytest.fixture(scope="module")
def written(tmp_path_factory: pytest.TempPathFactory) -> Path:
    directory = tmp_path_factory.mktemp("parts")
    write_files(list(PARTS.values()), directory)
    return directory


@pytest.fixture(scope="module")
def solids() -> dict[str, Manifold]:
    return {name: manifold(mesh) for name, mesh in FITTED.items()}


@pytest.mark.parametrize("name", PARTS)
def test_the_files_hold_one_watertight_solid_that_stands_on_the_bed(written: Path, name: str) -> None:
    mesh = trimesh.load_mesh(written / f"{name}.stl")
    assert mesh.is_volume
    assert mesh.body_count == 1
    assert max(mesh.extents) <= BED
    is_on_bed = np.abs(mesh.triangles[:, :, 2]).max(axis=1) < 1e-3
    assert mesh.bounds[0, 2] == pytest.approx(0, abs=1e-3)
    assert mesh.area_faces[is_on_bed].sum() > 50
    (solid,) = import_step(written / f"{name}.step").solids()
    assert solid.is_valid
    assert solid.volume == pytest.approx(mesh.volume, rel=0.02)


def test_the_picture_is_small_and_not_blank(written: Path) -> None:
    assert (written / "parts.png").stat().st_size < 150_000
    assert np.mean(np.array(Image.open(written / "parts.png").convert("L")) < 240) > 0.1


def test_no_part_overlaps_another_or_what_it_holds(solids: dict[str, Manifold]) -> None:
    everything = solids | {"jetson": manifold(stand_ins.jetson()), "camera": manifold(stand_ins.camera())}
    everything |= {f"plate {index}": manifold(plate) for index, plate in enumerate(stand_ins.plates())}
    for first, second in itertools.combinations(everything, 2):
        assert (everything[first] ^ everything[second]).volume() < MAX_OVERLAP, (first, second)


def test_the_wheels_turn_freely(solids: dict[str, Manifold]) -> None:
    for wheel in map(manifold, stand_ins.wheels()):
        for name, solid in solids.items():
            assert gap(wheel, solid) > 3, name


@pytest.mark.parametrize(("width", "height", "focal_length"), [(1280, 720, 610), (640, 480, 305)])
def test_the_camera_sees_no_part(width: int, height: int, focal_length: int) -> None:
    """These are the simulator's fisheye lenses, which see 120° across."""
    camera = Rotation.from_euler("y", DIMENSIONS["camera"]["pitch_deg"], degrees=True)
    for name, mesh in FITTED.items():
        points = np.concatenate([mesh.vertices, trimesh.sample.sample_surface(mesh, 20_000, seed=0)[0]])
        rays = camera.inv().apply(points - millimetres("camera", "lens"))
        off_axis = np.linalg.norm(rays[:, 1:], axis=1, keepdims=True)
        pixels = focal_length * np.arctan2(off_axis, rays[:, :1]) * rays[:, 1:] / off_axis
        assert not np.any(np.all(np.abs(pixels) < [width / 2, height / 2], axis=1)), name


def test_the_pockets_are_where_the_controller_lays_the_eggs() -> None:
    liners = together("basket_liner")
    floors = together("basket_left", "basket_right")
    length, width = millimetres("basket", "pocket_size")
    wall, rim, notch, padding, floor = (
        millimetres("basket", key)
        for key in ("wall_thickness", "rim_height", "notch_width", "padding_thickness", "floor_thickness")
    )
    sill = millimetres("basket", "sill_height")
    down = [0.0, 0.0, -1.0]
    for pocket in np.array(millimetres("basket", "pockets")):
        above = pocket + [0.1, 0, 50]
        assert hits(liners, above, down) == pytest.approx([50, 50 + padding])
        assert hits(floors, above, down) == pytest.approx([50 + padding, 50 + padding + floor])
        for side in (1, -1):
            across = hits(liners, pocket + [0.1, 0, 1], [0, side, 0])
            assert across[:2] == pytest.approx([(width - wall) / 2, (width + wall) / 2])
            assert hits(liners, above + [0, side * width / 2, 0], down)[0] == pytest.approx(50 - rim)
            assert not hits(liners, pocket + [0, side * (notch / 2 - 0.1), sill + 0.1], [side, 0, 0])
            assert hits(liners, pocket + [0, side * (notch / 2 + 0.1), sill + 0.1], [side, 0, 0])[0] < length / 2
            assert hits(liners, pocket + [0, 0.1, sill - 0.1], [side, 0, 0])[0] < length / 2


@pytest.mark.parametrize("pitch", [28, 31, 34])
def test_the_mast_holds_a_board_behind_the_lens(pitch: int) -> None:
    axes = Rotation.from_euler("y", DIMENSIONS["camera"]["pitch_deg"], degrees=True).as_matrix().T
    depth, back = millimetres("camera", "depth"), millimetres("camera", "back")
    for left, up in itertools.product((1, -1), repeat=2):
        screw = millimetres("camera", "lens") + (left * axes[1] + up * axes[2]) * pitch / 2
        aside = (left * axes[1] - up * axes[2]) / math.sqrt(2)
        assert not hits(FITTED["camera_mast 0"], screw + aside, -axes[0])
        assert hits(FITTED["camera_mast 0"], screw + 1.5 * aside, -axes[0]) == pytest.approx([depth, depth + back])


def test_the_tray_has_the_room_that_the_simulator_gives_it() -> None:
    length, width, height = millimetres("tray", "size")
    centre = millimetres("tray", "centre_ahead")
    for side in (1, -1):
        assert hits(FITTED["jetson_tray 0"], [centre, 0, 6], [0, side, 0])[0] == pytest.approx(width / 2)
        assert hits(FITTED["jetson_tray 0"], [centre, width / 2 - 1, 6], [side, 0, 0])[0] == pytest.approx(length / 2)
    assert stand_ins.jetson().bounding_box().max.Z < height + 1e-3


def test_the_bumper_is_a_closed_ring_around_every_part_and_its_bolts_go_through() -> None:
    radius, height = millimetres("bumper", "radius"), millimetres("bumper", "height")
    ring = together("bumper_segment")
    assert ring.bounds[:, 2] == pytest.approx([UNDERSIDE_Z, UNDERSIDE_Z + height])
    for bearing in np.radians(np.arange(0.1, 360, 5)):
        outwards = hits(ring, [0, 0, UNDERSIDE_Z + 1], [math.cos(bearing), math.sin(bearing), 0])
        assert outwards[-1] == pytest.approx(radius, abs=0.5)
    for bearing in range(0, 360, 60):
        # Turned like this, the joint's bolts are upright.
        upright = np.eye(4)
        upright[:3, :3] = Rotation.from_euler("zx", [-bearing, 90], degrees=True).as_matrix()
        joint = together("bumper").apply_transform(upright).slice_plane([150, 0, 0], [1, 0, 0])
        layers = [round_holes(joint, z) for z in ((-2, 2) if bearing % 120 else (-2, 2, -6, 6))]
        for holes in layers:
            assert len(holes) == 2
            assert_holes_match(holes, layers[0])
    for name, mesh in FITTED.items():
        assert np.linalg.norm(mesh.vertices[:, :2], axis=1).max() < radius + 1e-3, name


@pytest.mark.parametrize(
    ("name", "index", "tip_key", "sign"), [("fixed", 0, "fingertip", 1), ("moving", 1, "jaw_tip", -1)]
)
def test_a_pad_has_the_simulators_facets(name: str, index: int, tip_key: str, sign: int) -> None:
    mesh = to_mesh(PARTS[f"pad_{name}"].solid)
    tip_x, tip_z = millimetres("arm", tip_key)
    middle = [tip_x - millimetres("pads", "depths")[index], 0, sign * tip_z + millimetres("pads", "thickness")]
    length, width = millimetres("pads", "size")
    for along, across in itertools.product((1, -1), repeat=2):
        slope = DIMENSIONS["pads"]["slopes_deg"][index][along > 0]
        angles = [-along * slope, across * DIMENSIONS["pads"]["side_slope_deg"]]
        facet = Rotation.from_euler("YX", angles, degrees=True)
        for share in (0.25, 0.45):
            point = middle + facet.apply([along * length * share, across * width * share, 0])
            assert hits(mesh, point + [0, 0, 20], [0, 0, -1])[0] == pytest.approx(20, abs=0.01)


class Robot:
    """The makers' model, as meshes."""

    def __init__(self) -> None:
        self.model = mujoco.MjModel.from_xml_path(str(MODEL_FILE))
        self.data = mujoco.MjData(self.model)
        mujoco.mj_kinematics(self.model, self.data)
        geoms = [self.model.geom(index) for index in range(self.model.ngeom)]
        self.geoms = [geom for geom in geoms if geom.type == mujoco.mjtGeom.mjGEOM_MESH]
        # What moves collides as convex pieces, which are at least as large as the arm.
        self.hulls = {
            geom.id: Manifold.hull_points(self._own_mesh(geom.id).vertices) for geom in self.geoms if geom.group == 3
        }

    def _own_mesh(self, geom: int) -> Trimesh:
        mesh = self.model.mesh(self.model.geom_dataid[geom])
        vertices = self.model.mesh_vert[mesh.vertadr[0] :][: mesh.vertnum[0]]
        return Trimesh(vertices * 1000, self.model.mesh_face[mesh.faceadr[0] :][: mesh.facenum[0]])

    @staticmethod
    def _transform(position: np.ndarray, rotation: np.ndarray) -> np.ndarray:
        return np.vstack([np.c_[rotation.reshape(3, 3), position * 1000 + [0, 0, FLOOR_Z]], [0, 0, 0, 1]])

    def _geom_transform(self, geom: int) -> np.ndarray:
        return self._transform(self.data.geom_xpos[geom], self.data.geom_xmat[geom])

    def meshes(self, body: str) -> dict[str, Trimesh]:
        return {
            self.model.mesh(geom.dataid[0]).name: self._own_mesh(geom.id).apply_transform(self._geom_transform(geom.id))
            for geom in self.geoms
            if geom.bodyid == self.model.body(body).id and geom.id not in self.hulls
        }

    def pad_transform(self, name: str) -> np.ndarray:
        body, axes = {
            "pad_fixed": ("gripper", [[0, 0, 1, 0], [0, 1, 0, -0.22], [-1, 0, 0, 0]]),
            "pad_moving": ("moving_jaw_so101_v1", [[0, 0, -1, 0], [-1, 0, 0, 0], [0, 1, 0, 18.9]]),
        }[name]
        transform = self._transform(self.data.body(body).xpos, self.data.body(body).xmat)
        return np.asarray(transform @ np.array([*axes, [0, 0, 0, 1]]))

    def pose(self, angles: list[float]) -> list[Manifold]:
        """Moves the arm, and returns its moving pieces."""
        for name, angle in zip(JOINTS, angles, strict=True):
            self.data.joint(name).qpos = angle
        mujoco.mj_kinematics(self.model, self.data)
        return [hull.transform(self._geom_transform(geom)[:3]) for geom, hull in self.hulls.items()]


@pytest.fixture(scope="module")
def robot() -> Robot:
    return Robot()


# The parts that are screwed to the deck, and their numbers of screws.
ON_DECK = {
    "basket_left": 4,
    "basket_right": 4,
    "basket_spacer": 3,
    "basket_post": 1,
    "camera_mast": 2,
    "jetson_tray": 4,
}
ON_LOWER_PLATE = {"bumper_spoke_front": 3, "bumper_spoke_left": 3, "bumper_spoke_right": 3}


def assert_screws_fit(screw_counts: dict[str, int], plate_holes: np.ndarray) -> None:
    for name, count in screw_counts.items():
        for index in range(PARTS[name].count):
            mesh = FITTED[f"{name} {index}"]
            holes = round_holes(mesh, mesh.bounds[0, 2] + 0.5)
            assert len(holes) == count, name
            assert_holes_match(holes, plate_holes)


@needs_models
def test_the_holes_match_the_bases(robot: Robot) -> None:
    plates = robot.meshes("chassis")
    deck_holes = round_holes(plates["base_plate_layer2-v3"], -1)
    assert_screws_fit(ON_DECK, deck_holes)
    guide_holes = round_holes(to_mesh(PARTS["arm_drill_guide"].solid), 1)
    assert_holes_match(guide_holes[np.argsort(guide_holes[:, 2])[:4]], deck_holes)
    assert_screws_fit(ON_LOWER_PLATE, round_holes(plates["base_plate_layer1-v5"], UNDERSIDE_Z + 1))


def test_the_walkers_deck_takes_the_same_parts() -> None:
    assert_screws_fit(ON_DECK, round_holes(to_mesh(PARTS["walker_deck"].solid), -2.75))


@needs_models
@pytest.mark.parametrize(("name", "z"), [("walker_deck", -2.75), ("arm_drill_guide", 1)])
def test_the_holes_for_the_arm_match_its_own(robot: Robot, name: str, z: float) -> None:
    # The arm's holes are 5 mm wide, and drawn out to a point at the front.
    loops = outlines(robot.meshes("base")["base_so101_v2"], 5)
    corners = [loop.min(axis=0) for loop in loops if np.allclose(np.ptp(loop, axis=0), [6.07, 5], atol=0.1)]
    arm_holes = np.array(corners) + 2.5
    assert len(arm_holes) == 4
    assert_holes_match(arm_holes, round_holes(to_mesh(PARTS[name].solid), z)[:, :2])


@needs_models
@pytest.mark.parametrize(("name", "body"), [("pad_fixed", "gripper"), ("pad_moving", "moving_jaw_so101_v1")])
def test_a_pad_fits_its_finger_snugly(robot: Robot, name: str, body: str) -> None:
    (finger,) = (manifold(mesh) for key, mesh in robot.meshes(body).items() if not key.startswith("sts3215"))
    pad = manifold(PARTS[name].solid)

    def overlap(shift: np.ndarray) -> float:
        return float((pad.translate(shift).transform(robot.pad_transform(name)[:3]) ^ finger).volume())

    assert overlap(np.zeros(3)) < MAX_OVERLAP
    for shift in np.array([[0, 0.5, 0], [0, -0.5, 0], [0, 0, 0.5], [0, 0, -0.5], [-1, 0, 0], [1, 0, 0]]):
        assert overlap(shift) > MAX_OVERLAP, shift


@needs_models
def test_the_arms_base_touches_no_part(robot: Robot, solids: dict[str, Manifold]) -> None:
    for piece in map(manifold, robot.meshes("base").values()):
        for name, solid in solids.items():
            assert gap(piece, solid, 2 * MIN_GAP) > MIN_GAP, name


@dataclass(frozen=True)
class HandPose:
    """As in control/src/body/so101/kinematics.rs, with the jaw's angle."""

    azimuth: float
    radius: float
    height: float
    pitch: float
    roll: float
    jaw: float

    def angles(self) -> list[float]:
        """Points in the arm's plane are complex numbers."""
        shoulder, upper_arm, forearm = (
            complex(*millimetres("arm", key)) for key in ("shoulder", "upper_arm", "forearm")
        )
        hand = millimetres("arm", "wrist") + millimetres("arm", "fingertip")[0]
        wrist = complex(self.radius, self.height) - hand * np.exp(-1j * self.pitch) - shoulder
        cosine = (abs(upper_arm) ** 2 + abs(wrist) ** 2 - abs(forearm) ** 2) / (2 * abs(upper_arm) * abs(wrist))
        elbow_point = abs(upper_arm) * wrist / abs(wrist) * np.exp(1j * math.acos(min(cosine, 1)))
        lift = float(np.angle(upper_arm / elbow_point))
        elbow = float(np.angle(forearm / (wrist - elbow_point))) - lift
        roll = math.radians(DIMENSIONS["arm"]["roll_offset_deg"]) - self.roll
        angles = [-self.azimuth, lift, elbow, self.pitch - lift - elbow, roll, self.jaw]
        return list(np.clip(angles, *np.radians(STOPS_DEG).T))


# These follow control/src/body/so101/motions.rs, for an egg that is 44 mm wide.
EGG_RADIUS = 22
GRASP_DEPTH = 15
HOLDING, RELEASING, OPEN = 0.45, 0.6, 0.85
REST = HandPose(1.35, 145, 105, 1.1, math.pi / 2, HOLDING)
PARKED = [-1.75, -1.7, 1.53, -1.6, -1.52, 0.0]


def at_egg(egg: np.ndarray, heading: float, pitch: float, jaw: float) -> HandPose:
    from_pan_axis = egg - [millimetres("arm", "pan_axis_ahead"), 0, 0]
    in_hand = [-GRASP_DEPTH, 0, millimetres("arm", "fingertip")[1] + millimetres("pads", "thickness") + EGG_RADIUS]
    tip, least_roll = from_pan_axis, -1.0
    for _ in range(4):
        azimuth = math.atan2(tip[1], tip[0])
        across = heading + math.pi / 2 - azimuth
        roll = least_roll + (math.atan2(-math.sin(across) * math.sin(pitch), math.cos(across)) - least_roll) % math.pi
        least_roll = roll - math.pi / 2
        tip = from_pan_axis - Rotation.from_euler("ZYX", [azimuth, pitch, roll]).apply(in_hand)
    return HandPose(math.atan2(tip[1], tip[0]), math.hypot(tip[0], tip[1]), tip[2], pitch, roll, jaw)


def path(*poses: HandPose, steps: int = 5) -> Iterator[list[float]]:
    for start, end in itertools.pairwise(poses):
        yield from (HandPose(*pose).angles() for pose in np.linspace(astuple(start), astuple(end), steps))


def visit(pose: HandPose, hover: float) -> Iterator[list[float]]:
    on_ring = replace(REST, azimuth=pose.azimuth, roll=pose.roll, jaw=pose.jaw)
    return path(on_ring, replace(pose, height=pose.height + hover), pose)


def motions() -> dict[str, list[list[float]]]:
    aside = replace(REST, azimuth=-PARKED[0])
    ring = [replace(REST, azimuth=azimuth, roll=roll) for roll in (0, REST.roll) for azimuth in (-1.9, 1.9)]
    found = {
        "ring": list(path(*ring, steps=16)),
        "park": [*path(REST, aside), *np.linspace(aside.angles(), PARKED, 10).tolist()],
    }
    for index, pocket in enumerate(np.array(millimetres("basket", "pockets"))):
        in_pocket = at_egg(pocket + [0, 0, EGG_RADIUS], math.pi / 2, math.pi / 2, RELEASING)
        found[f"stow {index}"] = list(visit(in_pocket, 20))
    for y, heading in itertools.product((-70, 0, 70), (0, math.pi / 2)):
        on_floor = at_egg(np.array([270, y, FLOOR_Z + EGG_RADIUS]), heading, math.pi / 2, OPEN)
        found[f"pick at {y} along {heading:.1f}"] = list(visit(on_floor, 60))
    return found


@needs_models
@pytest.mark.parametrize("motion", motions())
def test_the_arm_and_its_pads_touch_no_part(robot: Robot, solids: dict[str, Manifold], motion: str) -> None:
    obstacles = solids | {"jetson": manifold(stand_ins.jetson()), "camera": manifold(stand_ins.camera())}
    soft_pads = {name: manifold(PARTS[name].solid) for name in ("pad_fixed", "pad_moving")}
    for angles in motions()[motion]:
        pieces = robot.pose(angles) + [pad.transform(robot.pad_transform(name)[:3]) for name, pad in soft_pads.items()]
        for name, obstacle in obstacles.items():
            assert min(gap(piece, obstacle, 2 * MIN_GAP) for piece in pieces) > MIN_GAP, (name, np.round(angles, 2))
