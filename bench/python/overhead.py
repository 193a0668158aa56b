"""Times calls of the Python package with check=False, on problems too small to take any time.

So each figure is the most that a call adds to its kernel: it includes the library's own checks and,
on a GPU, the launch. Uses whichever of NumPy, PyTorch and CuPy are here. Fails past 50 µs.
"""

import contextlib
import statistics
import sys
import timeit
from collections.abc import Callable, Iterator
from typing import Any

import gsyrk
import numpy as np

TARGET, CALLS, ROUNDS = 50, 100, 50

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


def calls(put: Put) -> dict[str, Run]:
    source, pages = put(np.eye(2, dtype="f4")), put(np.ones((1, 2, 2), "f4"))
    indices, out = put(np.array([[0, 1]], "i4")), put(np.ones((1, 2, 2), "f4"))
    lists = put(np.array([0, 1], "i4")), put(np.array([0, 2], "i8"))
    values = put(np.ones(2, "f4"))
    return {
        "gram": lambda: gsyrk.gram(source, indices, check=False),
        "gram, out": lambda: gsyrk.gram(source, indices, out=out, check=False),
        "ALS solve": lambda: gsyrk.solve(
            source, *lists, weights=values, rhs=values, base=source, ridge=0.1, check=False
        ),
        "gemm": lambda: gsyrk.gemm(pages, pages, check=False),
        "gemm, out": lambda: gsyrk.gemm(pages, pages, out=out, check=False),
    }


def microseconds(run: Run, wait: Run) -> float:
    rounds = timeit.repeat(run, setup=wait, number=CALLS, repeat=ROUNDS)
    return 1e6 * statistics.median(rounds) / CALLS


def main() -> int:
    print(f"{'µs a call':10}" + "".join(f"{name:>11}" for name in calls(np.array)))
    slowest = 0.0
    for name, put, wait in kinds():
        times = [microseconds(run, wait) for run in calls(put).values()]
        print(f"{name:10}" + "".join(f"{time:11.1f}" for time in times), flush=True)
        slowest = max(slowest, *times)
    return int(slowest >= TARGET)


if __name__ == "__main__":
    sys.exit(main())
