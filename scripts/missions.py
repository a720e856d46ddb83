"""Run the campaigns of simulated missions that the targets are set on. An interrupted campaign goes on where it was."""

import argparse
import hashlib
import json
import os
import shutil
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path
from typing import Any

Run = dict[str, Any]
COUNTS = ["eggs", "reachable", "collected", "broken", "falls", "hen_contacts", "seen_hen_contacts", "obstacle_contacts"]


@dataclass(frozen=True)
class Campaign:
    """The missions in one kind of pen, and their targets. No seed from `first_seed` on was used in development."""

    first_seed: int
    with_network: int
    modelled: int
    collected: float
    broken: float
    missions_with_hen_contact: float
    missions_with_obstacle_contact: float = 1.0
    wall_error_m: float | None = None
    flags: str = "--coop {name}"


CAMPAIGNS = {
    "bare": Campaign(6000, 5, 45, collected=0.95, broken=0.0, missions_with_hen_contact=0.0),
    "furnished": Campaign(8000, 10, 100, 0.90, 0.01, 0.10, missions_with_obstacle_contact=0.02, wall_error_m=0.1),
    "large": Campaign(9000, 2, 20, 0.85, 0.01, 0.25, missions_with_obstacle_contact=0.05, wall_error_m=0.2),
    "lekiwi": Campaign(10000, 5, 50, 0.90, 0.01, 0.10, 0.02, wall_error_m=0.1, flags="--body lekiwi --litter 5"),
}


def run_once(clutch: Path, file: Path, words: list[str]) -> Run:
    """The last line of a command, which is kept in a file. The command runs only if that file is missing."""
    if not file.exists():
        done = subprocess.run([clutch, *words, "--json", "--threads", "1"], stdout=subprocess.PIPE, check=True)
        file.with_suffix(".part").write_bytes(done.stdout.splitlines()[-1])
        file.with_suffix(".part").rename(file)
        print(f"{file.stem} is done", file=sys.stderr)
    result: Run = json.loads(file.read_bytes())
    return result


def missed_targets(campaign: Campaign, runs: list[Run]) -> list[str]:
    """Prints the figures of some missions, and gives the targets that they miss."""
    total = {key: sum(run[key] for run in runs) for key in COUNTS}
    with_hen = sum(run["hen_contacts"] > run["seen_hen_contacts"] for run in runs)
    with_obstacle = sum(run["obstacle_contacts"] > 0 for run in runs)
    ended = sum(run["state"] == "done" for run in runs)
    print(f"  {total}")
    print(f"  {with_hen} touched an unseen hen, {with_obstacle} struck an obstacle, and {ended} ended in time")
    if total["collected"]:
        print(f"  {sum(run['seconds'] for run in runs) / 60 / total['collected']:.1f} minutes for each collected egg")
    targets = {
        f"{campaign.collected:.0%} collected": total["collected"] >= campaign.collected * total["reachable"],
        f"at most {campaign.broken:.0%} broken": total["broken"] <= campaign.broken * total["eggs"],
        "no fall": total["falls"] == 0,
        "no contact with a hen in view": total["seen_hen_contacts"] == 0,
        "missions with another contact with a hen": with_hen <= campaign.missions_with_hen_contact * len(runs),
        "missions with an obstacle struck": with_obstacle <= campaign.missions_with_obstacle_contact * len(runs),
    }
    if campaign.wall_error_m is not None:
        mappings = [run["mapping"] for run in runs]
        errors = sorted(
            mapping["wall_errors_m"][1] if "wall_errors_m" in mapping else float("inf") for mapping in mappings
        )
        seconds = sorted(round(mapping["seconds"]) for mapping in mappings)
        print(f"  the maps took {seconds} s, and had 95% of their walls within {errors} m")
        targets[f"walls within {campaign.wall_error_m} m"] = errors[-1] <= campaign.wall_error_m
        targets["every mission ends in time"] = ended == len(runs)
    return [name for name, is_met in targets.items() if not is_met]


def missed_gait_targets(gait: Run) -> list[str]:
    print("the gait:", gait)
    targets = {
        "no fall": gait["falls"] + gait["weak"]["falls"] == 0,
        "0.15 m/s, and 1.5 times the first": gait["speed"] >= 0.15 and gait["gain"] >= 1.5,
        "0.15 m/s with weak, late servos": gait["weak"]["speed"] >= 0.15,
    }
    return [name for name, is_met in targets.items() if not is_met]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("clutch", type=Path)
    parser.add_argument("folder", type=Path, help="where the results are kept")
    parser.add_argument("--only", nargs="+", choices=[*CAMPAIGNS, "gait"], default=[*CAMPAIGNS, "gait"])
    parser.add_argument("--modelled", type=int, metavar="N", help="at most so many modelled missions of each kind")
    parser.add_argument("--network", type=int, metavar="N", help="at most so many with the real network")
    arguments = parser.parse_args()

    # Each build has its own results, and its own copy of the program, which a new build does not replace.
    folder = arguments.folder / hashlib.sha256(arguments.clutch.read_bytes()).hexdigest()[:12]
    folder.mkdir(parents=True, exist_ok=True)
    clutch = folder / "clutch"
    shutil.copy(arguments.clutch, clutch)

    missed = []
    with ThreadPoolExecutor(len(os.sched_getaffinity(0))) as pool:
        groups = {}
        for coop in [name for name in CAMPAIGNS if name in arguments.only]:
            campaign = CAMPAIGNS[coop]
            seeds = range(campaign.first_seed, campaign.first_seed + campaign.with_network + campaign.modelled)
            for kind, flags, chosen in [
                ("the real network", [], seeds[: campaign.with_network][: arguments.network]),
                ("modelled", ["--modelled"], seeds[campaign.with_network :][: arguments.modelled]),
            ]:
                words = ["sim", *campaign.flags.format(name=coop).split(), *flags, "--seed"]
                groups[coop, kind] = [
                    pool.submit(run_once, clutch, folder / f"{coop}-{seed}.json", [*words, str(seed)])
                    for seed in chosen
                ]
        for (coop, kind), futures in groups.items():
            if runs := [future.result() for future in futures]:
                print(f"{coop}, {kind}: {len(runs)} missions")
                missed += [f"{coop}, {kind}: {target}" for target in missed_targets(CAMPAIGNS[coop], runs)]
    if "gait" in arguments.only:
        gait = run_once(clutch, folder / "gait.json", ["gait", "--generations", "0"])
        missed += [f"the gait: {target}" for target in missed_gait_targets(gait)]
    if missed:
        sys.exit("\n".join(["missed:", *missed]))


main()
