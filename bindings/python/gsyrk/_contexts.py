"""The library's contexts, each lent to one call at a time and kept for good.

A context gathers what its calls find. Unchecked calls have contexts of their own, which nobody
asks, so that neither they nor the replay of a graph can leave a finding for a checked call.
"""

import os
from collections import defaultdict
from collections.abc import Callable

from . import _native
from ._places import Place

Counts = tuple[int, int, int]
Operation = Callable[..., Counts]

_idle: defaultdict[tuple[int, int, int, bool], list[object]] = defaultdict(list)
_forked = False


def _note_fork() -> None:
    global _forked  # noqa: PLW0603
    _forked = True


os.register_at_fork(after_in_child=_note_fork)


def run(
    operation: Operation, place: Place, threads: int, kernel: int, check: bool, *arguments: object
) -> Counts:
    if _forked:  # OpenMP would wait for ever for the parent's threads
        threads = 1
    config = place.gpu, threads if place.gpu < 0 else 0, kernel
    idle = _idle[(*config, check)]
    try:
        context = idle.pop()
    except IndexError:
        context = None
    if context is None:
        context = _create(place, *config)
    try:
        return operation(context, place.stream(), check, *arguments)
    finally:
        idle.append(context)


def _create(place: Place, gpu: int, threads: int, kernel: int) -> object:
    if place.is_capturing():
        raise RuntimeError(
            "gsyrk cannot start while a graph is captured; make the call once before"
        )
    config = gpu >= 0, max(gpu, 0), threads, kernel
    unchecked = _idle[gpu, threads, kernel, False]
    if gpu >= 0 and not unchecked:  # so that any call prepares for a capture
        unchecked.append(_native.create(*config))
    return _native.create(*config)
