"""The gradients of gemm."""

import math
from collections.abc import Collection
from typing import Any

from .._types import AS_FLOAT, real_type
from .engine import Arguments, Arrays, Engine, element_of, only


def gradients(engine: Engine, arguments: Arguments, given: Any, wanted: Collection[str]) -> Arrays:
    operands = arguments["a"], arguments["b"], given
    real = real_type(*(AS_FLOAT[element_of(operand)] for operand in operands))
    found = {
        name: _of_factor(engine, arguments, given, name, real) for name in "ab" if name in wanted
    }
    if "c" in wanted and (beta := arguments.get("beta")):
        found["c"] = float(beta) * _summed(
            engine.xp, engine.cast(given, real), arguments["c"].shape
        )
    return found


def _of_factor(engine: Engine, arguments: Arguments, given: Any, name: str, real: str) -> Any:
    """For a stored product P = L R: dL = dP Rᵀ, and dR = Lᵀ dP."""
    xp, own, other_name = engine.xp, arguments[name], "b" if name == "a" else "a"
    other, other_indices = arguments[other_name], arguments.get(f"{other_name}_indices")
    indices, index_base = arguments.get(f"{name}_indices"), arguments.get("index_base", 0)
    # Column order stores every page transposed, which only makes a and b change places.
    is_left = (name == "a") != (arguments.get("order") == "column")
    # Each of the two is transposed, or not, so that the axis which is summed over comes first.
    turns_given, turns_other = is_left, is_left != bool(arguments.get(f"trans_{other_name}"))

    is_shared = indices is None and math.prod(own.shape[:-2]) == 1
    if is_shared and other_indices is None and other.shape[:-2] == given.shape[:-2]:
        # The batches join the sum inside one product, so that they need no page each.
        given, other = _stacked(xp, given, turns_given), _stacked(xp, other, turns_other)
        turns_given = turns_other = False
    factors = [(given, turns_given, None), (other, turns_other, other_indices)]
    if is_left == bool(arguments.get(f"trans_{name}")):
        factors.reverse()
    (a, turns_a, a_indices), (b, turns_b, b_indices) = factors
    options = {key: arguments[key] for key in ("alpha", "threads", "kernel") if key in arguments}
    options |= {"a_indices": a_indices, "b_indices": b_indices, "index_base": index_base}
    pages = engine.run(
        "gemm", a=a, b=b, trans_a=not turns_a, trans_b=turns_b, out_type=real, **options
    )
    if indices is None:
        return _summed(xp, pages, own.shape)

    count, page = math.prod(own.shape[:-2]), own.shape[-2:]
    pages = _summed(xp, pages, (*indices.shape, *page)).reshape(math.prod(indices.shape), *page)
    indices = engine.cast(indices, "i64").reshape(-1) - index_base
    is_valid = (indices >= 0) & (indices < count)  # an unchecked call may have had others
    totals = engine.add_pages(only(xp, is_valid, pages), xp.where(is_valid, indices, 0), count)
    return totals.reshape(own.shape)


def _stacked(xp: Any, pages: Any, transposed: bool) -> Any:
    """The rows of all pages, or their columns, as the rows of one matrix."""
    pages = xp.swapaxes(pages, -1, -2) if transposed else pages
    return pages.reshape(math.prod(pages.shape[:-1]), pages.shape[-1])


def _summed(xp: Any, array: Any, shape: tuple[int, ...]) -> Any:
    """Sums over the axes along which an array of that shape was broadcast."""
    extents = ((1,) * array.ndim + tuple(shape))[-array.ndim :]
    axes = tuple(axis for axis, extent in enumerate(extents) if extent != array.shape[axis])
    return (xp.sum(array, axis=axes) if axes else array).reshape(shape)
