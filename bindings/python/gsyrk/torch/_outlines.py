"""The shapes and types of a call's results, from tensors that have no values.

The plain function describes the call as it always does, with all its checks of the arguments. It is
given outlines in place of the tensors, and the call is never run. A size may be symbolic.
"""

from collections.abc import Callable
from typing import Any

import torch

from .. import _native
from .._gradients import Arguments
from .._places import Outline, Place
from ._engine import DTYPES


class _Nowhere(Place):
    library = "PyTorch"
    has_values = False

    def __init__(self, most: int) -> None:
        self.most = most  # the largest side of G

    def unwrap(self, value: Any) -> Any:
        return value

    def export(self, data: Any) -> None:
        return None

    def empty(self, shape: tuple[int, ...], element: str) -> Any:
        return Outline(self, tuple(shape), DTYPES[element])

    def assign(self, target: Any, data: Any) -> None:
        pass

    def longest_list(self, offsets: Any, entries: int) -> Any:
        longest = torch.library.get_ctx().new_dynamic_size()
        torch._check(longest <= self.most)  # the real call refuses a longer one
        return longest


def results(plain: Callable[..., Any], arguments: Arguments, device: Any) -> list[Any]:
    place = _Nowhere(getattr(_native, f"MAX_{plain.__name__.upper()}_SIDE", 0))
    outlines = {
        name: Outline(place, tuple(value.shape), value.dtype)
        for name, value in arguments.items()
        if isinstance(value, torch.Tensor)
    }
    call = plain.__wrapped__(**arguments | outlines | {"check": False})  # type: ignore[attr-defined]
    return [
        torch.empty(result.shape, dtype=result.dtype, device=device)
        for result in call.results.values()
        if result is not None
    ]
