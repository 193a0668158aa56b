"""eigh against NumPy, by the bounds of the accuracy page."""

import gsyrk
import numpy as np
import pytest
from kinds import GRAM, INDICES, SOURCE, outer

EPSILON = {"f4": 4e-6, "f8": 1e-14}
RIDGED = GRAM + 20 * np.eye(6)


def eigh(kind, source=SOURCE, indices=INDICES, **options):
    results = gsyrk.eigh(kind.put(source), kind.put(indices), **kind.put_all(options))
    return [None if result is None else kind.get(result) for result in results]


def assert_decomposes(gram, values, vectors):
    assert values.dtype == vectors.dtype
    side = gram.shape[1]
    error = EPSILON[values.dtype.str[1:]] * np.sqrt(side)
    values, vectors, exact = values.astype(float), vectors.astype(float), np.linalg.eigvalsh(gram)
    allowed = error * abs(exact).max(axis=1, keepdims=True)
    assert (np.diff(values) >= 0).all()
    assert (abs(values - exact) <= allowed).all()
    assert (np.linalg.norm(gram @ vectors - vectors * values[:, None], axis=1) <= allowed).all()
    assert abs(vectors.swapaxes(1, 2) @ vectors - np.eye(side)).max() <= error
    assert (np.take_along_axis(vectors, abs(vectors).argmax(axis=1)[:, None], 1) > 0).all()


def power_of(gram, exponent):
    values, vectors = np.linalg.eigh(gram)
    return vectors * values[:, None] ** exponent @ vectors.swapaxes(1, 2)


def assert_close(got, expected, tolerance=1e-5):
    assert got.shape == expected.shape
    assert abs(got - expected).max() <= tolerance * abs(expected).max()


@pytest.mark.parametrize("dtype", EPSILON)
@pytest.mark.parametrize("side", [1, 2, 3, 8, 17, 33, 65, 130])
def test_covariances_of_ragged_weighted_lists(kind, dtype, side):
    random = np.random.default_rng(side)
    source = (random.normal(size=(300, side)) + 100).astype(dtype)
    offsets = np.cumsum([0, 2, 64, 5, 40, 19])
    indices, weights = random.integers(300, size=130), random.integers(1, 4, 130)
    options = {"offsets": offsets, "weights": weights, "center": "mean", "divide": "sum-1"}
    values, vectors, info = eigh(kind, source, indices, **options)
    lists = zip(np.split(indices, offsets[1:-1]), np.split(weights, offsets[1:-1]), strict=True)
    gram = [np.cov(source[entries].T, fweights=counts) for entries, counts in lists]
    assert_decomposes(np.reshape(gram, (5, side, side)), values, vectors)
    assert (values.dtype, info.dtype, info.tolist()) == (dtype, "i4", [0] * 5)


HARD = {
    "zero": np.zeros((4, 4)),
    "diagonal": np.diag([3.0, 1, 4, 2]),
    "repeated": 2 * np.eye(4) - 1,
    "clustered": np.eye(4) + 1e-6 * np.tri(4),
    "on a line": np.outer([1, 2, 3, 5], [1, -2, 2, 4]),
    "on a plane": np.array([[1, 0, 1], [0, 1, 1], [2, 3, 5], [-1, 1, 0]]),
    "tiny": 3e-13 * SOURCE[:8],
    "huge": 1e12 * SOURCE[:8],
}


@pytest.mark.parametrize("name", HARD)
def test_matrices_that_break_other_solvers(kind, name):
    source = HARD[name].astype("f4")
    indices = np.arange(len(source))[None]
    values, vectors, info = eigh(kind, source, indices)
    assert_decomposes(outer(source, indices), values, vectors)
    assert not info.any()


def test_an_indefinite_matrix(kind):
    assert_decomposes(GRAM - 30 * np.eye(6), *eigh(kind, ridge=-30)[:2])


@pytest.mark.parametrize(
    ("vectors", "columns"),
    [
        ("smallest:1", [0]),
        ("smallest:4", range(4)),
        ("largest:2", [4, 5]),
        ("largest:6", range(6)),
    ],
)
def test_some_vectors_keep_the_order_of_the_values(kind, vectors, columns):
    all_values, all_vectors, _ = eigh(kind, out_type="f64")
    values, some, _ = eigh(kind, vectors=vectors, out_type="f64")
    assert_close(values, all_values, 1e-13)
    assert_close(some, all_vectors[:, :, columns], 1e-10)


def test_no_vectors(kind):
    values, vectors, _ = eigh(kind, vectors="none")
    assert vectors is None
    assert_close(values, np.linalg.eigvalsh(GRAM))


@pytest.mark.parametrize("exponent", [-1, -0.5, 0, 0.5, 2])
def test_a_power_alone_and_applied(kind, exponent):
    _, vectors, info, power = eigh(kind, ridge=20, power=exponent)
    assert vectors is None
    assert not info.any()
    assert_close(power, power_of(RIDGED, exponent))
    rows = np.random.default_rng(1).normal(size=(7, 3, 6))
    applied = eigh(kind, ridge=20, power=exponent, apply=rows)[3]
    assert_close(applied, rows @ power_of(RIDGED, exponent))


def test_the_order_of_all_results(kind):
    options = {"ridge": 20, "vectors": "all", "power": -1, "also": ["count", "mean"]}
    values, vectors, _, power, solution, count, mean = eigh(kind, rhs=1, **options)
    assert_decomposes(RIDGED, values, vectors)
    assert_close(power, np.linalg.inv(RIDGED))
    b = SOURCE[INDICES].sum(axis=1)[:, :, None]
    assert_close(solution, np.linalg.solve(RIDGED, b)[:, :, 0])
    assert count.tolist() == [9] * 7
    assert_close(mean, SOURCE[INDICES].mean(axis=1))


def test_a_response_gives_the_solutions_of_solve(kind):
    options = {"ridge": 1, "response": SOURCE[::-1, :2].copy()}
    solution, _ = gsyrk.solve(kind.put(SOURCE), INDICES, **options)
    kind.assert_equal(solution, eigh(kind, **options)[3])


def test_the_inner_forms_padding_adds_zero_values_and_is_ignored_by_a_power(kind):
    indices, kept = np.array([[3, -1, 5, 8], [-1] * 4]), np.ix_([0], [0, 2, 3], [0, 2, 3])
    gram, inverse, rows = np.zeros((2, 4, 4)), np.zeros((2, 4, 4)), SOURCE[[3, 5, 8]].astype(float)
    gram[kept], inverse[kept] = rows @ rows.T, np.linalg.inv(rows @ rows.T)
    values, vectors, info, power = eigh(
        kind, SOURCE, indices, form="inner", vectors="all", power=-1
    )
    assert_decomposes(gram, values, vectors)
    assert_close(power, inverse, 1e-4)
    assert not power[inverse == 0].any()
    assert not info.any()


def test_a_flag_for_the_power_or_the_solution_leaves_the_values_and_vectors(kind):
    indices = INDICES[:, :2]
    options = {"vectors": "all", "check": False}
    for asked, flag in ({"power": -1}, 2), ({"rhs": 1}, 4), ({"power": -1, "rhs": 1}, 6):
        values, vectors, info, *flagged = eigh(kind, SOURCE, indices, **options, **asked)
        assert_decomposes(outer(indices=indices), values, vectors)
        assert info.tolist() == [flag] * 7
        assert [np.isnan(result).all() for result in flagged] == [True] * len(asked)


def test_nan_and_a_bad_index_touch_only_their_own_batches(kind):
    source, indices = np.vstack([SOURCE, np.full((1, 6), np.nan, "f4")]), INDICES.copy()
    indices[2, 0], indices[4, 8], others = 20, 21, [0, 1, 3, 5, 6]
    values, vectors, info, mean = eigh(kind, source, indices, also="mean", check=False)
    assert info.tolist() == [0, 0, 1, 0, 1, 0, 0]
    assert all(np.isnan(result[[2, 4]]).all() for result in (values, vectors, mean))
    assert_decomposes(GRAM[others], values[others], vectors[others])
    assert_close(mean[others], SOURCE[INDICES[others]].mean(axis=1))


def test_more_batches_than_16_bits_count(kind):
    indices = np.random.default_rng(2).integers(20, size=(66_000, 4))
    values, vectors, _ = eigh(kind, SOURCE, indices, dim=3)
    assert_decomposes(outer(SOURCE[:, :3], indices), values, vectors)


def test_out_may_be_strided_and_leave_some_results_to_the_call(kind):
    wide = kind.put(np.zeros((7, 12)))
    out = wide[:, ::2], None, None, kind.put(np.zeros((7, 6, 6)))
    results = gsyrk.eigh(kind.put(SOURCE), INDICES, power=1, out=out)
    assert [got is given for got, given in zip(results, out, strict=True)] == [1, 1, 0, 1]
    assert_close(kind.get(wide)[:, ::2], np.linalg.eigvalsh(GRAM), 1e-13)
    assert_close(kind.get(out[3]), GRAM, 1e-13)


@pytest.mark.parametrize(("batches", "length"), [(0, 9), (3, 0)])
@pytest.mark.parametrize("form", ["outer", "inner"])
def test_empty_arrays(kind, form, batches, length):
    options = {"form": form, "vectors": "all", "power": -1, "rhs": 1, "also": "count"}
    results = eigh(kind, SOURCE, np.zeros((batches, length), "i4"), **options)
    side = 6 if form == "outer" else length
    assert [result.shape for result in results] == [
        (batches, *[side] * axes) for axes in (1, 2, 0, 2, 1, 0)
    ]
    assert not any(result.any() for result in [results[0], *results[2:]])
