"""Have the built `clutch` pick and stow eggs in MuJoCo, through a pseudo-terminal that answers as its servos do."""

import argparse
import math
import random
import sys
import tempfile
from concurrent.futures import ProcessPoolExecutor
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from .arm import Kit
from .dimensions import DIMENSIONS
from .physics import Egg, Physics
from .program import Clutch
from .servo_bus import ServoBus

# The egg lies anywhere within this many metres of where it was seen. Its width and its axis are seen this well.
POSITION_ERROR = 0.005
WIDTH_ERROR = 0.001
HEADING_ERROR_DEG = 10
MAX_FORCE = 15.0
MIN_STOWED_SHARE = 0.95
POCKETS = len(DIMENSIONS["basket"]["pockets"])
# The arm moves in real time, so the robots mostly wait.
ROBOTS_AT_ONCE = 9


@dataclass(frozen=True)
class Attempt:
    name: str
    # Whether the program said that it had stowed the egg, and whether the egg lay in the basket at the end.
    is_claimed: bool
    is_stowed: bool
    peak_force: float
    strikes: list[str]


def fill_basket(program: Path, seed: int, egg_count: int = POCKETS) -> list[Attempt]:
    """One robot fills its pockets, so each egg is stowed beside those before it."""
    rng = random.Random(seed)
    widths = [rng.uniform(0.035, 0.05) for _ in range(egg_count)]
    kit = Kit(seed)
    physics = Physics(kit, [Egg(width, width * rng.uniform(1.25, 1.4)) for width in widths])
    bus = ServoBus(kit.servos, physics.move_joints)
    names, claims = [], []
    with tempfile.TemporaryDirectory() as folder:
        clutch = Clutch(program, Path(folder))
        clutch.configure(bus.port, kit.calibrate())
        for egg, width in enumerate(widths):
            ahead, left, heading = rng.uniform(0.29, 0.37), rng.uniform(-0.06, 0.06), rng.uniform(-90, 90)
            error, direction = POSITION_ERROR * math.sqrt(rng.random()), rng.uniform(0, math.tau)
            true_heading = math.radians(heading + rng.uniform(-HEADING_ERROR_DEG, HEADING_ERROR_DEG))
            physics.lay(egg, ahead + error * math.cos(direction), left + error * math.sin(direction), true_heading)
            seen_width = width + rng.uniform(-WIDTH_ERROR, WIDTH_ERROR)
            flags = f"--ahead {ahead:.4f} --left {left:.4f} --heading {heading:.1f} --width {seen_width:.4f}"
            status, output = clutch.run(f"calibrate grip {flags}", answers="\nn\n")
            names.append(f"seed {seed}, egg {egg}, {flags}: {output.splitlines()[-1]}")
            claims.append(status == 0)
            if not physics.is_in_basket(egg):
                physics.lay(egg, -0.6, 0.2 * egg, 0)
    bus.close()
    return [
        Attempt(names[egg], claims[egg], physics.is_in_basket(egg), physics.peak_forces[egg], sorted(physics.strikes))
        for egg in range(egg_count)
    ]


def attempt(program: Path, seeds: range) -> list[Attempt]:
    with ProcessPoolExecutor(ROBOTS_AT_ONCE) as pool:
        return [each for basket in pool.map(partial(fill_basket, program), seeds) for each in basket]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("clutch", type=Path)
    parser.add_argument("--eggs", type=int, default=100)
    parser.add_argument("--seed", type=int, default=3000, help="no seed from the default on was used in development")
    arguments = parser.parse_args()

    attempts = attempt(arguments.clutch, range(arguments.seed, arguments.seed + math.ceil(arguments.eggs / POCKETS)))
    for each in attempts:
        if not (each.is_stowed and each.is_claimed) or each.peak_force >= MAX_FORCE or each.strikes:
            print(each)
    stowed = sum(each.is_stowed for each in attempts)
    wrong = sum(each.is_claimed != each.is_stowed for each in attempts)
    forces = sorted(each.peak_force for each in attempts)
    print(f"{stowed} of {len(attempts)} eggs were stowed, and {wrong} were reported wrongly")
    print(f"the peak force on an egg: median {forces[len(forces) // 2]:.1f} N, largest {forces[-1]:.1f} N")
    if stowed < MIN_STOWED_SHARE * len(attempts) or forces[-1] >= MAX_FORCE or any(each.strikes for each in attempts):
        sys.exit(f"missed: {MIN_STOWED_SHARE:.0%} stowed, with under {MAX_FORCE:.0f} N, and with nothing struck")


if __name__ == "__main__":
    main()
