"""Contiguous arrays, which several threads read, check and hash."""

import itertools
import json

import h5py
import launch
import numpy as np
import pytest
from numpy.testing import assert_array_equal
from reading import clean, reads
from reference import load, save, xxh3

# A solve this small has 64 blocks, and each part of a block is then large enough for three threads.
VECTORS, BATCHES, LENGTH = 50, 6400, 1001
SOLVE = ["solve", "in.h5", "-o", "out.h5", "--rhs", "rhs", "--device", "cpu", "--json"]


@pytest.fixture(scope="module")
def lists():
    rng = np.random.default_rng(5)
    return {
        "source": rng.integers(1, 5, (VECTORS, 1)).astype("f4"),
        "indices": rng.integers(-1, VECTORS, (BATCHES, LENGTH), "i4"),
        "rhs": rng.integers(0, 4, (BATCHES, LENGTH), "u1").astype("f4"),
    }


def documented_hash(values, blocks):
    total = 0
    for first, stop in itertools.pairwise(blocks):
        flat, seed = values[first:stop].ravel(), int(first)
        for at in range(0, len(flat), 4096):
            seed = xxh3(flat[at : at + 4096].tobytes(), seed)
        total += seed
    return f"{total % 2**64:016x}"


@pytest.mark.parametrize(
    ("threads", "stored", "base"), [(16, "i4", 0), (13, "i4", 1), (8, "i8", 0)]
)
def test_results_counts_and_hashes_do_not_depend_on_the_threads(lists, threads, stored, base):
    indices, rhs = lists["indices"], lists["rhs"]
    save("in.h5", **{**lists, "indices": (indices + base).astype(stored)})
    options = ["--threads", threads, "--index-base", base, "--pad", base - 1]
    report = launch.gsyrk(*SOLVE, *options, env={"OMP_WAIT_POLICY": "passive"}).report

    x = np.append(lists["source"], 0)[indices]
    np.testing.assert_allclose(
        load("out.h5", "solution")[:, 0], (rhs * x).sum(1) / (x * x).sum(1), 1e-6
    )
    assert f"padding in {(indices < 0).sum()} of" in report["messages"]["input"][0]
    with h5py.File("out.h5") as file:
        recorded, blocks = json.loads(file.attrs["inputs"]), file["gsyrk/blocks"][:]
    assert recorded["indices"]["hash"] == documented_hash(indices.astype("i8"), blocks)
    assert recorded["rhs"]["hash"] == documented_hash(rhs, blocks)
    assert sum(report["steps"].values()) == pytest.approx(report["seconds"]["total"], abs=0.5)


def test_the_first_bad_index_is_named_whichever_thread_meets_one_first(lists):
    indices = lists["indices"].copy()
    indices[30, 1000] = 77
    indices[31:] = 99
    save("in.h5", **{**lists, "indices": indices})
    error = launch.gsyrk(*SOLVE, "--threads", 8, code=2).error
    assert "batch 30, position 1000: index 77 is out of range" in error


@pytest.mark.parametrize(("width", "dim"), [(5, 3), (1000, 2), (1100, 2), (9000, 7)])
def test_the_start_of_each_row_is_read_however_far_apart_the_rows_are(width, dim):
    rng = np.random.default_rng(width)
    source = rng.integers(0, 9, (300_000 // width, width)).astype("f4")
    indices = rng.integers(0, len(source), (40, 9))
    with h5py.File("in.h5", "w", userblock_size=1024) as file:
        file["source"], file["indices"] = source, indices
    assert_array_equal(reads(f"in.h5 --dim {dim}").gram, clean(source[:, :dim], indices))


@pytest.mark.parametrize("dim", [20, 301])
def test_threads_share_a_transposed_source(dim):
    rng = np.random.default_rng(dim)
    source = rng.integers(0, 9, (500_000 // dim, dim)).astype("f4")
    reads(f"{save('in.h5', source=source, indices=[[0, 1]], stored=source.T)} --form inner")
    job = ["gram", "in.h5", "-o", "out.h5", "--source=stored.T", "--form=inner", "--device=cpu"]
    assert "with nothing to compute" in launch.gsyrk(*job, "--threads", 16).stderr
