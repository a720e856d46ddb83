"""A LeKiwi's servos on a pseudo-terminal, and the built program that CLUTCH_PROGRAM names."""

import os
from collections.abc import Iterator
from contextlib import closing
from pathlib import Path

import pytest

from lekiwi.arm import Kit
from lekiwi.program import Clutch
from lekiwi.servo_bus import ServoBus


@pytest.fixture
def program() -> Path:
    if "CLUTCH_PROGRAM" not in os.environ:
        pytest.fail("set CLUTCH_PROGRAM to the path of the built `clutch`")
    return Path(os.environ["CLUTCH_PROGRAM"])


@pytest.fixture
def kit() -> Kit:
    return Kit(seed=1)


@pytest.fixture
def bus(kit: Kit) -> Iterator[ServoBus]:
    with closing(ServoBus(kit.servos)) as bus:
        yield bus


@pytest.fixture
def clutch(program: Path, tmp_path: Path, bus: ServoBus) -> Iterator[Clutch]:
    """It depends on the bus so that its processes end before the bus closes."""
    with closing(Clutch(program, tmp_path)) as clutch:
        yield clutch
