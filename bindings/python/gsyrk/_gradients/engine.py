"""What the formulas need of an array library, and the names by which they know the results."""

import math
from collections.abc import Collection
from typing import Any, Protocol

from .._types import type_of

Arguments = dict[str, Any]  # a plain function's, by name; one that is left out has its default
Arrays = dict[str, Any]


class Engine(Protocol):
    """An array library on one device."""

    xp: Any  # torch or jax.numpy

    def run(self, operation: str, **arguments: Any) -> Any:
        """Calls "solve", "eigh" or "gemm", with no check."""

    def backward(self, problem: Arguments, given: Arrays, wanted: Collection[str]) -> Arrays:
        """Calls _backward.backward, and returns the `wanted` arrays. It may leave out those that it
        accumulates by itself, except for "trace"."""

    def add_pages(self, pages: Any, indices: Any, count: int) -> Any:
        """[count, m, n]: the sums of the pages that have each index. All indices are in range."""

    def cast(self, array: Any, element: str) -> Any:
        """To a type such as "f32"."""

    def arange(self, count: int) -> Any: ...


def result_names(operation: str, arguments: Arguments) -> list[str]:
    """In the order of the function's results, less one that is None. The arguments are valid."""
    has = {name for name, value in arguments.items() if value is not None}
    vectors = arguments.get("vectors") or ("none" if "power" in has else "all")
    offered = {
        "gram": {"gram": True, "b": "rhs" in has},
        "solve": {"solution": True, "info": True},
        "eigh": {
            "values": True,
            "vectors": vectors != "none",
            "info": True,
            "power": "power" in has,
            "solution": not has.isdisjoint(("rhs", "response", "prior")),
        },
        "gemm": {"product": True},
    }[operation]
    also = arguments.get("also") or ()
    further = also.split(",") if isinstance(also, str) else also
    return [*(name for name, present in offered.items() if present), *further]


def element_of(array: Any) -> str:
    return type_of(array.dtype) or ""


def fitted(engine: Engine, name: str, gradient: Any, argument: Any) -> Any:
    """The gradient in its argument's shape and type."""
    return engine.cast(shaped(engine, name, gradient, argument), element_of(argument))


def shaped(engine: Engine, name: str, gradient: Any, argument: Any) -> Any:
    xp, shape = engine.xp, tuple(argument.shape)
    if name == "center" and shape[-1] > gradient.shape[-1]:  # `dim` leaves the others unused
        unused = xp.zeros_like(argument[..., gradient.shape[-1] :], dtype=gradient.dtype)
        gradient = xp.concatenate([gradient.reshape(*shape[:-1], gradient.shape[-1]), unused], -1)
    elif math.prod(shape) == 1:  # a number that serves every batch or entry
        gradient = xp.sum(gradient)
    return gradient.reshape(shape)


def add_to(totals: Arrays, terms: Arrays) -> None:
    for name, term in terms.items():
        totals[name] = totals[name] + term if name in totals else term


def is_used(xp: Any, gradient: Any) -> Any:
    """For each batch, whether any value of its gradient is not 0."""
    return xp.any(gradient, tuple(range(1, gradient.ndim))) if gradient.ndim > 1 else gradient != 0


def only(xp: Any, batches: Any, array: Any, otherwise: float = 0) -> Any:
    """The array in those batches for which `batches` is true."""
    return xp.where(batches[(slice(None),) + (None,) * (array.ndim - 1)], array, otherwise)
