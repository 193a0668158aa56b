"""The backward pass of gram, for gsyrk.torch and gsyrk.jax. kernels/backward.h defines it."""

from __future__ import annotations

import math
from collections.abc import Mapping
from typing import TYPE_CHECKING, Any, SupportsIndex

from . import _native
from ._array import Array
from ._call import Call, chosen_out_type, prepare_output
from ._options import flag
from ._plans import planned
from ._problem import Problem
from ._strides import Shape, Strides, row_major, single_stride
from ._types import CODES

if TYPE_CHECKING:
    from ._typing import AnyArray, Divisor, Form, Number, Rhs


@planned
def backward(
    source: AnyArray,
    indices: AnyArray,
    offsets: AnyArray = None,
    *,
    wanted: Mapping[str, AnyArray],
    **options: Any,
) -> Any:
    """From the gradients of a loss with respect to G, b and the mean, finds those of the inputs.

    It never waits for a GPU, and reports no bad index. The other arguments are those of `describe`.

    Args:
        wanted: any of "source", "response", "weights", "rhs", "centers" ([L, M]) and "trace" ([L]).
            They are contiguous, of the arithmetic's type and filled with zeros, and are updated in
            place. The first two are shaped like their arguments, the next two like the indices.
    """
    problem, shapes = describe(source, indices, offsets, **options)
    for name, array in _arrays("wanted", wanted, tuple(shapes)).items():
        if name == "response" and not shapes[name]:
            raise ValueError(f"{array.name} needs a response")
        _set_wanted(problem, name, array.require_shape(shapes[name], "it must be"))
    return problem.call


def describe(
    source: AnyArray,
    indices: AnyArray,
    offsets: AnyArray = None,
    *,
    given: Mapping[str, AnyArray],
    deterministic: bool = False,
    form: Form = "outer",
    weights: AnyArray = None,
    center: AnyArray = None,
    dim: SupportsIndex | None = None,
    index_base: int = 0,
    pad: SupportsIndex | None = None,
    divide: Divisor = None,
    base: AnyArray = None,
    ridge_trace: Number = 0,
    rhs: Rhs | None = None,
    response: AnyArray = None,
    packed: bool = False,
    out_type: object = None,
    threads: int | None = None,
) -> tuple[Problem, dict[str, Shape]]:
    """The call without its wanted arrays, and the shape that each of those must have.

    Offsets may be any slice of a list's offsets. Arguments that are not described here are those of
    `gram` and `solve`.

    Args:
        given: any of these, where None counts as absent. "gram", shaped like G, with any strides;
            or "left" and "right", [L, rank, s] or [L, s]. "t", [L]. "b", [L, M] or [L, q, M].
            "mean", [L, M]. "skip", int32 [L].
        deterministic: give the same bits in every run.
        out_type: only decides whether the arithmetic is f64.
    """
    call = Call(_native.backward, Array("source", source), threads, "auto", False)
    problem = Problem(call, dim, form, chosen_out_type(out_type, None))
    problem.check_form("solve", weights=weights, base=base, response=response)
    fields = call.fields
    fields["packed"] = flag("packed", packed)
    fields["backward.deterministic"] = flag("deterministic", deterministic)
    gradients = _arrays("given", given, ("gram", "left", "right", "t", "b", "mean", "skip"))
    side = _side(gradients, packed) if problem.inner else None
    problem.set_lists(indices, offsets, index_base, pad, _native.MAX_GRAM_SIDE, side)
    problem.set_terms(weights, center, divide, base, rhs)
    problem.set_numbers(ridge_trace=ridge_trace)
    problem.set_response(response, rhs)

    leading = problem.leading
    of_response = () if response is None else Array("response", response).shape
    _set_given(problem, gradients, leading, math.prod(of_response[1:]))
    shapes = {
        "source": call.first.shape,
        "response": of_response,
        "weights": problem.entries,
        "rhs": problem.entries,
        "centers": (*leading, problem.dim),
        "trace": leading,
    }
    fields["backward.wanted.source_stride"] = call.first.shape[1]
    return problem, shapes


def _arrays(owner: str, values: Mapping[str, Any], names: tuple[str, ...]) -> dict[str, Array]:
    for name in values:
        if name not in names:
            raise ValueError(f"{owner} has {name!r}; it may have {', '.join(map(repr, names))}")
    return {k: Array(f"{owner}[{k!r}]", v) for k, v in values.items() if v is not None}


def _side(given: dict[str, Array], packed: bool) -> int:
    """The inner form's side, as the gradient of G has it; without one, the largest possible."""
    if "gram" in given and given["gram"].shape:
        last = given["gram"].shape[-1]
        return math.isqrt(2 * last) if packed else last
    if "left" in given and given["left"].shape:
        return given["left"].shape[-1]
    return _native.MAX_GRAM_SIDE


def _set_given(problem: Problem, given: dict[str, Array], leading: Shape, responses: int) -> None:
    call, side = problem.call, problem.side
    if ("left" in given) != ("right" in given):
        raise ValueError("given must have both 'left' and 'right', or neither")
    rank = 1
    if "left" in given and len(given["left"].shape) == len(leading) + 2:
        rank = given["left"].shape[-2]
    call.fields["backward.given.rank"] = rank
    rows = {"left": (rank, side), "right": (rank, side), "b": (responses, problem.dim)}
    for name, array in given.items():
        if name == "gram":
            _set_dense(problem, array, leading)
            continue
        tail: Shape = rows.get(name, (problem.dim,) if name == "mean" else ())
        if name in rows and rows[name][0] == 1 and len(array.shape) == len(leading) + 1:
            tail = tail[1:]
        array.require_shape((*leading, *tail), "it must be")
        call.set_array(f"backward.given.{name}", array, "i32" if name == "skip" else problem.real)


def _set_dense(problem: Problem, array: Array, leading: Shape) -> None:
    fields, side = problem.call.fields, problem.side
    matrix = (side * (side + 1) // 2,) if fields["packed"] else (side, side)
    array.require_shape((*leading, *matrix), "G is")

    def batch_stride(strides: Strides) -> int | None:
        return single_stride(leading, strides[: len(leading)])

    element = array.type if array.type in ("f16", "bf16", "f32") else problem.real
    layout = problem.call.set_array(
        "backward.given.gram", array, element, lambda _, s: batch_stride(s) is not None
    )
    strides = (layout and layout[2]) or row_major(array.shape)
    steps = batch_stride(strides), *strides[len(leading) :]
    fields["backward.given.gram_type"] = CODES[element]
    for axis, (extent, stride) in enumerate(zip((math.prod(leading), *matrix), steps, strict=True)):
        fields[f"backward.given.gram_strides[{axis}]"] = stride if extent > 1 else 0


def _set_wanted(problem: Problem, name: str, array: Array) -> None:
    """The kernels add to these arrays, so no copy can stand in for one."""
    call = problem.call
    if array.place is not call.place or array.type != problem.real:
        raise TypeError(f"{array.name} must be {call.place}, and hold {problem.real}")
    prepare_output(call.place, array.name, array.data)
    capsule = call.place.export(array.data)
    layout = call.place.layout(capsule)
    if not layout or layout[2] is not None:
        raise ValueError(f"{array.name} must be contiguous")
    field = f"backward.wanted.{name}"
    call.fields[field], call.inputs[field] = capsule, array.name
