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
from ._dispatch import needs_dispatcher
from ._operators import NUMBER_NAMES, Forward, with_numbers
from ._text import FLOATS

_SCALARS = (str, *NUMBERS)


def call(operator: Forward, arguments: dict[str, Any]) -> Any:
    out = arguments.pop("out", None)
    tensors, options = _separated(operator, arguments)
    if out is not None:
        return _into(out, operator, tensors, options)
    results = _results(operator, tensors, options)
    return results[0] if len(results) == 1 else tuple(results)


def _results(operator: Forward, tensors: dict[str, Any], options: dict[str, Any]) -> list[Any]:
    results = list(operator(tensors, options))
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
    if not (indices is None or _is_dense(indices) or isinstance(indices, np.ndarray)):
        vectors, index_base = first.shape[0] if first.ndim else 0, arguments.get("index_base")
        lists = split_sparse(indices, arguments["offsets"], index_base, vectors)
        arguments["indices"], arguments["offsets"] = lists

    tensors, options, names = {}, {}, operator.names
    for name, value in arguments.items():
        if name not in names:
            options[name] = value
        elif value is None and name not in NUMBER_NAMES and name != names[1]:
            continue
        elif _is_dense(value):
            tensors[name] = value
        elif name != names[1] and (value is None or isinstance(value, _SCALARS)):
            options[name] = value
        else:
            tensors[name] = _as_tensor(name, value)
    if "base" in tensors:
        tensors["base"] = _symmetric_if_learned(tensors["base"])
    return tensors, options


def _is_dense(value: Any) -> bool:
    return isinstance(value, torch.Tensor) and value.layout == torch.strided and not value.is_nested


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
    involved = [t for t in [*tensors.values(), *targets] if isinstance(t, torch.Tensor)]
    if torch.is_grad_enabled() and any(t.requires_grad for t in involved):
        raise RuntimeError(
            f"{operator.name}: a call with out has no gradient, but an argument requires grad"
        )
    if not needs_dispatcher(involved) and all(t.numel() for t in involved):
        return operator.directly({**with_numbers(tensors), **options, "out": out})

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
