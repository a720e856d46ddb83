"""Teaches a model the simulated coop, and keeps its answers on real photos as they are.

    PYTHONPATH=scripts python scripts/teacher/distil.py MODEL PHOTOS SCENES VIEWS --out FILE

On the VIEWS, from `clutch synth`, it learns the true labels. On the PHOTOS, and on the drawn SCENES, it learns the
logits of the MODEL that it started as. It computes in bfloat16, which is slow on a processor that lacks it.
"""

import argparse
import hashlib
import random
import sys
from pathlib import Path

import numpy as np
import torch
from crops import Crops, Pixels, Scenes
from photos import CLASSES, HELD_OUT_COOPS, read_backgrounds, read_coops, read_floors, read_objects
from student import Student
from torch.nn import functional
from views import CORES, COVERAGE, EGG, FLOOR, WEIGHT, Planes, View, Views

from torch_network import Network

# As in train/coop.toml.
HELD_OUT = {"E9", "E13", "C6", HELD_OUT_COOPS}
RATE = 0.001
WARM_UP_STEPS = 40
# The rate falls to zero over this fraction of the run, and mistakes are mined again after this fraction.
DECAY_FRACTION = 0.8
MINING_FRACTION = 0.4
# One step takes so many mosaics of views, plain crops of views, crops of photos and drawn scenes.
MOSAICS, VIEW_CROPS, PHOTO_CROPS, DRAWN_SCENES = 3, 1, 6, 1
# The weights of the losses, beside that of the cross-entropy on objects.
BACKGROUND_WEIGHT, CORE_WEIGHT, FLOOR_WEIGHT, DISTILLATION_WEIGHT = 1.5, 3.0, 0.6, 1.5
# An egg's logit that is too high counts this many times, since the views pull the logits of round things up.
OVERSHOOT_WEIGHT = 1.7
# The result keeps this share of what it has learnt. With all of it, it separates touching eggs less well, and is
# harder to fine-tune.
KEPT_SHARE = 0.65
# The model that results outlines hens more tightly, and would miss some with the trainer's bias of 1.
HEN_LOGIT_BIAS = 1.25
LOG_EVERY = 100


def logits_of(network: Network, images: list[Pixels]) -> torch.Tensor:
    """With the outputs in the last dimension."""
    batch = torch.from_numpy(np.stack(images)).permute(0, 3, 1, 2).bfloat16() / 128 - 1
    return network(batch).float().permute(0, 2, 3, 1)


def log_probabilities(logits: torch.Tensor) -> torch.Tensor:
    """Of the background, whose logit is 0, and then of each class."""
    return functional.pad(logits[..., COVERAGE], (1, 0)).log_softmax(-1)


def label_loss(network: Network, views: list[View]) -> torch.Tensor:
    """The focal, core and floor losses of train/src/loss.rs."""
    logits = logits_of(network, [view.image for view in views])
    targets = torch.from_numpy(np.stack([view.targets for view in views])).float().clamp_min(0)
    background = (1 - targets[..., COVERAGE].sum(-1)).clamp_min(0)
    labels = torch.cat([background.unsqueeze(-1), targets[..., COVERAGE]], -1)
    logs = log_probabilities(logits)
    focal = (-labels * logs * (1 + (labels - logs.exp()) ** 2)).sum(-1)
    focal = torch.where(background == 1, focal * BACKGROUND_WEIGHT, focal)
    core_weights = targets[..., COVERAGE].clamp_min(0.2)
    cores = functional.binary_cross_entropy_with_logits(
        logits[..., CORES], targets[..., CORES].clamp_max(1), core_weights, reduction="none"
    ).sum(-1)
    obstacle = (background - targets[..., FLOOR]).clamp_min(0)
    floor = targets[..., FLOOR] * functional.softplus(-logits[..., FLOOR])
    floor = floor + obstacle * functional.softplus(logits[..., FLOOR])
    return ((focal + CORE_WEIGHT * cores) * targets[..., WEIGHT] + FLOOR_WEIGHT * floor).mean()


def distillation_loss(network: Network, teacher: Network, images: list[Pixels]) -> torch.Tensor:
    """Every logit is matched. Those count most that could change a detection, a core or the floor's edge."""
    logits, taught = logits_of(network, images), logits_of(teacher, images)
    weights = torch.full_like(taught, 0.03)
    weights[..., COVERAGE] += (logits.detach().maximum(taught)[..., COVERAGE] + 2).sigmoid()
    # Eggs have few cells.
    weights[..., COVERAGE] *= torch.tensor([1, 3])
    weights[..., EGG] *= torch.where(logits[..., EGG] > taught[..., EGG], OVERSHOOT_WEIGHT, 1)
    weights[..., CORES] += 0.7 * log_probabilities(taught)[..., 1:].exp()
    weights[..., FLOOR] += 0.6 * (-taught[..., FLOOR].abs() / 2).exp()
    return (functional.smooth_l1_loss(logits, taught, reduction="none", beta=0.5) * weights).sum(-1).mean()


def train(student: Student, teacher: Network, views: Views, crops: Crops, scenes: Scenes, steps: int) -> None:
    def object_probability(image: Pixels) -> Planes:
        with torch.no_grad():
            return np.asarray(1 - log_probabilities(logits_of(student.network, [image]))[0, ..., 0].exp().numpy())

    def rate_factor(step: int) -> float:
        return min((step + 1) / WARM_UP_STEPS, 1, (1 - step / steps) / DECAY_FRACTION)

    schedules = [torch.optim.lr_scheduler.LambdaLR(optimiser, rate_factor) for optimiser in student.optimisers]
    losses = []
    for step in range(steps):
        if step in (0, int(steps * MINING_FRACTION)):
            views.mine(object_probability)
        batch = [views.mosaic() for _ in range(MOSAICS)] + [views.crop() for _ in range(VIEW_CROPS)]
        on_views = label_loss(student.network, batch)
        unlabelled = [crops.crop() for _ in range(PHOTO_CROPS)] + [scenes.scene() for _ in range(DRAWN_SCENES)]
        on_photos = distillation_loss(student.network, teacher, unlabelled)
        student.step(on_views + DISTILLATION_WEIGHT * on_photos)
        for schedule in schedules:
            schedule.step()
        losses.append((on_views.item(), on_photos.item()))
        if len(losses) % LOG_EVERY == 0:
            means = np.mean(losses[-LOG_EVERY:], axis=0)
            print(f"step {step + 1}: loss {means[0]:.3f} on views, {means[1]:.3f} on photos", file=sys.stderr)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("model", type=Path)
    parser.add_argument("photos", type=Path)
    parser.add_argument("scenes", type=Path)
    parser.add_argument("views", type=Path)
    parser.add_argument("--out", type=Path, required=True)
    parser.add_argument("--steps", type=int, default=4000)
    arguments = parser.parse_args()

    random.seed(1)
    views = Views(read_objects(arguments.views))
    folder = arguments.photos
    photos = read_objects(folder / "train") + read_floors(folder / "floor-train")
    photos += read_backgrounds(folder / "backgrounds") + read_coops(folder / "coops")
    crops = Crops([photo for photo in photos if photo.source not in HELD_OUT])
    student = Student(arguments.model, RATE)
    with torch.no_grad():
        teacher = Student(arguments.model, RATE)
    train(student, teacher.network, views, crops, Scenes(arguments.scenes), arguments.steps)
    student.blend_with(teacher, KEPT_SHARE)
    student.metadata["classes"][CLASSES.index("chicken")]["lean"] = HEN_LOGIT_BIAS
    digest = hashlib.sha256(arguments.model.read_bytes()).hexdigest()
    training = f"{arguments.steps} steps on {len(views.views)} views, distilled from {digest:.16}"
    student.save(arguments.out, f"{training}, with {KEPT_SHARE:.0%} of the change kept")


if __name__ == "__main__":
    main()
