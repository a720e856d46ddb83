"""For the tests of the package `clutch`, which `./run test` makes importable from its own build."""

import json
import os
import subprocess
from collections.abc import Iterator
from contextlib import closing
from pathlib import Path

import numpy as np
import pytest
from numpy.typing import NDArray
from PIL import Image

from lekiwi.program import Clutch


@pytest.fixture(autouse=True)
def state(tmp_path: Path, monkeypatch: pytest.MonkeyPatch) -> Path:
    """The folder for the model in use and for a kept stop. The package and the program share it."""
    monkeypatch.setenv("CLUTCH_ROOT", str(tmp_path / "root"))
    monkeypatch.setenv("CLUTCH_STATE", str(tmp_path / "state"))
    return tmp_path / "state"


@pytest.fixture
def cli(program: Path, tmp_path: Path, state: Path) -> Iterator[Clutch]:
    """The program, with a configuration that holds only its endpoint."""
    with closing(Clutch(program, tmp_path)) as cli:
        cli.config.write_text(f'[bus]\nendpoint = "{cli.endpoint}"\n')
        yield cli


@pytest.fixture
def repository(pytestconfig: pytest.Config) -> Path:
    return pytestconfig.rootpath


@pytest.fixture
def photo(repository: Path) -> Path:
    """It shows eggs, and is large enough to be searched in tiles."""
    return repository / "docs/demo.jpg"


@pytest.fixture(scope="session")
def scene(tmp_path_factory: pytest.TempPathFactory) -> NDArray[np.uint8]:
    """A rendered view with eggs and hens."""
    folder = tmp_path_factory.mktemp("scene") / "set"
    subprocess.run([os.environ["CLUTCH_PROGRAM"], "synth", folder, "--count=6"], check=True, capture_output=True)
    labels = json.loads((folder / "annotations.json").read_text())
    counts = np.zeros((len(labels["images"]) + 1, len(labels["categories"]) + 1))
    for label in labels["annotations"]:
        counts[label["image_id"], label["category_id"]] += 1
    busiest = max(labels["images"], key=lambda image: counts[image["id"], 1:].prod())
    with Image.open(folder / "images" / Path(busiest["file_name"]).name) as image:
        return np.asarray(image)
