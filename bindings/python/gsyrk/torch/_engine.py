"""PyTorch as the engine of the gradients' formulas."""

from collections.abc import Collection
from typing import Any

import torch

from .. import _backward, _eigh, _gemm, _gram
from .._gradients import Arguments, Arrays
from .._gradients.lists import real_of
from .._types import DTYPE_NAMES

_FUNCTIONS: dict[str, Any] = {"solve": _gram.solve, "eigh": _eigh.eigh, "gemm": _gemm.gemm}
DTYPES = {short: getattr(torch, name, None) for short, name in DTYPE_NAMES.items()}


class Engine:
    """Serves one backward pass. The gradients that its slices share are accumulated in place."""

    xp = torch

    def __init__(self, arguments: Arguments, given: Arrays, wanted: Collection[str]) -> None:
        self.device = next(iter(given.values())).device
        self.deterministic = torch.are_deterministic_algorithms_enabled()
        self.real = real_of(arguments, given) if "source" in arguments else ""  # not of gemm
        self.shared: dict[tuple[str, ...], Any] = {}  # the first of each key is the argument
        if "source" in wanted:  # first of all, so that the GPU has work while the host prepares
            self.shared["source",] = self._zeros(arguments["source"].shape)

    def _zeros(self, shape: tuple[int, ...]) -> Any:
        return torch.zeros(size=shape, dtype=DTYPES[self.real], device=self.device)

    def run(self, operation: str, **arguments: Any) -> Any:
        return _FUNCTIONS[operation](**arguments, check=False)

    def backward(self, problem: Arguments, given: Arrays, wanted: Collection[str]) -> Arrays:
        arrays, own = {}, {}
        for name in wanted:
            if name in ("source", "response"):
                arrays[name] = self._shared((name,), problem[name])
            elif name in ("centers", "trace"):
                batches = next(iter(given.values())).shape[0]
                dim = (
                    [problem.get("dim") or problem["source"].shape[1]] if name == "centers" else []
                )
                arrays[name] = own[name] = self._zeros((batches, *dim))
            elif problem.get("offsets") is not None:
                # These are written and not added to, so each kind of pass has its own.
                arrays[name] = self._shared((name, *given), problem["indices"])
            else:
                arrays[name] = own[name] = self._zeros(problem["indices"].shape)
        _backward.backward(**problem, given=given, wanted=arrays, deterministic=self.deterministic)
        return own

    def _shared(self, key: tuple[str, ...], like: Any) -> Any:
        if key not in self.shared:
            self.shared[key] = self._zeros(like.shape)
        return self.shared[key]

    def add_pages(self, pages: Any, indices: Any, count: int) -> Any:
        return pages.new_zeros(count, *pages.shape[1:]).index_add_(0, indices, pages)

    def cast(self, array: Any, element: str) -> Any:
        return array if array.dtype is DTYPES[element] else array.to(DTYPES[element])

    def arange(self, count: int) -> Any:
        return torch.arange(count, device=self.device)
