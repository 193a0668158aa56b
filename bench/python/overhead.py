"""Times calls of the Python package with check=False, on problems too small to take any time.

So each figure is the most that a call adds to its kernel: it includes the library's own checks and,
on a GPU, the launches. A call is timed as a repeat of the last one, and then as a new one, which
must be worked out afresh. Uses whichever of NumPy, PyTorch and CuPy are here. Fails at 50 µs.
"""

import contextlib
import itertools
import statistics
import sys
import timeit
from collections.abc import Callable, Iterator
from typing import Any

import gsyrk
import numpy as np

TARGET, CALLS, ROUNDS, PASSES = 50, 50, 9, 15

Put = Callable[[Any], Any]
Run = Callable[[], object]


def kinds() -> Iterator[tuple[str, Put, Run]]:
    """Each kind's name, how to make its arrays, and how to wait for its work."""
    yield "numpy", np.array, lambda: None
    with contextlib.suppress(ImportError):
        import torch

        yield "torch", torch.tensor, lambda: None
        if torch.cuda.is_available():
            yield "torch-cuda", lambda x: torch.tensor(x, device="cuda"), torch.cuda.synchronize
    with contextlib.suppress(ImportError):
        import cupy

        if cupy.cuda.is_available():
            yield "cupy", cupy.asarray, cupy.cuda.Device().synchronize


def calls(put: Put, factors: Iterator[float]) -> dict[str, Run]:
    source, pages = put(np.eye(2, dtype="f4")), put(np.ones((1, 2, 2), "f4"))
    indices, out = put(np.array([[0, 1]], "i4")), put(np.ones((1, 2, 2), "f4"))
    lists = put(np.array([0, 1], "i4")), put(np.array([0, 2], "i8"))
    ones = put(np.ones(2, "f4"))
    return {
        "gram": lambda: gsyrk.gram(source, indices, ridge=next(factors), check=False),
        "gram, out": lambda: gsyrk.gram(source, indices, ridge=next(factors), out=out, check=False),
        "ALS solve": lambda: gsyrk.solve(
            source, *lists, weights=ones, rhs=ones, base=source, ridge=next(factors), check=False
        ),
        "gemm": lambda: gsyrk.gemm(pages, pages, alpha=next(factors), check=False),
        "gemm, out": lambda: gsyrk.gemm(pages, pages, alpha=next(factors), out=out, check=False),
    }


def microseconds(runs: list[Run], wait: Run) -> list[float]:
    """For each, the least of its medians from passes over them all: hosts have slow spells."""

    def median(run: Run) -> float:
        return statistics.median(timeit.repeat(run, setup=wait, number=CALLS, repeat=ROUNDS))

    medians = [[median(run) for run in runs] for _ in range(PASSES)]
    return [1e6 * min(column) / CALLS for column in zip(*medians, strict=True)]


def main() -> int:
    ways = {"repeat": itertools.repeat(1.0), "new": itertools.count(2.0)}
    print(f"{'µs a call':17}" + "".join(f"{name:>11}" for name in calls(np.array, ways["new"])))
    slowest = 0.0
    for (kind, put, wait), way in itertools.product(kinds(), ways):
        times = microseconds(list(calls(put, ways[way]).values()), wait)
        print(f"{kind:11}{way:6}" + "".join(f"{time:11.1f}" for time in times), flush=True)
        slowest = max(slowest, *times)
    return int(slowest >= TARGET)


if __name__ == "__main__":
    sys.exit(main())
