"""Crops of rendered views, with their true labels. Most show an egg, or something that a model has mistaken."""

import random
from collections.abc import Callable
from dataclasses import dataclass

import cv2
import numpy as np
from crops import CROP_SIDE, Pixels, stretched, toned
from numpy.typing import NDArray
from photos import CLASSES, Photo

# The network answers for cells of this many pixels.
CELL = 4
# A mosaic has this many tiles along each side.
TILES = 3
# The planes of the targets. The first five are the network's outputs: hens and eggs, their cores, and the floor.
COVERAGE, CORES, FLOOR, WEIGHT = slice(0, 2), slice(2, 4), 4, 5
EGG = CLASSES.index("egg")
# As in train/dataset/src/targets.rs, the cells of an object count more if it has fewer than this many.
FULL_SIZE_CELLS = 250
MAX_WEIGHT = 3
# A model is mistaken where it gives an object this probability, and there is none.
MISTAKE_PROBABILITY = 0.25
# The share of the crops that lies around each kind of place.
SHARES = {"mistake": 0.42, "egg": 0.4, "chicken": 0.08, "anywhere": 0.1}

Planes = NDArray[np.float32]
NEIGHBOURS = np.ones((3, 3), np.uint8)


@dataclass
class View:
    image: Pixels
    targets: NDArray[np.float16]


@dataclass
class Place:
    view: View
    # In cells.
    x: float
    y: float


def in_cells(values: NDArray[np.generic]) -> Planes:
    return np.asarray(
        cv2.resize(values.astype(np.float32), None, fx=1 / CELL, fy=1 / CELL, interpolation=cv2.INTER_AREA)
    )


class Views:
    def __init__(self, photos: list[Photo]) -> None:
        self.views: list[View] = []
        self.places: dict[str, list[Place]] = {kind: [] for kind in SHARES}
        for photo in photos:
            self.add(photo)

    def add(self, photo: Photo) -> None:
        rows, columns = (side // CELL for side in photo.shape())
        view = View(stretched(np.asarray(photo.image())), np.zeros((rows, columns, WEIGHT + 1), np.float16))
        self.views.append(view)
        self.places["anywhere"].append(Place(view, random.uniform(0, columns), random.uniform(0, rows)))
        view.targets[..., FLOOR] = in_cells(photo.covered_by("floor"))
        weights = view.targets[..., WEIGHT]
        weights[:] = 1
        for label in photo.labels:
            if label.name == "floor":
                continue
            mask = label.mask().astype(np.uint8)
            coverage = in_cells(mask)
            if label.is_ignored:
                weights[coverage > 0] = 0
                continue
            depths = in_cells(cv2.distanceTransform(mask, cv2.DIST_L2, 3).clip(max=len(mask)))
            view.targets[..., COVERAGE][..., CLASSES.index(label.name)] += coverage
            view.targets[..., CORES][..., CLASSES.index(label.name)] += depths / depths.max()
            is_near = (cv2.dilate(coverage, NEIGHBOURS) > 0) & (weights > 0)
            weights[is_near] = np.clip(np.sqrt(FULL_SIZE_CELLS / coverage.sum()), weights[is_near], MAX_WEIGHT)
            y, x = np.argwhere(coverage).mean(axis=0)
            self.places[label.name].append(Place(view, x, y))

    def mine(self, object_probability: Callable[[Pixels], Planes]) -> None:
        """Adds the places where a model sees an object that is not there. A large one is added up to three times."""
        for view in self.views:
            is_object = np.asarray(view.targets[..., COVERAGE].any(axis=2), np.uint8)
            is_clear = cv2.dilate(is_object, NEIGHBOURS) == 0
            is_mistaken = (object_probability(view.image) > MISTAKE_PROBABILITY) & is_clear
            _, _, statistics, centres = cv2.connectedComponentsWithStats(is_mistaken.astype(np.uint8))
            for cells, (x, y) in zip(statistics[1:, cv2.CC_STAT_AREA], centres[1:], strict=True):
                self.places["mistake"] += [Place(view, x, y)] * min(int(np.sqrt(cells / 2)), 3)

    def crop(self, side: int = CROP_SIDE) -> View:
        [kind] = random.choices(list(SHARES), list(SHARES.values()))
        place = random.choice(self.places[kind])
        rows, columns, _ = place.view.targets.shape
        cells = side // CELL
        x = int(np.clip(place.x - cells * random.uniform(0.25, 0.75), 0, columns - cells))
        y = int(np.clip(place.y - cells * random.uniform(0.25, 0.75), 0, rows - cells))
        direction = random.choice([1, -1])
        image = place.view.image[y * CELL :, x * CELL :][:side, :side][:, ::direction]
        targets = place.view.targets[y:, x:][:cells, :cells][:, ::direction]
        return View(toned(image, brightness=0.12, colour=0.04), targets)

    def mosaic(self) -> View:
        """Small crops side by side, which teach nine places for the work of one."""
        rows = [[self.crop(CROP_SIDE // TILES) for _ in range(TILES)] for _ in range(TILES)]
        return View(
            np.vstack([np.hstack([tile.image for tile in row]) for row in rows]),
            np.vstack([np.hstack([tile.targets for tile in row]) for row in rows]),
        )
