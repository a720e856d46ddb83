"""`clutch calibrate arm`, with drawn pictures of the card in the jaws."""

import math
from contextlib import closing

import pytest
import tomli

from lekiwi.arm import Kit
from lekiwi.card_camera import CardCamera, Mount
from lekiwi.physics import MODEL_FILE
from lekiwi.program import Clutch
from lekiwi.servo_bus import STEP_ANGLE, ServoBus

TRUE_MOUNT = Mount(forward_m=0.166, left_m=-0.007, height_m=0.155, pitch_deg=22, yaw_deg=3)
# What `clutch calibrate mount` measures of it.
KNOWN_MOUNT = f"[mount]\nheight_m = {TRUE_MOUNT.height_m}\npitch_deg = {TRUE_MOUNT.pitch_deg}\n"
# How much further the joints from the second to the fifth are turned than their calibration says. LeRobot leaves
# the zeros of the last two wherever they were held.
ZERO_ERRORS_DEG = [2, -2, 20, -40]
# How far from straight and from unrolled the owner holds the hand.
HELD_ERRORS_DEG = [3, -5]


@pytest.mark.skipif(not MODEL_FILE.exists(), reason=f"the makers' model is not at {MODEL_FILE}")
def test_it_finds_the_cameras_place_and_the_joints_zeros(clutch: Clutch, kit: Kit, bus: ServoBus) -> None:
    calibration = kit.calibrate_as_lerobot()
    for joint, degrees in zip(kit.joints[1:5], ZERO_ERRORS_DEG, strict=True):
        joint.zero_steps -= math.radians(degrees) / STEP_ANGLE
    clutch.configure(bus.port, calibration)
    card = clutch.folder / "card.svg"
    assert clutch.run("calibrate arm --print", card)[0] == 0

    with closing(CardCamera(kit, TRUE_MOUNT, card, clutch.folder / "frame.png")) as camera:
        clutch.configure(bus.port, calibration, camera.configuration + KNOWN_MOUNT)
        dialogue = clutch.start("calibrate arm")
        dialogue.wait_for("the arm will go limp")
        dialogue.type("\n")
        dialogue.wait_for("hold the hand in line with the forearm")
        for joint, degrees in zip(kit.joints[3:5], HELD_ERRORS_DEG, strict=True):
            joint.angle = math.radians(degrees)
        dialogue.type("\n")
        for instruction in ["the arm will move", "hold the card", "let go of the card"]:
            dialogue.wait_for(instruction)
            dialogue.type("\n")
        assert dialogue.finish() == 0, dialogue.output

    config = tomli.loads(clutch.config.read_text())
    assert config["mount"]["forward_m"] == pytest.approx(TRUE_MOUNT.forward_m, abs=0.003)
    assert config["mount"]["left_m"] == pytest.approx(TRUE_MOUNT.left_m, abs=0.003)
    assert config["mount"]["yaw_deg"] == pytest.approx(TRUE_MOUNT.yaw_deg, abs=1)
    assert config["feetech"]["corrections_deg"] == pytest.approx(ZERO_ERRORS_DEG, abs=1)
    assert not any(servo.is_on for servo in kit.servos)
