"""Time training on one rank and on two, each pinned with its loader to a core. Usage: scaling.py CLUTCH PHOTOS"""

import statistics
import subprocess
import sys
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

# A checkpoint is logged, and that is all the timing there is to see. So there are five times as many as by default.
BATCH, CHECKPOINT_EVERY, STEPS, ROUNDS = 12, 10, 20, 5
MPIRUN = ["mpirun", "--allow-run-as-root", "--use-hwthread-cpus", "--bind-to", "hwthread", "--mca", "btl", "self,vader"]
MPIRUN += ["--mca", "oob_tcp_if_include", "lo"]


def steps_a_second(launcher: list[str]) -> float:
    """By the clock on the wall, from the first checkpoint on, when it is warm."""
    with tempfile.TemporaryDirectory() as folder:
        recipe = Path(folder, "recipe.toml")
        recipe.write_text(f"batch = {BATCH}\ncheckpoint_every = {CHECKPOINT_EVERY}")
        words = [sys.argv[1], "train", sys.argv[2], f"--recipe={recipe}", "--device=cpu", f"--out={folder}/run"]
        with subprocess.Popen([*launcher, *words], stderr=subprocess.PIPE, text=True) as job:
            checkpoints = (time.monotonic() for line in job.stderr or [] if "images/s" in line)
            times = [next(checkpoints) for _ in range(1 + STEPS // CHECKPOINT_EVERY)]
            job.terminate()
            job.communicate()
        return STEPS / (times[-1] - times[0])


def images_a_second(ranks: int, launchers: list[list[str]]) -> float:
    """Of these jobs together, run at once."""
    with ThreadPoolExecutor(len(launchers)) as pool:
        return ranks * BATCH * sum(pool.map(steps_a_second, launchers))


ways = {
    "one rank": (1, [["taskset", "-c", "0"]]),
    "two ranks": (2, [[*MPIRUN, "-n", "2"]]),
    "two separate runs": (1, [["taskset", "-c", "0"], ["taskset", "-c", "1"]]),
}
rounds = [[images_a_second(*way) for way in ways.values()] for _ in range(ROUNDS)]
for place, name in enumerate(ways):
    ratios = sorted(rates[place] / rates[0] for rates in rounds)
    rate = statistics.median(rates[place] for rates in rounds)
    print(f"{name}: {rate:.1f} images/s; against one rank: {', '.join(f'{ratio:.2f}' for ratio in ratios)}")
