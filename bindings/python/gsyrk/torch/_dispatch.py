"""Registering an operator with PyTorch's dispatcher, autograd and function transforms.

torch.library.custom_op is not used, because its autograd kernel drops forward-mode tangents without
an error, fails under torch.func, and takes longer than a small call itself.
"""

import abc
from collections.abc import Callable, Sequence
from typing import Any

import torch
from torch.autograd import forward_ad

Tensors = Sequence[Any]  # in the order of an operator's names, with None for those left out

_LIBRARY = torch.library.Library("gsyrk", "DEF")


class Operator(abc.ABC):
    """torch.ops.gsyrk.NAME. It takes two tensors, optional ones and a text, and returns a list."""

    def __init__(self, name: str, names: tuple[str, ...]) -> None:
        self.name, self.names = name, names
        tensors = [f"Tensor {n}" for n in names[:2]] + [f"Tensor? {n}=None" for n in names[2:]]
        schema = f'{name}({", ".join(tensors)}, *, str options="") -> Tensor[]'
        _LIBRARY.define(schema, tags=torch.Tag.pt2_compliant_tag)
        self.op = getattr(torch.ops.gsyrk, name).default
        _LIBRARY.impl(name, self.compute, "CompositeExplicitAutograd")
        _LIBRARY.impl(name, self._record, "Autograd")
        torch.library.register_fake(self.op, self.outline, lib=_LIBRARY)
        torch.library.register_vmap(self.op, self._map, lib=_LIBRARY)

    @abc.abstractmethod
    def compute(self, *tensors: Any, options: str = "") -> list[Any]: ...

    @abc.abstractmethod
    def outline(self, *tensors: Any, options: str = "") -> list[Any]:
        """The results' shapes and types, from tensors that have no values."""

    @abc.abstractmethod
    def keep(self, context: Any, tensors: Tensors, results: Tensors) -> None:
        """Saves what `differentiate` needs."""

    @abc.abstractmethod
    def differentiate(self, context: Any, needed: Sequence[bool], given: Tensors) -> Tensors:
        """The gradients of the tensors that need one, from those of the results."""

    def named(self, tensors: Tensors) -> dict[str, Any]:
        # The dispatcher leaves out a run of None at the end.
        return {name: t for name, t in zip(self.names, tensors, strict=False) if t is not None}

    def __call__(self, tensors: Tensors, options: str) -> Any:
        if not torch.compiler.is_compiling() and torch._C._are_functorch_transforms_active():
            return _Transformable.apply(self, options, *tensors)
        return self.op(*tensors, options=options)

    def below_autograd(self, tensors: Tensors, options: str) -> Any:
        with torch._C._AutoDispatchBelowAutograd():
            return self.op(*tensors, options=options)

    def _record(self, *tensors: Any, options: str = "") -> Any:
        needs_node = torch.is_grad_enabled() and torch._C._any_requires_grad(*tensors)
        if needs_node or forward_ad._current_level >= 0:
            return list(Gsyrk.apply(self, options, *tensors))
        return self.below_autograd(tensors, options)

    def _map(self, info: Any, axes: Sequence[int | None], *tensors: Any, options: str = "") -> Any:
        return _mapped(lambda sample: self.op(*sample, options=options), info, axes, tensors)


def _mapped(call: Callable[[Tensors], Any], info: Any, axes: Any, tensors: Tensors) -> Any:
    """vmap makes a call for each sample, since each may have a source of its own."""
    pairs = list(zip(tensors, axes, strict=True))
    calls = [
        call([t if axis is None else t.select(axis, at) for t, axis in pairs])
        for at in range(info.batch_size)
    ]
    return tuple(torch.stack(samples) for samples in zip(*calls, strict=True)), 0


def is_transformed() -> bool:
    """Whether torch.func or forward-mode differentiation is at work."""
    return bool(torch._C._are_functorch_transforms_active() or forward_ad._current_level >= 0)


def _keep(context: Any, operator: Operator, options: str, tensors: Tensors, results: Any) -> None:
    context.operator, context.options = operator, options
    context.set_materialize_grads(False)
    operator.keep(context, tensors, results)


class Gsyrk(torch.autograd.Function):  # type: ignore[misc]
    """An operator's node in autograd's graph, where it shows as GsyrkBackward."""

    @staticmethod
    def forward(context: Any, operator: Operator, options: str, *tensors: Any) -> Any:
        results = tuple(operator.below_autograd(tensors, options))
        _keep(context, operator, options, tensors, results)
        return results

    @staticmethod
    def backward(context: Any, *given: Any) -> Any:
        needed = context.needs_input_grad[2:]
        return None, None, *context.operator.differentiate(context, needed, given)

    @staticmethod
    def jvp(context: Any, *_: Any) -> Any:
        raise NotImplementedError(
            "gsyrk.torch has no forward-mode derivatives; use backward, vjp or jacrev"
        )


class _Transformable(Gsyrk):
    """The same in the form that torch.func needs, which costs more for each call."""

    @staticmethod
    def forward(operator: Operator, options: str, *tensors: Any) -> Any:  # type: ignore[override]
        return tuple(operator.op(*tensors, options=options))

    @staticmethod
    def setup_context(context: Any, inputs: Any, output: Any) -> None:
        _keep(context, inputs[0], inputs[1], inputs[2:], output)

    @staticmethod
    def vmap(info: Any, axes: Any, operator: Operator, options: str, *tensors: Any) -> Any:
        return _mapped(lambda sample: operator(sample, options), info, axes[2:], tensors)
