"""Find eggs, hens and clear floor in pictures, and give orders to an egg-collecting robot.

A `Detector` gives the results of `clutch detect`, with the model built in:

    result = clutch.Detector()("nest.jpg")
    for egg in result.eggs:
        print(egg.bbox, egg.score)

A `Robot` talks to a running robot, real or simulated:

    with clutch.Robot() as robot:
        robot.start()
        print(robot.wait().collected)
"""

from . import _native
from ._detector import Detector
from ._errors import EngineError, MissionError, NoAnswerError, RefusedError, RobotError, StopError
from ._result import Detection, Result
from ._robot import Robot
from ._status import EggFrame, KnownEgg, Mission, Status

__version__ = _native.VERSION

__all__ = [
    "Detection",
    "Detector",
    "EggFrame",
    "EngineError",
    "KnownEgg",
    "Mission",
    "MissionError",
    "NoAnswerError",
    "RefusedError",
    "Result",
    "Robot",
    "RobotError",
    "Status",
    "StopError",
]
