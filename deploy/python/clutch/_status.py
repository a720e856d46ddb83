"""What a running robot reports."""

import json
from dataclasses import dataclass

from ._result import Detection, parse_detection


@dataclass(frozen=True, slots=True)
class Mission:
    """The mission that is under way, or else the last one."""

    id: int
    """Each mission has another."""
    purpose: str
    """It is "collect", "explore" for a map, or "move" if the robot was only driven or sent home."""
    outcome: str
    """It is "under_way", "searched", "basket_full", "battery_low", "sent_home", "gave_up", "failed" or
    "interrupted"."""
    succeeded: bool
    """Whether the robot did all that it could: it searched the whole pen, or filled its basket."""
    reason: str
    """Why it gave up or failed, if it did."""
    duration: float
    """The seconds that it took, or has taken so far."""


@dataclass(frozen=True, slots=True)
class KnownEgg:
    """An egg that a mission has found."""

    position: tuple[float, float]
    """In the pen's frame, in metres."""
    fate: str
    """It is "waiting", "collected", or why the robot left it, such as "unreachable"."""


@dataclass(frozen=True, slots=True)
class Status:
    """A robot as of one moment."""

    state: str
    """It is "idle", "searching", "approaching", "grasping", "returning", "driving", "done", "paused", "stopped" or
    "fault"."""
    reason: str
    """Why it keeps still, if it does: "hen", "blind", "battery", or a sentence."""
    position: tuple[float, float]
    """Where it takes itself to be in the pen's frame, in metres."""
    heading: float
    """In radians to the left of the pen's x axis."""
    at_home: bool
    """Whether it is known to be at home."""
    collected: int
    """How many eggs the mission has put in the basket."""
    eggs: list[KnownEgg]
    """All eggs that the mission has found."""
    pockets: int
    """How many eggs the basket holds. It is 0 for a robot without a pen, which runs no missions."""
    used_pockets: int
    """How many pockets may be full."""
    battery: str
    """It is "enough", "low" or "empty"."""
    charge: float | None
    """The share of the battery's charge that is left, if that is known."""
    volts: float | None
    """The battery's voltage, if that is known."""
    mission: Mission | None
    """None before the first mission."""


@dataclass(frozen=True, slots=True)
class EggFrame:
    """The eggs in one frame of a robot's camera."""

    sequence: int
    """Counts the camera's frames, so a gap shows that some were lost."""
    time: float
    """When it was taken, in seconds on the robot's monotonic clock."""
    width: int
    """In pixels."""
    height: int
    """In pixels."""
    eggs: list[Detection]
    """Each has its box and its score, and its position if that is known."""


def parse_status(text: str) -> Status:
    status = json.loads(text)
    status["position"] = tuple(status["position"])
    status["eggs"] = [KnownEgg(tuple(egg["position"]), egg["fate"]) for egg in status["eggs"]]
    status["mission"] = status["mission"] and Mission(**status["mission"])
    return Status(**status)


def parse_egg_frame(text: str) -> EggFrame:
    frame = json.loads(text)
    frame["eggs"] = [parse_detection("egg", egg) for egg in frame["eggs"]]
    return EggFrame(**frame)
