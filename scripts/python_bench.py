"""Time a 640x480 frame through the Python package, as a ratio to `clutch bench` on the same picture and camera.

Python's time runs from an array to its list of eggs with their positions. The two take turns, so that a change in the
machine's load falls on both. A ratio is the median over the rounds.
"""

import argparse
import json
import subprocess
import tempfile
import time
from pathlib import Path
from statistics import median, quantiles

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


def time_python(detector: clutch.Detector, image: NDArray[np.uint8], photo: bool) -> tuple[float, int]:
    """The median milliseconds for a frame, and the number of its eggs."""
    times = []
    for _ in range(WARM_UP_FRAMES + FRAMES):
        began = time.perf_counter()
        eggs = detector(image, photo=photo).eggs
        times.append(time.perf_counter() - began)
    return 1e3 * median(times[WARM_UP_FRAMES:]), len(eggs)


def time_program(program: str, picture: Path, threads: int, photo: bool) -> tuple[float, int]:
    """The same for `clutch bench`."""
    flags = ["--json", f"--image={picture}", f"--frames={FRAMES}", "--engine=cpu", f"--threads={threads}"]
    command = [program, "bench", *flags, *(["--photo"] if photo else [])]
    figures = json.loads(subprocess.run(command, check=True, capture_output=True).stdout)
    return figures["median_ms"], figures["eggs"]


def compare(program: str, picture: Path, detector: clutch.Detector, threads: int, photo: bool) -> float:
    image = np.asarray(Image.open(picture))
    rounds = []
    for _ in range(ROUNDS):
        program_ms, program_eggs = time_program(program, picture, threads, photo)
        python_ms, python_eggs = time_python(detector, image, photo)
        if python_eggs != program_eggs:
            raise SystemExit(f"Python found {python_eggs} eggs and the program {program_eggs}, so their work differs")
        rounds.append((program_ms, python_ms, python_ms / program_ms))
    program_times, python_times, ratios = zip(*rounds, strict=True)
    low, middle, high = quantiles(ratios)
    print(
        f"photo={photo!s:6} {python_eggs} eggs   program {median(program_times):6.2f} ms   "
        f"Python {median(python_times):6.2f} ms   ratio {middle:.3f} (quartiles {low:.3f} and {high:.3f})"
    )
    return float(middle)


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
