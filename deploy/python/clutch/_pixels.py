"""From an array or a PIL image to the RGB array that the detector takes."""

import sys
from typing import Any, Protocol

import numpy as np
from numpy.typing import NDArray

from ._native import MAX_PIXELS


class PilImage(Protocol):
    """Stands for `PIL.Image.Image`, so that type checks need no Pillow either."""

    def getexif(self) -> Any: ...


def to_rgb_array(image: object) -> NDArray[np.uint8]:
    """Raises an exception that names the remedy, unless the image is a usable array or a PIL image."""
    # Whoever has a PIL image has imported that module.
    pil = sys.modules.get("PIL.Image")
    if pil is not None and isinstance(image, pil.Image):
        image = _from_pil(image)
    if not isinstance(image, np.ndarray):
        raise TypeError(f"the image is of type {type(image).__name__}; give an RGB NumPy array, a path or a PIL image")
    if image.dtype != np.uint8:
        convert = "(255 * image).round()" if image.dtype.kind == "f" else "image"
        raise TypeError(f"the image's dtype is {image.dtype}; give uint8 from 0 to 255, as {convert}.astype('uint8')")
    if image.ndim != 3 or image.shape[2] != 3:
        raise ValueError(f"the image's shape is {image.shape}; give (height, width, 3){_reshaping(image.shape)}")
    if not 0 < image.shape[0] * image.shape[1] <= MAX_PIXELS:
        raise ValueError(f"the image's shape is {image.shape}; give from 1 pixel to {MAX_PIXELS // 10**6} megapixels")
    return np.asarray(image)


def _from_pil(image: Any) -> NDArray[Any]:
    """As the program reads a file: upright by its EXIF tag, at 8 bits, and with transparency ignored."""
    from PIL import ImageOps

    upright = ImageOps.exif_transpose(image)
    # Pillow's own conversion would clip the values of these modes to 255.
    if upright.mode.startswith("I;16"):
        return np.dstack([np.rint(np.asarray(upright) / 257).astype(np.uint8)] * 3)
    if upright.mode in ("I", "F"):
        raise ValueError(f"the PIL image has the mode {upright.mode}, whose range is not known; scale it to 8 bits")
    return np.asarray(upright.convert("RGB"))


def _reshaping(shape: tuple[int, ...]) -> str:
    """The end of an error's message, for the shapes that other libraries give."""
    match shape:
        case (_, _) | (_, _, 1):
            return ", as numpy.dstack([grey] * 3)"
        case (3, _, _):
            return ", as image.transpose(1, 2, 0)"
        case (_, _, 4):
            return ", as rgba[..., :3]"
        case (_, _, _, _):
            return ", one image at a time"
        case _:
            return ""
