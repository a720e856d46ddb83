"""The package's exceptions. A wrong argument or file raises one of Python's own instead."""


class EngineError(RuntimeError):
    """The chosen engine does not start, cannot run the model, or has failed on an image."""


class RobotError(Exception):
    """The base of all that can go wrong with a robot."""


class RefusedError(RobotError):
    """The robot has refused an order. The message is its own reason."""


class NoAnswerError(RobotError):
    """The robot cannot be reached, or has fallen silent. Take it that it goes on as before."""


class StopError(RobotError):
    """A stop was not answered, or not carried out in full. The robot may still be moving.

    It is neither a `NoAnswerError` nor a `RefusedError`, so that code which shrugs those off does not hide it.
    """


class MissionError(RobotError):
    """A mission will have no outcome to wait for, because the robot was stopped or its controller was restarted."""
