"""What was found in an image."""

import json
from dataclasses import dataclass, fields
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from . import _native


@dataclass(frozen=True, slots=True, repr=False)
class Detection:
    """One egg, hen or other object. A field that is not known is None.

    Positions are in metres from the floor under the robot's middle: x forward, y left, z up.
    """

    label: str
    """Its class: "egg", "chicken", or a further class of the model."""
    bbox: tuple[float, float, float, float]
    """x, y, width and height, in the upright image's pixels."""
    score: float
    """From 0 to 1."""
    position: tuple[float, float, float] | None = None
    """The middle of an egg, or the floor at a hen's feet."""
    covariance: tuple[float, float, float] | None = None
    """That of an egg's x and y: xx, xy and yy, in square metres."""
    size: tuple[float, float] | None = None
    """An egg's width and length, in metres."""
    heading: float | None = None
    """An egg's long axis, in radians to the left of straight ahead."""
    hidden: bool | None = None
    """Whether something hides part of an egg."""
    cut: bool | None = None
    """Whether the image's border does."""
    no_position: str | None = None
    """Why an egg has no position, such as "no_camera" or "above_horizon"."""

    def __repr__(self) -> str:
        values = ((field.name, getattr(self, field.name)) for field in fields(self))
        return f"Detection({', '.join(f'{name}={value!r}' for name, value in values if value is not None)})"


_FIELD_NAMES = frozenset(field.name for field in fields(Detection))


def parse_detection(label: str, entry: dict[str, Any]) -> Detection:
    """From an object as `clutch detect --json` prints it."""
    known: dict[str, Any] = {
        key: tuple(value) if isinstance(value, list) else value for key, value in entry.items() if key in _FIELD_NAMES
    }
    return Detection(label, **known)


class Result:
    """All that a `Detector` found in one image. Objects are listed with the best score first.

    Masks are made when they are first read. A result holds a copy of its image for `plot`, so to keep the results of
    a long video, keep their `eggs` or `to_dict()`.
    """

    def __init__(self, frame: _native.Frame) -> None:
        self._frame = frame

    @cached_property
    def eggs(self) -> list[Detection]:
        """The eggs."""
        return [parse_detection("egg", egg) for egg in self._report["eggs"]]

    @cached_property
    def chickens(self) -> list[Detection]:
        """The hens."""
        return [parse_detection("chicken", hen) for hen in self._report["chickens"]]

    @cached_property
    def others(self) -> list[Detection]:
        """The objects of a model's further classes. The built-in model has none."""
        return [parse_detection(other["class"], other) for other in self._report.get("others", [])]

    @cached_property
    def mask(self) -> NDArray[np.uint8]:
        """Each pixel's class, as (height, width): 0 background, 1 chicken, 2 egg, and further classes from 3 on."""
        return np.frombuffer(self._frame.mask(), np.uint8).reshape(self._frame.shape)

    @cached_property
    def floor(self) -> NDArray[np.bool_] | None:
        """Whether each pixel is floor with nothing on it, as (height, width). None if the model does not see floor."""
        floor = self._frame.floor()
        return None if floor is None else np.frombuffer(floor, np.bool_).reshape(self._frame.shape)

    def plot(self) -> NDArray[np.uint8]:
        """A new RGB array of the image, with eggs in green, hens in magenta, clear floor in blue, and the scores."""
        return np.frombuffer(self._frame.overlay(), np.uint8).reshape(*self._frame.shape, 3)

    def to_json(self) -> str:
        """The line that `clutch detect --json` prints. Its `source` is "<image>" unless a path was given."""
        return self._frame.to_json()

    def to_dict(self) -> dict[str, Any]:
        """The same, as a new dictionary."""
        report: dict[str, Any] = json.loads(self.to_json())
        return report

    @cached_property
    def _report(self) -> dict[str, Any]:
        return self.to_dict()

    def __repr__(self) -> str:
        return f"<clutch.Result of {self._frame.to_text()}>"
