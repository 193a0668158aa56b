"""The four operators, and the one that gives the gradients of each."""

from collections.abc import Callable, Iterable
from typing import Any

from .. import _eigh, _gemm, _gram
from .._gradients import KEPT, Arguments, Arrays, result_names
from .._places import place_of
from . import _outlines, _scratch, _slices
from ._dispatch import Operator

# These are numbers to the library. A tensor may stand for one, but gets no gradient.
NUMBER_NAMES = frozenset(("ridge_trace", "power", "alpha", "beta"))


class Forward(Operator):
    """A plain function, with the names of its tensors and of its differentiable results."""

    def __init__(self, plain: Callable[..., Any], names: str, results: str) -> None:
        super().__init__(plain.__name__, tuple(names.split()))
        self.plain, self.backward = plain, Backward(self, tuple(results.split()))

    def directly(self, arguments: Arguments) -> Any:
        """Calls the plain function."""
        if "check" not in arguments:
            arguments["check"] = not place_of(arguments[self.names[0]]).is_capturing()
        return _scratch.within_limit(self.plain, **arguments)

    def compute(self, tensors: Arrays, options: Arguments) -> list[Any]:
        results = self.directly(with_numbers(tensors) | options)
        return [r for r in results if r is not None] if type(results) is tuple else [results]

    def outline(self, tensors: Arrays, options: Arguments) -> list[Any]:
        arguments = tensors | options
        arguments.pop(_scratch.OPTION, None)
        for name in tensors.keys() & NUMBER_NAMES:  # any number gives the same shapes
            arguments[name] = int(name != "beta" or "c" in tensors)
        return _outlines.results(self.plain, arguments, tensors[self.names[0]].device)

    def keep(self, context: Any, tensors: Arrays, results: list[Any]) -> None:
        names = context.results = result_names(self.name, tensors | context.options)
        kept = {f"kept_{n}": r for n, r in zip(names, results, strict=True) if n in KEPT}
        context.saved_names = *tensors, *kept
        context.save_for_backward(*tensors.values(), *kept.values())

    def differentiate(self, context: Any, wanted: list[str], given: Iterable[Any]) -> list[Any]:
        pairs = zip(context.results, given, strict=True)
        gradients = {f"grad_{name}": gradient for name, gradient in pairs if gradient is not None}
        if not gradients:
            return []
        tensors = dict(zip(context.saved_names, context.saved_tensors, strict=True), **gradients)
        return list(self.backward(tensors, context.options | {"wanted": wanted}))


class Backward(Operator):
    """Takes a forward call's tensors, the results that it kept, and the gradients of its results.
    Returns those of the arguments that the option `wanted` names."""

    def __init__(self, forward: Forward, results: tuple[str, ...]) -> None:
        self.operation = forward.name
        further = [f"kept_{n}" for n in results if n in KEPT] + [f"grad_{n}" for n in results]
        super().__init__(f"{forward.name}_backward", (*forward.names, *further))

    def compute(self, tensors: Arrays, options: Arguments) -> list[Any]:
        arguments, kept, given = options.copy(), {}, {}
        wanted = arguments.pop("wanted")
        # It is raised only here, so that a compiler, which traces ahead, lets the forward call run.
        for name in NUMBER_NAMES.intersection(wanted):
            raise NotImplementedError(
                f"gsyrk.torch.{self.operation} has no gradient for {name}; detach it"
            )
        for name, tensor in with_numbers(tensors).items():
            prefix = name[:5]
            if prefix == "grad_":
                given[name[5:]] = tensor
            elif prefix == "kept_":
                kept[name[5:]] = tensor
            else:
                arguments[name] = tensor
        limit = arguments.pop(_scratch.OPTION, 0)
        gradients: list[Any] = _scratch.within_limit(
            _slices.gradients, self.operation, arguments, kept, given, wanted, _scratch=limit
        )
        return gradients

    def outline(self, tensors: Arrays, options: Arguments) -> list[Any]:
        return [tensors[name].new_empty(tensors[name].shape) for name in options["wanted"]]

    def keep(self, context: Any, tensors: Arrays, results: list[Any]) -> None:
        pass

    def differentiate(self, context: Any, wanted: list[str], given: Iterable[Any]) -> list[Any]:
        raise NotImplementedError(f"gsyrk.torch.{self.operation} has no second derivatives")


def with_numbers(tensors: Arrays) -> Arguments:
    """Reads the tensors that stand for numbers."""
    numbers = {}
    for name in NUMBER_NAMES.intersection(tensors):
        if place_of(tensors[name]).is_capturing():
            raise ValueError(f"{name} is read by the host, so in a graph it must be a number")
        if tensors[name].numel() == 1:
            numbers[name] = tensors[name].item()
    return tensors | numbers


_PROBLEM = "source indices offsets weights center base ridge ridge_trace rhs"
GRAM = Forward(_gram.gram, _PROBLEM, "gram b mean")
SOLVE = Forward(_gram.solve, f"{_PROBLEM} response prior", "solution logdet inverse mean")
EIGH = Forward(
    _eigh.eigh, f"{_PROBLEM} response prior power apply", "values vectors power solution mean"
)
GEMM = Forward(_gemm.gemm, "a b c a_indices b_indices alpha beta", "product")
