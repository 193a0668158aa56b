"""gram, solve, eigh and gemm as PyTorch operators, with gradients. Needs PyTorch 2.11 or later.

They take the keywords of the plain functions, such as `gsyrk.gram`, and give the same bits. They
can be compiled with ``fullgraph=True`` and captured in a CUDA graph, forward and backward. The
first argument must be a tensor, and `check` is True by default except during a capture.
"""

from __future__ import annotations

import inspect
from typing import TYPE_CHECKING, Any

from ._arguments import call
from ._operators import EIGH, GEMM, GRAM, SOLVE

if TYPE_CHECKING:
    from torch import Tensor

    from .._typing import AnyArray, Form

__all__ = ["eigh", "gemm", "gram", "solve"]


def gram(
    source: Tensor,
    indices: AnyArray,
    offsets: AnyArray = None,
    form: Form = "outer",
    weights: AnyArray = None,
    center: AnyArray = None,
    **options: Any,
) -> Any:
    """`gsyrk.gram`, differentiable in source, weights, center, base, ridge and rhs.

    Of a `base` that requires grad the symmetric part counts, so its gradient is symmetric.
    """
    lists = {"source": source, "indices": indices, "offsets": offsets}
    return call(GRAM, {**lists, "form": form, "weights": weights, "center": center, **options})


def solve(source: Tensor, indices: AnyArray, offsets: AnyArray = None, **options: Any) -> Any:
    """`gsyrk.solve`, differentiable as `gram` is, and in response and prior.

    A batch that info flags makes the gradients NaN, unless its own incoming gradient is all 0.
    """
    return call(SOLVE, {"source": source, "indices": indices, "offsets": offsets, **options})


def eigh(source: Tensor, indices: AnyArray, offsets: AnyArray = None, **options: Any) -> Any:
    """`gsyrk.eigh`, differentiable as `solve` is, and in apply.

    A vector has a gradient only if its eigenvalue is not repeated. A power has one regardless.
    """
    return call(EIGH, {"source": source, "indices": indices, "offsets": offsets, **options})


def gemm(a: Tensor, b: AnyArray, **options: Any) -> Any:
    """`gsyrk.gemm`, differentiable in a, b and c."""
    return call(GEMM, {"a": a, "b": b, **options})


# So that help() and editors show every keyword.
for _function, _operator in (gram, GRAM), (solve, SOLVE), (eigh, EIGH), (gemm, GEMM):
    _function.__signature__ = inspect.signature(_operator.plain)  # type: ignore[union-attr]
