"""Types for the public signatures. Only type checkers import this."""

from collections.abc import Sequence
from typing import Any, Literal, Protocol, SupportsIndex, TypedDict, TypeVar

import numpy as np
from numpy.typing import NDArray


class Tensor(Protocol):
    """A PyTorch or CuPy array."""

    def __dlpack_device__(self) -> Any: ...


AnyArray = Any  # of any of the three libraries, or whatever numpy.asarray takes
HostArray = NDArray[Any] | Sequence[Any]
TensorT = TypeVar("TensorT", bound=Tensor)
Number = float | np.floating[Any] | np.integer[Any]
Rhs = Number | HostArray | Tensor

Form = Literal["outer", "inner"]
Divisor = Literal[1, "n", "n-1", "sum", "sum-1"] | None
Also = str | Sequence[str]
Order = Literal["row", "column"]
Kernel = Literal["auto", "cublas"]


class CallOptions(TypedDict, total=False):
    index_base: int
    out_type: object
    threads: int | None
    kernel: Kernel
    out: AnyArray
    check: bool


class ProblemOptions(CallOptions, total=False):
    dim: SupportsIndex | None
    pad: SupportsIndex | None
    divide: Divisor
    base: AnyArray
    ridge: AnyArray
    ridge_trace: Number


class SolveOptions(ProblemOptions, total=False):
    rhs: Rhs | None
    response: AnyArray
    prior: AnyArray
    form: Form
    weights: AnyArray
    center: AnyArray


class EighOptions(SolveOptions, total=False):
    vectors: str | None
    power: Number | None
    apply: AnyArray
    also: Also | None


class GramOptions(ProblemOptions, total=False):
    packed: bool


class GemmOptions(CallOptions, total=False):
    order: Order
    trans_a: bool
    trans_b: bool
    alpha: Number
    beta: Number
    c: AnyArray
    a_indices: AnyArray
    b_indices: AnyArray
