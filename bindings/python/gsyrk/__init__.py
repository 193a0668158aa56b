"""Gram matrices of gathered vectors, their solves and eigenvectors, and products, in batches.

The functions take NumPy, PyTorch and CuPy arrays, compute where their first argument lies, and
return arrays of its kind. The class ALS trains a recommender.

Their results have no gradient. gsyrk.torch has the same functions as PyTorch operators, for
autograd and torch.compile. gsyrk.jax has them for JAX, whose arrays these read through the host.
"""

from ._als import ALS
from ._eigh import eigh
from ._gemm import gemm
from ._gram import gram, solve
from ._native import VERSION as _VERSION

__all__ = ["ALS", "eigh", "gemm", "gram", "solve"]
__version__ = _VERSION
