"""A LeKiwi's servos on a pseudo-terminal. It prints the terminal's path, and answers until its input ends."""

import sys
from contextlib import closing

from lekiwi.arm import Kit
from lekiwi.servo_bus import ServoBus

with closing(ServoBus(Kit(seed=1).servos)) as bus:
    print(bus.port, flush=True)
    sys.stdin.read()
