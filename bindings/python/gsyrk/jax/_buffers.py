"""The place of JAX's arrays. A call is described over it, and then becomes one custom call.

Describing computes nothing. A buffer only notes how its values are to be converted, and XLA does
that in the program that has the custom call.
"""

from __future__ import annotations

import dataclasses
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np

from .._places import Layout, Outline, Place
from .._strides import Shape, Strides
from .._types import DTYPE_NAMES


class Ramp(NamedTuple):
    """Values that begin with `first`, and rise by a step along each axis."""

    first: float
    steps: Strides = ()


@dataclasses.dataclass(eq=False)
class Buffer(Outline):
    """A row-major array of the custom call."""

    values: Any = None  # an array or a Ramp, yet to be converted and broadcast
    is_result: bool = False


class _Jax(Place):
    library = "JAX"

    def __str__(self) -> str:
        return "a JAX array"

    def unwrap(self, value: Any) -> Any:
        return value

    def export(self, data: Any) -> Any:
        return data

    def layout(self, capsule: object) -> Layout | None:
        return None if capsule is None else (0, 0, None)

    def trimmed(self, data: Any, columns: int) -> Any:
        return data  # a slice would be a copy

    def empty(self, shape: Shape, element: str) -> Buffer:
        return Buffer(self, shape, dtype_of(element), is_result=True)

    def assign(self, target: Any, data: Any) -> None:
        target.values = data.values

    def convert(self, data: Any, element: str, shape: Shape | None = None) -> Buffer:
        return Buffer(self, data.shape if shape is None else shape, dtype_of(element), data.values)

    def full(self, shape: Shape, element: str, value: float) -> Buffer:
        return Buffer(self, shape, dtype_of(element), Ramp(value))

    def ramp(self, shape: Shape, element: str, first: int, steps: Strides) -> Buffer:
        return Buffer(self, shape, dtype_of(element), Ramp(first, steps))

    def prepare_output(self, data: Any) -> None:
        pass

    def why_unreadable(self, data: Any) -> str:
        return "cannot be traced" if is_traced(data.values) else ""

    def first_changed(self, data: Any, element: str) -> float | None:
        with jax.ensure_compile_time_eval():
            values, widest = data.values, jax.dtypes.canonicalize_dtype(float)
            integers = values.astype(jax.dtypes.canonicalize_dtype(dtype_of(element)))
            changed = integers.astype(widest) != values.astype(widest)
            return float(values[changed][0]) if changed.any() else None

    def longest_list(self, offsets: Any, entries: int) -> int:
        with jax.ensure_compile_time_eval():
            longest = jax.device_get(jax.jit(_longest)(offsets.values))
        return min(max(int(longest), 0), entries)


JAX = _Jax()


def _longest(offsets: Any) -> Any:
    return jnp.diff(offsets.astype(int)).max()


def dtype_of(element: str) -> np.dtype[Any]:
    return np.dtype(DTYPE_NAMES[element])


def is_traced(value: object) -> bool:
    return isinstance(value, jax.core.Tracer)


def wrapped(value: Any) -> Any:
    """An array as a buffer, and any other argument as it is."""
    return Buffer(JAX, value.shape, value.dtype, value) if isinstance(value, jax.Array) else value
