"""Holding the scratch memory of a solve or eigh on a GPU to a share of what training needs anyway.

The limit goes with a call's options, so that both of its passes have the same one, and can use the
same context.
"""

from collections.abc import Callable
from typing import Any

import torch

from .._contexts import scratch_limit
from .._gradients import Arguments, Arrays

OPTION = "_scratch"
PERCENT = 4  # of the inputs, outputs and gradients
_GRANULE = 32 << 20  # of CUDA's memory pools. The library's default is eight of them.


def limit(operation: str, tensors: Arrays, options: Arguments) -> int:
    """In bytes, or 0 for the default. The arguments have not been checked yet."""
    source, indices = tensors["source"], tensors["indices"]
    if not source.ndim or not indices.ndim:
        return 0
    values = {name: _example(tensor.numel()) for name, tensor in tensors.items()}
    if "offsets" in tensors:
        batches = values["offsets"]
    else:
        batches = values["indices"] // max(_example(indices.shape[-1]), 1)
    side = _example(source.shape[-1]) if options.get("dim") is None else 1
    if options.get("form") == "inner":
        side = values["indices"] // max(batches, 1)
    is_square = operation == "eigh" and "apply" not in tensors and not options.get("vectors")
    held = 2 * 4 * batches * side * (side if is_square else 1)  # the results, and their gradients
    for name, tensor in tensors.items():
        held += values[name] * tensor.element_size() * (2 if tensor.requires_grad else 1)
    for chosen in _GRANULE, 2 * _GRANULE, 4 * _GRANULE:
        if PERCENT * held < 100 * 2 * chosen:
            return chosen
    return 0


def _example(size: Any) -> int:
    """A symbolic size as it is in the traced call. Comparing the symbol would limit its range."""
    return int(size.node.hint or 1) if isinstance(size, torch.SymInt) else int(size)


def within_limit(
    function: Callable[..., Any], *arguments: Any, _scratch: int = 0, **keywords: Any
) -> Any:
    if not _scratch:
        return function(*arguments, **keywords)
    token = scratch_limit.set(_scratch)
    try:
        return function(*arguments, **keywords)
    finally:
        scratch_limit.reset(token)
