"""The guards, which stop the wheels when the controller cannot. `lekiwi.guard_bench` measures how soon."""

import os
import signal
from pathlib import Path

import pytest

from lekiwi.arm import Kit
from lekiwi.mission import EMPTY_PEN, start_driving
from lekiwi.program import Clutch, Process
from lekiwi.servo_bus import GOAL_SPEED, ServoBus


@pytest.fixture
def robot(clutch: Clutch, bus: ServoBus, kit: Kit) -> Process:
    clutch.configure(bus.port, kit.calibrate(), EMPTY_PEN)
    return start_driving(clutch, kit)


def send_signal(robot: Process, fatal_signal: signal.Signals) -> None:
    """Returns once it has taken effect."""
    robot.child.send_signal(fatal_signal)
    os.waitid(os.P_PID, robot.child.pid, os.WEXITED | os.WSTOPPED | os.WNOWAIT)


def wheel_guard_pid(robot: Process) -> int:
    threads = Path(f"/proc/{robot.child.pid}/task")
    children = [int(pid) for file in threads.glob("*/children") for pid in file.read_text().split()]
    [guard] = [pid for pid in children if b"--wheels-on" in Path(f"/proc/{pid}/cmdline").read_bytes()]
    return guard


@pytest.mark.parametrize("fatal_signal", [signal.SIGKILL, signal.SIGSTOP], ids=lambda each: each.name)
def test_the_wheels_stop_and_the_arm_holds(robot: Process, kit: Kit, fatal_signal: signal.Signals) -> None:
    send_signal(robot, fatal_signal)
    robot.wait_until(lambda: not any(kit.wheel_speeds))
    assert all(joint.servo.is_on for joint in kit.joints)


def test_a_controller_does_not_drive_without_its_guard(robot: Process, kit: Kit) -> None:
    os.kill(wheel_guard_pid(robot), signal.SIGKILL)
    robot.wait_for("fault: the wheels' guard has gone")
    robot.wait_until(lambda: not any(kit.wheel_speeds))


def test_a_controller_does_not_drive_with_a_frozen_guard(robot: Process, kit: Kit) -> None:
    guard = wheel_guard_pid(robot)
    os.kill(guard, signal.SIGSTOP)
    try:
        robot.wait_for("fault: the wheels' guard does not answer")
        robot.wait_until(lambda: not any(kit.wheel_speeds))
    finally:
        os.kill(guard, signal.SIGCONT)


def test_the_service_takes_over_when_both_are_killed(robot: Process, clutch: Clutch, kit: Kit) -> None:
    service = clutch.start("guard --seconds 1")
    service.wait_for("guarding the servos")
    robot.wait_until(lambda: all(kit.wheel_speeds))

    # Both are frozen first, so that neither can react to the other's death.
    guard = wheel_guard_pid(robot)
    os.kill(guard, signal.SIGSTOP)
    send_signal(robot, signal.SIGSTOP)
    os.kill(guard, signal.SIGKILL)
    robot.child.kill()
    service.wait_for("no controller has the servos, so they are switched off")
    service.wait_until(lambda: not any(servo.is_on for servo in kit.servos))
    assert [wheel.word(GOAL_SPEED) for wheel in kit.wheels] == [0, 0, 0]
