"""Finding eggs, hens and the floor in one image at a time."""

import os
from typing import Literal

import numpy as np
from numpy.typing import NDArray

from . import _native
from ._arguments import FilePath, check_number, optional_path
from ._pixels import PilImage, to_rgb_array
from ._result import Result


class Detector:
    """Finds eggs, hens and clear floor, with the same results as `clutch detect`.

    Threads may share one detector. It releases the GIL, and its network takes their images in turn.

    Args:
        model: A file from `clutch finetune`, `train` or `model import`. By default it is the model in use, which is
            the built-in one unless `clutch model use` has chosen another.
        config: A robot's TOML file. If that describes the camera, objects get positions.
        engine: What runs the network. "auto" takes the configuration's engine, or else the GPU where it works.
        threads: The network's threads on the CPU. By default it takes the cores, up to 4.
        conf: The lowest score that is reported, for every class. By default each has the model's own threshold.

    Raises:
        OSError: The model or the configuration cannot be opened.
        ValueError: One of them is not usable, or an argument is out of range.
        EngineError: The engine does not start.
    """

    def __init__(
        self,
        model: FilePath | None = None,
        config: FilePath | None = None,
        engine: Literal["auto", "cpu", "cuda", "onnxruntime", "tensorrt"] = "auto",
        threads: int | None = None,
        conf: float | None = None,
    ) -> None:
        if threads is not None:
            check_number("threads", threads, 1, 256, whole=True)
        if conf is not None:
            check_number("conf", conf, 0, 1)
        # ONNX Runtime sends telemetry over the internet, unless this variable is set when it is loaded.
        os.environ["ORT_DISABLE_TELEMETRY"] = "1"
        self._detector = _native.Detector(
            optional_path("model", model), optional_path("config", config), engine, threads, conf
        )

    def __call__(self, image: NDArray[np.uint8] | FilePath | PilImage, *, photo: bool = True) -> Result:
        """Searches one image.

        Args:
            image: An RGB array of uint8 with the shape (height, width, 3), a photo's path, or a PIL image. The last
                two are turned upright by their EXIF tag. For an array from OpenCV, give `image[..., ::-1]`.
            photo: Whether to search as `clutch detect` searches a photo: in tiles if it is large, and with a second
                look at small eggs. With False the network runs once, as it does on a frame of a video.

        Raises:
            TypeError: The image is of another type, or of another dtype.
            ValueError: It has another shape, or its file is damaged or is no picture.
            OSError: Its file cannot be opened.
            EngineError: The engine has failed.
        """
        if isinstance(image, str | os.PathLike):
            return Result(self._detector.detect_file(os.fsdecode(image), photo))
        array = to_rgb_array(image)
        # This copy has plain strides, and no other thread can change it while the GIL is released.
        return Result(self._detector.detect_pixels(array.tobytes(), array.shape[1], "<image>", photo))

    @property
    def engine(self) -> str:
        """What runs the network, such as "cpu (AVX2, 2 threads)"."""
        return self._detector.engine

    @property
    def thresholds(self) -> dict[str, float]:
        """The model's classes, each with the lowest score that is reported."""
        # They are single precision, whose further digits are noise.
        return {name: round(threshold, 6) for name, threshold in self._detector.thresholds}

    def __repr__(self) -> str:
        return f"<clutch.Detector of {', '.join(self.thresholds)} on {self.engine}>"
