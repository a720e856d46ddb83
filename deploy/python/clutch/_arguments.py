"""Checks of arguments, whose errors name the argument and what it takes."""

import numbers
import os
from typing import TypeAlias

FilePath: TypeAlias = str | os.PathLike[str]


def optional_path(name: str, value: FilePath | None) -> str | None:
    if value is None:
        return None
    if not isinstance(value, str | os.PathLike):
        raise TypeError(f"{name} is of type {type(value).__name__}; give a path, or None")
    return os.fsdecode(value)


def check_number(name: str, value: object, lowest: float, highest: float, *, whole: bool = False) -> None:
    remedy = f"give {'a whole' if whole else 'a'} number from {lowest} to {highest}"
    # NumPy's scalars count among these classes too.
    if not isinstance(value, numbers.Real) or (whole and not isinstance(value, numbers.Integral)):
        raise TypeError(f"{name} is of type {type(value).__name__}; {remedy}")
    if not lowest <= float(value) <= highest:
        raise ValueError(f"{name} is {value}; {remedy}")
