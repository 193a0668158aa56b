"""A sparse matrix gives the same batches whether it is stored by rows or by columns."""

import resource
from functools import partial

import h5py
import launch
import numpy as np
import pytest
import scipy.sparse
from numpy.testing import assert_array_equal
from reading import clean, reads, refuses, run
from savers import MATLAB_HEADER, anndata_sparse, matlab_array, matlab_sparse, with_header


def random_matrix(rows, columns, entries, seed=0):
    """Some rows and columns are empty, and some much longer than the rest."""
    rng = np.random.default_rng(seed)
    at = [(n * rng.random(entries) ** 3).astype(int) for n in (rows - 1, columns - 1)]
    matrix = scipy.sparse.csr_matrix((np.ones(entries), tuple(at)), (rows, columns))
    matrix.data = rng.integers(-3, 4, matrix.nnz).astype("f4")
    return matrix


def source_for(matrix):
    return np.random.default_rng(1).integers(0, 5, (matrix.shape[1], 2)).astype("f4")


def save_matrix(file, name, matrix):
    encoding = f"{matrix.format}_matrix"
    anndata_sparse(file, name, matrix.shape, matrix.indptr, matrix.indices, matrix.data, encoding)


def expected_gram(matrix):
    source = source_for(matrix).astype("f8")
    products = (source[:, :, None] * source[:, None, :]).reshape(len(source), 4)
    return (matrix @ products).reshape(-1, 2, 2)


@pytest.mark.parametrize("transposed", [False, True])
@pytest.mark.parametrize("layout", ["csr", "csc"])
def test_rows_and_columns_of_either_layout(layout, transposed):
    matrix = random_matrix(30, 20, 200)
    with h5py.File("in.h5", "w") as file:
        file["source"] = source_for(matrix)
        save_matrix(file, "X", (matrix.T if transposed else matrix).asformat(layout))
    result = reads(f"in.h5 --indices X{'.T' * transposed} --weights X/data")
    assert_array_equal(result.gram, expected_gram(matrix))
    word = "column" if transposed else "row"
    assert f"{layout.upper()} matrix, a batch per {word}" in result.summary


@pytest.mark.parametrize(
    ("ranks", "settings"),
    [
        (3, {}),
        (1, {"GSYRK_REGROUP_BYTES": 100_000}),
        (3, {"GSYRK_REGROUP_BYTES": 50_000}),
    ],
)
def test_csc_is_the_same_job_as_csr(ranks, settings):
    """The values of every role stay in step, in memory and through a temporary file."""
    matrix = random_matrix(9000, 5000, 120_000)
    columns = matrix.tocsc()
    with h5py.File("in.h5", "w") as file:
        file["source"] = source_for(matrix)
        for name, stored in ("rows", matrix), ("columns", columns):
            save_matrix(file, name, stored)
            file[f"{name}_rhs"] = (stored.data + 3).astype("u1")
    job = "in.h5 --indices {0} --weights {0}/data --rhs {0}_rhs"
    result = reads(job.format("columns"), ranks, env=settings)
    assert_array_equal(result.gram, expected_gram(matrix))
    matrix.data += 3
    assert_array_equal(result.rhs, matrix @ source_for(matrix))
    assert launch.gsyrk("verify", "out.h5", "--sample", 20, "--json", env=settings).report[
        "sampled"
    ]
    assert "nothing to compute" in run(f"{job.format('rows')} -o out.h5").stderr


def test_without_room_for_a_temporary_file_the_matrix_is_scanned_again():
    matrix = random_matrix(3000, 3000, 1_200_000)
    with h5py.File("in.h5", "w") as file:
        file["source"] = source_for(matrix)
        for name in "indptr", "indices", "data", "shape":
            file[f"X/{name}"] = getattr(matrix.T.tocsr(), name)
    assert matrix.nnz * 8 > 5 << 20
    limit = partial(resource.setrlimit, resource.RLIMIT_FSIZE, (5 << 20, 5 << 20))
    settings = {"env": {"GSYRK_REGROUP_BYTES": 1 << 20}, "preexec_fn": limit}
    result = reads("in.h5 --indices X.T --weights X/data", **settings)
    assert_array_equal(result.gram, expected_gram(matrix))


def test_a_slice_of_the_rows_and_a_stopped_job():
    matrix = random_matrix(3000, 500, 20_000)
    with h5py.File("in.h5", "w") as file:
        file["source"] = source_for(matrix)
        save_matrix(file, "X", matrix.tocsc())
    job = "in.h5 --indices X --weights X/data --batches 5:2500"
    run(f"{job} -o out.h5 --time-limit 0.001", code=75)
    assert_array_equal(reads(job, ranks=2).gram, expected_gram(matrix)[5:2500])


def test_matlab_keeps_a_batch_to_a_column_and_t_turns_that_round():
    matrix = random_matrix(30, 20, 200)
    columns = matrix.tocsc()
    with with_header("in.mat", MATLAB_HEADER) as file:
        matlab_array(file, "source", source_for(matrix))
        matlab_sparse(file, "S", 30, columns.indptr, columns.indices, columns.data)
        matlab_sparse(file, "zeros", 30, np.zeros(21), [], [])
    assert_array_equal(reads("in.mat --indices S.T --weights S/data").gram, expected_gram(matrix))
    empty = reads("in.mat --indices zeros.T --weights zeros/data --force")
    assert_array_equal(empty.gram, np.zeros((30, 2, 2)))


def test_a_matrix_that_only_its_shape_shows_to_be_csc():
    matrix = random_matrix(30, 20, 200).tocsc()
    with h5py.File("in.h5", "w") as file:
        file["source"] = source_for(matrix)
        for name in "indptr", "indices", "data", "shape":
            file[f"X/{name}"] = getattr(matrix, name)
    assert_array_equal(reads("in.h5 --indices X --weights X/data").gram, expected_gram(matrix))


def test_entries_past_the_last_offset_are_left_out():
    source = np.arange(4.0).reshape(2, 2)
    with h5py.File("in.h5", "w") as file:
        file["source"] = source
        anndata_sparse(file, "X", (3, 2), [0, 2, 3], [2, 0, 2, 99], [1, 2, 3, 4], "csc_matrix")
    expected = clean(source, np.array([0, 0, 1]), offsets=[0, 1, 1, 3], weights=np.array([2, 1, 3]))
    assert_array_equal(reads("in.h5 --indices X --weights X/data").gram, expected)


@pytest.mark.parametrize(
    ("shape", "offsets", "indices", "words"),
    [
        ((3, 2), [0, 2, 3], [2, 3, 0], ["X/indices", "position 1", "index 3", "3 rows"]),
        ((3, 2), [0, 2, 3], [2, -1, 0], ["position 1", "index -1"]),
        ((3, 2), [0, 4, 3], [2, 1, 0], ["X/indptr", "position 1", "overruns"]),
        ((3, 2), [0, 2, 1], [2, 1, 0], ["X/indptr", "position 2", "falls"]),
        ((3, 2), [0, 2, 3, 3], [2, 1, 0], ["CSC", "[3, 2]", "3 columns"]),
        ((2**40, 2), [0, 2, 3], [2, 1, 0], ["past the limit of 2^25", ".tocsr()"]),
        ((-3, 2), [0, 2, 3], [2, 1, 0], ["stored shape"]),
        ((2, 3), [0, 1, 1, 1], [0], ["3 columns", "put .T at the end of --indices"]),
        (None, [0, 2, 3], [2, 1, 0], ["states no shape"]),
    ],
)
def test_bad_matrices_are_refused(shape, offsets, indices, words):
    with h5py.File("in.h5", "w") as file:
        file["source"] = np.ones((2, 5))
        anndata_sparse(file, "X", shape or 0, offsets, indices, indices, "csc_matrix")
        if shape is None:
            del file["X"].attrs["shape"]
    refuses("in.h5 --indices X", *words)
