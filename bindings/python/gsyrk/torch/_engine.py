"""PyTorch as the engine of the gradients' formulas."""

from collections.abc import Collection
from typing import Any

import torch

from .. import _backward, _eigh, _gemm, _gram
from .._gradients import Arguments, Arrays
from .._types import DTYPE_NAMES

_FUNCTIONS: dict[str, Any] = {"solve": _gram.solve, "eigh": _eigh.eigh, "gemm": _gemm.gemm}
DTYPES = {short: getattr(torch, name, None) for short, name in DTYPE_NAMES.items()}


class Engine:
    """Serves one backward pass. The gradients that its slices share are accumulated in place."""

    xp = torch

    def __init__(self, device: Any) -> None:
        self.device = device
        self.shared: dict[tuple[str, ...], Any] = {}  # the first of each key is the argument

    def run(self, operation: str, **arguments: Any) -> Any:
        return _FUNCTIONS[operation](**arguments, check=False)

    def backward(self, problem: Arguments, given: Arrays, wanted: Collection[str]) -> Arrays:
        source, indices, offsets = problem["source"], problem["indices"], problem.get("offsets")
        batches = len(indices) if offsets is None else len(offsets) - 1
        shapes = {
            "centers": (batches, problem.get("dim") or source.shape[1]),
            "trace": (batches,),
            "weights": indices.shape,
            "rhs": indices.shape,
        }
        real, arrays, own = DTYPES[problem["out_type"]], {}, {}
        for name in wanted:
            key: tuple[str, ...] | None = None
            if name not in shapes:
                key = (name,)
            elif offsets is not None and name in ("weights", "rhs"):
                key = (name, *given)  # written and not added to, so each kind of pass has its own
            if key in self.shared:
                arrays[name] = self.shared[key]
                continue
            shape = shapes[name] if name in shapes else problem[name].shape
            arrays[name] = torch.zeros(size=shape, dtype=real, device=self.device)
            if key:
                self.shared[key] = arrays[name]
            else:
                own[name] = arrays[name]
        deterministic = torch.are_deterministic_algorithms_enabled()
        _backward.backward(**problem, given=given, wanted=arrays, deterministic=deterministic)
        return own

    def add_pages(self, pages: Any, indices: Any, count: int) -> Any:
        return pages.new_zeros(count, *pages.shape[1:]).index_add_(0, indices, pages)

    def cast(self, array: Any, element: str) -> Any:
        return array.to(DTYPES[element])

    def arange(self, count: int) -> Any:
        return torch.arange(count, device=self.device)
