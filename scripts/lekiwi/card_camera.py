"""A camera that sees the printed card in the jaws. The makers' model places the hand, and OpenCV draws the picture."""

import math
import re
import threading
from dataclasses import dataclass
from pathlib import Path

import cv2
import mujoco
import numpy as np

from .arm import JOINTS, Kit
from .dimensions import DIMENSIONS
from .physics import MODEL_FILE

WIDTH, HEIGHT = 640, 480
FIELD_OF_VIEW_DEG = 90
FRAME_PERIOD = 0.1
BACKGROUND = 150
# The marker with its white margin is 10 cells across. Its middle is this many metres beyond the fingertips.
CELLS = 10
CELL_SIDE = 0.005
CELL_PIXELS = 12
OVERHANG = 0.03


@dataclass(frozen=True)
class Mount:
    """The lens, from the floor under the robot's middle, with the names and the units of Clutch's table [mount]."""

    forward_m: float
    left_m: float
    height_m: float
    pitch_deg: float
    yaw_deg: float

    def project(self, points: np.ndarray) -> np.ndarray:
        pitch, yaw = math.radians(self.pitch_deg), math.radians(self.yaw_deg)
        ahead = np.array([math.cos(yaw) * math.cos(pitch), math.sin(yaw) * math.cos(pitch), -math.sin(pitch)])
        right = np.array([math.sin(yaw), -math.cos(yaw), 0])
        optical = (points - [self.forward_m, self.left_m, self.height_m]) @ np.array(
            [right, np.cross(ahead, right), ahead]
        ).T
        focal_length = WIDTH / 2 / math.tan(math.radians(FIELD_OF_VIEW_DEG) / 2)
        return np.asarray(focal_length * optical[:, :2] / optical[:, 2:] + [(WIDTH - 1) / 2, (HEIGHT - 1) / 2])


def read_marker(card: Path) -> np.ndarray:
    """The marker on the sheet of `clutch calibrate arm --print`, as a picture."""
    cells = np.full((CELLS, CELLS), 255, np.uint8)
    for x, y in re.findall(r"M(\d) (\d)h1", card.read_text()):
        cells[int(y), int(x)] = 0
    return cells.repeat(CELL_PIXELS, 0).repeat(CELL_PIXELS, 1)


class CardCamera:
    """It keeps replacing the picture in `file` until it is closed."""

    def __init__(self, kit: Kit, mount: Mount, card: Path, file: Path) -> None:
        self._kit = kit
        self._mount = mount
        self._marker = read_marker(card)
        self._file = file
        self._model = mujoco.MjModel.from_xml_path(str(MODEL_FILE))
        self._data = mujoco.MjData(self._model)
        self._save_picture()
        self._closed = threading.Event()
        self._thread = threading.Thread(target=self._film, daemon=True)
        self._thread.start()

    @property
    def configuration(self) -> str:
        """Clutch's tables [capture] and [camera]."""
        source = f"multifilesrc location={self._file} loop=true caps=image/png,framerate={round(1 / FRAME_PERIOD)}/1"
        pipeline = f"{source} ! pngdec ! identity sleep-time={round(1e6 * FRAME_PERIOD)}"
        return f'[capture]\ngstreamer = "{pipeline}"\n[camera]\nfield_of_view_deg = {FIELD_OF_VIEW_DEG}\n'

    def close(self) -> None:
        self._closed.set()
        self._thread.join()

    def _film(self) -> None:
        while not self._closed.wait(FRAME_PERIOD):
            self._save_picture()

    def _marker_corners(self) -> np.ndarray:
        """Clockwise from the top left, with the tab on top. The card lies on the fixed finger, and faces outwards."""
        for name, joint in zip(JOINTS, self._kit.joints, strict=True):
            self._data.joint(name).qpos = joint.angle
        mujoco.mj_kinematics(self._model, self._data)
        hand = self._data.body("gripper")
        towards_jaw, across, towards_wrist = hand.xmat.reshape(3, 3).T
        length, face = DIMENSIONS["arm"]["fingertip"]
        middle = hand.xpos - (length + OVERHANG) * towards_wrist + face * towards_jaw
        directions = np.array([[1, 1], [-1, 1], [-1, -1], [1, -1]]) @ np.array([across, towards_wrist])
        return np.asarray(middle + CELLS * CELL_SIDE / 2 * directions)

    def _save_picture(self) -> None:
        on_card = np.array([[0, 0], [1, 0], [1, 1], [0, 1]]) * len(self._marker) - 0.5
        in_picture = self._mount.project(self._marker_corners())
        homography = cv2.getPerspectiveTransform(on_card.astype(np.float32), in_picture.astype(np.float32))
        picture = cv2.warpPerspective(self._marker, homography, (WIDTH, HEIGHT), borderValue=[BACKGROUND])
        staged = self._file.with_stem("staged")
        cv2.imwrite(str(staged), cv2.cvtColor(picture, cv2.COLOR_GRAY2BGR))
        staged.replace(self._file)
