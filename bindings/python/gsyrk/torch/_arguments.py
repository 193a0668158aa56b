"""From a function's arguments to its operator's, and back from the operator's results.

torch.compile traces this code, so it touches no array library but PyTorch unless it is given
another's arrays.
"""

from typing import Any

import numpy as np
import torch

from .._array import Array
from .._lists import index_array, split_sparse
from .._options import NUMBERS
from ._dispatch import is_transformed
from ._operators import NUMBER_NAMES, Forward
from ._text import FLOATS, encoded


def call(operator: Forward, arguments: dict[str, Any]) -> Any:
    out = arguments.pop("out", None)
    tensors, options = _separated(operator, arguments)
    if out is not None:
        return _into(out, operator, tensors, options)
    results = _results(operator, tensors, options)
    return results[0] if len(results) == 1 else tuple(results)


def _results(operator: Forward, tensors: dict[str, Any], options: dict[str, Any]) -> list[Any]:
    results = list(operator([tensors.get(name) for name in operator.names], encoded(options)))
    if operator.name == "eigh" and results[1].dtype == torch.int32:
        results.insert(1, None)  # an operator cannot return None for the vectors
    return results


def _separated(
    operator: Forward, arguments: dict[str, Any]
) -> tuple[dict[str, Any], dict[str, Any]]:
    """The tensors, and the other arguments."""
    first = arguments[operator.names[0]]
    if not isinstance(first, torch.Tensor):
        raise TypeError(f"{operator.names[0]} must be a tensor, not a {type(first).__name__}")
    indices = arguments.get("indices")
    if "indices" in arguments and not _is_dense(indices):
        arguments["indices"], arguments["offsets"] = split_sparse(
            indices, arguments["offsets"], arguments.get("index_base", 0), len(first)
        )

    tensors, options = {}, {}
    for name, value in arguments.items():
        if name not in operator.names:
            options[name] = value
        elif _is_dense(value):
            tensors[name] = value
        elif name in NUMBER_NAMES or (name not in operator.names[:2] and _is_scalar(value)):
            if value is not None or name in NUMBER_NAMES:
                options[name] = value
        else:
            tensors[name] = _as_tensor(name, value)
    if "base" in tensors:
        tensors["base"] = _symmetric_if_learned(tensors["base"])
    return tensors, options


def _is_dense(value: Any) -> bool:
    return isinstance(value, torch.Tensor) and value.layout == torch.strided and not value.is_nested


def _is_scalar(value: Any) -> bool:
    return value is None or isinstance(value, (str, *NUMBERS))


def _as_tensor(name: str, value: Any) -> Any:
    """Another library's array, or whatever else the plain functions take for one."""
    if torch.compiler.is_compiling():
        return torch.as_tensor(np.asarray(value))
    array = index_array(value) if name == "indices" else Array(name, value)
    if array.place.gpu >= 0:
        return torch.from_dlpack(array.data)
    # A copy, since PyTorch takes neither read-only arrays nor every layout and type.
    element = {"bf16": "f32", "f128": "f64"}.get(array.type, array.type)
    tensor = torch.from_numpy(array.place.convert(array.data, element))
    return tensor.bfloat16() if array.type == "bf16" else tensor


def _symmetric_if_learned(base: Any) -> Any:
    """An optimiser, or gradcheck, may change each value of a base on its own."""
    if not base.requires_grad or base.ndim != 2 or base.shape[0] != base.shape[1]:
        return base
    wide = base.to(torch.promote_types(base.dtype, torch.float32))
    return (wide + wide.T) / 2


def _into(out: Any, operator: Forward, tensors: dict[str, Any], options: dict[str, Any]) -> Any:
    """As PyTorch's own `out`: nothing is differentiated, and an empty tensor is resized."""
    targets = list(out) if isinstance(out, tuple) else [out]
    given = [target for target in targets if isinstance(target, torch.Tensor)]
    if torch.is_grad_enabled() and any(t.requires_grad for t in [*tensors.values(), *given]):
        raise RuntimeError(
            f"{operator.name}: a call with out has no gradient, but an argument requires grad"
        )
    if not torch.compiler.is_compiling() and all(_is_plain(t) for t in [*tensors.values(), *given]):
        return operator.directly({**tensors, **options, "out": out})

    if options.get("out_type") is None and getattr(targets[0], "dtype", None) in FLOATS:
        options["out_type"] = targets[0].dtype
    results = _results(operator, tensors, options)
    if len(targets) != len(results):
        raise TypeError(f"out must have a tensor or None for each of the {len(results)} results")
    for at, target in enumerate(targets):
        if target is not None:
            results[at] = _written(
                "out" if len(targets) == 1 else f"out[{at}]", target, results[at]
            )
    return results[0] if len(results) == 1 else tuple(results)


def _is_plain(tensor: Any) -> bool:
    """Whether the plain function can use its memory, and nothing is recording the operators."""
    return (
        type(tensor) in (torch.Tensor, torch.nn.Parameter)
        and not tensor.is_meta
        and tensor.numel() > 0
        and not torch._C._len_torch_dispatch_stack()
        and not is_transformed()
    )


def _written(name: str, target: Any, result: Any) -> Any:
    if result is None:
        raise ValueError(f"{name} must be None, since that result is not asked for")
    is_alike = isinstance(target, torch.Tensor) and target.device == result.device
    if not is_alike or target.dtype != result.dtype:
        raise TypeError(f"{name} must be a tensor of {result.dtype} on {result.device}")
    if target.shape != result.shape:
        if target.numel():
            raise ValueError(f"{name} must be empty, or have the shape {list(result.shape)}")
        target.resize_(result.shape)
    return target.copy_(result)
