"""`clutch calibrate servos`, with a test in the place of the owner who plugs servos in and moves the arm."""

import math

import pytest
import tomli

from lekiwi.arm import ROLL, STOPS_DEG, Kit
from lekiwi.program import Clutch, Process
from lekiwi.servo_bus import HOMING_OFFSET, ID, MAX_POSITION, MIN_POSITION, STEP_ANGLE, STEPS, Servo, ServoBus

MIDDLE = STEPS // 2
# Each id that is searched in vain takes this long.
SEARCH_TIMEOUT_MS = 150


def reset_id(servo: Servo) -> None:
    servo.stored[ID] = 1
    servo.cut_power()


def connect_only(kit: Kit, servos: list[Servo]) -> None:
    """A servo that is unplugged loses its power."""
    for servo in kit.servos:
        servo.cut_power()
        servo.is_connected = servo in servos


def hold_middle(dialogue: Process, kit: Kit) -> None:
    dialogue.wait_for("the arm will go limp")
    dialogue.type("\n")
    dialogue.wait_for("hold the arm straight ahead")
    assert not any(servo.is_on for servo in kit.servos)
    kit.hold([0] * len(kit.joints))
    dialogue.type("\n")
    dialogue.wait_for("move each joint from one stop to the other")


def wait_for_reading(dialogue: Process, bus: ServoBus) -> None:
    """The next request may have been answered already, so this waits for two."""
    enough = len(bus.requests) + 2
    dialogue.wait_until(lambda: len(bus.requests) >= enough)


def sweep(dialogue: Process, kit: Kit, bus: ServoBus, joints: list[int]) -> None:
    """Holds the joints at each of their stops until the program has read them, and presses Enter."""
    for end in (0, 1):
        for joint in joints:
            kit.joints[joint].angle = math.radians(STOPS_DEG[joint][end])
        wait_for_reading(dialogue, bus)
    dialogue.type("\n")


def check_calibration(clutch: Clutch, kit: Kit) -> None:
    """The file and the servos both have the true zeros and stops, also after a power cut."""
    connect_only(kit, kit.servos)
    table = tomli.loads(clutch.config.read_text())["feetech"]
    for index, joint in enumerate(kit.joints):
        servo, stops = joint.servo, [MIDDLE + math.radians(stop) / STEP_ANGLE for stop in STOPS_DEG[index]]
        assert table["homing_offsets"][index] == servo.word(HOMING_OFFSET, sign_bit=11) == joint.zero_steps - MIDDLE
        assert table["ranges"][index] == [servo.word(MIN_POSITION), servo.word(MAX_POSITION)]
        assert table["ranges"][index] == pytest.approx([0, STEPS - 1] if index == ROLL else stops, abs=1)


def test_a_new_kit_gets_its_ids_and_its_ranges(clutch: Clutch, kit: Kit, bus: ServoBus) -> None:
    for servo in kit.servos:
        reset_id(servo)
    clutch.configure(bus.port, "", timeout_ms=SEARCH_TIMEOUT_MS)
    dialogue = clutch.start("calibrate servos")
    for servo_id, servo in enumerate(kit.servos[1:], start=2):
        dialogue.wait_for(f"(id {servo_id}) does not answer")
        connect_only(kit, [servo])
        dialogue.type("\n")
    dialogue.wait_for("connect all of the servos again")
    connect_only(kit, kit.servos)
    dialogue.type("\n")

    hold_middle(dialogue, kit)
    sweep(dialogue, kit, bus, [0, 1, 2, 3, 5])
    dialogue.wait_for("is up to date")
    assert dialogue.finish() == 0
    check_calibration(clutch, kit)
    assert [servo.id for servo in kit.servos] == list(range(1, 10))


def test_an_id_is_given_only_while_one_servo_is_connected(clutch: Clutch, kit: Kit, bus: ServoBus) -> None:
    clutch.configure(bus.port, kit.calibrate(), timeout_ms=SEARCH_TIMEOUT_MS)
    reset_id(kit.wheels[1])
    dialogue = clutch.start("calibrate servos")
    dialogue.wait_for("back_wheel (id 8) does not answer")
    dialogue.type("\n")
    dialogue.wait_for("one servo must be connected")
    connect_only(kit, [kit.wheels[1]])
    dialogue.type("\n")
    dialogue.wait_for("connect all of the servos again")
    connect_only(kit, kit.servos)
    dialogue.type("\n")
    dialogue.wait_for("is up to date")
    assert [servo.id for servo in kit.servos] == list(range(1, 10))


def test_a_joint_that_was_not_moved_is_asked_for_again(clutch: Clutch, kit: Kit, bus: ServoBus) -> None:
    clutch.configure(bus.port, "")
    # An earlier calibration must not shift the new one.
    kit.servos[1].store_calibration(-1203, 915, 3191)
    dialogue = clutch.start("calibrate servos")
    hold_middle(dialogue, kit)
    sweep(dialogue, kit, bus, [0, 1, 3, 5])
    dialogue.wait_for("for elbow_flex, its range is 0°")
    sweep(dialogue, kit, bus, [2])
    dialogue.wait_for("is up to date")
    check_calibration(clutch, kit)


def test_breaking_off_keeps_the_calibration_that_was_there(clutch: Clutch, kit: Kit, bus: ServoBus) -> None:
    for servo in kit.servos[:6]:
        servo.store_calibration(100, 900, 3200)
    clutch.configure(bus.port, "")
    config, stored = clutch.config.read_text(), [bytes(servo.stored) for servo in kit.servos]
    dialogue = clutch.start("calibrate servos so101")
    hold_middle(dialogue, kit)
    assert dialogue.finish() != 0
    assert clutch.config.read_text() == config
    assert [servo.stored for servo in kit.servos] == stored
    assert [joint.servo.word(HOMING_OFFSET, sign_bit=11) for joint in kit.joints] == [100] * 6
