"""Registering an operator with PyTorch's dispatcher, autograd and function transforms.

torch.library.custom_op is not used, because its autograd kernel drops forward-mode tangents without
an error, fails under torch.func, and takes longer than a small call itself.
"""

import abc
import itertools
from collections.abc import Iterable
from typing import Any

import torch
from torch._functorch.utils import enable_single_level_autograd_function
from torch.autograd import forward_ad
from torch.autograd.function import _SingleLevelFunction

from .._gradients import Arguments, Arrays
from . import _scratch
from ._text import decoded, encoded

_LIBRARY = torch.library.Library("gsyrk", "DEF")
_ORDINARY = (torch.Tensor, torch.nn.Parameter)


class Operator(abc.ABC):
    """torch.ops.gsyrk.NAME. It takes two tensors, optional ones and a text, and returns a list."""

    def __init__(self, name: str, names: tuple[str, ...]) -> None:
        self.name, self.names = name, names
        tensors = [f"Tensor {n}" for n in names[:2]] + [f"Tensor? {n}=None" for n in names[2:]]
        schema = f'{name}({", ".join(tensors)}, *, str options="") -> Tensor[]'
        _LIBRARY.define(schema, tags=torch.Tag.pt2_compliant_tag)
        self.op = getattr(torch.ops.gsyrk, name).default
        _LIBRARY.impl(name, self._compute, "CompositeExplicitAutograd")
        _LIBRARY.impl(name, self._record, "Autograd")
        torch.library.register_fake(self.op, self._outline, lib=_LIBRARY)
        torch.library.register_vmap(self.op, self._map, lib=_LIBRARY)

    @abc.abstractmethod
    def compute(self, tensors: Arrays, options: Arguments) -> list[Any]: ...

    @abc.abstractmethod
    def outline(self, tensors: Arrays, options: Arguments) -> list[Any]:
        """The results' shapes and types, from tensors that have no values."""

    @abc.abstractmethod
    def keep(self, context: Any, tensors: Arrays, results: list[Any]) -> None:
        """Saves what `differentiate` needs, besides the options."""

    @abc.abstractmethod
    def differentiate(self, context: Any, wanted: list[str], given: Iterable[Any]) -> list[Any]:
        """The gradients of the wanted tensors, from those of the results."""

    def __call__(self, tensors: Arrays, options: Arguments) -> Any:
        """The dispatcher takes longer than all the rest, so a call goes round it if it can."""
        if needs_dispatcher(tensors.values()):
            return self.op(**tensors, options=encoded(options))
        if torch.is_grad_enabled() and torch._C._any_requires_grad(*tensors.values()):
            return _add_node(self, False, options, tuple(tensors), *tensors.values())
        return self.compute(tensors, options)

    def _named(self, tensors: Iterable[Any]) -> Arrays:
        # The dispatcher leaves out a run of None at the end.
        return {name: t for name, t in zip(self.names, tensors, strict=False) if t is not None}

    def _compute(self, *tensors: Any, options: str = "") -> list[Any]:
        return self.compute(self._named(tensors), decoded(options))

    def _outline(self, *tensors: Any, options: str = "") -> list[Any]:
        return self.outline(self._named(tensors), decoded(options))

    def _record(self, *tensors: Any, options: str = "") -> Any:
        needs_node = torch.is_grad_enabled() and torch._C._any_requires_grad(*tensors)
        if not needs_node and forward_ad._current_level < 0:
            with torch._C._AutoDispatchBelowAutograd():
                return self.op(*tensors, options=options)
        named = self._named(tensors)
        inputs = self, True, decoded(options), tuple(named), *named.values()
        if not torch._C._are_functorch_transforms_active():
            return list(_add_node(*inputs))
        # The dispatcher comes here once for each transform, as it does for PyTorch's own operators.
        with enable_single_level_autograd_function():
            return list(GsyrkLevel.apply(*inputs))

    def _map(self, info: Any, axes: Any, *tensors: Any, options: str = "") -> Any:
        """vmap makes a call for each sample, since each may have a source of its own."""
        if not info.batch_size:
            raise ValueError("gsyrk.torch cannot be mapped over an axis of length 0")
        pairs, calls = list(zip(tensors, axes, strict=True)), []
        for at in range(info.batch_size):
            sample = (t if axis is None else t.select(axis, at) for t, axis in pairs)
            calls.append(self.op(*sample, options=options))
        return [torch.stack(samples) for samples in zip(*calls, strict=True)], 0


def needs_dispatcher(tensors: Iterable[Any]) -> bool:
    """Whether a compiler, a transform or a mode must see the call, or a tensor has no memory."""
    if (
        torch.compiler.is_compiling()
        or torch._C._are_functorch_transforms_active()
        or torch._C._len_torch_dispatch_stack()
        or torch._C._is_tracing()
        or forward_ad._current_level >= 0
    ):
        return True
    for tensor in tensors:
        if type(tensor) not in _ORDINARY or tensor.is_meta or not torch._C._has_storage(tensor):
            return True
    return False


class _Node:
    """An operator's node in autograd's graph."""

    @staticmethod
    def forward(
        context: Any,
        operator: Operator,
        is_dispatched: bool,
        options: Arguments,
        names: tuple[str, ...],
        *values: Any,
    ) -> Any:
        tensors = dict(zip(names, values, strict=True))
        if operator.name in ("solve", "eigh"):
            # Added only here, so that a traced or exported model does not hold this private option.
            options = options | {_scratch.OPTION: _scratch.limit(operator.name, tensors, options)}
        if not is_dispatched:
            results = operator.compute(tensors, options)
        else:
            # A Function turns differentiation off, but any outer transforms need it.
            with (
                torch.enable_grad(),
                forward_ad._set_fwd_grad_enabled(True),
                torch._C._AutoDispatchBelowAutograd(),
            ):
                results = operator.op(**tensors, options=encoded(options))
        context.operator, context.options, context.names = operator, options, names
        context.set_materialize_grads(False)
        operator.keep(context, tensors, results)
        return tuple(results)

    @staticmethod
    def backward(context: Any, *given: Any) -> Any:
        needed = context.needs_input_grad
        wanted = list(itertools.compress(context.names, needed[4:]))
        found = iter(context.operator.differentiate(context, wanted, given))
        return tuple([next(found, None) if needs else None for needs in needed])

    @staticmethod
    def jvp(context: Any, *_: Any) -> Any:
        raise NotImplementedError(
            "gsyrk.torch has no forward-mode derivatives; use backward, vjp or jacrev"
        )


class Gsyrk(_Node, torch.autograd.Function):  # type: ignore[misc]
    """It shows as GsyrkBackward."""


class GsyrkLevel(_Node, _SingleLevelFunction):  # type: ignore[misc]
    """For one transform of torch.func."""


# Gsyrk.apply, without what that does in Python for torch.func.
_add_node = super(torch.autograd.Function, Gsyrk).apply
