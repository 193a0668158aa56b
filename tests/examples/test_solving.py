"""examples/als.py and examples/lle.py, against the packages that people use for the same work."""

import re

import als
import h5py
import lle
import numpy as np
import pytest
from conftest import real_file, run_example


@pytest.fixture(params=["made up", "real"])
def file_argument(request):
    return [real_file("movietweetings.h5")] if request.param == "real" else []


@pytest.fixture
def ratings(file_argument):
    return als.read_ratings(*file_argument, "users") if file_argument else als.make_ratings()


def assert_rows_close(got, expected, tolerance):
    errors, sizes = np.linalg.norm(got - expected, axis=1), np.linalg.norm(expected, axis=1)
    assert got.shape == expected.shape
    assert (errors <= tolerance * sizes).all(), (errors[sizes > 0] / sizes[sizes > 0]).max()


@pytest.mark.parametrize(("dtype", "tolerance"), [("f4", 1e-4), ("f8", 1e-11)])
def test_implicit_step_equals_the_exact_solver_of_implicit(ratings, dtype, tolerance):
    peer = pytest.importorskip("implicit.cpu.als")
    threads = pytest.importorskip("threadpoolctl")
    lists = ratings if dtype == "f4" else ratings.T.tocsr()
    y = np.random.default_rng(1).normal(0, 0.1, (lists.shape[1], 32)).astype(dtype)
    confidences, expected = lists.copy(), np.ones((lists.shape[0], 32), dtype)
    confidences.data += 1
    with threads.threadpool_limits(1, "blas"):
        peer.AlternatingLeastSquares(use_cg=False).solver(confidences, expected, y, 0.125, 1)
    assert_rows_close(als.Implicit(0.125).step(lists, y), expected, tolerance)


def test_explicit_step_is_ridge_regression_scaled_by_length(ratings):
    y = np.random.default_rng(1).standard_normal((ratings.shape[1], 16))
    rows = np.append(np.arange(0, ratings.shape[0], 17), ratings.getnnz(1).argmax())
    expected = []
    for row in ratings[rows]:
        stacked = np.vstack([y[row.indices], np.sqrt(0.1 * row.nnz) * np.eye(16)])
        expected.append(np.linalg.lstsq(stacked, np.append(row.data, [0] * 16), rcond=None)[0])
    assert_rows_close(als.Explicit(0.1).step(ratings, y)[rows], np.array(expected), 1e-11)


@pytest.mark.parametrize("options", [[], ["--explicit"]])
def test_training_lowers_the_loss_at_every_step(file_argument, ratings, options):
    done = run_example("als.py", *file_argument, *options, "--steps", 3, "-o", "factors.h5")
    assert done.returncode == 0, done.stderr
    losses = [float(loss) for loss in re.findall(r"loss (\S+)", done.stdout)]
    assert len(losses) == 6
    assert (np.diff(losses) < 0).all()
    with h5py.File("factors.h5") as file:
        assert (len(file["users"]), len(file["items"])) == ratings.shape


def test_saved_ratings_keep_their_shape_and_must_be_rows():
    with h5py.File("r.h5", "w") as file:
        for group, encoding in ("users", "csr_matrix"), ("columns", "csc_matrix"):
            file.create_group(group).update(data=[5], indices=[0], indptr=[0, 1])
            file[group].attrs.update({"shape": (1, 3), "encoding-type": encoding})
    assert als.read_ratings("r.h5", "users").shape == (1, 3)
    with pytest.raises(SystemExit, match="no CSR matrix named columns"):
        als.read_ratings("r.h5", "columns")


def test_losses_are_the_sums_over_all_pairs():
    ratings = als.make_ratings(60, 40)
    x, y = np.split(np.random.default_rng(1).standard_normal((100, 3)), [60])
    r, scores = ratings.toarray(), x @ y.T
    sizes = np.sum(x**2, axis=1)[:, None] + np.sum(y**2, axis=1)
    implicit = np.sum((1 + r) * ((r > 0) - scores) ** 2) + 2 * (np.sum(x**2) + np.sum(y**2))
    assert als.Implicit(2).loss(ratings, x, y) == pytest.approx(implicit)
    explicit = np.sum(((r - scores) ** 2 + 2 * sizes)[r > 0])
    assert als.Explicit(2).loss(ratings, x, y) == pytest.approx(explicit)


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


def test_a_failed_solve_ends_the_training():
    done = run_example("als.py", "--explicit", "--ridge", 0)
    assert done.returncode == 1
    assert "systems are not positive definite" in done.stderr
    assert "Traceback" not in done.stderr
