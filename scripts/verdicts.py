"""Check the verdict of `clutch finetune` against photos that it never saw, over ten runs on one real nest box.

Usage: verdicts.py CLUTCH PHOTOS FOLDER. PHOTOS holds site-train/ and site-test/. Finished runs in FOLDER are kept.
"""

import json
import os
import random
import shutil
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray
from PIL import Image, ImageFilter
from pycocotools import mask as rle

# Short runs, so that all ten take a quarter of an hour on one core.
STEPS = 100
MIN_ACCEPTED = 5
MAX_LOSS = 0.01
# How far around an egg's outline its shadow is painted out too, in pixels.
SHADOW = 6
# Litter may also be taken from so many pixels to the side.
SHIFTS = [0, -20, 20, -40, 40]


@dataclass
class Trial:
    """A fine-tuning on so many of the photos: with all labels, with those of the eggs, or with the eggs painted out."""

    kind: str
    photos: int
    seed: int


TRIALS = [
    Trial("labels", 21, 1),
    Trial("labels", 21, 2),
    Trial("labels", 14, 3),
    Trial("labels", 7, 4),
    Trial("egg-labels", 21, 5),
    Trial("egg-labels", 10, 6),
    Trial("empty", 21, 7),
    Trial("empty", 21, 8),
    Trial("empty", 14, 9),
    Trial("empty", 10, 10),
]


def cover(label: dict[str, Any]) -> NDArray[np.float64]:
    """1 on and near a labelled object, fading to 0."""
    grown = Image.fromarray(rle.decode(label["segmentation"]) * 255).filter(ImageFilter.BoxBlur(SHADOW))
    weights: NDArray[np.float64] = np.minimum(np.asarray(grown) / 32, 1.0)
    return weights


class Site:
    """The labelled frames of one fixed camera, in the COCO format."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self.coco = json.loads((folder / "annotations.json").read_text())
        self.egg = next(category["id"] for category in self.coco["categories"] if category["name"] == "egg")

    def pixels(self, image: dict[str, Any]) -> NDArray[np.float64]:
        return np.asarray(Image.open(self.folder / "images" / image["file_name"]).convert("RGB"), dtype=float)

    def labels(self, image: dict[str, Any]) -> list[dict[str, Any]]:
        return [label for label in self.coco["annotations"] if label["image_id"] == image["id"]]

    def paint_out_eggs(self, images: list[dict[str, Any]], out: Path) -> None:
        """Covers each egg with litter from a frame where that place is bare. A smear would look like a dim egg."""
        frames = [
            (self.pixels(image), sum(map(cover, self.labels(image)), np.zeros((image["height"], image["width"]))))
            for image in self.coco["images"]
        ]
        for image in images:
            pixels = self.pixels(image)
            eggs = [cover(label) for label in self.labels(image) if label["category_id"] == self.egg]
            is_bare = sum(eggs, np.zeros(pixels.shape[:2])) < 0.5
            for egg in eggs:
                y, x = np.nonzero(egg)
                donors = [(frame, (x + shift) % image["width"]) for shift in SHIFTS for frame in frames]
                (donor, _), donor_x = min(donors, key=lambda donor: donor[0][1][y, donor[1]].sum())
                litter = donor[y, donor_x]
                # The litter takes this frame's light.
                band = np.s_[y.min() : y.max() + 1]
                litter *= np.median(pixels[band][is_bare[band]], axis=0) / np.median(donor[band], axis=(0, 1))
                pixels[y, x] += (litter - pixels[y, x]) * egg[y, x, None]
            Image.fromarray(pixels.clip(0, 255).astype(np.uint8)).save(out / image["file_name"], quality=95)

    def write_input(self, trial: Trial, out: Path) -> list[str]:
        """Writes a trial's photos, and returns the arguments that give them to `finetune`."""
        images = random.Random(trial.seed).sample(self.coco["images"], trial.photos)
        images.sort(key=lambda image: image["file_name"])
        (out / "images").mkdir(parents=True, exist_ok=True)
        if trial.kind == "empty":
            self.paint_out_eggs(images, out / "images")
            return [f"--empty={out}/images"]
        for image in images:
            shutil.copyfile(self.folder / "images" / image["file_name"], out / "images" / image["file_name"])
        labels = [label for image in images for label in self.labels(image)]
        if trial.kind == "egg-labels":
            labels = [label for label in labels if label["category_id"] == self.egg]
        (out / "annotations.json").write_text(json.dumps(self.coco | {"images": images, "annotations": labels}))
        return [str(out)]


def main(clutch: str, photos: Path, folder: Path) -> None:
    # The runs start from the bundled model, and leave the user's own model in use.
    def call(state: Path, *words: str) -> subprocess.CompletedProcess[str]:
        environment = os.environ | {"XDG_STATE_HOME": str(state.resolve())}
        return subprocess.run([clutch, *words], env=environment, capture_output=True, text=True, check=False)

    def scores(*flags: str) -> dict[str, float]:
        done = call(folder, "eval", str(photos / "site-test"), "--json", "--threads=1", *flags)
        done.check_returncode()
        figures: dict[str, float] = json.loads(done.stdout)
        return figures

    def run(trial: Trial) -> tuple[bool, dict[str, float]]:
        """Whether the new model is accepted, and its scores."""
        work = folder / f"{trial.kind}-{trial.photos}-{trial.seed}"
        model = work / "model.onnx"
        if not model.exists():
            inputs = site.write_input(trial, work / "input")
            flags = [f"--seed={trial.seed}", f"--steps={STEPS}", f"--out={model}", "--threads=1"]
            done = call(work, "finetune", *inputs, *flags)
            (work / "log").write_text(done.stderr)
            done.check_returncode()
        return call(work, "model", "use", str(model)).returncode == 0, scores(f"--model={model}")

    site = Site(photos / "site-train")
    before = scores()
    print("| Input | Photos | Accepted | Egg F1 | Hen recall |\n|---|---|---|---|---|")
    print(f"| none | | | {before['egg_f1']:.3f} | {before['hen_recall']:.3f} |")
    losses = []
    with ThreadPoolExecutor(os.cpu_count()) as pool:
        for trial, (is_accepted, after) in zip(TRIALS, pool.map(run, TRIALS), strict=True):
            figures = f"{after['egg_f1']:.3f} | {after['hen_recall']:.3f}"
            print(f"| {trial.kind} | {trial.photos} | {'yes' if is_accepted else 'no'} | {figures} |", flush=True)
            if is_accepted:
                losses.append(before["egg_f1"] - after["egg_f1"])
    worse = sum(loss > MAX_LOSS for loss in losses)
    print(f"{len(losses)} of {len(TRIALS)} accepted, and {worse} of those lost more than {MAX_LOSS} of egg F1")
    if len(losses) < MIN_ACCEPTED or worse:
        sys.exit(f"missed: at least {MIN_ACCEPTED} accepted, and none of them worse")


if __name__ == "__main__":
    if len(sys.argv) != 4:
        sys.exit(__doc__)
    main(sys.argv[1], Path(sys.argv[2]), Path(sys.argv[3]))
