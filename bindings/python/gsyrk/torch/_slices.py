"""Computing the gradients a slice of the batches at a time, so that the temporaries stay small."""

import math
from collections.abc import Iterator, Sequence
from typing import Any

import torch

from .. import _gradients
from .._gradients import Arguments, Arrays, lists
from .._gradients.engine import element_of, shaped
from .._plans import MOST_PLANS
from .._types import AS_FLOAT, FITS_I32, SIZES
from ._engine import DTYPES, Engine

# The temporaries may take this share of the inputs, outputs and gradients, or else these bytes.
SHARE, LEAST_BYTES = 0.02, 16 << 20

# How many arrays of a batch's G the formula of each result holds at once.
_MATRICES = {"logdet": 4, "inverse": 5, "values": 5, "vectors": 8, "power": 14}

# The step of each kind of call so far whose arrays needed no preparing.
_STEPS: dict[tuple[Any, ...], int] = {}

Cuts = dict[str, slice]  # the part of each argument that a slice takes, unless it takes the whole


def gradients(
    operation: str, arguments: Arguments, results: Arrays, given: Arrays, wanted: Sequence[str]
) -> list[Any]:
    """As _gradients.gradients, but fitted to the arguments, and in the order of `wanted`."""
    engine = Engine(arguments, given, wanted)
    originals = [arguments[name] for name in wanted]
    arguments, results, given, step = _prepared(
        engine, operation, arguments, results, given, wanted
    )
    batches, found = next(iter(given.values())).shape[0], {}
    if batches > step:
        found = _by_slices(engine, operation, arguments, results, given, wanted, step)
    elif batches:
        found = _gradients.gradients(engine, operation, arguments, results, given, wanted)
    for key, term in engine.shared.items():
        found[key[0]] = found[key[0]].add_(term) if key[0] in found else term
    return [_fitted(engine, n, found.get(n), t) for n, t in zip(wanted, originals, strict=True)]


def _fitted(engine: Engine, name: str, gradient: Any, argument: Any) -> Any:
    if gradient is None:
        return argument.new_zeros(argument.shape)
    if gradient.shape != argument.shape:
        gradient = shaped(engine, name, gradient, argument)
    return gradient.to(argument).contiguous()


def _prepared(
    engine: Engine,
    operation: str,
    arguments: Arguments,
    results: Arrays,
    given: Arrays,
    wanted: Sequence[str],
) -> tuple[Arguments, Arrays, Arrays, int]:
    """The arrays as the slices take them, and the most batches of a slice."""
    tensors = {name: t for name, t in arguments.items() if isinstance(t, torch.Tensor)}
    sizes = [
        (name, t.shape, t.stride(), t.dtype, t.device)
        for name, t in [*tensors.items(), *given.items()]
    ]
    key = (
        operation,
        engine.deterministic,
        *arguments,
        *sizes,
        *wanted,
        *map(arguments.get, ("form", "dim")),
    )
    if step := _STEPS.get(key):
        return arguments, results, given, step

    held = sum(t.nbytes for t in (*tensors.values(), *given.values(), *map(tensors.get, wanted)))
    arguments = arguments | {name: t.to(engine.device) for name, t in tensors.items()}
    if operation == "gemm":
        batch_bytes = _product_bytes(arguments, given["product"], wanted)
    else:
        arguments, results, given = lists.flattened(arguments, results, given)
        arguments = _converted(arguments, engine.real)
        batch_bytes = _list_bytes(engine, arguments, given, wanted)
    step = max(int(max(SHARE * held, LEAST_BYTES)) // batch_bytes, 1)
    if all(t is tensors.get(name) for name, t in arguments.items() if isinstance(t, torch.Tensor)):
        if len(_STEPS) >= MOST_PLANS:
            _STEPS.clear()
        _STEPS[key] = step
    return arguments, results, given, step


def _by_slices(
    engine: Engine,
    operation: str,
    arguments: Arguments,
    results: Arrays,
    given: Arrays,
    wanted: Sequence[str],
    step: int,
) -> Arrays:
    found: Arrays = {}
    for rows in _slices(len(next(iter(given.values()))), step):
        part, cuts = (_cut_product if operation == "gemm" else _cut_lists)(arguments, rows, given)
        kept, own = ({name: t[rows] for name, t in some.items()} for some in (results, given))
        for name, term in _gradients.gradients(engine, operation, part, kept, own, wanted).items():
            _add(found, name, shaped(engine, name, term, part[name]), arguments[name], cuts)
    return found


def _slices(batches: int, most: int) -> Iterator[slice]:
    """Of nearly one size, so that the last does not leave the device half idle."""
    count = -(-batches // most)
    return (slice(at * batches // count, (at + 1) * batches // count) for at in range(count))


def _add(found: Arrays, name: str, term: Any, argument: Any, cuts: Cuts) -> None:
    if name in cuts:
        if name not in found:
            found[name] = term.new_zeros(argument.shape)
        found[name][cuts[name]] = term
    else:
        found[name] = found[name].add_(term) if name in found else term


def _converted(arguments: Arguments, real: str) -> Arguments:
    """Converts the arrays that every slice reads as a whole, which each call would do again."""
    source, indices = arguments["source"], arguments["indices"]
    elements = {"response": real, "base": real, "offsets": "i64"}
    if source.stride(1) != 1 or not source.is_floating_point():
        elements["source"] = AS_FLOAT[element_of(source)]
    changed = {}
    if "offsets" in arguments:
        elements |= {"weights": real, "rhs": real}
        elements["indices"] = "i32" if element_of(indices) in FITS_I32 else "i64"
        if not isinstance(arguments.get("weights"), torch.Tensor | None):
            changed["weights"] = indices.new_full((), arguments["weights"], dtype=DTYPES[real])
    for name, element in elements.items():
        if isinstance(array := changed.get(name, arguments.get(name)), torch.Tensor):
            array = array if array.ndim else array.expand(indices.shape)
            changed[name] = array.to(DTYPES[element]).contiguous()
    return arguments | changed


def _list_bytes(engine: Engine, arguments: Arguments, given: Arrays, wanted: Sequence[str]) -> int:
    """A bound on a batch's temporaries, with the library's own scratch."""
    indices, dim = arguments["indices"], arguments.get("dim") or arguments["source"].shape[1]
    batches = max(len(next(iter(given.values()))), 1)
    side, length = dim, indices.numel() // batches
    values = 16  # of the arithmetic's type
    if arguments.get("form") == "inner":
        side = length = lists.inner_side(arguments, given) if "offsets" in arguments else length
        values += 12 * length * ("offsets" in arguments)
    values += sum(count for name, count in _MATRICES.items() if name in given) * side * side
    if "solution" in given:
        columns = math.prod(given["solution"].shape[1:-1])
        copies = 2 if columns == 1 and lists.skip_suffices(arguments, given, wanted) else 5
        values += copies * columns * side + side * side * (columns > lists.MOST_SOLVES)
    if "apply" in arguments:
        values += 4 * arguments["apply"].shape[1] * side
    values += 2 * side * ("b" in given or "ridge" in wanted or "ridge_trace" in arguments)
    values += 5 * dim * ("mean" in given or "center" in arguments)
    values += 2 * length * (("weights" in arguments) + ("rhs" in wanted))
    values += 8 * length * engine.deterministic
    return int(values * SIZES[engine.real])


def _cut_lists(arguments: Arguments, rows: slice, _given: Arrays) -> tuple[Arguments, Cuts]:
    cuts = dict.fromkeys(lists.BY_BATCH, rows)
    changed = {}
    if "offsets" not in arguments:
        cuts |= dict.fromkeys(lists.BY_ENTRY, rows)
    else:
        offsets = changed["offsets"] = arguments["offsets"][rows.start : rows.stop + 1]
        if arguments.get("form") == "inner":  # its forward call has waited for the offsets too
            cuts |= dict.fromkeys(lists.BY_ENTRY, slice(int(offsets[0]), int(offsets[-1])))
            changed["offsets"] = offsets - offsets[0]
    cuts = {name: cut for name, cut in cuts.items() if _is_array(arguments.get(name))}
    return arguments | changed | {name: arguments[name][cut] for name, cut in cuts.items()}, cuts


def _is_array(value: Any) -> bool:
    """And not one number for all batches."""
    return isinstance(value, torch.Tensor) and value.shape not in ((), (1,))


def _product_bytes(arguments: Arguments, given: Any, wanted: Sequence[str]) -> int:
    """For one step along the first axis. An operand with a page for each batch needs none."""
    pages = [
        math.prod(arguments[name].shape[-2:]) + math.prod(given.shape[-2:])
        for name in wanted
        if f"{name}_indices" in arguments or arguments[name].shape[:-2] != given.shape[:-2]
    ]
    return max(int(8 * sum(pages) * math.prod(given.shape[1:-2])), 1)


def _cut_product(arguments: Arguments, rows: slice, given: Arrays) -> tuple[Arguments, Cuts]:
    leading, cuts = given["product"].shape[:-2], {}
    for operand in "abc":
        name = f"{operand}_indices" if f"{operand}_indices" in arguments else operand
        axes = getattr(arguments.get(name), "shape", ())[: -2 if name == operand else None]
        if len(axes) == len(leading) and axes[0] == leading[0]:
            cuts[name] = rows
    return arguments | {name: arguments[name][rows] for name in cuts}, cuts
