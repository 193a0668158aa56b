"""The gradients of the four functions, for any array library that has NumPy's names.

Nothing here updates an array in place or uses a value on the host, so JAX can trace it. Products
go through gemm, so that no setting of the array library lowers their precision. In the comments,
dA is the gradient of the loss with respect to A.
"""

from collections.abc import Collection

from . import lists, product
from .engine import Arguments, Arrays, Engine, fitted, result_names

__all__ = ["KEPT", "Arguments", "Arrays", "Engine", "fitted", "gradients", "result_names"]

# The results that the gradients are computed from, where a call has them. G is never kept.
KEPT = ("solution", "inverse", "values", "vectors")


def gradients(
    engine: Engine,
    operation: str,
    arguments: Arguments,
    results: Arrays,
    given: Arrays,
    wanted: Collection[str],
) -> Arrays:
    """The gradients of the `wanted` arguments, from those that are `given` for the results.

    `results` has those in KEPT. A gradient that is missing, in `given` or in what is returned, is
    zero. Each one returned has yet to be `fitted` to its argument.
    """
    if operation == "gemm":
        return product.gradients(engine, arguments, given["product"], wanted)
    return lists.gradients(engine, *lists.flattened(arguments, results, given), wanted)
