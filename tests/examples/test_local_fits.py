"""examples/letkf.py and examples/gwr.py, against other formulas for the same results."""

import re

import gwr
import letkf
import numpy as np
import pytest
from conftest import run_example
from numpy.testing import assert_allclose
from scipy.linalg import sqrtm


def figures_of(name):
    done = run_example(name)
    assert (done.returncode, done.stderr) == (0, "")
    return map(float, re.findall(r"\d[\d.]*", done.stdout))


@pytest.mark.parametrize("inflation", [1, 1.2])
def test_letkf_is_a_kalman_filter_at_each_point(inflation):
    case, _ = letkf.make_case(14, members=12)
    analysis, lengths = letkf.analyse(case, inflation), np.diff(case.precision.indptr)
    assert lengths.min() == 0
    assert lengths.max() > 12
    for forecast, local, got in zip(case.forecast, case.precision, analysis, strict=True):
        predicted = case.predicted[local.indices]
        x, y = (
            np.sqrt(inflation / 11) * (members - members.mean(axis=1, keepdims=True))
            for members in (forecast, predicted)
        )
        gain = y.T @ np.linalg.inv(y @ y.T + np.diag(1 / local.data))
        innovation = case.observed[local.indices] - predicted.mean(axis=1)
        mean, kept = forecast.mean(axis=1) + x @ gain @ innovation, np.eye(12) - gain @ y
        assert_allclose(got.mean(axis=1), mean, rtol=0, atol=1e-11)
        assert_allclose(np.cov(got), x @ kept @ x.T, rtol=0, atol=1e-11)
        assert_allclose(got, mean[:, None] + np.sqrt(11) * x @ sqrtm(kept), rtol=0, atol=1e-11)


def test_letkf_lowers_the_error_and_its_spread_tells_that_error():
    before, _, after, spread = figures_of("letkf.py")
    assert after < 0.6 * before
    assert 0.7 < spread / after < 1.3


def test_gwr_agrees_with_pseudoinverses_and_the_hat_matrix():
    places, x, y, _ = gwr.make_data(300)
    distances = np.linalg.norm(places[:, None] - places, axis=2)
    roots = (1 - (distances / np.sort(distances)[:, 39:40]) ** 2).clip(0)
    estimators = np.linalg.pinv(roots[:, :, None] * x) * roots[:, None, :]
    hat = np.einsum("lj,ljk->lk", x, estimators)
    variance = np.sum((y - hat @ y) ** 2) / (300 - np.trace(hat))
    expected = estimators @ y, np.sqrt(variance) * np.linalg.norm(estimators, axis=2)
    assert_allclose(gwr.fit(x, y, *gwr.bisquare_kernel(places, 40)), expected, rtol=0, atol=1e-11)


def test_gwr_flags_only_the_places_whose_regressors_are_collinear():
    places, x, y, _ = gwr.make_data(300)
    x[places[:, 0] < 0.4, 2] = 0
    indices, weights = gwr.bisquare_kernel(places, 30)
    with pytest.warns(RuntimeWarning, match="not positive definite"):
        _, errors = gwr.fit(x, y, indices, weights)
    assert np.array_equal(np.isnan(errors[:, 0]), ~(weights * x[indices, 2]).any(axis=1))


def test_gwr_has_errors_that_cover_the_true_coefficients():
    miss, share, _ = figures_of("gwr.py")
    assert miss < 0.1
    assert 93 < share < 97
