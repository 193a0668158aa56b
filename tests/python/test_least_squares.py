"""Responses, priors, divisors from the weights' sum, and the results of `also`, against NumPy."""

import gsyrk
import numpy as np
import pytest
from kinds import GRAM, INDICES, SOURCE, WEIGHTS, outer
from numpy.testing import assert_allclose


def call(function, kind, source=SOURCE, indices=INDICES, **options):
    results = function(kind.put(source), kind.put(indices), **kind.put_all(options))
    return list(map(kind.get, results)) if isinstance(results, tuple) else kind.get(results)


def test_weights_that_count_repeats(kind):
    options = {"weights": [[3, 3]], "center": "mean", "divide": "sum-1"}
    assert_allclose(call(gsyrk.gram, kind, [[0], [1]], [[0, 1]], **options), [[[0.3]]], 1e-14)


@pytest.mark.parametrize(
    ("divide", "meaning", "ddof"), [("sum", "aweights", 0), ("sum-1", "fweights", 1)]
)
def test_divisors_from_the_weights_are_those_of_numpy_cov(kind, divide, meaning, ddof):
    gram = call(gsyrk.gram, kind, weights=WEIGHTS, center="mean", divide=divide, out_type="f64")
    for got, entries, weights in zip(gram, INDICES, WEIGHTS, strict=True):
        assert_allclose(got, np.cov(SOURCE[entries].T, ddof=ddof, **{meaning: weights}), 0, 1e-13)


def test_weights_may_be_one_number_and_a_base_of_0_is_none(kind):
    for weights in 2, np.float16(2), np.array(2.0):
        assert np.array_equal(call(gsyrk.gram, kind, weights=weights, base=0), 2 * GRAM)
    x = SOURCE[INDICES]
    assert np.array_equal(call(gsyrk.gram, kind, form="inner", base=0), x @ x.swapaxes(1, 2))


def test_weights_enter_b_with_a_response_but_not_with_an_rhs(kind):
    problem = np.ones((3, 1)), [[0, 1, 2]]
    for side, expected in ({"response": [7, 7, 7]}, 7), ({"rhs": 7}, 10.5):
        solution, _ = call(gsyrk.solve, kind, *problem, weights=[[1, 0.5, 0.5]], **side)
        assert_allclose(solution, [[expected]], 1e-14)


@pytest.mark.parametrize("columns", [(), (1,), (8,)])
@pytest.mark.parametrize(("dtype", "tolerance"), [("f4", 1e-5), ("f8", 1e-13)])
def test_a_response_gives_weighted_least_squares(kind, dtype, tolerance, columns):
    random = np.random.default_rng(3)
    source, response = (random.normal(size=(200, *tail)).astype(dtype) for tail in ([5], columns))
    indices, weights = random.integers(200, size=(9, 40)), random.integers(1, 5, (9, 40))
    indices[::2, 30:] = -1
    options = {"weights": weights, "response": response, "divide": "sum"}
    solution, info = call(gsyrk.solve, kind, source, indices, **options)
    assert (solution.shape, solution.dtype) == ((9, *columns, 5), dtype)
    assert not info.any()
    for got, entries, counts in zip(solution, indices, weights * (indices >= 0), strict=True):
        rows = np.repeat(entries, counts)
        fit = np.linalg.lstsq(source[rows].astype(float), response[rows], rcond=None)[0]
        assert_allclose(got, fit.T, 0, tolerance)


@pytest.mark.parametrize("rhs", [None, 2])
@pytest.mark.parametrize(("function", "place"), [(gsyrk.solve, 0), (gsyrk.eigh, 3)])
@pytest.mark.parametrize("dim", [3, 6, 40])
def test_a_prior_is_added_to_b_or_stands_alone(kind, dim, function, place, rhs):
    random = np.random.default_rng(4)
    source, prior = random.normal(size=(20, dim)), random.normal(size=(7, dim))
    indices = INDICES.copy()
    indices[2] = -1
    b = prior + (rhs or 0) * source[indices].sum(axis=1)
    expected = np.linalg.solve(outer(source, indices) + np.eye(dim), b[..., None])[..., 0]
    expected[2] = 0
    results = call(function, kind, source, indices, prior=prior, rhs=rhs, ridge=1)
    assert_allclose(results[place], expected, 0, 1e-12)


@pytest.mark.parametrize("function", [gsyrk.solve, gsyrk.eigh])
@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"prior": np.ones((7, 5))}, r"prior has shape \[7, 5\], but .* \[7, 6\]"),
        ({"prior": np.ones((7, 9)), "form": "inner"}, "prior goes with form='outer' only"),
        ({"prior": np.ones((7, 6)), "response": np.ones(20)}, "prior does not go with a response"),
    ],
)
def test_a_prior_that_does_not_fit_is_refused(function, options, message):
    with pytest.raises(ValueError, match=message):
        function(SOURCE, INDICES, **options)


@pytest.mark.parametrize("also", ["inverse,count,mean,logdet", ("logdet", "mean"), ["count"], ()])
def test_further_results_follow_in_the_order_given(kind, also):
    indices = np.where(WEIGHTS == 1, -1, INDICES)
    weights = WEIGHTS.astype(float) * (indices >= 0)
    gram = outer(indices=indices, weights=weights) + 10 * np.eye(6)
    expected = {
        "mean": np.einsum("ln,lnj->lj", weights, SOURCE[indices]) / weights.sum(1)[:, None],
        "count": (indices >= 0).sum(axis=1),
        "logdet": np.linalg.slogdet(gram)[1],
        "inverse": np.linalg.inv(gram),
    }
    options = {"weights": WEIGHTS, "rhs": 1, "ridge": 10, "also": also, "out_type": "f64"}
    _, _, *further = call(gsyrk.solve, kind, SOURCE, indices, **options)
    for name, got in zip(also.split(",") if isinstance(also, str) else also, further, strict=True):
        assert (got.shape, got.dtype) == (expected[name].shape, expected[name].dtype)
        assert_allclose(got, expected[name], 1e-12, 1e-14)


def test_gram_with_further_results_is_a_tuple_and_an_empty_list_has_mean_0(kind):
    lists = {"indices": [2, 4], "offsets": [0, 0, 2]}
    gram, b, mean, count = call(gsyrk.gram, kind, **lists, rhs=1, also=("mean", "count"))
    assert np.array_equal(gram, outer(indices=[[-1, -1], [2, 4]]))
    assert np.array_equal(b, [np.zeros(6), SOURCE[2] + SOURCE[4]])
    assert np.array_equal(mean, b / 2)
    assert count.tolist() == [0, 2]


def test_logdet_and_inverse_are_nan_where_a_solve_is_flagged(kind):
    options = {"rhs": 1, "ridge": [0, 1], "also": "logdet,inverse", "check": False}
    _, info, logdet, inverse = call(gsyrk.solve, kind, SOURCE, INDICES[:2, :2], **options)
    assert info.tolist() == [1, 0]
    assert np.isnan(logdet).tolist() == [True, False]
    assert np.isnan(inverse).sum(axis=(1, 2)).tolist() == [36, 0]
