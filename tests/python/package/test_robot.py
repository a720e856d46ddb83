"""`clutch.Robot`, against a controller, a replay and the simulator."""

import signal
import socket
import subprocess
import sys
import threading
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor, wait
from pathlib import Path

import numpy as np
import pytest
from numpy.typing import NDArray
from PIL import Image

import clutch
from lekiwi.program import MAX_RUN_TIME, MAX_WAIT, Clutch, wait_until

# The shortest mission that collects an egg. It runs in real time.
SIMULATOR = "sim --coop bare --wheels --pen 1.2 --eggs 1 --hens 0 --modelled --web 0"


@pytest.fixture
def robot(cli: Clutch) -> Iterator[clutch.Robot]:
    """Nothing listens at its endpoint yet."""
    with clutch.Robot(cli.endpoint) as robot:
        yield robot


def test_the_example_finds_eggs_and_runs_a_mission(cli: Clutch, repository: Path, photo: Path) -> None:
    cli.start(f"{SIMULATOR} --listen {cli.endpoint}")
    command = [sys.executable, repository / "examples/detect_and_collect.py", photo, cli.endpoint]
    example = subprocess.run(command, capture_output=True, text=True, timeout=MAX_RUN_TIME)
    assert example.returncode == 0, example.stdout + example.stderr
    for words in ["an egg at", "it sees an egg", "searched after", "with 1 collected"]:
        assert words in example.stdout

    with clutch.Robot(cli.endpoint) as robot:
        status = robot.wait()
        assert status.at_home and [egg.fate for egg in status.eggs] == ["collected"] and status.used_pockets == 1
        robot.emptied()
        assert robot.status().used_pockets == 0


def test_a_mission_is_paused_stopped_and_sent_home(cli: Clutch, robot: clutch.Robot) -> None:
    cli.start(f"{SIMULATOR} --listen {cli.endpoint}")
    assert robot.status(timeout=MAX_WAIT).mission is None
    robot.placed()
    robot.start()
    # A pause at home would end the mission.
    wait_until(lambda: not robot.status().at_home, lambda: "the robot stays at home")
    robot.pause()
    assert robot.status().state == "paused"
    with pytest.raises(TimeoutError, match="the robot goes on"):
        robot.wait(timeout=0.3)
    with ThreadPoolExecutor() as pool, clutch.Robot(cli.endpoint) as other:
        waiting = pool.submit(other.wait, timeout=MAX_WAIT)
        assert not wait([waiting], timeout=0.3).done
        other.close()
        assert "closed" in str(waiting.exception(timeout=MAX_WAIT / 2))

    threading.Timer(0.1, robot.stop).start()
    with pytest.raises(clutch.MissionError, match="was stopped"):
        robot.wait()
    with pytest.raises(clutch.RefusedError, match="release"):
        robot.start()

    robot.release()
    robot.home()
    first = robot.wait(timeout=MAX_WAIT).mission
    assert first and (first.outcome, first.succeeded) == ("sent_home", False)

    # The program waits in the same way, and neither takes the last mission for the next.
    sender = cli.start("send start --wait")
    sender.wait_for("\n")
    robot.home()
    second = robot.wait(timeout=MAX_WAIT).mission
    assert second and second.id != first.id
    assert sender.finish() == 1 and "ended early: sent home" in sender.output


def test_a_slow_reader_loses_the_oldest_frames(cli: Clutch, robot: clutch.Robot, scene: NDArray[np.uint8]) -> None:
    (cli.folder / "photos").mkdir()
    for number in range(8):
        Image.fromarray(scene).save(cli.folder / f"photos/{number}.png", compress_level=0)
    slow = robot.eggs(backlog=2, timeout=0.5)
    quick = robot.eggs(timeout=MAX_WAIT)
    cli.start(f"replay photos --no-view --wait --fps 20 --listen {cli.endpoint}")
    last = next(frame for frame in quick if frame.sequence == 7)
    expected = clutch.Detector()(scene, photo=False).eggs
    assert expected and [(egg.bbox, egg.score) for egg in last.eggs] == [(egg.bbox, egg.score) for egg in expected]

    assert [next(slow).sequence, next(slow).sequence] == [6, 7]
    with pytest.raises(TimeoutError):
        next(slow)
    robot.close()
    assert list(slow) == []
    with pytest.raises(clutch.RobotError, match="closed"):
        robot.status()


def test_closing_ends_the_streams_of_all_threads(robot: clutch.Robot) -> None:
    with ThreadPoolExecutor() as pool:
        readers = [pool.submit(list, robot.eggs()) for _ in range(3)]
        assert not wait(readers, timeout=0.2).done
        robot.close()
        assert [reader.result() for reader in readers] == [[], [], []]


def test_a_stop_is_sent_even_if_its_time_has_run_out(cli: Clutch, robot: clutch.Robot) -> None:
    cli.start("control")
    robot.status(timeout=MAX_WAIT)
    robot.stop(timeout=-1)
    assert robot.status(timeout=MAX_WAIT).state == "stopped"


def test_an_unanswered_stop_is_loud_and_is_kept(cli: Clutch, robot: clutch.Robot, state: Path) -> None:
    for call in [robot.status, robot.start, robot.pause]:
        with pytest.raises(clutch.NoAnswerError, match=f"nothing answers at {cli.endpoint}"):
            call(timeout=0.1)
    robot.close()
    with pytest.raises(clutch.StopError, match=f"THE ROBOT MAY STILL BE MOVING; the stop is kept in {state}"):
        robot.stop(timeout=0.1)

    cli.start("control")
    with clutch.Robot(cli.endpoint) as later:
        assert later.status(timeout=MAX_WAIT).state == "stopped"


@pytest.mark.parametrize(
    ("call", "cause"),
    [
        (lambda robot: robot.status(timeout=MAX_WAIT), "interrupted"),
        (lambda robot: robot.wait(), "interrupted"),
        (lambda robot: next(robot.eggs()), "interrupted"),
        (lambda robot: robot.pause(timeout=MAX_WAIT), "not acknowledged"),
        (lambda robot: robot.stop(timeout=MAX_WAIT), "MAY STILL BE MOVING"),
    ],
)
def test_ctrl_c_ends_a_wait(robot: clutch.Robot, call: Callable[[clutch.Robot], object], cause: str) -> None:
    # A program that was started in the background ignores the signal.
    previous = signal.signal(signal.SIGINT, signal.default_int_handler)
    try:
        # The timer is Python code, so it fires only if the wait has released the GIL.
        threading.Timer(0.3, signal.raise_signal, [signal.SIGINT]).start()
        with pytest.raises(KeyboardInterrupt) as raised:
            call(robot)
    finally:
        signal.signal(signal.SIGINT, previous)
    assert cause in str(raised.value.__cause__)


def test_a_robot_is_reached_under_tls_only_with_its_own_certificates(cli: Clutch, program: Path) -> None:
    with socket.create_server(("127.0.0.1", 0)) as unused:
        gateway = f"tls/127.0.0.1:{unused.getsockname()[1]}"
    for arguments in [["ours", "--listen", gateway, "--out", cli.config], ["theirs"]]:
        subprocess.run([program, "certify", "--host=127.0.0.1", *arguments], cwd=cli.folder, check=True)
    cli.start("control")
    with clutch.Robot(gateway, cli.folder / "ours/desktop") as robot:
        robot.stop(timeout=MAX_WAIT)
        assert robot.status(timeout=MAX_WAIT).state == "stopped"
    with (
        clutch.Robot(gateway, cli.folder / "theirs/desktop") as stranger,
        pytest.raises(clutch.StopError, match="cannot be kept across a network"),
    ):
        stranger.stop(timeout=0.5)


@pytest.mark.parametrize(
    ("endpoint", "certificates", "words"),
    [
        ("tcp/0.0.0.0:7447", None, "not on loopback"),
        ("robot", None, "not an endpoint"),
        ("tls/127.0.0.1:7450", None, "needs certificates="),
        ("tls/127.0.0.1:7450", "missing", "missing"),
        ("tcp/127.0.0.1:7447", "desktop", "takes no certificates"),
    ],
)
def test_a_wrong_endpoint_is_explained(endpoint: str, certificates: str | None, words: str) -> None:
    with pytest.raises(ValueError, match=words):
        clutch.Robot(endpoint, certificates)


def test_a_wrong_limit_is_explained(robot: clutch.Robot) -> None:
    for timeout in [-1, float("nan")]:
        with pytest.raises(ValueError, match="timeout is"):
            robot.status(timeout=timeout)
    with pytest.raises(ValueError, match="backlog is 0"):
        robot.eggs(backlog=0)
