"""Times eigh on one core, beside gram followed by numpy.linalg.eigh, or beside pgeof's normals.

It also times a solve with eight responses beside one. The methods take turns, and each one's least
processor time counts. Needs the gsyrk package and threadpoolctl; for normals h5py, SciPy and pgeof.
"""

import argparse
import itertools
import math
import os
import sys
import time
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from typing import Any

import gsyrk
import numpy as np
from numpy.typing import NDArray
from threadpoolctl import threadpool_limits

Array = NDArray[Any]

TYPES, ROUNDS = ("float32", "float64"), 5


def race(batches: int, *methods: Callable[[], Any]) -> tuple[list[float], list[Any]]:
    """Returns each method's nanoseconds for a batch, and its result."""
    best, results = [math.inf] * len(methods), [None] * len(methods)
    for _, (at, method) in itertools.product(range(ROUNDS), enumerate(methods)):
        began = time.process_time_ns()
        results[at] = method()
        best[at] = min(best[at], (time.process_time_ns() - began) / batches)
    return best, results


def draw_lists(options: argparse.Namespace, cost: int) -> Iterator[tuple[Array, Array]]:
    """Sources and indices: log-uniform sides, and lists of a half to four times the side."""
    random = np.random.default_rng(options.seed)
    low, high = np.log(options.range)
    logs = random.uniform(low, high, options.shapes)
    values = random.standard_normal((options.source_kib << 10) // 4, np.float32)
    for side in options.sides or sorted(np.exp(logs).round().astype(int)):
        length = options.length or max(round(side * 2 ** random.uniform(-1, 2)), 8)
        batches = 2 + cost // (side * side * (side + 60) + 2000)
        for dtype in TYPES:
            vectors = values.nbytes // (side * np.dtype(dtype).itemsize)
            source = values[: vectors * side].reshape(-1, side).astype(dtype)
            yield source, random.integers(vectors, size=(batches, length), dtype=np.int32)


def report(source: Array, indices: Array, times: list[float], ratios: list[float]) -> None:
    print(
        f"{source.dtype.name} {source.shape[1]:4} {indices.shape[1]:4}",
        *(f"{ns:11.0f}" for ns in times),
        *(f"{ratio:6.2f}" for ratio in ratios),
        flush=True,
    )


def summarize(name: str, ratios: list[float]) -> None:
    mean = np.exp(np.log(ratios).mean())
    print(f"{name}: geometric mean {mean:.2f}, from {min(ratios):.2f} to {max(ratios):.2f}")


def by_numpy(source: Array, indices: Array, vectors: str) -> Any:
    grams = gsyrk.gram(source, indices, threads=1)
    return np.linalg.eigvalsh(grams) if vectors == "none" else np.linalg.eigh(grams)[0]


def time_sides(options: argparse.Namespace) -> None:
    print("   type    M    n    gsyrk ns    NumPy ns   lead")
    leads = []
    for source, indices in draw_lists(options, 4 * 10**7):
        times, (ours, theirs) = race(
            len(indices),
            partial(gsyrk.eigh, source, indices, vectors=options.vectors, threads=1),
            partial(by_numpy, source, indices, options.vectors),
        )
        if not np.abs(ours[0] - theirs).max() <= 1e-5 * theirs.max():
            sys.exit(f"the eigenvalues differ at side {source.shape[1]}")
        leads.append(times[1] / times[0])
        report(source, indices, times, leads[-1:])
    summarize("Lead", leads)


def time_responses(options: argparse.Namespace) -> None:
    print("   type    M    n    q = 8 ns    q = 1 ns      rhs ns  8 / 1 8 / rhs")
    ratios = []
    for source, indices in draw_lists(options, 2 * 10**8):
        response = np.random.default_rng(0).random((len(source), 8)).astype(source.dtype)
        first = response[:, :1].copy()
        solve = partial(gsyrk.solve, source, indices, ridge=indices.shape[1], threads=1)
        times, (eight, _, plain) = race(
            len(indices),
            partial(solve, response=response),
            partial(solve, response=first),
            partial(solve, rhs=first[indices, 0]),
        )
        if not np.abs(eight[0][:, 0] - plain[0]).max() <= 1e-4 * np.abs(plain[0]).max():
            sys.exit(f"the solutions differ at side {source.shape[1]}")
        ratios.append([times[0] / times[1], times[0] / times[2]])
        report(source, indices, times, ratios[-1])
    for name, column in zip(("Over one response", "Over rhs"), np.transpose(ratios), strict=True):
        summarize(name, list(column))


def time_normals(options: argparse.Namespace) -> None:
    """pgeof takes f32 alone, and derives a few features from the eigenvalues too."""
    import h5py
    import pgeof
    from scipy.spatial import KDTree

    with h5py.File(options.cloud) as file:
        cloud = file["points"][:]
    points = (cloud - cloud.mean(axis=0)).astype(np.float32)
    _, found = KDTree(points).query(points, options.length or 30)
    offsets = np.arange(0, found.size + 1, found.shape[1], dtype=np.uint32)
    eigh = partial(gsyrk.eigh, center="mean", divide="n", vectors="smallest:1", threads=1)
    times, (single, _, features) = race(
        len(points),
        partial(eigh, points, found.astype(np.int32)),
        partial(eigh, cloud, found.astype(np.int32)),
        partial(pgeof.compute_features, points, found.astype(np.uint32).ravel(), offsets),
    )
    cosines = np.abs((single[1][:, :, 0] * features[:, 4:7]).sum(axis=1))
    if not np.quantile(cosines, 0.001) > 0.999:
        sys.exit("the normals differ")
    for name, ns in zip(("gsyrk, f32", "gsyrk, f64", "pgeof, f32"), times, strict=True):
        print(f"{name}: {ns:4.0f} ns a point, lead {times[2] / ns:.2f}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    tasks = {"sides": time_sides, "responses": time_responses, "normals": time_normals}
    parser.add_argument("task", choices=tasks)
    parser.add_argument("cloud", type=Path, nargs="?", help="for normals: an HDF5 file of `points`")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--shapes", type=int, default=20, help="each is timed in f32 and in f64")
    parser.add_argument("--range", type=int, nargs=2, default=(2, 1024), help="of the sides")
    parser.add_argument("--sides", type=int, nargs="+", help="in place of random ones")
    parser.add_argument("--length", type=int, help="of every list")
    parser.add_argument("--vectors", default="all", help="as for gsyrk.eigh")
    parser.add_argument("--source-kib", type=int, default=16 << 10)
    options = parser.parse_args()
    threadpool_limits(1)
    os.sched_setaffinity(0, {max(os.sched_getaffinity(0))})  # pgeof has no option for its threads
    tasks[options.task](options)


if __name__ == "__main__":
    main()
