"""Time training on one rank and on two, each pinned with its loader to a core. Usage: scaling.py CLUTCH PHOTOS"""

import re
import statistics
import subprocess
import sys
import tempfile
from pathlib import Path

STEPS, LOG_EVERY, ROUNDS = 24, 4, 3
MPIRUN = ["mpirun", "--allow-run-as-root", "--use-hwthread-cpus", "--bind-to", "hwthread", "--mca", "btl", "self,vader"]
MPIRUN += ["--mca", "oob_tcp_if_include", "lo"]


def images_a_second(*launchers: list[str]) -> float:
    """Of these jobs together, run at once. Each one's first figure is left out, since it is still warming up."""
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "recipe.toml").write_text(f"checkpoint_every = {LOG_EVERY}")
        words = [sys.argv[1], "train", sys.argv[2], "--recipe", f"{folder}/recipe.toml", "--device", "cpu"]
        jobs = [
            subprocess.Popen([*launcher, *words, "--out", f"{folder}/{number}"], stderr=subprocess.PIPE, text=True)
            for number, launcher in enumerate(launchers)
        ]
        total = 0.0
        for job in jobs:
            found = (re.search(r"([\d.]+) images/s", line) for line in job.stderr or [])
            rates = (float(match[1]) for match in found if match)
            total += statistics.harmonic_mean([next(rates) for _ in range(STEPS // LOG_EVERY)][1:])
        for job in jobs:
            job.terminate()
            job.communicate()
        return total


ways = {
    "one rank": [["taskset", "-c", "0"]],
    "two ranks": [[*MPIRUN, "-n", "2"]],
    "two separate runs": [["taskset", "-c", "0"], ["taskset", "-c", "1"]],
}
rounds = [[images_a_second(*launchers) for launchers in ways.values()] for _ in range(ROUNDS)]
for place, name in enumerate(ways):
    ratios = sorted(rates[place] / rates[0] for rates in rounds)
    rate = statistics.median(rates[place] for rates in rounds)
    print(f"{name}: {rate:.1f} images/s; against one rank: {', '.join(f'{ratio:.2f}' for ratio in ratios)}")
