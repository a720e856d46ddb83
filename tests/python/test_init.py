"""`clutch init --body lekiwi`, with and without a calibration of LeRobot's."""

import json
import shutil
from pathlib import Path
from typing import Any

import pytest
import tomli

from lekiwi.arm import JOINTS, Kit
from lekiwi.dimensions import REPOSITORY
from lekiwi.program import Clutch
from lekiwi.servo_bus import ServoBus

LEROBOT_FILE = REPOSITORY / "tests" / "fixtures" / "lerobot-lekiwi.json"
MOTORS = [json.loads(LEROBOT_FILE.read_text())[f"arm_{joint}"] for joint in JOINTS]
CALIBRATION = {
    "homing_offsets": [motor["homing_offset"] for motor in MOTORS],
    "ranges": [[motor["range_min"], motor["range_max"]] for motor in MOTORS],
}


@pytest.fixture
def lerobot_file(clutch: Clutch, kit: Kit) -> Path:
    """LeRobot has calibrated the servos, and has saved its file in its usual place."""
    for joint, motor in zip(kit.joints, MOTORS, strict=True):
        joint.servo.store_calibration(motor["homing_offset"], motor["range_min"], motor["range_max"])
    folder = clutch.folder / ".cache/huggingface/lerobot/calibration/robots/lekiwi"
    folder.mkdir(parents=True)
    return Path(shutil.copy(LEROBOT_FILE, folder / "my_kiwi.json"))


def init(clutch: Clutch, bus: ServoBus, flags: str = "", *paths: Path) -> tuple[dict[str, Any], str]:
    """Gives the table [feetech], and what was printed."""
    status, output = clutch.run(f"init --body lekiwi --port {bus.port} {flags}", *paths)
    assert status == 0, output
    assert not [write for request in bus.requests for write in request.writes()]
    config = tomli.loads(clutch.config.read_text())
    assert config["body"]["kind"] == "lekiwi"
    return config["feetech"], output


def test_it_counts_the_servos_and_says_what_comes_next(clutch: Clutch, bus: ServoBus, kit: Kit) -> None:
    kit.wheels[0].is_connected = False
    table, output = init(clutch, bus)
    assert table == {"port": bus.port}
    assert "found 8 of the 9 servos" in output
    assert "clutch calibrate servos" in output


def test_the_stop_buttons_example_stays_in_its_table(clutch: Clutch, bus: ServoBus) -> None:
    init(clutch, bus)
    assert "gpio_line" in tomli.loads(clutch.config.read_text().replace("# gpio_line", "gpio_line"))["stop"]


def test_a_given_calibration_is_taken_and_left_as_it_is(clutch: Clutch, bus: ServoBus, lerobot_file: Path) -> None:
    file = lerobot_file.rename(clutch.folder / "my kiwi.json")
    table, _ = init(clutch, bus, "--lerobot", file)
    assert table == {"port": bus.port} | CALIBRATION
    assert file.read_bytes() == LEROBOT_FILE.read_bytes()


def test_a_calibration_is_found_where_lerobot_saves_it(clutch: Clutch, bus: ServoBus, lerobot_file: Path) -> None:
    table, output = init(clutch, bus)
    assert table == {"port": bus.port} | CALIBRATION
    assert f"took the arm's calibration from {lerobot_file}" in output


@pytest.mark.usefixtures("lerobot_file")
def test_a_calibration_that_the_servos_do_not_confirm_is_not_taken(clutch: Clutch, bus: ServoBus, kit: Kit) -> None:
    kit.servos[2].store_calibration(7, 900, 3100)
    table, output = init(clutch, bus)
    assert table == {"port": bus.port}
    assert "the servos do not confirm" in output


def test_a_damaged_calibration_writes_no_configuration(clutch: Clutch, bus: ServoBus, lerobot_file: Path) -> None:
    lerobot_file.write_text(lerobot_file.read_text().replace("arm_elbow_flex", "elbow"))
    status, output = clutch.run(f"init --body lekiwi --port {bus.port} --lerobot", lerobot_file)
    assert status != 0
    assert "it lacks elbow_flex" in output
    assert not clutch.config.exists()


def test_lerobots_file_is_never_replaced(clutch: Clutch, bus: ServoBus, lerobot_file: Path) -> None:
    name = lerobot_file.relative_to(clutch.folder)
    status, output = clutch.run(f"init --body lekiwi --port {bus.port} --overwrite --lerobot {name} --out {name}")
    assert lerobot_file.read_bytes() == LEROBOT_FILE.read_bytes()
    assert status != 0, output
