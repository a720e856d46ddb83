"""Starting the whole robot in an empty pen, where it turns on the spot to look for eggs."""

from .arm import Kit
from .dimensions import REPOSITORY
from .program import Clutch, Process

CLEAR_FLOOR_MODEL = REPOSITORY / "tests" / "fixtures" / "model-clear-floor.onnx"
# The camera shows noise, since a still picture would count as frozen.
EMPTY_PEN = """
[capture]
gstreamer = "videotestsrc is-live=true pattern=snow ! video/x-raw,width=320,height=180,framerate=15/1"
[camera]
field_of_view_deg = 100
[mount]
height_m = 0.155
pitch_deg = 22
forward_m = 0.16
[pen]
outline_m = [[0, 0], [3, 0], [3, 2], [0, 2]]
home_m = [0.45, 0.45]
home_heading_deg = 40
markers_m = { 0 = [0.5, 0], 1 = [1.5, 0], 2 = [3, 1], 3 = [1.4, 2], 4 = [0, 1] }
"""


def start_robot(clutch: Clutch) -> Process:
    robot = clutch.start("run --engine cpu --threads 1 --model", CLEAR_FLOOR_MODEL)
    robot.wait_for("idle;")
    return robot


def start_mission(clutch: Clutch, robot: Process) -> None:
    """The order is refused until the camera's frames arrive."""
    robot.wait_until(lambda: clutch.run("send start")[0] == 0)


def start_driving(clutch: Clutch, kit: Kit) -> Process:
    """Returns once all wheels turn."""
    robot = start_robot(clutch)
    start_mission(clutch, robot)
    robot.wait_until(lambda: all(kit.wheel_speeds))
    return robot
