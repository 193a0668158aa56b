"""The shapes and types of a call's results, from tensors that have no values.

The plain function describes the call as it always does, with all its checks of the arguments. It is
given outlines in place of the tensors, and the call is never run. A size may be symbolic.
"""

from collections import defaultdict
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

    def __init__(self, longest: int) -> None:
        self.longest, self.needs_longest = longest, False

    def unwrap(self, value: Any) -> Any:
        return value

    def export(self, data: Any) -> None:
        return None

    def empty(self, shape: tuple[int, ...], element: str) -> Any:
        return Outline(self, tuple(shape), DTYPES[element])

    def assign(self, target: Any, data: Any) -> None:
        pass

    def longest_list(self, offsets: Any, entries: int) -> int:
        self.needs_longest = True
        return self.longest


def results(plain: Callable[..., Any], arguments: Arguments, device: Any) -> list[Any]:
    # With offsets, the inner form's side depends on their values, unless `apply` shows it.
    shown = getattr(arguments.get("apply"), "shape", ())[-1:]
    place = _Nowhere(shown[0] if shown else _native.MAX_EIGH_SIDE)
    outlines = _described(plain, arguments, place)
    shapes = [outline.shape for outline in outlines]
    if place.needs_longest and not shown:
        # The sizes that change with the side are those that only the real call will know.
        others = _described(plain, arguments, _Nowhere(place.longest - 1))
        unknown: dict[int, Any] = defaultdict(torch.library.get_ctx().new_dynamic_size)
        shapes = [
            [x if x == y else unknown[x] for x, y in zip(shape, other.shape, strict=True)]
            for shape, other in zip(shapes, others, strict=True)
        ]
    pairs = zip(shapes, outlines, strict=True)
    return [torch.empty(shape, dtype=outline.dtype, device=device) for shape, outline in pairs]


def _described(plain: Any, arguments: Arguments, place: Place) -> list[Any]:
    outlines = {
        name: Outline(place, tuple(value.shape), value.dtype)
        for name, value in arguments.items()
        if isinstance(value, torch.Tensor)
    }
    call = plain.__wrapped__(**arguments | outlines | {"check": False})
    return [result for result in call.results.values() if result is not None]
