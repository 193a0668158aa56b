"""eigh."""

from __future__ import annotations

import re
from typing import TYPE_CHECKING, Any, SupportsIndex, overload

from . import _native
from ._array import Array
from ._call import Call, Output, chosen_out_type
from ._options import number
from ._plans import planned
from ._problem import Problem

if TYPE_CHECKING:
    from numpy.typing import NDArray
    from typing_extensions import Unpack

    from ._typing import (
        Also,
        AnyArray,
        Divisor,
        EighOptions,
        Form,
        HostArray,
        Kernel,
        Number,
        Rhs,
        TensorT,
    )

_SOME_VECTORS = re.compile(r"(smallest|largest):([0-9]{1,9})")


# fmt: off
@overload
def eigh(source: HostArray, indices: AnyArray, offsets: AnyArray = ...,
         **options: Unpack[EighOptions]) -> tuple[NDArray[Any], ...]: ...
@overload
def eigh(source: TensorT, indices: AnyArray, offsets: AnyArray = ...,
         **options: Unpack[EighOptions]) -> tuple[TensorT, ...]: ...
# fmt: on
@planned
def eigh(
    source: AnyArray,
    indices: AnyArray,
    offsets: AnyArray = None,
    *,
    vectors: str | None = None,
    power: Number | None = None,
    apply: AnyArray = None,
    rhs: Rhs | None = None,
    response: AnyArray = None,
    prior: AnyArray = None,
    form: Form = "outer",
    weights: AnyArray = None,
    center: AnyArray = None,
    dim: SupportsIndex | None = None,
    index_base: int = 0,
    pad: SupportsIndex | None = None,
    divide: Divisor = None,
    base: AnyArray = None,
    ridge: AnyArray = 0,
    ridge_trace: Number = 0,
    also: Also | None = None,
    out_type: object = None,
    threads: int | None = None,
    kernel: Kernel = "auto",
    out: AnyArray = None,
    check: bool = True,
) -> Any:
    """Decomposes G for each list of indices, and returns (values, vectors, info).

    The power, the solution and what `also` names follow in that order, where they are asked for.
    G and the other arguments are those of `gram`. G may be indefinite, singular or zero.

    The values are [L, s], ascending; the inner form's padding adds zeros. The vectors are columns
    in the same order, [L, s, R], each with its component of the largest magnitude positive.

    info is int32 [L]. It is 1, with NaN results, where G is not finite or the iteration fails.
    Otherwise it adds 2 for a power that is NaN and 4 for a solution that is, and the values and
    vectors are valid. `check` gives a warning for each cause.

    The results have no gradient; those of `gsyrk.torch.eigh` and `gsyrk.jax.eigh` do.

    Args:
        vectors: "all", "none", "smallest:R" or "largest:R". By default "all", or with `power`
            "none", for which the vectors are None.
        power: P, to give G to the power P, [L, s, s]. A negative P needs G to be positive definite,
            and another fraction needs no eigenvalue to be negative, both beyond rounding.
        apply: X, [L, q, s], to give X times that power in its place, [L, q, s].
        rhs: to give the solution, as `solve` does.
        response: the same, for weighted least squares.
        prior: the same, for a b that is given for each list, or added to that of `rhs`.
    """
    call = Call(_native.eigh, Array("source", source), threads, kernel, check)
    problem = Problem(call, dim, form, chosen_out_type(out_type, out))
    problem.check_form("eigh", rhs=rhs, weights=weights, base=base, response=response)
    problem.set_lists(indices, offsets, index_base, pad, _native.MAX_EIGH_SIDE)
    problem.set_terms(weights, center, divide, base, rhs)
    problem.set_numbers(ridge_trace=ridge_trace)
    problem.set_ridge(ridge)
    problem.set_prior(prior, response)

    if vectors is None:
        vectors = "all" if power is None else "none"
    element = problem.out_type
    outputs: list[Output] = [
        ("eigh.values", (*problem.leading, problem.side), element),
        ("eigh.vectors", _set_vectors(problem, vectors), element),
        ("eigh.info", problem.leading, "i32"),
    ]
    if power is not None:
        outputs.append(("eigh.power", _set_power(problem, power, apply), element))
    elif apply is not None:
        raise ValueError("apply needs a power; power=1 multiplies by G itself")
    if rhs is not None or response is not None or prior is not None:
        outputs.append(("eigh.solution", problem.set_response(response, rhs), element))
    call.set_outputs(out, outputs + problem.further(also))
    return call


def _set_vectors(problem: Problem, vectors: object) -> tuple[int, ...] | None:
    """Returns the shape of the vectors, if any are wanted."""
    side, fields, text = problem.side, problem.call.fields, isinstance(vectors, str) and vectors
    if text == "none":
        return None
    if text == "all":
        return *problem.leading, side, side
    if not (some := _SOME_VECTORS.fullmatch(text or "")):
        choices = "'all', 'none', 'smallest:R' or 'largest:R'"
        raise ValueError(f"vectors is {vectors!r}; it must be {choices}, with a number for R")
    count = int(some[2])
    if not 1 <= count <= side:
        raise ValueError(f"vectors is {vectors!r}; R must be from 1 to the matrices' side, {side}")
    fields["eigh.first_vector"] = side - count if some[1] == "largest" else 0
    fields["eigh.vector_count"] = count
    return *problem.leading, side, count


def _set_power(problem: Problem, power: object, apply: Any) -> tuple[int, ...]:
    """Returns the shape of the power."""
    call, leading, side = problem.call, problem.leading, problem.side
    call.fields["eigh.exponent"] = number("power", power)
    if apply is None:
        return *leading, side, side
    array = Array("apply", apply)
    if array.shape[:-2] != leading or array.shape[-1] != side or not array.shape[-2]:
        wanted = ", ".join(map(str, (*leading, "q", side)))
        raise array.refusal(f"it needs one row or more for each batch: [{wanted}]")
    call.fields["eigh.apply_rows"] = array.shape[-2]
    call.set_array("eigh.apply", array, problem.real)
    return tuple(array.shape)
