"""The makers' model of the arm in MuJoCo, with our printed parts and with backlash. A stand-in drives it."""

import itertools
import math
from dataclasses import dataclass

import mujoco
import numpy as np

from .arm import FOLDED, JOINTS, Kit
from .dimensions import DIMENSIONS, ROBOTS
from .servo_bus import CONTROL_PERIOD, P_GAIN, STEP_ANGLE, TORQUE_LIMIT, Request

MODEL_FILE = ROBOTS / "lekiwi_egg.xml"
BACKLASH = math.radians(1)
# In newton metres. With its default gain, a servo gives by 2° under half of that.
STALL_TORQUE = 2.94
STIFFNESS_PER_GAIN = STALL_TORQUE / 2 / math.radians(2) / 32
EGG_DENSITY = 1080
# A harder touch within the robot is a strike, unless it is on a pocket's padding or between the parts of a folded arm.
MIN_STRIKE_FORCE = 0.5
RESTING_PARTS = ["lower_arm", "shoulder"]
BUMPER_SEGMENTS = 48
BUMPER_THICKNESS = 0.004
DECK = np.array([0, 0, DIMENSIONS["base"]["deck_height"]])


@dataclass(frozen=True)
class Egg:
    """In metres."""

    width: float
    length: float


def add_fittings(spec: mujoco.MjSpec) -> None:
    """Adds what we print, as boxes."""

    def add_box(name: str, centre: np.ndarray, size: list[float], pitch: float = 0) -> None:
        box = mujoco.mjtGeom.mjGEOM_BOX
        geom = spec.body("chassis").add_geom(name=name, type=box, pos=DECK + centre, size=np.array(size) / 2, condim=6)
        geom.quat = [math.cos(pitch / 2), 0, math.sin(pitch / 2), 0]
        # Padding resists rolling as the model's floor does.
        geom.friction = spec.geom("floor").friction

    basket, camera, tray = DIMENSIONS["basket"], DIMENSIONS["camera"], DIMENSIONS["tray"]
    length, width = basket["pocket_size"]
    rim, wall, notch = basket["rim_height"], basket["wall_thickness"], basket["notch_width"]
    floor = basket["floor_thickness"] + basket["padding_thickness"]
    piece, sill = (width - notch) / 2, basket["sill_height"]
    for index, pocket in enumerate(np.array(basket["pockets"])):
        add_box(f"pocket {index} floor", pocket - [0, 0, floor / 2], [length, width, floor])
        for y in (-1, 1):
            add_box(f"pocket {index} rim {y}", pocket + [0, y * width / 2, rim / 2], [length, wall, rim])
        for x in (-1, 1):
            add_box(f"pocket {index} sill {x}", pocket + [x * length / 2, 0, sill / 2], [wall, notch, sill])
        for x, y in itertools.product((-1, 1), repeat=2):
            centre = pocket + [x * length / 2, y * (width - piece) / 2, rim / 2]
            add_box(f"pocket {index} rim {x} {y}", centre, [wall, piece, rim])
    pitch, depth, side = math.radians(camera["pitch_deg"]), camera["depth"] + camera["back"], camera["board_side"]
    behind_lens = np.array([-math.cos(pitch), 0, math.sin(pitch)]) * depth / 2
    add_box("camera", camera["lens"] + behind_lens, [depth, side, side], pitch)
    add_box("tray", np.array([tray["centre_ahead"], 0, tray["size"][2] / 2]), tray["size"])


def add_bumper(spec: mujoco.MjSpec) -> None:
    """Adds the ring as short straight pieces, since MuJoCo would fill a hollow mesh."""
    radius, height = DIMENSIONS["bumper"]["radius"], DIMENSIONS["bumper"]["height"]
    middle_radius = radius - BUMPER_THICKNESS / 2
    middle_height = DIMENSIONS["base"]["underside_height"] + height / 2
    for index, bearing in enumerate(np.linspace(0, math.tau, BUMPER_SEGMENTS, endpoint=False)):
        spec.body("chassis").add_geom(
            name=f"bumper {index}",
            type=mujoco.mjtGeom.mjGEOM_BOX,
            pos=[middle_radius * math.cos(bearing), middle_radius * math.sin(bearing), middle_height],
            quat=[math.cos(bearing / 2), 0, 0, math.sin(bearing / 2)],
            size=[BUMPER_THICKNESS / 2, radius * math.tan(math.pi / BUMPER_SEGMENTS), height / 2],
        )


def build_model(eggs: list[Egg]) -> mujoco.MjModel:
    spec = mujoco.MjSpec.from_file(str(MODEL_FILE))
    add_fittings(spec)
    add_bumper(spec)
    for name in JOINTS:
        joint = spec.joint(name)
        play = joint.parent.add_joint(spec.find_default("backlash"), name=f"{name} play", axis=joint.axis)
        play.range = [-BACKLASH / 2, BACKLASH / 2]
        play.solref_limit = [0.005, 1]
    friction = spec.geom("egg").friction.copy()
    spec.delete(spec.body("egg"))
    for index, egg in enumerate(eggs):
        body = spec.worldbody.add_body(name=f"egg {index}", pos=[-0.6, 0.2 * index, egg.width / 2])
        body.add_freejoint(name=f"egg {index}")
        radii = np.array([egg.length, egg.width, egg.width]) / 2
        body.add_geom(type=mujoco.mjtGeom.mjGEOM_ELLIPSOID, size=radii, density=EGG_DENSITY, friction=friction)
    return spec.compile()


class Physics:
    """It advances by one control period whenever the controller begins one, so a busy machine changes nothing."""

    def __init__(self, kit: Kit, eggs: list[Egg]) -> None:
        self.kit = kit
        self.model = build_model(eggs)
        self.data = mujoco.MjData(self.model)
        self.eggs = eggs
        self._egg_bodies = [self.model.body(f"egg {index}").id for index in range(len(eggs))]
        # The most that anything has pressed on each egg with, in newtons.
        self.peak_forces = [0.0] * len(eggs)
        # What of the robot the arm has struck.
        self.strikes: set[str] = set()
        self.hold(FOLDED)

    def hold(self, angles: list[float]) -> None:
        """Puts the arm into a pose, as a person would."""
        for name, angle in zip(JOINTS, angles, strict=True):
            self.data.joint(name).qpos = angle
        self.kit.hold(angles)
        mujoco.mj_forward(self.model, self.data)

    def lay(self, egg: int, x: float, y: float, heading: float) -> None:
        joint = self.data.joint(f"egg {egg}")
        joint.qpos = [x, y, self.eggs[egg].width / 2, math.cos(heading / 2), 0, 0, math.sin(heading / 2)]
        joint.qvel = 0

    def is_in_basket(self, egg: int) -> bool:
        basket = DIMENSIONS["basket"]
        above_floors = self.data.body(f"egg {egg}").xpos - DECK - np.array(basket["pockets"])
        is_over = np.all(np.abs(above_floors[:, :2]) < np.array(basket["pocket_size"]) / 2, axis=1)
        is_down = (above_floors[:, 2] > 0) & (above_floors[:, 2] < self.eggs[egg].length / 2 + 0.002)
        return bool(np.any(is_over & is_down))

    def move_joints(self, request: Request) -> None:
        if not request.is_tick:
            return
        for name, joint in zip(JOINTS, self.kit.joints, strict=True):
            servo, actuator = joint.servo, self.model.actuator(name)
            stiffness = STIFFNESS_PER_GAIN * servo.memory[P_GAIN] * servo.is_on
            limit = STALL_TORQUE * servo.word(TORQUE_LIMIT) / 1000
            actuator.gainprm[0] = stiffness
            actuator.biasprm[1:3] = [-stiffness, 0]
            actuator.forcerange = [-limit, limit]
            self.data.actuator(name).ctrl = joint.angle + servo.error_steps * STEP_ANGLE
        for _ in range(round(CONTROL_PERIOD / self.model.opt.timestep)):
            mujoco.mj_step(self.model, self.data)
            self._note_contacts()
        # A servo does not see its own backlash.
        self.kit.hold([self.data.joint(name).qpos[0] for name in JOINTS])

    def _note_contacts(self) -> None:
        presses: dict[tuple[int, int], float] = {}
        wrench = np.zeros(6)
        for index, geoms in enumerate(self.data.contact.geom.tolist()):
            bodies = self.model.geom_bodyid[geoms].tolist()
            mujoco.mj_contactForce(self.model, self.data, index, wrench)
            for body, other in (bodies, bodies[::-1]):
                if body in self._egg_bodies:
                    presses[body, other] = presses.get((body, other), 0.0) + wrench[0]
            if wrench[0] > MIN_STRIKE_FORCE and not any(body == 0 or body in self._egg_bodies for body in bodies):
                parts = zip(geoms, bodies, strict=True)
                names = sorted(self.model.geom(geom).name or self.model.body(body).name for geom, body in parts)
                if names != RESTING_PARTS and not any(name.endswith(" floor") for name in names):
                    self.strikes.add(" and ".join(names))
        for (body, _), force in presses.items():
            egg = self._egg_bodies.index(body)
            self.peak_forces[egg] = max(self.peak_forces[egg], float(force))
