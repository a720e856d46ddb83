"""Compare the losses, and a population with one run of its cost, over three seeds.

Usage: compare.py CLUTCH PHOTOS RESNET FOLDER [losses|population]. Finished runs in FOLDER are kept.
"""

import json
import os
import statistics
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

clutch, photos, resnet, folder, *chosen = sys.argv[1:]
SEEDS = [1, 2, 3]
FIGURES = ["egg_f1", "egg_iou", "chicken_iou", "hen_recall"]
LOSSES = ["cross_entropy", "focal", "dice", "jaccard"]
# Small, so that all of it takes under an hour on two cores.
RECIPE = 'crop = 160\nbatch = 6\nchunk = 6\njudge_every = 10000\nhold_out = ["E9", "E13", "C6"]\n'
STEPS, MEMBERS, ROUNDS = 200, 4, 3

# Each trial's further keys and flags.
tables: dict[str, dict[str, tuple[str, list[str]]]] = {
    "losses": {
        loss: ("[loss]\n" + "".join(f"{one} = {int(one == loss)}\n" for one in LOSSES), [f"--steps={STEPS}"])
        for loss in LOSSES
    },
    "population": {
        "one-run": ("", [f"--steps={MEMBERS * STEPS // 2}"]),
        "population": ("", [f"--steps={STEPS // 2}", f"--population={MEMBERS}", f"--rounds={ROUNDS}"]),
    },
}
trials = {name: trial for table in chosen or tables for name, trial in tables[table].items()}


def scores(name: str, seed: int) -> dict[str, float]:
    run, (keys, flags) = Path(folder, f"{name}-{seed}"), trials[name]
    recipe, result = run.with_suffix(".toml"), run.with_suffix(".json")
    if not result.exists():
        recipe.write_text(RECIPE + keys)
        train = [clutch, "train", f"{photos}/train", f"--start={resnet}", f"--recipe={recipe}", f"--seed={seed}"]
        with run.with_suffix(".log").open("w") as log:
            subprocess.run([*train, f"--out={run}", "--threads=1", *flags], stdout=log, stderr=log, check=True)
        score = [clutch, "eval", f"{photos}/val", f"--model={run}/model.onnx", "--threads=1", "--json"]
        result.write_bytes(subprocess.run(score, capture_output=True, check=True).stdout)
    figures: dict[str, float] = json.loads(result.read_text())
    return figures


Path(folder).mkdir(parents=True, exist_ok=True)
with ThreadPoolExecutor(os.cpu_count()) as pool:
    results = {name: [pool.submit(scores, name, seed) for seed in SEEDS] for name in trials}
print("| |", " | ".join(FIGURES), "|")
for name, runs in results.items():
    columns = [[run.result()[figure] for run in runs] for figure in FIGURES]
    cells = [f"{statistics.mean(column):.2f} ({min(column):.2f} to {max(column):.2f})" for column in columns]
    print(f"| {name} |", " | ".join(cells), "|")
