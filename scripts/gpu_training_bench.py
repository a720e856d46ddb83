"""Measure the images a second of `clutch train` on a GPU, beside a plain training loop for the same network in PyTorch.

Clutch composes every scene, and computes its full loss and Muon. PyTorch takes one batch from pinned memory again and
again, with a cross-entropy and fused AdamW. So PyTorch's figure is a ceiling for an eager trainer.
"""

import argparse
import re
import subprocess
import tempfile
import time
from dataclasses import dataclass
from pathlib import Path
from statistics import median

import torch

from torch_network import Network

STEPS = 150
WARM_UP_STEPS = 20
CROP = 320
FROZEN_LAYERS = ("conv1.", "layer1.")


@dataclass
class Recipe:
    batch: int
    chunk: int
    mixed_precision: bool

    def toml(self) -> str:
        return f"batch = {self.batch}\nchunk = {self.chunk}\nmixed_precision = {str(self.mixed_precision).lower()}\n"


RECIPES = {"the default recipe": Recipe(12, 3, False), "batches of 32 in bfloat16": Recipe(32, 32, True)}


def clutch_speed(clutch: str, data: Path, recipe: Recipe) -> tuple[float, float]:
    """Images a second, and the percentage of the time that was spent waiting for scenes."""
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "recipe.toml").write_text(recipe.toml())
        options = [f"--recipe={folder}/recipe.toml", f"--out={folder}/run", "--device=cuda", f"--steps={STEPS}"]
        log = subprocess.run([clutch, "train", data, *options], stderr=subprocess.PIPE, text=True, check=True).stderr
    # The first report includes the warm-up.
    reports = re.findall(r"([\d.]+) images/s, (\d+)% waiting", log)[1:]
    return median(float(speed) for speed, _ in reports), median(float(waiting) for _, waiting in reports)


def torch_speed(model: Path, recipe: Recipe) -> float:
    network = Network(model, "cuda", torch.float32)
    parameters = [parameter.requires_grad_() for parameter in network.parameters(without=FROZEN_LAYERS)]
    optimiser = torch.optim.AdamW(parameters, lr=1e-5, fused=True)
    pixels = torch.randint(256, (recipe.batch, CROP, CROP, 3), dtype=torch.uint8).pin_memory()

    def take_steps(count: int) -> None:
        for _ in range(count):
            for chunk in pixels.split(recipe.chunk):
                images = chunk.cuda(non_blocking=True).permute(0, 3, 1, 2) / 128 - 1
                with torch.autocast("cuda", torch.bfloat16, enabled=recipe.mixed_precision):
                    logits = network(images).float()
                torch.nn.functional.binary_cross_entropy_with_logits(logits, torch.zeros_like(logits)).backward()
            optimiser.step()
            optimiser.zero_grad()
        torch.cuda.synchronize()

    take_steps(WARM_UP_STEPS)
    began = time.perf_counter()
    take_steps(STEPS)
    return STEPS * recipe.batch / (time.perf_counter() - began)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("clutch", help="the program")
    parser.add_argument("model", type=Path, help="its model")
    parser.add_argument("data", type=Path, help="a labelled set")
    arguments = parser.parse_args()
    for name, recipe in RECIPES.items():
        ours, waiting = clutch_speed(arguments.clutch, arguments.data, recipe)
        theirs = torch_speed(arguments.model, recipe)
        print(
            f"{torch.cuda.get_device_name()}, {name}: Clutch {ours:.0f} images/s ({waiting:.0f}% waiting for scenes),"
        )
        print(f"  PyTorch {theirs:.0f} images/s; the ratio is {ours / theirs:.2f}")


if __name__ == "__main__":
    main()
