"""An SO-101 as its owner has assembled it: its servos' shafts sit anywhere, and a calibration says where."""

import math
import random
from dataclasses import dataclass

from .servo_bus import STEP_ANGLE, STEPS, Servo

JOINTS = ["shoulder_pan", "shoulder_lift", "elbow_flex", "wrist_flex", "wrist_roll", "gripper"]
STOPS_DEG = [(-110, 110), (-100, 100), (-97, 97), (-95, 95), (-157, 163), (-10, 100)]
WRIST = JOINTS.index("wrist_flex")
ROLL = JOINTS.index("wrist_roll")
# Folded, with the hand up, in radians.
FOLDED = [-1.7, -1.7, 1.57, -1.6, -1.5, 0.0]


@dataclass
class Joint:
    servo: Servo
    # Where its shaft is while its angle is 0.
    zero_steps: float

    @property
    def angle(self) -> float:
        return (self.servo.shaft_steps - self.zero_steps) * STEP_ANGLE

    @angle.setter
    def angle(self, radians: float) -> None:
        self.servo.shaft_steps = self.zero_steps + radians / STEP_ANGLE


class Kit:
    """The nine servos of a LeKiwi, with their ids."""

    def __init__(self, seed: int) -> None:
        rng = random.Random(seed)
        self.joints = [Joint(Servo(index + 1), rng.randrange(200, STEPS - 200)) for index in range(len(JOINTS))]
        self.wheels = [Servo(servo_id) for servo_id in (7, 8, 9)]
        self.servos = [joint.servo for joint in self.joints] + self.wheels
        self.hold(FOLDED)

    @property
    def wheel_speeds(self) -> list[int]:
        return [wheel.wheel_speed for wheel in self.wheels]

    def hold(self, angles: list[float]) -> None:
        for joint, angle in zip(self.joints, angles, strict=True):
            joint.angle = angle

    def calibrate(self) -> str:
        """Stores an exact calibration in the servos, and returns it as the keys of Clutch's table [feetech]."""
        return self._store_calibration(unmeasured=[ROLL]) + "corrections_deg = [0, 0, 0, 0]\n"

    def calibrate_as_lerobot(self) -> str:
        """The same, but without the wrist's stops, and before the camera has confirmed any zero."""
        return self._store_calibration(unmeasured=[WRIST, ROLL])

    def _store_calibration(self, unmeasured: list[int]) -> str:
        offsets = [int(joint.zero_steps) - STEPS // 2 for joint in self.joints]
        ranges = [[STEPS // 2 + round(math.radians(stop) / STEP_ANGLE) for stop in stops] for stops in STOPS_DEG]
        for index in unmeasured:
            ranges[index] = [0, STEPS - 1]
        for joint, offset, (low, high) in zip(self.joints, offsets, ranges, strict=True):
            joint.servo.store_calibration(offset, low, high)
        return f"homing_offsets = {offsets}\nranges = {ranges}\n"
