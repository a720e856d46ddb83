"""What `clutch doctor` says of a LeKiwi's servos."""

import json

from lekiwi.arm import Kit
from lekiwi.mission import CLEAR_FLOOR_MODEL
from lekiwi.program import Clutch
from lekiwi.servo_bus import ID, MODEL, STATUS, TEMPERATURE, VOLTAGE, ServoBus


def examine(clutch: Clutch) -> list[tuple[str, str]]:
    """The severity and the text of each finding on the servos."""
    _, output = clutch.run("doctor --json --seconds 120 --engine cpu --model", CLEAR_FLOOR_MODEL)
    findings = [json.loads(line) for line in output.splitlines() if line.startswith("{")]
    return [(each["status"], each["found"]) for each in findings if each["check"] == "servos"]


def test_sound_servos_pass_and_are_only_read(clutch: Clutch, kit: Kit, bus: ServoBus) -> None:
    clutch.configure(bus.port, kit.calibrate())
    findings = examine(clutch)
    assert {severity for severity, _ in findings} == {"ok"}
    assert all(any(f"(id {servo.id}) answers" in text for _, text in findings) for servo in kit.servos)
    assert not [write for request in bus.requests for write in request.writes()]


def test_each_missing_or_wrong_servo_is_named(clutch: Clutch, kit: Kit, bus: ServoBus) -> None:
    clutch.configure(bus.port, kit.calibrate(), timeout_ms=250)
    pan, lift, elbow, wrist, roll, gripper, left, back, right = kit.servos
    lift.store_calibration(5, 900, 3200)
    elbow.is_connected = False
    wrist.set_word(MODEL, 2825)
    roll.memory[TEMPERATURE] = 60
    gripper.memory[STATUS] = 32
    back.memory[ID] = pan.id
    left.memory[VOLTAGE] = right.memory[VOLTAGE] = 90
    expected = [
        ("fault", "the replies of the servo shoulder_pan (id 1) are damaged"),
        ("fault", "shoulder_lift (id 2) has a homing offset of 5"),
        ("fault", "elbow_flex (id 3) does not answer"),
        ("fault", "wrist_flex (id 4) is of model 2825"),
        ("warning", "wrist_roll (id 5) answers, at 60 °C"),
        ("fault", "gripper (id 6) is overloaded"),
        ("fault", "back_wheel (id 8) does not answer"),
        ("fault", "the battery has 9.00 V"),
    ]
    problems = [finding for finding in examine(clutch) if finding[0] != "ok"]
    assert [severity for severity, _ in problems] == [severity for severity, _ in expected], problems
    for (_, text), (_, part) in zip(problems, expected, strict=True):
        assert part in text


def test_an_absent_port_and_a_missing_calibration_are_named(clutch: Clutch) -> None:
    port = clutch.folder / "ttyACM0"
    clutch.configure(str(port), "")
    (first_severity, calibration), (second_severity, absence) = examine(clutch)
    assert first_severity == second_severity == "fault"
    assert "ranges are not known" in calibration
    assert f"{port} is not there" in absence
