"""What viewers of the page cost the frame loop, and how soon a driven robot halts when its link fails."""

import argparse
import json
import random
import socket
import statistics
import sys
import tempfile
import threading
import time
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path

from .arm import Kit
from .guard_bench import cpu_name
from .mission import CLEAR_FLOOR_MODEL, EMPTY_PEN
from .page import Page
from .program import Clutch
from .servo_bus import ServoBus

VIEWERS = 10
ROUNDS = 5
FRAMES_IN_ROUND = 90
HALT_DEADLINE_MS = 300
MIN_RATE_RATIO = 0.95
# A moving pattern, since a still picture would count as frozen.
CAMERA = "videotestsrc is-live=true horizontal-speed=3 ! video/x-raw,format=YUY2,width=640,height=480,framerate=15/1"


@contextmanager
def viewers(page: Page, count: int) -> Iterator[list[int]]:
    """They ask as the page does, and one more never reads its answers. This gives the frames that each has got."""
    frames = [0] * count
    done = threading.Event()

    def watch(viewer: int) -> None:
        while not done.wait(0.1):
            frames[viewer] += page.request("GET", "/api/camera").status == 200

    threads = [threading.Thread(target=watch, args=[viewer]) for viewer in range(count)]
    with socket.create_connection(("127.0.0.1", page.port)) as stalled:
        stalled.sendall(b"GET /api/camera HTTP/1.1\r\nHost: localhost\r\n\r\n" * (200 if count else 0))
        for thread in threads:
            thread.start()
        yield frames
        done.set()
        for thread in threads:
            thread.join()


def measure_frames(clutch: Clutch) -> tuple[float, float]:
    """The frames a second, and their median delay in milliseconds."""
    _, output = clutch.run(f"echo eggs --json --count {FRAMES_IN_ROUND}")
    frames = [json.loads(line)["message"] for line in output.splitlines() if line.startswith("{")]
    first, last = (frame["header"]["stamp"] for frame in (frames[0], frames[-1]))
    seconds = last["sec"] - first["sec"] + 1e-9 * (last["nanosec"] - first["nanosec"])
    return (len(frames) - 1) / seconds, 1e3 * statistics.median(frame["delay"] for frame in frames)


def bench_viewers(clutch: Clutch) -> bool:
    clutch.config.write_text(f'[bus]\nendpoint = "{clutch.endpoint}"\n[capture]\ngstreamer = "{CAMERA}"\n')
    clutch.start("control")
    clutch.start("perceive --engine cpu --threads 1")
    page = Page.of(clutch.start("web --listen 0"))
    page.wait_for("state", lambda now: now["sight"] == "clear")
    rounds: dict[int, list[tuple[float, float]]] = {0: [], VIEWERS: []}
    for _ in range(ROUNDS):
        for count, results in rounds.items():
            # The page stops asking the robot for pictures five seconds after its last viewer.
            time.sleep(0 if count else 6)
            with viewers(page, count) as frames:
                results.append(measure_frames(clutch))
            assert all(frames)
    (rate, delay), (watched_rate, watched_delay) = (
        [statistics.median(figures) for figures in zip(*results, strict=True)] for results in rounds.values()
    )
    print(f"no viewer: {rate:.1f} frames a second, each published after {delay:.1f} ms")
    ratio: float = watched_rate / rate
    print(f"{VIEWERS} and a stalled one: {ratio:.2f} times the rate, {watched_delay / delay:.2f} times the delay")
    return ratio >= MIN_RATE_RATIO


def bench_halt(clutch: Clutch, trials: int) -> bool:
    kit = Kit(seed=1)
    times: list[float] = []
    with closing(ServoBus(kit.servos)) as bus:
        clutch.configure(bus.port, kit.calibrate(), EMPTY_PEN)
        robot = clutch.start("run --web 0 --engine cpu --threads 1 --model", CLEAR_FLOOR_MODEL)
        page = Page.of(robot)
        robot.wait_until(lambda: page.request("POST", "/api/orders/drive").status == 200)
        while len(times) < trials:
            stamp = page.call("POST", "drive", {"forward": 0, "turn": 0, "stamp": 0})["stamp"]
            for _ in range(random.Random(len(times)).randint(20, 30)):
                stamp = page.call("POST", "drive", {"forward": 0, "turn": 1, "stamp": stamp})["stamp"]
                time.sleep(0.05)
            # The worst case: the link fails just after a request with a new stamp.
            stamp = page.call("POST", "drive", {"forward": 0, "turn": 1, "stamp": stamp})["stamp"]
            page.call("POST", "drive", {"forward": 0, "turn": 1, "stamp": stamp})
            failed = time.monotonic()
            if all(kit.wheel_speeds):
                robot.wait_until(lambda: not any(kit.wheel_speeds))
                times.append(1e3 * (time.monotonic() - failed))
        clutch.close()
    figures = f"median {statistics.median(times):.0f} ms, largest {max(times):.0f} ms"
    print(f"from a lost link to still wheels: {figures}, in {trials} trials")
    return max(times) <= HALT_DEADLINE_MS


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("clutch", type=Path)
    parser.add_argument("--trials", type=int, default=20, help="of the halt")
    arguments = parser.parse_args()
    print(cpu_name())
    with tempfile.TemporaryDirectory() as folder, closing(Clutch(arguments.clutch, Path(folder))) as clutch:
        halts_in_time = bench_halt(clutch, arguments.trials)
        keeps_rate = bench_viewers(clutch)
    if not (halts_in_time and keeps_rate):
        sys.exit(f"missed: a halt within {HALT_DEADLINE_MS} ms, or {MIN_RATE_RATIO:.0%} of the frame rate with viewers")


if __name__ == "__main__":
    main()
