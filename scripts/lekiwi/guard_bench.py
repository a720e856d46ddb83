"""Time the guard: from killing or freezing the controller until the servos' stand-in has the order to stop."""

import argparse
import platform
import random
import re
import signal
import statistics
import sys
import tempfile
import time
from contextlib import closing
from pathlib import Path

from .arm import Kit
from .mission import EMPTY_PEN, start_driving
from .program import Clutch
from .servo_bus import CONTROL_PERIOD, GOAL_SPEED, ServoBus

DEADLINE_MS = 250


def time_stop(program: Path, fatal_signal: signal.Signals, seed: int) -> float:
    """In milliseconds."""
    kit = Kit(seed)
    stop_orders = {(wheel.id, GOAL_SPEED, bytes(2)) for wheel in kit.wheels}
    with (
        tempfile.TemporaryDirectory() as folder,
        closing(ServoBus(kit.servos)) as bus,
        closing(Clutch(program, Path(folder))) as clutch,
    ):
        clutch.configure(bus.port, kit.calibrate(), EMPTY_PEN)
        robot = start_driving(clutch, kit)
        # The signal may come at any point of the control period.
        time.sleep(random.Random(seed).uniform(0, CONTROL_PERIOD))
        robot.wait_until(lambda: all(kit.wheel_speeds))
        signalled = time.monotonic()
        robot.child.send_signal(fatal_signal)

        def stop_times() -> list[float]:
            return [each.time for each in bus.requests if each.time > signalled and stop_orders <= set(each.writes())]

        robot.wait_until(lambda: not any(kit.wheel_speeds) and stop_times())
        return 1e3 * (stop_times()[0] - signalled)


def cpu_name() -> str:
    found = re.search(r"^model name\s*: (.*)", Path("/proc/cpuinfo").read_text(), re.MULTILINE)
    return found[1] if found else platform.machine()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("clutch", type=Path)
    parser.add_argument("--trials", type=int, default=10, help="for each signal")
    arguments = parser.parse_args()
    if arguments.trials < 1:
        parser.error("--trials must be 1 or more")

    print(cpu_name())
    worst = 0.0
    for fatal_signal in (signal.SIGKILL, signal.SIGSTOP):
        times = [time_stop(arguments.clutch, fatal_signal, seed) for seed in range(arguments.trials)]
        figures = f"median {statistics.median(times):.1f} ms, largest {max(times):.1f} ms"
        print(f"{fatal_signal.name} to the wheels' stop: {figures}, in {len(times)} trials")
        worst = max(worst, *times)
    if worst > DEADLINE_MS:
        sys.exit(f"missed: the wheels must stop within {DEADLINE_MS} ms")


if __name__ == "__main__":
    main()
