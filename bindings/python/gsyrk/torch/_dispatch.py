"""Registering an operator with PyTorch's dispatcher, autograd and function transforms.

torch.library.custom_op is not used, because its autograd kernel drops forward-mode tangents without
an error, fails under torch.func, and takes longer than a small call itself.
"""

import abc
from collections.abc import Sequence
from typing import Any

import torch
from torch._functorch.utils import enable_single_level_autograd_function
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

    def _record(self, *tensors: Any, options: str = "") -> Any:
        needs_node = torch.is_grad_enabled() and torch._C._any_requires_grad(*tensors)
        if not needs_node and forward_ad._current_level < 0:
            with torch._C._AutoDispatchBelowAutograd():
                return self.op(*tensors, options=options)
        if not torch._C._are_functorch_transforms_active():
            return list(_add_node(self, options, *tensors))
        # The dispatcher comes here once for each transform, as it does for PyTorch's own operators.
        with enable_single_level_autograd_function():
            return list(_add_node(self, options, *tensors))

    def _map(self, info: Any, axes: Sequence[int | None], *tensors: Any, options: str = "") -> Any:
        """vmap makes a call for each sample, since each may have a source of its own."""
        if not info.batch_size:
            raise ValueError("gsyrk.torch cannot be mapped over an axis of length 0")
        pairs = list(zip(tensors, axes, strict=True))
        calls = [
            self.op(
                *(t if axis is None else t.select(axis, at) for t, axis in pairs), options=options
            )
            for at in range(info.batch_size)
        ]
        return [torch.stack(samples) for samples in zip(*calls, strict=True)], 0


def is_intercepted() -> bool:
    """Whether a transform or a mode, such as that of a tracer, needs to see the operators."""
    return bool(
        torch._C._are_functorch_transforms_active()
        or torch._C._len_torch_dispatch_stack()
        or forward_ad._current_level >= 0
    )


class Gsyrk(torch.autograd.Function):  # type: ignore[misc]
    """An operator's node in autograd's graph, where it shows as GsyrkBackward."""

    @staticmethod
    def forward(context: Any, operator: Operator, options: str, *tensors: Any) -> Any:
        with torch._C._AutoDispatchBelowAutograd():
            if torch._C._are_functorch_transforms_active():
                # A Function turns differentiation off, but the outer transforms need it.
                with torch.enable_grad(), forward_ad._set_fwd_grad_enabled(True):
                    results = operator.op(*tensors, options=options)
            else:
                results = operator.op(*tensors, options=options)
        context.operator, context.options = operator, options
        context.set_materialize_grads(False)
        operator.keep(context, tensors, results)
        return tuple(results)

    @staticmethod
    def backward(context: Any, *given: Any) -> Any:
        needed = context.needs_input_grad[2:]
        return None, None, *context.operator.differentiate(context, needed, given)

    @staticmethod
    def jvp(context: Any, *_: Any) -> Any:
        raise NotImplementedError(
            "gsyrk.torch has no forward-mode derivatives; use backward, vjp or jacrev"
        )


# Gsyrk.apply itself would hand the call to torch.func, which has dealt with it already.
_add_node = super(torch.autograd.Function, Gsyrk).apply
