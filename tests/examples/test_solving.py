"""examples/lle.py, against the package that people use for the same work."""

import re

import lle
import numpy as np
import pytest
from conftest import run_example


def assert_rows_close(got, expected, tolerance):
    errors, sizes = np.linalg.norm(got - expected, axis=1), np.linalg.norm(expected, axis=1)
    assert got.shape == expected.shape
    assert (errors <= tolerance * sizes).all(), (errors[sizes > 0] / sizes[sizes > 0]).max()


@pytest.mark.parametrize(("dtype", "count", "tolerance"), [("f4", 12, 1e-4), ("f8", 32, 1e-11)])
def test_lle_weights_equal_those_of_scikit_learn(dtype, count, tolerance):
    peer = pytest.importorskip("sklearn.manifold._locally_linear")
    points, neighbors = lle.read_digits(count)
    assert (neighbors != np.arange(len(points))[:, None]).all()
    expected = peer.barycenter_weights(points.astype("f8"), points.astype("f8"), neighbors)
    assert_rows_close(lle.barycentric_weights(points.astype(dtype), neighbors), expected, tolerance)


def test_lle_weights_rebuild_the_digits_better_than_a_mean():
    weighted, mean = map(float, re.findall(r"\d\.\d+", run_example("lle.py").stdout))
    assert weighted < mean
