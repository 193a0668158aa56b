"""gemm."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any, overload

from . import _native
from ._array import Array
from ._call import Call, chosen_out_type
from ._options import ORDERS, choice, flag, number, whole
from ._pages import Pages
from ._plans import planned
from ._types import AS_FLOAT, CODES, INTEGERS, SIZES, real_type

if TYPE_CHECKING:
    from numpy.typing import NDArray
    from typing_extensions import Unpack

    from ._typing import AnyArray, GemmOptions, HostArray, Kernel, Number, Order, TensorT

_LEAST_F32 = 2.0**-126


@overload
def gemm(a: HostArray, b: AnyArray, **options: Unpack[GemmOptions]) -> NDArray[Any]: ...
@overload
def gemm(a: TensorT, b: AnyArray, **options: Unpack[GemmOptions]) -> TensorT: ...
@planned
def gemm(
    a: AnyArray,
    b: AnyArray,
    *,
    order: Order = "row",
    trans_a: bool = False,
    trans_b: bool = False,
    alpha: Number = 1,
    beta: Number = 0,
    c: AnyArray = None,
    a_indices: AnyArray = None,
    b_indices: AnyArray = None,
    index_base: int = 0,
    out_type: object = None,
    threads: int | None = None,
    kernel: Kernel = "auto",
    out: AnyArray = None,
    check: bool = True,
) -> Any:
    """alpha·op(a[l])·op(b[l]) + beta·c[l] for each batch l, as [L, m, n].

    L stands for any number of leading axes, which those of a, b and c are broadcast to, as in
    ``numpy.matmul``. If all are 2-D, it is 1. Operands of different types are read as the type that
    holds both. If all are integers, a and b must fit int32; the result is int64, and wraps round.

    The result has no gradient; those of `gsyrk.torch.gemm` and `gsyrk.jax.gemm` do.

    Args:
        a: [L, m, k]. The result is an array of its kind, on its device.
        b: [L, k, n].
        order: "row", or "column" if every page, the result's too, is stored transposed.
        trans_a: transpose each page of a first.
        trans_b: the same for b.
        alpha: with 0, no NaN in a or b shows.
        beta: with 0, c is not read.
        c: [L, m, n]. It may also be `out`.
        a_indices: [L], the page of a that each batch takes, as in ``a[a_indices]``.
        b_indices: the same for b.
        index_base: the index of the first page, 0 or 1.
        out_type, threads, kernel, out, check: as for `gram`.
    """
    call = Call(_native.gemm, Array("a", a), threads, kernel, check)
    fields = call.fields
    factors = {"alpha": number("alpha", alpha), "beta": number("beta", beta)}
    fields.update(factors)
    if beta and c is None:
        raise ValueError("beta is not 0, so c is needed")
    operands = [call.first, Array("b", b), *([Array("c", c)] if beta else [])]
    fields["order"], fields["scaled"] = choice("order", order, ORDERS), 1
    fields["trans_a"], fields["trans_b"] = flag("trans_a", trans_a), flag("trans_b", trans_b)
    fields["index_base"] = whole("index_base", index_base, 0, 1)
    fields["count_overflows"] = call.check

    page = _set_sides(call, operands)
    pages = Pages(call, operands, {"a": a_indices, "b": b_indices})
    result_type = _set_operands(pages, operands, out_type, out, factors)
    if page[0] * page[1] * SIZES[result_type] > _native.MAX_PAGE_BYTES:
        raise ValueError(f"a and b have products of shape {list(page)}; the limit is 1 GiB each")
    pages.set_indices()
    pages.set_output(out, page, result_type)
    return call


def _set_sides(call: Call, operands: list[Array]) -> tuple[int, int]:
    """Returns the shape in which a page of the result is stored."""
    fields, (a, b, *addend) = call.fields, operands
    for operand in operands:
        if len(operand.shape) < 2:
            raise operand.refusal("it must be a matrix, or an array of them")
    by_columns = bool(fields["order"])
    m, k = a.shape[:-3:-1] if fields["trans_a"] != by_columns else a.shape[-2:]
    rows, n = b.shape[:-3:-1] if fields["trans_b"] != by_columns else b.shape[-2:]
    if rows != k:
        sides = f"op(a) has {k} columns and op(b) {rows} rows; check order, trans_a and trans_b"
        raise b.refusal(f"a has {list(a.shape)}: {sides}")
    fields["m"], fields["n"], fields["k"] = m, n, k
    page = (n, m) if by_columns else (m, n)
    for c in addend:
        c.require_shape((*c.shape[:-2], *page), "its pages must be like the result's")
    return page


def _set_operands(
    pages: Pages, operands: list[Array], out_type: object, out: Any, factors: dict[str, float]
) -> str:
    """Chooses the types, and returns the result's."""
    call, (a, b, *addend) = pages.call, operands
    if all(operand.type in INTEGERS for operand in operands):
        if out_type is not None:
            raise ValueError("out_type must be left out: integers are summed and written as i64")
        element, sums, result = "i32", "i64", "i64"
        a, b = call.as_integers(a, "i32"), call.as_integers(b, "i32")
        addend = [call.as_integers(c, "i64") for c in addend]
    else:
        floats = [AS_FLOAT[operand.type] for operand in operands]
        element = floats[0] if floats[0] == floats[1] else real_type(*floats[:2])
        result = chosen_out_type(out_type, out) or real_type(*floats)
        sums = real_type(element, result)
    _check_factors(factors, sums)
    call.fields["type"], call.fields["out_type"] = CODES[element], CODES[result]
    pages.set_factor(a, element)
    pages.set_factor(b, element)
    for c in addend:
        # Empty arrays may share an address, and a c that is the output must have its type.
        c_type = result if c.type == result or 0 in c.shape else sums
        pages.set_addend(c, c_type, result)
    return result


def _check_factors(factors: dict[str, float], sums: str) -> None:
    """Refuses what would be rounded to another meaning. The library checks the rest."""
    for name, factor in factors.items():
        if sums == "i64" and abs(factor) >= 2**53:
            raise ValueError(f"{name} is {factor:g}; for integers it must be below 2^53")
        if sums == "f32" and 0 < abs(factor) < _LEAST_F32:
            raise ValueError(f"{name} is {factor:g}, too small for f32; pass out_type='f64'")
