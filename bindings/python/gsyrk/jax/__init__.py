"""gram, solve, eigh and gemm for JAX, on the CPU and with CUDA. Needs JAX 0.10 or later.

They take the keywords of the plain functions, such as `gsyrk.gram`, except `out`, and give the same
bits. Arrays stay on their device. The calls work under jit, grad, vmap, scan and shard_map, where
an option that is not an array must be static.
"""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

from ._derivatives import call

if TYPE_CHECKING:
    import jax

    from .._typing import AnyArray, Form

__all__ = ["eigh", "gemm", "gram", "solve"]


def gram(
    source: AnyArray,
    indices: AnyArray,
    offsets: AnyArray = None,
    form: Form = "outer",
    weights: AnyArray = None,
    center: AnyArray = None,
    **options: Any,
) -> Any:
    """`gsyrk.gram`, differentiable in source, weights, center, base, ridge and rhs.

    The gradient of `base` is symmetric.
    """
    lists = {"source": source, "indices": indices, "offsets": offsets}
    return call("gram", {**lists, "form": form, "weights": weights, "center": center, **options})


def solve(source: AnyArray, indices: AnyArray, offsets: AnyArray = None, **options: Any) -> Any:
    """`gsyrk.solve`, differentiable as `gram` is, and in response and prior."""
    return call("solve", {"source": source, "indices": indices, "offsets": offsets, **options})


def eigh(source: AnyArray, indices: AnyArray, offsets: AnyArray = None, **options: Any) -> Any:
    """`gsyrk.eigh`, differentiable as `solve` is, and in apply.

    A vector has a gradient only if its eigenvalue is not repeated.
    """
    return call("eigh", {"source": source, "indices": indices, "offsets": offsets, **options})


def gemm(a: AnyArray, b: AnyArray, **options: Any) -> jax.Array:
    """`gsyrk.gemm`, differentiable in a, b and c."""
    product: jax.Array = call("gemm", {"a": a, "b": b, **options})
    return product
