"""Crops of real photos, and drawn scenes, on which a student must answer as its teacher does. They have no labels."""

import random
from dataclasses import dataclass
from pathlib import Path

import cv2
import numpy as np
from numpy.typing import NDArray
from photos import Photo
from PIL import Image

Pixels = NDArray[np.uint8]

CROP_SIDE = 288
# The detector scales each photo to this many pixels.
INPUT_AREA = 640 * 480
# As in perception/image/src/contrast.rs.
CLIPPED_PERCENT = 0.5
MIN_RANGE = 64
# An egg is shown, or pasted, with a length of so many pixels.
EGG_LENGTHS = (10, 110)
PASTED_EGG_LENGTHS = (10, 60)
# At most this many eggs are cut out of a photo, and none that is narrower than this many pixels.
MAX_CUTOUTS = 4
MIN_CUTOUT_WIDTH = 15


def chance(probability: float) -> bool:
    return random.random() < probability


def log_uniform(low: float, high: float) -> float:
    return float(low * (high / low) ** random.random())


def scaled(image: Pixels, factor: float) -> Pixels:
    return np.asarray(cv2.resize(image, None, fx=factor, fy=factor, interpolation=cv2.INTER_AREA), np.uint8)


def mapped(image: Pixels, levels: NDArray[np.floating]) -> Pixels:
    return np.asarray(cv2.LUT(image, levels.round().clip(0, 255).astype(np.uint8)), np.uint8)


def stretched(image: Pixels) -> Pixels:
    """With the contrast that the detector gives it."""
    low, high = np.percentile(image[::4, ::4], [CLIPPED_PERCENT, 100 - CLIPPED_PERCENT])
    span = max(high - low, MIN_RANGE)
    black = low * (255 - span) / max(255 - (high - low), 1)
    return mapped(image, (np.arange(256) - black) * 255 / span)


def toned(image: Pixels, brightness: float, colour: float) -> Pixels:
    gain, gamma = (log_uniform(1 - brightness, 1 / (1 - brightness)) for _ in range(2))
    tint = [random.lognormvariate(0, colour) for _ in range(3)]
    return mapped(image, np.linspace(0, 1, 256).reshape(-1, 1, 1) ** gamma * gain * tint * 255)


def degraded(image: Pixels) -> Pixels:
    if chance(0.15):
        image = image.mean(axis=2, keepdims=True).repeat(3, axis=2).astype(np.uint8)
    if chance(0.3):
        image = np.asarray(cv2.GaussianBlur(image, (0, 0), random.uniform(0.5, 1.5)), np.uint8)
    image = toned(image, brightness=0.3, colour=0.09)
    if chance(0.25):
        _, jpeg = cv2.imencode(".jpg", image, [cv2.IMWRITE_JPEG_QUALITY, random.randint(25, 80)])
        image = np.asarray(cv2.imdecode(jpeg, cv2.IMREAD_COLOR), np.uint8)
    return image


@dataclass
class Subject:
    """An egg, a hen or a whole photo."""

    image: Pixels
    centre: NDArray[np.float64]
    length: float


class Crops:
    def __init__(self, photos: list[Photo]) -> None:
        # Each holds a list for each photo, so that a tray of eggs does not outweigh a single egg.
        self.subjects: dict[str, list[list[Subject]]] = {"egg": [], "chicken": [], "nothing": []}
        # Eggs, with their masks as a fourth channel.
        self.cutouts: list[Pixels] = []
        for photo in photos:
            self.add(photo)

    def add(self, photo: Photo) -> None:
        factor = min(1, float(INPUT_AREA / np.prod(photo.shape())) ** 0.5)
        image = scaled(np.asarray(photo.image()), factor)
        subjects: dict[str, list[Subject]] = {}
        for label in photo.labels:
            if label.name == "floor":
                continue
            mask = scaled(label.mask().astype(np.uint8) * np.uint8(255), factor)
            x, y, width, height = cv2.boundingRect(mask)
            alike = subjects.setdefault(label.name, [])
            alike.append(Subject(image, np.array([x + width / 2, y + height / 2]), max(width, height, 1)))
            if label.name == "egg" and min(width, height) >= MIN_CUTOUT_WIDTH and len(alike) <= MAX_CUTOUTS:
                self.cutouts.append(np.dstack([image, mask])[y : y + height, x : x + width].copy())
        whole = Subject(image, np.array(image.shape[1::-1]) / 2, len(image))
        for kind, alike in (subjects or {"nothing": [whole]}).items():
            self.subjects[kind].append(alike)

    def crop(self) -> Pixels:
        kind = random.choice(list(self.subjects))
        subject = random.choice(random.choice(self.subjects[kind]))
        if kind == "egg":
            image = around(subject.image, subject.centre, min(log_uniform(*EGG_LENGTHS) / subject.length, 1.6))
        else:
            offset = np.array([random.uniform(-0.3, 0.3) for _ in range(2)]) * subject.length
            image = around(subject.image, subject.centre + offset, log_uniform(0.45, 1.3))
        if chance(0.45):
            self.paste_eggs(image)
        image = degraded(image[:, :: random.choice([1, -1])])
        return stretched(image) if chance(0.7) else image

    def paste_eggs(self, image: Pixels) -> None:
        length = log_uniform(*PASTED_EGG_LENGTHS)
        centre = [random.uniform(0, CROP_SIDE) for _ in range(2)]
        for _ in range(random.randint(1, 6)):
            egg = np.rot90(random.choice(self.cutouts), random.randrange(4))
            egg = scaled(egg, length * random.uniform(0.8, 1.2) / max(egg.shape[:2]))
            height, width, _ = egg.shape
            x, y = (int(np.clip(random.gauss(at, 2 * length), 0, CROP_SIDE - max(width, height))) for at in centre)
            opacity = egg[..., 3:] / 255
            behind = image[y : y + height, x : x + width]
            behind[:] = (behind * (1 - opacity) + egg[..., :3] * opacity * random.uniform(0.55, 1.1)).clip(0, 255)


class Scenes:
    """Those of train/dataset/examples/scenes.rs. Without them, a student takes speckled and dirty eggs for stones."""

    def __init__(self, folder: Path) -> None:
        self.images = [np.asarray(Image.open(file).convert("RGB")) for file in sorted(folder.glob("*.png"))]

    def scene(self) -> Pixels:
        image = toned(random.choice(self.images)[:, :: random.choice([1, -1])], brightness=0.15, colour=0.04)
        return stretched(image) if chance(0.7) else image


def around(image: Pixels, centre: NDArray[np.float64], scale: float) -> Pixels:
    """A turned and scaled crop that holds this point."""
    # Warping alone would alias a photo that shrinks much.
    shrinking = np.clip(scale / 0.8, 0.05, 1)
    image, centre = scaled(image, shrinking), centre * shrinking
    degrees = random.uniform(-180, 180) if chance(0.25) else random.uniform(-10, 10)
    crop_from_image = cv2.getRotationMatrix2D(centre.tolist(), degrees, scale / shrinking)
    crop_from_image[:, 2] += np.array([random.uniform(0.2, 0.8) for _ in range(2)]) * CROP_SIDE - centre
    border = cv2.BORDER_REFLECT if chance(0.75) else cv2.BORDER_CONSTANT
    grey = [random.uniform(60, 160)] * 3
    crop = cv2.warpAffine(image, crop_from_image, (CROP_SIDE, CROP_SIDE), borderMode=border, borderValue=grey)
    return np.asarray(crop, np.uint8)
