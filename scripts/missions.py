"""Run the missions and the walks that the targets are set on. Usage: missions.py CLUTCH"""

import json
import os
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from typing import Any

# Each is the first seed, the number of seeds, and the flags. None of these seeds was used in development.
BATCHES = [(1000, 5, []), (1005, 23, ["--modelled"]), (1028, 22, ["--modelled"])]
COUNTS = ["eggs", "collected", "broken", "hen_contacts", "falls", "seconds"]


def clutch(*words: str) -> list[dict[str, Any]]:
    done = subprocess.run([sys.argv[1], *words, "--json", "--threads", "1"], capture_output=True, check=True)
    return [json.loads(line) for line in done.stdout.splitlines()]


def missions(batch: tuple[int, int, list[str]]) -> list[dict[str, Any]]:
    first, count, flags = batch
    return clutch("sim", "--seed", str(first), "--runs", str(count), *flags)


with ThreadPoolExecutor(os.cpu_count()) as pool:
    (*real, real_sum), *batches = pool.map(missions, BATCHES)
modelled = [run for batch in batches for run in batch[:-1]]
for name, runs in [("real network", real), ("modelled", modelled), ("all", real + modelled)]:
    sums = {key: round(sum(run[key] for run in runs)) for key in COUNTS}
    print(f"{name}: {len(runs)} missions, {sum(run['state'] == 'done' for run in runs)} ended in time, {sums}")
print("the real network:", real_sum["network"])
for run in real + modelled:
    if run["collected"] < run["eggs"] or run["hen_contacts"] or run["falls"]:
        print("short:", run)
(gait,) = clutch("gait", "--generations", "0")
print("the gait:", gait)
targets = {
    "95% collected": sums["collected"] >= 0.95 * sums["eggs"],
    "none broken": sums["broken"] == 0,
    "no contact with a hen": sums["hen_contacts"] == 0,
    "no fall": sums["falls"] + gait["falls"] == 0,
    "a gait of 0.15 m/s, and 1.5 times the first": gait["speed"] >= 0.15 and gait["gain"] >= 1.5,
}
if missed := [name for name, is_met in targets.items() if not is_met]:
    sys.exit(f"missed: {', '.join(missed)}")
