#!/usr/bin/env python3
"""Find the eggs in a photo, and then run a simulated mission. Needs the package of docs/python.md.

clutch sim --coop bare --wheels --pen 1.2 --eggs 1 --hens 0 --modelled --listen tcp/127.0.0.1:7448 --web 0 &
examples/detect_and_collect.py docs/demo.jpg tcp/127.0.0.1:7448
"""

import argparse

import clutch


def detect(photo: str) -> None:
    result = clutch.Detector()(photo)
    for egg in result.eggs:
        print(f"an egg at {egg.bbox}, with a score of {egg.score:.2f}")
    if result.floor is not None:
        print(f"{result.floor.mean():.0%} of the photo is clear floor")


def collect(endpoint: str) -> bool:
    with clutch.Robot(endpoint) as robot:
        # The simulator takes a few seconds to set its robot up.
        print(f"the robot is {robot.status(timeout=60).state}")
        frames = robot.eggs(timeout=30)
        robot.start()
        try:
            x, y, _ = next(egg.position for frame in frames for egg in frame.eggs if egg.position)
            print(f"it sees an egg {x:.2f} m ahead and {y:.2f} m to the left")
            status = robot.wait()
        except BaseException:
            # A mission outlasts the script that began it, also after Ctrl-C.
            robot.pause()
            raise
    assert status.mission
    print(f"{status.mission.outcome} after {status.mission.duration:.0f} s, with {status.collected} collected")
    return status.mission.succeeded


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("photo")
    parser.add_argument("endpoint", help="where the simulator listens")
    arguments = parser.parse_args()
    detect(arguments.photo)
    raise SystemExit(0 if collect(arguments.endpoint) else 1)
