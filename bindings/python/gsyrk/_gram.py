"""gram and solve."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any, SupportsIndex, overload

from . import _native
from ._array import Array
from ._call import Call, Output, chosen_out_type
from ._options import flag
from ._plans import planned
from ._problem import Problem

if TYPE_CHECKING:
    from numpy.typing import NDArray
    from typing_extensions import Unpack

    from ._typing import (
        Also,
        AnyArray,
        Divisor,
        Form,
        GramOptions,
        HostArray,
        Kernel,
        Number,
        Rhs,
        SolveOptions,
        TensorT,
    )


# fmt: off
@overload
def gram(source: HostArray, indices: AnyArray, offsets: AnyArray = ..., form: Form = ...,
         weights: AnyArray = ..., center: AnyArray = ..., *, rhs: None = ...,
         **options: Unpack[GramOptions]) -> NDArray[Any]: ...
@overload
def gram(source: HostArray, indices: AnyArray, offsets: AnyArray = ..., form: Form = ...,
         weights: AnyArray = ..., center: AnyArray = ..., *, rhs: Rhs,
         **options: Unpack[GramOptions]) -> tuple[NDArray[Any], NDArray[Any]]: ...
@overload
def gram(source: TensorT, indices: AnyArray, offsets: AnyArray = ..., form: Form = ...,
         weights: AnyArray = ..., center: AnyArray = ..., *, rhs: None = ...,
         **options: Unpack[GramOptions]) -> TensorT: ...
@overload
def gram(source: TensorT, indices: AnyArray, offsets: AnyArray = ..., form: Form = ...,
         weights: AnyArray = ..., center: AnyArray = ..., *, rhs: Rhs,
         **options: Unpack[GramOptions]) -> tuple[TensorT, TensorT]: ...
@overload
def gram(source: AnyArray, indices: AnyArray, offsets: AnyArray = ..., form: Form = ...,
         weights: AnyArray = ..., center: AnyArray = ..., *, rhs: Rhs | None = ..., also: Also,
         **options: Unpack[GramOptions]) -> tuple[Any, ...]: ...
# fmt: on
@planned
def gram(
    source: AnyArray,
    indices: AnyArray,
    offsets: AnyArray = None,
    form: Form = "outer",
    weights: AnyArray = None,
    center: AnyArray = None,
    *,
    dim: SupportsIndex | None = None,
    index_base: int = 0,
    pad: SupportsIndex | None = None,
    divide: Divisor = None,
    base: AnyArray = None,
    ridge: AnyArray = 0,
    ridge_trace: Number = 0,
    rhs: Rhs | None = None,
    packed: bool = False,
    also: Also | None = None,
    out_type: object = None,
    threads: int | None = None,
    kernel: Kernel = "auto",
    out: AnyArray = None,
    check: bool = True,
) -> Any:
    """One Gram matrix G for each list of indices, as [L, s, s]; with `rhs`, the pair (G, b).

    With x_j = source[index_j] − c over a list's entries that are not padding::

        outer   S = Σ w_j x_j x_jᵀ / d + B     b = Σ r_j x_j     s = M
        inner   S[j,k] = x_j·x_k / d                             s = the longest list's length
        both    G = S + (λ + τ·t)·I            t = trace(S) if that is positive, else 1

    The results have no gradient; those of `gsyrk.torch.gram` and `gsyrk.jax.gram` do.

    Args:
        source: [K, M], a vector in each row. The result is an array of its kind, on its device.
        indices: [L, n]; or 1-D with `offsets`; or a CSR matrix, [L, K], whose values are not used.
            With [..., n], those leading axes stand for L in every other argument and result.
        offsets: [L + 1], from 0: list l is ``indices[offsets[l]:offsets[l + 1]]``.
        form: "outer" or "inner", where padding keeps its place as a zero row and column.
        weights: w, a number or shaped like the indices, of any sign. Outer only.
        center: c: "mean" for each list's weighted mean, or [L, M].
        dim: use only the first so many values of each vector and centre.
        index_base: the index of the first vector, 0 or 1.
        pad: the index that means "no entry", in place of -1.
        divide: d: "n" or "n-1", from each list's count of entries, and at least 1; or "sum" or
            "sum-1", from the sum of its weights, where a d of 0 or less makes the batch NaN.
        base: B, symmetric [M, M]. Outer only.
        ridge: λ, a number or [L].
        ridge_trace: τ.
        rhs: r, a number or shaped like the indices. Outer only.
        packed: give each G as one triangle, in the order of ``numpy.tril_indices(s)``.
        also: further results, which follow in the order given: "mean", each list's weighted mean,
            [L, M]; and "count", of its entries, int64 [L]. A name, or a tuple or list of names.
        out_type: "f16", "bf16", "f32", "f64" or a dtype. By default that of `out`; else f64 for
            an f64 source; else f32. Arithmetic is f64 if the source or the result is, else f32.
        threads: how many to use on the CPU, in place of OpenMP's default.
        kernel: "auto", or on a GPU "cublas" to gather and then call cuBLAS, as a cross-check.
        out: the array to write and return, or a tuple with an array or None for each result.
        check: wait for the result, raise IndexError on a bad index, and warn of overflows and
            undefined means. With False a GPU call only enqueues, and a bad index gives NaN.
    """
    call = Call(_native.gram, Array("source", source), threads, kernel, check)
    problem = Problem(call, dim, form, chosen_out_type(out_type, out))
    problem.check_form("gram", rhs=rhs, weights=weights, base=base)
    problem.set_lists(indices, offsets, index_base, pad, _native.MAX_GRAM_SIDE)
    problem.set_terms(weights, center, divide, base, rhs)
    problem.set_numbers(ridge_trace=ridge_trace)
    problem.set_ridge(ridge)
    call.fields["packed"] = flag("packed", packed)

    leading, side = problem.leading, problem.side
    shape = (*leading, side * (side + 1) // 2) if packed else (*leading, side, side)
    outputs: list[Output] = [("gram.gram", shape, problem.out_type)]
    if rhs is not None:
        outputs.append(("gram.rhs", (*leading, side), problem.out_type))
    call.set_outputs(out, outputs + problem.further(also))
    return call


# fmt: off
@overload
def solve(source: HostArray, indices: AnyArray, offsets: AnyArray = ...,
          **options: Unpack[SolveOptions]) -> tuple[NDArray[Any], NDArray[Any]]: ...
@overload
def solve(source: TensorT, indices: AnyArray, offsets: AnyArray = ...,
          **options: Unpack[SolveOptions]) -> tuple[TensorT, TensorT]: ...
@overload
def solve(source: AnyArray, indices: AnyArray, offsets: AnyArray = ..., *, also: Also,
          **options: Unpack[SolveOptions]) -> tuple[Any, ...]: ...
# fmt: on
@planned
def solve(
    source: AnyArray,
    indices: AnyArray,
    offsets: AnyArray = None,
    *,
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
    """Solves G x = b for each list of indices, and returns the pair (solution, info).

    G and the other arguments are those of `gram`.

    The solution is [L, s], and is 0 for an empty list and in the places of the inner form's
    padding. info is int32 [L]. Where G is not positive definite, or G, b or x is not finite, it is
    not 0, the solution is NaN, and `check` gives a warning that names the cause.

    The results have no gradient; those of `gsyrk.torch.solve` and `gsyrk.jax.solve` do.

    Args:
        rhs: r, a number or shaped like the indices. In the outer form b = Σ r_j x_j, and in the
            inner form b = r. Neither the weights nor d enter b: three vectors [1] with weights 1,
            0.5 and 0.5 give 10.5 for rhs=7, and the least-squares solution, 7, for a response of 7.
        response: y, [K] or [K, q], in place of `rhs`, and gathered by the same indices. Then
            b = Σ w_j y_j x_j / d, so that x is the weighted least-squares solution. With q columns
            that is [L, q, M], from one factorisation. Outer only.
        prior: [L, M], added to each list's b; or b itself, without `rhs`. An empty list still
            solves to 0. Outer only, and not with a response.
        also: as for `gram`; and "logdet", the natural logarithm of G's determinant, [L]; and
            "inverse", [L, s, s]. Those two are NaN where info is not 0.
    """
    if rhs is None and response is None and prior is None:
        raise TypeError(
            "rhs must be a number or shaped like the indices, unless response or prior is given"
        )
    call = Call(_native.solve, Array("source", source), threads, kernel, check)
    problem = Problem(call, dim, form, chosen_out_type(out_type, out))
    problem.check_form("solve", rhs=rhs, weights=weights, base=base, response=response)
    problem.set_lists(indices, offsets, index_base, pad, _native.MAX_SOLVE_SIDE)
    problem.set_terms(weights, center, divide, base, rhs)
    problem.set_numbers(ridge_trace=ridge_trace)
    problem.set_ridge(ridge)
    problem.set_prior(prior, response)

    leading, side, element = problem.leading, problem.side, problem.out_type
    outputs: list[Output] = [
        ("solve.solution", problem.set_response(response, rhs), element),
        ("solve.info", leading, "i32"),
    ]
    if also is not None:
        logdet = "solve.logdet", leading, element
        inverse = "solve.inverse", (*leading, side, side), element
        outputs += problem.further(also, logdet=logdet, inverse=inverse)
    call.set_outputs(out, outputs)
    return call
