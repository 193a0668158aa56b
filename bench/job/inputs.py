"""Writes the inputs of the job benchmark: inputs.py KIND PATH [NUMBER...]."""

import os
import sys
from collections.abc import Callable
from pathlib import Path

import h5py
import numpy as np
import scipy.sparse

DIM, LENGTH = 64, 32
DATA = os.environ.get("GSYRK_DATA")


def random_lists(file: h5py.File, vectors: int, batches: int) -> None:
    """Random indices into a random source, and the first tenth of them as a job of its own."""
    rng = np.random.default_rng(0)
    file["source"] = rng.random((vectors, DIM), np.float32)
    indices = rng.integers(0, vectors, (batches, LENGTH), np.int32)
    file["indices"] = indices
    file["tenth"] = indices[: batches // 10]


def costly_lists(file: h5py.File) -> None:
    """Systems of side 256, whose solutions take far longer to compute than to write."""
    rng = np.random.default_rng(0)
    file["source"] = rng.random((10_000, 256), np.float32)
    file["indices"] = rng.integers(0, 10_000, (80_000, 256), np.int32)


def skewed_lists(file: h5py.File) -> None:
    """The raters of each film of MovieTweetings, or without GSYRK_DATA a heavy tail."""
    if DATA:
        with h5py.File(Path(DATA, "movietweetings.h5")) as real:
            offsets = real["films/indptr"][...]
        print("MovieTweetings films")
    else:
        lengths = np.minimum(1 + np.random.default_rng(0).pareto(0.9, 10_000), 2000).astype(int)
        offsets = np.concatenate([[0], np.cumsum(lengths)])
        print("Pareto lengths")
    file["source"] = np.zeros((1, DIM), np.float32)
    file["offsets"] = offsets
    file["indices"] = np.zeros(offsets[-1], np.int32)


def billion_lists(file: h5py.File) -> None:
    """Shapes alone, which is all that a dry run reads."""
    file["source"] = np.zeros((1, DIM), np.float32)
    file.create_dataset("indices", (10**9, LENGTH), np.int32, chunks=(1 << 16, LENGTH))


def ratings(file: h5py.File) -> None:
    """Both half steps of ALS, with the counts and the skew of the Netflix prize's ratings.

    The two sides share their weights and right-hand sides, whose values do not affect the time.
    """
    rng = np.random.default_rng(0)
    users, films, entries = 480_189, 17_770, 100_000_000
    weights = rng.integers(1, 6, entries, np.uint8)
    file["weights"] = weights.astype(np.float32)
    file["rhs"] = (weights + 1).astype(np.float32)
    sides = ("users", users, films, 1.25, films), ("films", films, users, 2.0, 288_000)
    for side, lists, vectors, spread, longest in sides:
        shares = rng.lognormal(0, spread, lists)
        ends = np.minimum(shares, shares.sum() * longest / entries).cumsum()
        source = rng.standard_normal((vectors, DIM), np.float32) / 10
        base = source.T.astype(np.float64) @ source
        file[f"{side}/source"] = source
        file[f"{side}/base"] = (base + base.T) / 2
        file[f"{side}/offsets"] = np.rint(np.append(0, ends) / ends[-1] * entries).astype(np.int64)
        file[f"{side}/indices"] = rng.integers(0, vectors, entries, np.int32)


def both_orders(file: h5py.File, seed: int, source_bytes: int) -> None:
    """A source of random width and type, and its transpose. The one list costs nothing."""
    rng = np.random.default_rng(seed)
    dim, kind = int(3 * 2 ** rng.uniform(0, 10.4)), np.dtype(rng.choice(["u1", "f2", "f4", "f8"]))
    vectors = source_bytes // kind.itemsize // dim
    for name, shape in ("source", (vectors, dim)), ("turned", (dim, vectors)):
        file[name] = np.ones(shape, kind)
    file["indices"] = [[0, vectors - 1]]
    print(f"{vectors} x {dim} {kind.name}")


def both_layouts(file: h5py.File, entries: int) -> None:
    """A random matrix of the Netflix prize's shape, as CSR and as CSC."""
    rng = np.random.default_rng(0)
    shape = 480_189, 17_770
    ends = np.linspace(0, entries, shape[0] + 1).astype(np.int64)
    columns = rng.integers(0, shape[1], entries, np.int32)
    by_rows = scipy.sparse.csr_matrix((np.ones(entries, np.float32), columns, ends), shape)
    for matrix in by_rows, by_rows.tocsc():
        for name in "indptr", "indices", "data":
            file[f"{matrix.format}/{name}"] = getattr(matrix, name)
        file[matrix.format].attrs.update(shape=shape, format=matrix.format)
    file["source"] = rng.random((shape[1], 8), np.float32)


def main() -> None:
    kind, path, *sizes = sys.argv[1:]
    with h5py.File(path, "w") as file:
        if sizes:
            sized: dict[str, Callable[..., None]] = {
                "random": random_lists,
                "orders": both_orders,
                "layouts": both_layouts,
            }
            sized[kind](file, *map(int, sizes))
        elif kind == "ratings":
            ratings(file)
        else:
            {"costly": costly_lists, "skewed": skewed_lists, "billion": billion_lists}[kind](file)


if __name__ == "__main__":
    main()
