"""Giving orders to a running robot, and listening to it."""

from collections.abc import Iterator

from . import _native
from ._arguments import FilePath, check_number, optional_path
from ._status import EggFrame, Status, parse_egg_frame, parse_status

_MAX_BACKLOG = 100_000


class Robot:
    """A running robot, real or simulated. It need not be running yet, and is found again after a restart.

    An order returns the robot's answer in words. It raises `RefusedError` if the robot refuses, and `NoAnswerError`
    if there is no answer within `timeout` seconds. By default that is 5, or 13 for an order that may have to wake the
    camera. Every call that waits releases the GIL, and Ctrl-C ends it. Threads may share one `Robot`, so one can stop
    the robot while another waits.

    Closing it, or ending the script, gives no order: a mission goes on.

    Args:
        endpoint: Where the robot listens: "tcp/127.0.0.1:PORT" on this machine, or "tls/HOST:PORT" across a network.
        certificates: For a "tls/" endpoint, the folder `desktop` that `clutch certify` made.

    Raises:
        ValueError: The endpoint is misspelt, or is "tcp/" beyond this machine, or its certificates are not usable.
    """

    def __init__(self, endpoint: str = "tcp/127.0.0.1:7447", certificates: FilePath | None = None) -> None:
        self._robot = _native.Robot(endpoint, optional_path("certificates", certificates))

    def start(self, *, timeout: float | None = None) -> str:
        """Begins a mission, or goes on with one. It first waits for a status, as `status` does."""
        return self._robot.send("start", timeout)

    def pause(self, *, timeout: float | None = None) -> str:
        """Keeps the robot still until it is started again."""
        return self._robot.send("pause", timeout)

    def home(self, *, timeout: float | None = None) -> str:
        """Ends the mission, at home. It first waits for a status, as `status` does."""
        return self._robot.send("home", timeout)

    def stop(self, *, timeout: float | None = None) -> str:
        """The emergency stop. It lasts until `release`, also across a restart, and can be sent after `close` too.

        Like `clutch send stop`, it keeps a stop that is not answered in a file, where a controller on this machine
        will find it. It tries for at least a second, whatever the `timeout`.

        Raises:
            StopError: It was not answered, or not carried out in full. The robot may still be moving.
        """
        return self._robot.send("stop", timeout)

    def release(self, *, timeout: float | None = None) -> str:
        """Clears a stop or a fault. The robot stays still."""
        return self._robot.send("release", timeout)

    def emptied(self, *, timeout: float | None = None) -> str:
        """Tells the robot that its basket has been emptied."""
        return self._robot.send("emptied", timeout)

    def placed(self, *, timeout: float | None = None) -> str:
        """Tells the robot that it has been put down at home."""
        return self._robot.send("placed", timeout)

    def status(self, *, timeout: float | None = None) -> Status:
        """What the robot is doing. This is at most 0.3 s old, and was heard after the answer to the last order.

        Raises:
            NoAnswerError: No status has come within `timeout` seconds, which is 10 by default.
        """
        return parse_status(self._robot.status(timeout))

    def wait(self, *, timeout: float | None = None) -> Status:
        """Waits for a mission to end, well or badly, and returns the status of then. A pause is waited out.

        The mission is that of the last `start` or `home`. Without such an order it is the one under way, or else the
        last one, or else the first to come. `Status.mission` says how it ended.

        Raises:
            MissionError: The robot was stopped, or its controller was restarted.
            NoAnswerError: The robot has been silent for 10 s.
            TimeoutError: `timeout` seconds have passed. The robot goes on.
        """
        return parse_status(self._robot.wait(timeout))

    def eggs(self, *, timeout: float | None = None, backlog: int = 30) -> Iterator[EggFrame]:
        """The eggs of each frame from now on, until the robot is closed. A robot at rest may send no frames.

        Args:
            timeout: The seconds to wait for each frame. By default there is no limit.
            backlog: How many frames wait for a slow reader. Beyond that the oldest are lost, so with 1 each frame is
                the newest.

        Raises:
            TimeoutError: No frame has come in time. The iterator can still be used.
            NoAnswerError: The robot has been out of reach for 10 s.
        """
        check_number("backlog", backlog, 1, _MAX_BACKLOG, whole=True)
        stream = self._robot.eggs(backlog)

        def receive() -> EggFrame | None:
            frame = stream.receive(timeout)
            return None if frame is None else parse_egg_frame(frame)

        return iter(receive, None)

    def close(self) -> None:
        """Disconnects, and ends `wait` and `eggs` in other threads. It gives no order."""
        self._robot.close()

    def __enter__(self) -> "Robot":
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def __repr__(self) -> str:
        return f"<clutch.Robot at {self._robot.endpoint}>"
