"""The gradients of gram, solve and eigh.

Those of the results become dG and db, which the fused pass of kernels/backward.h takes on to the
arguments. The arguments that are simply added to G or b get theirs here.
"""

import functools
import math
import operator
from collections.abc import Collection
from typing import Any

from .._types import AS_FLOAT, real_type
from .engine import Arguments, Arrays, Engine, add_to, element_of, is_used, only
from .problem import TERMS, Problem
from .spectrum import Spectrum

# The arguments that have a value for each of the indices, or for each batch, unless they are one
# number.
BY_ENTRY = ("indices", "weights", "rhs")
BY_BATCH = ("center", "ridge", "apply", "prior")

# What the fused pass calls the arguments whose gradients it gives.
_FUSED = {name: name for name in ("source", "response", "weights", "rhs")} | {"center": "centers"}
# With more columns than this in a response, one inverse costs less than a solve for each.
MOST_SOLVES = 3


def flattened(
    arguments: Arguments, results: Arrays, given: Arrays
) -> tuple[Arguments, Arrays, Arrays]:
    """A call's arguments, results and their gradients, with a single axis for the batches."""
    leading = arguments["indices"].shape[:-1]
    if len(leading) < 2:
        return arguments, results, given

    def flat(array: Any) -> Any:
        if getattr(array, "ndim", 0) < len(leading):
            return array
        return array.reshape(math.prod(leading), *array.shape[len(leading) :])

    changed = {name: flat(arguments[name]) for name in BY_ENTRY + BY_BATCH if name in arguments}
    results, given = ({name: flat(a) for name, a in arrays.items()} for arrays in (results, given))
    return arguments | changed, results, given


def real_of(arguments: Arguments, given: Arrays) -> str:
    """The type of the forward call's arithmetic."""
    return real_type(AS_FLOAT[element_of(arguments["source"])], *map(element_of, given.values()))


def skip_suffices(arguments: Arguments, given: Arrays, wanted: Collection[str]) -> bool:
    """Whether only the fused pass reads a solution's terms, and leaves out all that are unused."""
    direct = ("ridge", "base", "rhs" if arguments.get("form") == "inner" else "prior")
    return len(given) == 1 and not any(name in wanted for name in direct)


def gradients(
    engine: Engine, arguments: Arguments, results: Arrays, given: Arrays, wanted: Collection[str]
) -> Arrays:
    if arguments.get("form") == "inner" and arguments.get("offsets") is not None:
        return _of_ragged_inner(engine, arguments, results, given, wanted)
    real = real_of(arguments, given)
    # The fused pass reads gram's dG in its own type, which saves a copy of that size.
    given = {name: g if name == "gram" else engine.cast(g, real) for name, g in given.items()}
    backward = _Backward(engine, arguments, real, wanted)
    backward.reduce(results, given)
    return backward.finish()


def _of_ragged_inner(
    engine: Engine, arguments: Arguments, results: Arrays, given: Arrays, wanted: Collection[str]
) -> Arrays:
    """Pads the lists to the side of G, which is the layout of the results."""
    xp, indices = engine.xp, arguments["indices"]
    offsets, entries = engine.cast(arguments["offsets"], "i64"), indices.shape[0]
    if not entries or offsets.shape[0] < 2:
        return {}
    places = offsets[:-1, None] + engine.arange(inner_side(arguments, given))
    inside, places = places < offsets[1:, None], xp.clip(places, 0, entries - 1)
    pad = -1 if arguments.get("pad") is None else arguments["pad"]
    padded = {
        "offsets": None,
        "indices": xp.where(inside, engine.cast(indices, "i64")[places], pad),
    }
    if getattr(arguments.get("rhs"), "ndim", 0):
        padded["rhs"] = arguments["rhs"][places]
    found = gradients(engine, arguments | padded, results, given, wanted)
    if "rhs" in found:
        entry = engine.arange(entries)
        batch = xp.searchsorted(offsets[1:], entry, side="right")
        last, side = offsets.shape[0] - 2, found["rhs"].shape[1]
        place = xp.clip(entry - offsets[batch], 0, side - 1)
        is_listed = (entry >= offsets[0]) & (batch <= last)
        found["rhs"] = xp.where(is_listed, found["rhs"][xp.clip(batch, 0, last), place], 0)
    return found


def inner_side(arguments: Arguments, given: Arrays) -> int:
    """Of the inner form's G, from any result that shows it, or else a bound."""
    for name, gradient in given.items():
        if name == "gram" and arguments.get("packed"):
            return math.isqrt(2 * gradient.shape[1])
        if name not in ("mean", "logdet"):
            return int(gradient.shape[1 if name == "vectors" else -1])
    offsets = arguments["offsets"]
    return max(int((offsets[1:] - offsets[:-1]).max()), 1)


class _Backward(Problem):
    """The backward pass of one call."""

    def __init__(
        self, engine: Engine, arguments: Arguments, real: str, wanted: Collection[str]
    ) -> None:
        super().__init__(engine, arguments, real)
        self.wanted = wanted
        self.fused: Arrays = {}  # what the fused pass is given
        self.found: Arrays = {}

    def reduce(self, results: Arrays, given: Arrays) -> None:
        """Turns the results' gradients into those that the fused pass takes.

        A flagged batch is NaN, and 0 times NaN is not 0. So the term of each result is left out of
        the batches in which its gradient is 0.
        """
        xp, fused = self.xp, self.fused
        for name in "gram", "mean":
            if name in given:
                fused[name] = given[name]
        if "b" in given:
            fused["b"] = given["b"][:, None]
        if "gram" in given or "b" in given:
            return
        used = {name: is_used(xp, gradient) for name, gradient in given.items()}
        fused["skip"] = self.engine.cast(~functools.reduce(operator.or_, used.values()), "i32")
        if given.keys() & {"values", "vectors", "power"}:
            self._reduce_spectrum(results, given, used)
        self._reduce_solve(results, given, used)

    def _reduce_solve(self, results: Arrays, given: Arrays, used: Arrays) -> None:
        xp, fused, inverse = self.xp, self.fused, results.get("inverse")
        if inverse is not None and element_of(inverse) != self.real:
            inverse = None  # it was rounded for the output
        columns = given["solution"].shape[1:-1] if "solution" in given else ()
        if inverse is None and (
            "logdet" in given or "inverse" in given or math.prod(columns) > MOST_SOLVES
        ):
            inverse = self.run("solve", rhs=0, also="inverse")[2]
        if "logdet" in given:
            term = given["logdet"][:, None, None] * inverse
            add_to(fused, {"gram": only(xp, used["logdet"], term)})
        if "inverse" in given:
            term = self.gemm(self.gemm(inverse, given["inverse"]), inverse, alpha=-1)
            add_to(fused, {"gram": only(xp, used["inverse"], term)})
        if "solution" in given:
            mask = None if skip_suffices(self.arguments, given, self.wanted) else used["solution"]
            self._reduce_solution(results["solution"], given["solution"], mask, inverse)

    def _reduce_spectrum(self, results: Arrays, given: Arrays, used: Arrays) -> None:
        spectrum = Spectrum(self, results, "power" in given)
        formulas = {
            "values": spectrum.of_values,
            "vectors": spectrum.of_vectors,
            "power": spectrum.of_power,
        }
        for name, formula in formulas.items():
            if name in given:
                add_to(self.fused, {"gram": only(self.xp, used[name], formula(given[name]))})
        if "power" in given and "apply" in self.wanted:
            self.found["apply"] = only(self.xp, used["power"], spectrum.applied(given["power"]))

    def _reduce_solution(self, x: Any, dx: Any, used: Any, inverse: Any) -> None:
        """With u = G⁻¹ dx: db = u, and dG = -u xᵀ."""
        xp, fused = self.xp, self.fused
        x, dx = (rows if rows.ndim == 3 else rows[:, None] for rows in (x, dx))
        if inverse is not None:
            u = self.gemm(dx, inverse)
        elif self.inner:
            u = self.run("solve", rhs=dx[:, 0])[0][:, None]
        else:
            each = [self.run("solve", rhs=0, prior=dx[:, k])[0] for k in range(dx.shape[1])]
            u = xp.stack(each, 1) if len(each) > 1 else each[0][:, None]
        x = self.engine.cast(x, self.real)
        if used is not None:
            u, x = only(xp, used, u), only(xp, used, x)
        if (name := "rhs" if self.inner else "prior") in self.wanted:
            self.found[name] = u[:, 0]
        if not self.inner:
            fused["b"] = u
        if "gram" in fused:
            fused["gram"] = self.gemm(u, x, trans_a=True, alpha=-1, beta=1, c=fused["gram"])
        else:
            fused["left"], fused["right"] = u, x

    def finish(self) -> Arrays:
        """Runs the fused pass, and returns the wanted gradients."""
        fused, found, wanted = self.fused, self.found, self.wanted
        has_matrix = "gram" in fused or "left" in fused
        if "mean" in fused and not isinstance(self.arguments.get("center"), str):
            alone = {name: fused[name] for name in ("mean", "skip") if name in fused}
            del fused["mean"]
            self._fuse(self.lists_with() | {"center": "mean"}, alone, ["source", "weights"])
        share = self.arguments.get("ridge_trace", 0)
        if has_matrix and (share or "ridge" in wanted):
            found["ridge"] = self._trace()
            if share:
                fused["t"] = float(share) * found["ridge"]
        if has_matrix or "b" in fused or "mean" in fused:
            sides = ["rhs", "response"] if "b" in fused else []
            problem = self.lists_with(*TERMS, "packed", *sides)
            self._fuse(problem, fused, ["source", "weights", "center", *sides])
        if has_matrix and "base" in wanted:
            found["base"] = self._of_base()
        return {name: found[name] for name in wanted if name in found}

    def _fuse(self, problem: Arguments, given: Arrays, offered: list[str]) -> None:
        names = {_FUSED[name]: name for name in offered if name in self.wanted}
        if "t" in given and "base" in self.wanted:
            names["trace"] = "trace"
        if names:
            arrays = self.engine.backward(problem, given, names)
            add_to(self.found, {names[name]: array for name, array in arrays.items()})

    def _trace(self) -> Any:
        """Of each dG. The inner form's padding has no ridge, and does not count."""
        xp, fused = self.xp, self.fused
        if "left" in fused:
            return -xp.sum(fused["left"] * fused["right"], axis=(1, 2))
        if self.arguments.get("packed"):
            rows = self.engine.arange(math.isqrt(2 * fused["gram"].shape[1]))
            diagonal = fused["gram"][:, rows * (rows + 3) // 2]
        else:
            diagonal = xp.diagonal(fused["gram"], 0, 1, 2)
        return xp.sum(self.unpadded(self.engine.cast(diagonal, self.real)), axis=1)

    def _of_base(self) -> Any:
        """The symmetric part of the sum of dS."""
        xp, fused, side = self.xp, self.fused, self.arguments["base"].shape[0]
        columns = self.engine.arange(side)
        rows = columns[:, None]
        if "left" in fused:
            left, right = (fused[name].reshape(-1, side) for name in ("left", "right"))
            total = self.gemm(left, right, trans_a=True, alpha=-1)[0]
        else:
            real = xp.float64 if self.real == "f64" else xp.float32
            total = xp.sum(fused["gram"], axis=0, dtype=real)
        if self.arguments.get("packed"):
            places = xp.where(rows >= columns, rows * (rows + 1) // 2 + columns, 0)
            total = xp.where(rows >= columns, total[places], 0)
        total = (total + total.T) / 2
        if "t" in fused:
            total = xp.where(rows == columns, total + xp.sum(self.found["trace"]), total)
        return total
