"""Every option means what it means to the program."""

import gsyrk
import numpy as np
import products
import pytest
import reference
import scipy.sparse
from kinds import GRAM, INDICES, SOURCE, WEIGHTS, A, B, C, outer

import jobs


def without_bf16(job):
    """NumPy could not hold the result. test_torch.py has bf16."""
    if job.options.get("out_type") == "bf16":
        job.options["out_type"] = "f16"
    return job


def run(function, kind, job, names):
    """Saves the results as the program would have, for the job to check."""
    lists = [] if job.source is None else [kind.put(job.source), kind.put(job.indices)]
    results = function(*lists, **kind.put_all(job.options))
    results = results if isinstance(results, tuple) else (results,)
    reference.save("out.h5", gsyrk=0, **dict(zip(names, map(kind.get, results), strict=True)))


@pytest.mark.parametrize("seed", range(12))
def test_gram_with_a_mix_of_options(kind, seed):
    job = without_bf16(jobs.mixed(seed))
    run(gsyrk.gram, kind, job, ["gram", "rhs"] if "rhs" in job.options else ["gram"])
    job.check()


@pytest.mark.filterwarnings("ignore:.*not positive definite")
@pytest.mark.parametrize("seed", range(9))
def test_solve_with_a_mix_of_options(kind, seed):
    job = jobs.solving(jobs.mixed(seed), out_type=["f32", "f64"][seed % 2])
    run(gsyrk.solve, kind, job, ["solution", "info"])
    job.check()


@pytest.mark.parametrize("seed", range(24))
def test_gemm_with_a_mix_of_options(kind, seed):
    job = without_bf16(products.mixed(seed))
    run(gsyrk.gemm, kind, job, ["c"])
    job.check()


def test_index_base_and_pad(kind):
    padded = np.where(WEIGHTS == 1, -1, INDICES)
    source, expected = kind.put(SOURCE), outer(indices=padded)
    kind.assert_equal(gsyrk.gram(source, kind.put(padded + 1), index_base=1, pad=0), expected)
    kind.assert_equal(gsyrk.gram(source, kind.put(padded % 21), pad=20), expected)
    picked = gsyrk.gemm(kind.put(A), kind.put(B[0]), a_indices=[5, 1], index_base=1)
    kind.assert_equal(picked, A[[4, 0]] @ B[0])


def test_the_programs_defaults_may_be_spelled_out():
    assert (gsyrk.gram(SOURCE, INDICES, center=0, divide=1, pad=-1, dim=6) == GRAM).all()


def test_one_ridge_or_rhs_may_be_an_array(kind):
    source, indices, two = kind.put(SOURCE), kind.put(INDICES), np.array(2.0)
    for ridge in kind.put(two), kind.put([2.0]), two, np.float16(2):
        gram, rhs = gsyrk.gram(source, indices, ridge=ridge, rhs=kind.put(two))
        kind.assert_equal(gram, GRAM + 2 * np.eye(6))
        kind.assert_equal(rhs, 2 * SOURCE[indices.tolist(), :].sum(axis=1))


def test_an_f64_centre_keeps_its_precision_in_f32_arithmetic(kind):
    center = np.full((7, 6), 2**23 + 0.5)
    gram = gsyrk.gram(kind.put(SOURCE + np.float32(2**23)), INDICES, center=kind.put(center))
    kind.assert_equal(gram, outer(SOURCE - 0.5), "f4")


@pytest.mark.parametrize("out_type", ["f16", np.float16, np.dtype("f2")])
def test_out_type_by_name_or_dtype(kind, out_type):
    kind.assert_equal(gsyrk.gram(kind.put(SOURCE), INDICES, out_type=out_type), GRAM, "f2")


def sparse_lists():
    """With an empty row, unsorted and repeated columns, and a stored zero."""
    return np.array([2.0, 0, 1, 3, 1]), np.array([7, 3, 19, 0, 19]), np.array([0, 2, 2, 5])


@pytest.mark.parametrize("csr", [scipy.sparse.csr_matrix, scipy.sparse.csr_array])
def test_a_csr_matrix_gives_lists_and_its_values_only_when_named(kind, csr):
    matrix, source = csr(sparse_lists(), shape=(3, 20)), kind.put(SOURCE)
    lists, weights = np.array([[7, 3, -1], [-1] * 3, [19, 0, 19]]), [[2, 0, 0], [0] * 3, [1, 3, 1]]
    kind.assert_equal(gsyrk.gram(source, matrix), outer(indices=lists))
    weighted = gsyrk.gram(source, matrix, weights=matrix.data)
    kind.assert_equal(weighted, outer(indices=lists, weights=np.array(weights)))
    x = SOURCE[lists] * (lists >= 0)[:, :, None]
    kind.assert_equal(gsyrk.gram(source, matrix, form="inner"), x @ x.swapaxes(1, 2))


@pytest.mark.filterwarnings("ignore:Sparse")
def test_a_gpu_librarys_own_csr_matrix(gpu):
    data, indices, offsets = map(gpu.put, sparse_lists())
    if gpu.xp.__name__ == "torch":
        matrix = gpu.xp.sparse_csr_tensor(offsets, indices, data, (3, 20))
    else:
        csr = pytest.importorskip("cupyx.scipy.sparse").csr_matrix
        matrix = csr((data, indices, offsets), shape=(3, 20))
    expected = gsyrk.gram(SOURCE, *sparse_lists()[1:])
    gpu.assert_equal(gsyrk.gram(gpu.put(SOURCE), matrix), expected)


@pytest.mark.parametrize(
    ("source", "indices", "offsets", "outer_shape", "inner_shape"),
    [
        ((20, 6), (0, 9), None, (0, 6, 6), (0, 9, 9)),
        ((20, 6), (3, 0), None, (3, 6, 6), (3, 0, 0)),
        ((0, 6), (3, 0), None, (3, 6, 6), (3, 0, 0)),
        ((20, 0), (3, 2), None, (3, 0, 0), (3, 2, 2)),
        ((20, 6), (0,), None, (0, 6, 6), (0, 0, 0)),
        ((20, 6), (0,), [0], (0, 6, 6), (0, 0, 0)),
        ((20, 6), (0,), [0, 0, 0], (2, 6, 6), (2, 0, 0)),
    ],
)
def test_empty_arrays(kind, source, indices, offsets, outer_shape, inner_shape):
    lists = kind.put(np.ones(source)), kind.put(np.zeros(indices, "i4")), offsets
    for form, shape in ("outer", outer_shape), ("inner", inner_shape):
        kind.assert_equal(gsyrk.gram(*lists, form=form), np.zeros(shape))
        solution, info = gsyrk.solve(*lists, form=form, rhs=1, ridge=1)
        kind.assert_equal(solution, np.ones(shape[:2]) * (form == "inner"))
        kind.assert_equal(info, np.zeros(shape[0]), "i4")


@pytest.mark.parametrize("sides", [(0, 3, 4, 2), (5, 0, 4, 2), (5, 3, 0, 2), (5, 3, 4, 0)])
def test_empty_products(kind, sides):
    batches, m, k, n = sides
    a, b, c = A[:batches, :m, :k], B[:batches, :k, :n], C[:batches, :m, :n]
    got = gsyrk.gemm(kind.put(a), kind.put(b), c=kind.put(c), beta=2, out_type="f16")
    kind.assert_equal(got, a @ b + 2 * c, "f2")


def test_two_matrices_are_one_batch_and_c_is_not_read_without_beta():
    assert np.array_equal(gsyrk.gemm(A[0], B[0], c="not even an array"), A[:1] @ B[:1])


def test_the_cublas_kernel(gpu):
    source, indices = gpu.put(SOURCE), gpu.put(INDICES)
    gpu.assert_equal(gsyrk.gram(source, indices, kernel="cublas"), GRAM)
    gpu.assert_equal(gsyrk.gemm(gpu.put(A), gpu.put(B), kernel="cublas"), A @ B)
    solution, _ = gsyrk.solve(source, indices, rhs=1, ridge=50, kernel="cublas")
    expected, _ = gsyrk.solve(SOURCE, INDICES, rhs=1, ridge=50, out_type="f64")
    np.testing.assert_allclose(gpu.get(solution), expected, rtol=0, atol=1e-5)
