"""The photos that the bundled model learns from, with the labels that they come with."""

import json
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray
from PIL import Image
from pycocotools import mask as rle

Mask = NDArray[np.bool_]
Probabilities = NDArray[np.float32]

CLASSES = ["chicken", "egg", "floor"]
# The values in the masks of floor-train.
FLOOR_VALUE = 1
IGNORE_VALUE = 255
# These backgrounds show nothing but pavements and indoor floors, and these nothing but crates of vegetables.
ALL_FLOOR = {"G2", "G4"}
NO_FLOOR = {"G20"}
# A collection of backgrounds with fewer photos than this is not a source of its own.
MIN_SOURCE_PHOTOS = 20
# One in this many photos of coops gets this source, which the recipes hold out.
HELD_OUT_ONE_IN = 3
HELD_OUT_COOPS = "K1-held-out"


@dataclass
class Label:
    """One object, or the floor. It is stored as COCO's run-length mask."""

    name: str
    runs: dict[str, Any]
    is_ignored: bool = False

    @staticmethod
    def of(name: str, mask: Mask, is_ignored: bool = False) -> "Label":
        runs = rle.encode(np.asfortranarray(mask.astype(np.uint8)))
        return Label(name, {"size": runs["size"], "counts": runs["counts"].decode()}, is_ignored)

    def mask(self) -> Mask:
        is_compressed = isinstance(self.runs["counts"], str)
        runs = self.runs if is_compressed else rle.frPyObjects(self.runs, *self.runs["size"])
        return np.asarray(rle.decode(runs), dtype=bool)


@dataclass
class Photo:
    path: Path
    source: str
    # Whether `labels` has all of its birds.
    knows_birds: bool
    labels: list[Label] = field(default_factory=list)

    def image(self) -> Image.Image:
        return Image.open(self.path).convert("RGB")

    def shape(self) -> tuple[int, int]:
        width, height = Image.open(self.path).size
        return height, width

    def has(self, name: str) -> bool:
        return any(label.name == name for label in self.labels)

    def covered_by(self, name: str, is_ignored: bool = False) -> Mask:
        covered = np.zeros(self.shape(), bool)
        for label in self.labels:
            if label.name == name and label.is_ignored == is_ignored:
                covered |= label.mask()
        return covered

    def add_floor(self, floor: Mask, unknown: Mask) -> None:
        # An empty mask is kept too. It says that the photo shows no floor.
        self.labels.append(Label.of("floor", floor))
        if unknown.any():
            self.labels.append(Label.of("floor", unknown, is_ignored=True))


def source_of(path: Path) -> str:
    return path.stem.split("_")[0]


def read_objects(folder: Path) -> list[Photo]:
    coco = json.loads((folder / "annotations.json").read_text())
    names = {category["id"]: category["name"] for category in coco["categories"]}
    photos = {
        image["id"]: Photo(folder / "images" / image["file_name"], image["source"], True) for image in coco["images"]
    }
    for annotation in coco["annotations"]:
        label = Label(names[annotation["category_id"]], annotation["segmentation"], bool(annotation["iscrowd"]))
        photos[annotation["image_id"]].labels.append(label)
    return list(photos.values())


def read_floors(folder: Path) -> list[Photo]:
    photos = []
    for path in sorted((folder / "images").iterdir()):
        values = np.array(Image.open(folder / "masks" / f"{path.stem}.png"))
        photo = Photo(path, source_of(path), knows_birds=False)
        photo.add_floor(values == FLOOR_VALUE, values == IGNORE_VALUE)
        photos.append(photo)
    return photos


def read_backgrounds(folder: Path) -> list[Photo]:
    paths = sorted(folder.glob("*.jpg"))
    sources = [source_of(path) for path in paths]
    photos = []
    for path, source in zip(paths, sources, strict=True):
        photo = Photo(path, source if sources.count(source) >= MIN_SOURCE_PHOTOS else "G", knows_birds=True)
        if source in ALL_FLOOR | NO_FLOOR:
            photo.add_floor(np.full(photo.shape(), source in ALL_FLOOR), np.zeros(photo.shape(), bool))
        photos.append(photo)
    return photos


def read_coops(folder: Path) -> list[Photo]:
    photos = []
    for index, path in enumerate(sorted((folder / "images").iterdir())):
        source = HELD_OUT_COOPS if index % HELD_OUT_ONE_IN == 0 else source_of(path)
        photos.append(Photo(path, source, knows_birds=False))
    return photos


def write_set(photos: list[Photo], folder: Path) -> None:
    """Writes a COCO set. Its labels come last, so a folder that has them is complete."""
    (folder / "images").mkdir(parents=True, exist_ok=True)
    images = []
    annotations: list[dict[str, Any]] = []
    for number, photo in enumerate(photos, 1):
        (folder / "images" / photo.path.name).write_bytes(photo.path.read_bytes())
        height, width = photo.shape()
        images.append(
            {"id": number, "file_name": photo.path.name, "width": width, "height": height, "source": photo.source}
        )
        for label in photo.labels:
            annotations.append(
                {
                    "id": len(annotations) + 1,
                    "image_id": number,
                    "category_id": CLASSES.index(label.name) + 1,
                    "segmentation": label.runs,
                    "iscrowd": int(label.is_ignored),
                }
            )
    categories = [{"id": number, "name": name} for number, name in enumerate(CLASSES, 1)]
    info = {"description": "Model-labelled: floors by a probe on DINOv2-small, and birds also by SAM 2.1"}
    coco = {"info": info, "categories": categories, "images": images, "annotations": annotations}
    (folder / "annotations.json").write_text(json.dumps(coco))
