"""The sizes in control/dimensions.toml, and those that all parts share, in millimetres."""

from typing import Any

import numpy as np

from lekiwi.dimensions import DIMENSIONS


def millimetres(table: str, key: str) -> Any:
    """A length, or nested lists of them."""
    return (np.array(DIMENSIONS[table][key]) * 1000).round(6).tolist()


PLATE_THICKNESS = 7.0
FLOOR_Z: float = -millimetres("base", "deck_height")
UNDERSIDE_Z: float = FLOOR_Z + millimetres("base", "underside_height")
M3_HOLE = 3.4
M4_HOLE = 4.5
