"""Time a 640x480 frame through the Python package, as a ratio to `clutch bench` on the same picture and camera.

Python's time runs from an array to its list of eggs with their positions. The two take turns, so that a change in the
machine's load falls on both. A ratio is the median over the rounds. The target is for CPU time, which other programs
disturb less than they do the time on the clock.
"""

import argparse
import json
import subprocess
import tempfile
import time
from pathlib import Path
from statistics import median, quantiles
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from PIL import Image

import clutch

ROUNDS = 21
FRAMES = 30
WARM_UP_FRAMES = 10
MAX_RATIO = 1.10
# The camera with which `clutch bench` places its eggs.
REFERENCE_CAMERA = "[camera]\nfield_of_view_deg = 70\n[mount]\nheight_m = 0.2\npitch_deg = 15\n"


class Timing(NamedTuple):
    """One side's figures for a frame, named as `clutch bench --json` names them."""

    median_ms: float
    cpu_ms: float
    eggs: int


def time_python(detector: clutch.Detector, image: NDArray[np.uint8], photo: bool) -> Timing:
    for _ in range(WARM_UP_FRAMES):
        detector(image, photo=photo)
    times = []
    cpu_before = time.process_time()
    for _ in range(FRAMES):
        began = time.perf_counter()
        eggs = detector(image, photo=photo).eggs
        times.append(time.perf_counter() - began)
    return Timing(1e3 * median(times), 1e3 * (time.process_time() - cpu_before) / FRAMES, len(eggs))


def time_program(program: str, picture: Path, threads: int, photo: bool) -> Timing:
    flags = ["--json", f"--image={picture}", f"--frames={FRAMES}", "--engine=cpu", f"--threads={threads}"]
    command = [program, "bench", *flags, *(["--photo"] if photo else [])]
    figures = json.loads(subprocess.run(command, check=True, capture_output=True).stdout)
    return Timing(*(figures[name] for name in Timing._fields))


def report(label: str, pairs: list[tuple[float, float]]) -> float:
    """Takes the program's and Python's milliseconds in each round, and gives their ratio."""
    program_ms, python_ms = map(median, zip(*pairs, strict=True))
    low, ratio, high = quantiles(python / program for program, python in pairs)
    print(f"{label:24}program {program_ms:6.2f} ms   Python {python_ms:6.2f} ms   ", end="")
    print(f"ratio {ratio:.3f} (quartiles {low:.3f} and {high:.3f})")
    return ratio


def compare(program: str, picture: Path, detector: clutch.Detector, threads: int, photo: bool) -> float:
    image = np.asarray(Image.open(picture))
    rounds = [
        (time_program(program, picture, threads, photo), time_python(detector, image, photo)) for _ in range(ROUNDS)
    ]
    if any(bench.eggs != python.eggs for bench, python in rounds):
        raise SystemExit("Python and the program found different eggs, so their work differs")
    report(f"photo={photo}, clock", [(bench.median_ms, python.median_ms) for bench, python in rounds])
    return report(f"photo={photo}, CPU", [(bench.cpu_ms, python.cpu_ms) for bench, python in rounds])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("program", help="the built `clutch`")
    parser.add_argument("--threads", type=int, default=2)
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as temporary:
        folder = Path(temporary)
        subprocess.run([arguments.program, "synth", folder / "set", "--count=1"], check=True, capture_output=True)
        # As a PNG file, it has the same pixels for both.
        picture = folder / "frame.png"
        Image.open(next(folder.glob("set/images/*"))).convert("RGB").resize((640, 480)).save(picture)
        config = folder / "robot.toml"
        config.write_text(REFERENCE_CAMERA)
        detector = clutch.Detector(config=config, engine="cpu", threads=arguments.threads)
        print(detector.engine)
        ratios = [compare(arguments.program, picture, detector, arguments.threads, photo) for photo in (False, True)]
    if max(ratios) > MAX_RATIO:
        raise SystemExit(f"the target is a ratio of at most {MAX_RATIO:.2f}")


if __name__ == "__main__":
    main()
