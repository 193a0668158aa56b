"""The four operators, and the one that gives the gradients of each."""

from collections.abc import Callable, Sequence
from typing import Any

import torch

from .. import _eigh, _gemm, _gram
from .._gradients import KEPT, Arguments, result_names
from .._places import place_of
from . import _outlines, _slices
from ._dispatch import Operator, Tensors
from ._text import decoded

# These are numbers to the library. A tensor may stand for one, but gets no gradient.
NUMBER_NAMES = ("ridge_trace", "power", "alpha", "beta")


class Forward(Operator):
    """A plain function, with the names of its tensors and of its differentiable results."""

    def __init__(self, plain: Callable[..., Any], names: str, results: str) -> None:
        super().__init__(plain.__name__, tuple(names.split()))
        self.plain, self.backward = plain, Backward(self, tuple(results.split()))

    def directly(self, arguments: Arguments) -> Any:
        """Calls the plain function."""
        if "check" not in arguments:
            arguments["check"] = not place_of(arguments[self.names[0]]).is_capturing()
        return self.plain(**_with_numbers(arguments))

    def compute(self, *tensors: Any, options: str = "") -> list[Any]:
        results = self.directly(self.named(tensors) | decoded(options))
        return [r for r in results if r is not None] if type(results) is tuple else [results]

    def outline(self, *tensors: Any, options: str = "") -> list[Any]:
        arguments = self.named(tensors)
        for name in arguments.keys() & NUMBER_NAMES:  # any number gives the same shapes
            arguments[name] = int(name != "beta" or "c" in arguments)
        return _outlines.results(self.plain, arguments | decoded(options), tensors[0].device)

    def keep(self, context: Any, tensors: Tensors, results: Tensors) -> None:
        names = context.results = result_names(
            self.name, self.named(tensors) | decoded(context.options)
        )
        named = dict(zip(names, results, strict=True))
        missing = (None,) * (len(self.names) - len(tensors))
        context.save_for_backward(*tensors, *missing, *map(named.get, self.backward.kept))

    def differentiate(self, context: Any, needed: Sequence[bool], given: Tensors) -> Tensors:
        named = dict(zip(context.results, given, strict=True))
        given = [named.get(name) for name in self.backward.results]
        if all(gradient is None for gradient in given):
            return [None] * len(needed)
        wanted = [name for name, needs in zip(self.names, needed, strict=False) if needs]
        options = f"wanted={wanted}, {context.options}"
        found = iter(self.backward.op(*context.saved_tensors, *given, options=options))
        return [next(found) if needs else None for needs in needed]


class Backward(Operator):
    """Takes a forward call's tensors, the results that it kept, and the gradients of its results.
    Returns those of the arguments that the option `wanted` names."""

    def __init__(self, forward: Forward, results: tuple[str, ...]) -> None:
        self.forward, self.results = forward, results
        self.kept = tuple(name for name in results if name in KEPT)
        further = [f"kept_{name}" for name in self.kept] + [f"grad_{name}" for name in results]
        super().__init__(f"{forward.name}_backward", (*forward.names, *further))

    def compute(self, *tensors: Any, options: str = "") -> list[Any]:
        arguments = {name: t.detach() for name, t in self.named(tensors).items()} | decoded(options)
        wanted = arguments.pop("wanted")
        # It is raised only here, so that a compiler, which traces ahead, lets the forward call run.
        for name in NUMBER_NAMES:
            if name in wanted:
                raise NotImplementedError(
                    f"gsyrk.torch.{self.forward.name} has no gradient for {name}; detach it"
                )
        kept, given = (
            {n: arguments.pop(prefix + n) for n in self.results if prefix + n in arguments}
            for prefix in ("kept_", "grad_")
        )
        return _slices.gradients(self.forward.name, _with_numbers(arguments), kept, given, wanted)

    def outline(self, *tensors: Any, options: str = "") -> list[Any]:
        arguments = self.named(tensors)
        return [arguments[n].new_empty(arguments[n].shape) for n in decoded(options)["wanted"]]

    def keep(self, context: Any, tensors: Tensors, results: Tensors) -> None:
        pass

    def differentiate(self, context: Any, needed: Sequence[bool], given: Tensors) -> Tensors:
        raise NotImplementedError(f"gsyrk.torch.{self.forward.name} has no second derivatives")


def _with_numbers(arguments: Arguments) -> Arguments:
    """Reads the tensors that stand for numbers."""
    for name in NUMBER_NAMES:
        value = arguments.get(name)
        if value is not None and isinstance(value, torch.Tensor) and value.numel() == 1:
            if place_of(value).is_capturing():
                raise ValueError(f"{name} is read by the host, so in a graph it must be a number")
            arguments[name] = value.item()
    return arguments


_PROBLEM = "source indices offsets weights center base ridge ridge_trace rhs"
GRAM = Forward(_gram.gram, _PROBLEM, "gram b mean")
SOLVE = Forward(_gram.solve, f"{_PROBLEM} response prior", "solution logdet inverse mean")
EIGH = Forward(
    _eigh.eigh, f"{_PROBLEM} response prior power apply", "values vectors power solution mean"
)
GEMM = Forward(_gemm.gemm, "a b c a_indices b_indices alpha beta", "product")
