"""The sizes that the controller and the simulator use, in metres."""

from pathlib import Path
from typing import Any

import tomli

REPOSITORY = Path(__file__).resolve().parents[2]
# Other people's models of the arm and the base, which the project does not hold.
ROBOTS = REPOSITORY.parent / "shared" / "robots"
DIMENSIONS: dict[str, Any] = tomli.loads((REPOSITORY / "control" / "dimensions.toml").read_text())
