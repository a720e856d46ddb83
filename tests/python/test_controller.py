"""`clutch run` on the servos' stand-in: limits before motion, a noisy bus, and faults."""

import pytest

from lekiwi.arm import Kit
from lekiwi.mission import CLEAR_FLOOR_MODEL, EMPTY_PEN, start_driving, start_mission, start_robot
from lekiwi.program import Clutch, Process
from lekiwi.servo_bus import (
    GOAL_POSITION,
    STATUS,
    TEMPERATURE,
    TORQUE_ENABLE,
    TORQUE_LIMIT,
    VOLTAGE,
    Request,
    ServoBus,
)

# In thousandths of the stall torque. The jaws press with 6 N at this limit, and a servo takes 800 for an overload.
MAX_JAW_LIMIT = 120
MAX_ARM_LIMIT = 500
MAX_WHEEL_LIMIT = 799


@pytest.fixture
def clutch(clutch: Clutch, bus: ServoBus, kit: Kit) -> Clutch:
    clutch.configure(bus.port, kit.calibrate(), EMPTY_PEN)
    return clutch


def powers(request: Request, servo_id: int) -> bool:
    """A goal switches a servo on, too."""
    writes = [(address, data) for target, address, data in request.writes() if target == servo_id]
    return any(address == GOAL_POSITION or (address == TORQUE_ENABLE and data != b"\0") for address, data in writes)


def confirmed_limit(requests: list[Request], servo_id: int) -> int | None:
    """The last torque limit that was written and then read back, before the servo was first powered."""
    written = confirmed = None
    for request in requests:
        if powers(request, servo_id):
            return confirmed
        for target, address, data in request.writes():
            if (target, address) == (servo_id, TORQUE_LIMIT):
                written, confirmed = int.from_bytes(data, "little"), None
        if (servo_id, TORQUE_LIMIT, 2) in request.reads():
            confirmed = written
    pytest.fail(f"servo {servo_id} was never powered")


def start_arm(clutch: Clutch, kit: Kit) -> Process:
    robot = start_robot(clutch)
    start_mission(clutch, robot)
    robot.wait_until(lambda: all(servo.is_on for servo in kit.servos))
    return robot


def test_nothing_moves_before_the_order_or_without_a_confirmed_limit(clutch: Clutch, kit: Kit, bus: ServoBus) -> None:
    stored = [bytes(servo.stored) for servo in kit.servos]
    robot = start_robot(clutch)
    robot.wait_until(lambda: sum(request.is_tick for request in bus.requests) > 25)
    assert not any(powers(request, servo.id) for request in bus.requests for servo in kit.servos)

    start_mission(clutch, robot)
    robot.wait_until(lambda: all(kit.wheel_speeds))
    for servo, most in zip(kit.servos, [MAX_ARM_LIMIT] * 5 + [MAX_JAW_LIMIT] + [MAX_WHEEL_LIMIT] * 3, strict=True):
        assert confirmed_limit(bus.requests, servo.id) == servo.word(TORQUE_LIMIT)
        assert 0 < servo.word(TORQUE_LIMIT) <= most
    assert [servo.stored for servo in kit.servos] == stored

    assert clutch.run("send stop")[0] == 0
    robot.wait_for("stopped;")
    robot.wait_until(lambda: not any(kit.wheel_speeds))
    assert all(joint.servo.is_on for joint in kit.joints)


def test_jaws_that_ignore_their_limit_are_never_powered(
    clutch: Clutch, kit: Kit, bus: ServoBus, monkeypatch: pytest.MonkeyPatch
) -> None:
    jaws = kit.joints[-1].servo
    write = jaws.write
    monkeypatch.setattr(jaws, "write", lambda address, data: address == TORQUE_LIMIT or write(address, data))
    robot = start_robot(clutch)
    robot.wait_until(lambda: clutch.run("send start")[0] == 0 or "fault:" in robot.output)
    robot.wait_for(f"fault: the servo gripper (id 6) has a torque limit of 1000, and was told {MAX_JAW_LIMIT}")
    assert not any(powers(request, joint.servo.id) for request in bus.requests for joint in kit.joints)


def test_damaged_replies_are_asked_for_again_until_all_are_damaged(clutch: Clutch, kit: Kit, bus: ServoBus) -> None:
    bus.damage_interval = 23
    robot = start_driving(clutch, kit)
    assert "fault" not in robot.output

    bus.damage_interval = 1
    robot.wait_for("fault: the replies of the servo")
    robot.wait_until(lambda: not any(servo.is_on for servo in kit.servos))


@pytest.mark.parametrize(
    ("servo_id", "registers", "fault"),
    [
        (3, {STATUS: 32}, "elbow_flex (id 3) is overloaded"),
        (6, {TEMPERATURE: 72, STATUS: 4}, "gripper (id 6) is overheated, at 72 °C"),
        (8, {VOLTAGE: 39, STATUS: 1}, "back_wheel (id 8) has too low a voltage, 3.9 V"),
    ],
    ids=["overload", "heat", "voltage"],
)
def test_a_servos_fault_is_named_and_switches_all_off(
    clutch: Clutch, kit: Kit, servo_id: int, registers: dict[int, int], fault: str
) -> None:
    robot = start_arm(clutch, kit)
    for address, value in registers.items():
        kit.servos[servo_id - 1].memory[address] = value
    robot.wait_for(f"fault: the servo {fault}")
    robot.wait_until(lambda: not any(servo.is_on for servo in kit.servos))
    assert clutch.run("send start")[0] != 0


def test_jaws_that_lose_their_limit_in_a_power_dip_are_switched_off(clutch: Clutch, kit: Kit) -> None:
    robot = start_arm(clutch, kit)
    kit.joints[-1].servo.cut_power()
    robot.wait_for("fault: the servo gripper (id 6) was reset")
    robot.wait_until(lambda: not any(servo.is_on for servo in kit.servos))


def test_an_unplugged_wheel_is_named_and_the_others_stop(clutch: Clutch, kit: Kit) -> None:
    robot = start_driving(clutch, kit)
    kit.wheels[2].is_connected = False
    robot.wait_for("fault: the servo right_wheel (id 9) does not answer")
    robot.wait_until(lambda: not any(servo.is_on for servo in kit.servos if servo.is_connected))


def test_an_arm_that_was_calibrated_again_elsewhere_is_refused(clutch: Clutch, kit: Kit, bus: ServoBus) -> None:
    kit.servos[1].store_calibration(5, 900, 3200)
    robot = clutch.start("run --engine cpu --model", CLEAR_FLOOR_MODEL)
    robot.wait_for("the servo shoulder_lift (id 2) has a homing offset of 5")
    assert not any(powers(request, servo.id) for request in bus.requests for servo in kit.servos)


def test_an_arm_that_the_camera_has_not_measured_is_refused(clutch: Clutch, kit: Kit, bus: ServoBus) -> None:
    clutch.configure(bus.port, kit.calibrate_as_lerobot(), EMPTY_PEN)
    controller = clutch.start("control")
    controller.wait_for("run `clutch calibrate arm`")
    assert controller.finish() != 0
    assert not any(powers(request, servo.id) for request in bus.requests for servo in kit.servos)
