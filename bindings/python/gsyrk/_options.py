"""Checking the arguments that are not arrays. Choices map to the numbers in gsyrk.h."""

import math
import operator
from collections.abc import Collection, Mapping, Sequence
from typing import Any

import numpy as np

from ._types import FLOATS, type_of

FORMS = {"outer": 0, "inner": 1}
DIVISORS = {None: 0, 1: 0, "n": 1, "n-1": 2, "sum": 3, "sum-1": 4}
ORDERS = {"row": 0, "column": 1}
KERNELS = {"auto": 0, "cublas": 1}
CENTER_MEAN, CENTER_GIVEN = 1, 2
NUMBERS = (int, float, np.integer, np.floating)


def choice(name: str, value: Any, choices: Mapping[Any, int]) -> int:
    """The number that gsyrk.h has for one of the choices."""
    try:
        return choices[value]
    except (KeyError, TypeError):
        allowed = ", ".join(map(repr, choices))
        raise ValueError(f"{name} is {value!r}; it must be one of {allowed}") from None


def flag(name: str, value: object) -> bool:
    """Takes only True, False, 1 and 0, since bool() would read trans_a="N" as True."""
    if isinstance(value, int | np.bool_) and value in (False, True):
        return bool(value)
    raise TypeError(f"{name} is {value!r}; it must be True or False")


def whole(name: str, value: Any, least: int, most: int) -> int:
    """An integer from `least` to `most`."""
    try:
        integer = operator.index(value)
    except TypeError:
        raise TypeError(f"{name} is {value!r}; it must be an integer") from None
    if not least <= integer <= most:
        raise ValueError(f"{name} is {integer}; it must be from {least} to {most}")
    return integer


def number(name: str, value: object) -> float:
    """A finite number."""
    if not isinstance(value, NUMBERS):
        raise TypeError(f"{name} is {value!r}; it must be a number")
    try:
        if math.isfinite(value):
            return float(value)
    except OverflowError:
        pass
    raise ValueError(f"{name} is {value}; it must be finite")


def is_zero(value: object) -> bool:
    """Whether this is the number 0, which stands for no array."""
    return isinstance(value, NUMBERS) and bool(value == 0)


def names(name: str, value: object, choices: Collection[str]) -> Sequence[str]:
    """Some of the choices, each once, from a sequence or from a text with commas."""
    given = value.split(",") if isinstance(value, str) else value
    if not isinstance(given, tuple | list):
        raise TypeError(f"{name} is {value!r}; it must be a name, or a tuple or list of them")
    for at, member in enumerate(given):
        if not isinstance(member, str) or member not in choices:
            allowed = ", ".join(map(repr, choices))
            raise ValueError(f"{name} has {member!r}; this function offers {allowed}")
        if member in given[:at]:
            raise ValueError(f"{name} has {member!r} twice")
    return given


def float_type(name: str, value: Any) -> str:
    """A float type's short name, such as "f32", from that name or from a dtype."""
    found = value if isinstance(value, str) else type_of(_as_dtype(value))
    if found is None or found not in FLOATS:
        raise ValueError(f"{name} is {value!r}; it must be f16, bf16, f32 or f64, or such a dtype")
    return found


def _as_dtype(value: Any) -> object:
    if isinstance(value, type):
        return np.dtype(value)
    return value if isinstance(value, np.dtype) else str(value)
