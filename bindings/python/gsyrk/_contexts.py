"""A pool of the library's contexts. Each serves one call at a time, and none is destroyed.

A context accumulates the counts and bad indices of its calls. So calls with check=False use
separate contexts, whose reports are never read: neither they nor the replay of a graph can then
cause a warning or an error in a later call with check=True.
"""

import os
from collections import defaultdict
from collections.abc import Callable
from contextvars import ContextVar

from . import _native
from ._places import Place

Counts = tuple[int, int, int, int]
Operation = Callable[..., Counts]

# gsyrk_config's solve_scratch for this thread's calls. Each value has contexts of its own, which
# keep their memory, so there should be few values.
scratch_limit = ContextVar("scratch_limit", default=0)

_idle: defaultdict[tuple[tuple[int, ...], bool], list[object]] = defaultdict(list)
_forked = False


def _note_fork() -> None:
    global _forked  # noqa: PLW0603
    _forked = True


os.register_at_fork(after_in_child=_note_fork)


def usable_threads(threads: int) -> int:
    """After a fork, OpenMP would wait for ever for the parent's threads."""
    return 1 if _forked else threads


def run(
    operation: Operation, place: Place, threads: int, kernel: int, check: bool, fields: object
) -> Counts:
    """Runs the operation on an idle context with these settings, or else on a new one."""
    gpu = place.gpu
    if gpu < 0:
        config = False, 0, usable_threads(threads), kernel, 0
    else:
        config = True, gpu, 0, kernel, scratch_limit.get()
    idle = _idle[config, check]
    try:
        context = idle.pop()
    except IndexError:
        context = None
    context = context or _native.create(*config)
    try:
        return operation(context, place.stream(), check, fields)
    finally:
        idle.append(context)
