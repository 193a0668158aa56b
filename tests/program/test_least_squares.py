"""--response, --also and --divide sum, against NumPy and known values."""

import subprocess

import h5py
import numpy as np
import pytest
import reference
import savers
import spectra
from launch import gsyrk
from reference import load, same_bits
from spectra import Solve, having, set_to, together

import jobs


def test_sum_less_one_is_numpys_covariance_with_frequencies():
    reference.save("in.h5", source=[[0.0], [1.0]], indices=[[0, 1]], weights=[[3, 3]])
    command = "gram in.h5 -o out.h5 --weights weights --center mean --divide sum-1"
    gsyrk(*command.split(), "--also", "mean", "--also", "count")
    assert load("out.h5").item() == pytest.approx(0.3, rel=1e-15)
    assert (load("out.h5", "mean").tolist(), load("out.h5", "count").tolist()) == ([[0.5]], [2])
    again = gsyrk(*command.split(), "--also", "count,mean", "--json")
    assert again.report["computed"] == 0
    gsyrk("verify", "out.h5", "--sample", 1)


@pytest.mark.parametrize(("option", "solution"), [("--response y", 7), ("--rhs 7", 10.5)])
def test_a_response_is_weighted_and_rhs_is_not(option, solution):
    lists = {"indices": [[0, 1, 2]], "weights": [[1, 0.5, 0.5]]}
    reference.save("in.h5", source=np.ones((3, 1)), y=[7, 7, 7], **lists)
    gsyrk("solve", "in.h5", "-o", "out.h5", "--weights", "weights", *option.split())
    assert load("out.h5", "solution").tolist() == [[pytest.approx(solution, rel=1e-15)]]


@pytest.mark.parametrize("seed", [1, 2, 3, 5])
def test_options_combine(seed):
    job = spectra.mixed(Solve, seed)
    assert job.run().report["failed"] == np.count_nonzero(job.check())
    assert job.verify() < 0.5


def test_responses_are_fitted_as_by_lstsq_on_any_ranks():
    job, rng = jobs.plain(batches=2000, dim=4, length=12, dtype="f8"), np.random.default_rng(1)
    y, w = rng.standard_normal((50, 3)), rng.random(job.indices.shape)
    job = having(Solve, job, response=y, weights=w, divide="sum", also="logdet")
    job.run(output="whole.h5")
    for solution, picks, root in zip(
        load("whole.h5", "solution"), job.indices, w**0.5, strict=True
    ):
        fit = np.linalg.lstsq(job.source[picks] * root[:, None], y[picks] * root[:, None], None)[0]
        assert np.abs(solution - fit.T).max() < 1e-10
    job.stop_midway()
    with h5py.File("in.h5", "r+") as file:
        file["columns"], file["other"] = y.T, y + 1
    assert "the values of --response differ" in job.run("--response", "other", code=2).error
    assert "--also was logdet and is now mean,logdet" in job.run("--also", "mean", code=2).error
    job.run("--response", "columns.T", ranks=3)
    assert same_bits("out.h5", "whole.h5")
    gsyrk("verify", "out.h5", "--sample", 2)  # too few to load the response whole


@pytest.mark.parametrize("shape", [(3, 1), (1, 3)])
def test_a_vector_from_matlab_is_one_response(shape):
    y = np.reshape([2.0, 4, 6], shape)
    savers.save_matlab("in.mat", source=[[1.0], [2], [3]], indices=[[1, 2], [3, 3]], y=y)
    gsyrk("solve", "in.mat", "-o", "out.h5", "--response", "y")
    np.testing.assert_allclose(load("out.h5", "solution"), [[2], [2]], rtol=1e-15)
    assert load("out.h5", "solution").shape == (2, 1)


def test_a_vector_from_octave_is_one_response():
    script = "source = 1:3; indices = [1 3; 2 3]; y = 2 * source; save -hdf5 in.h5"
    subprocess.run(["octave-cli", "--norc", "--no-history", "--eval", script], check=True)
    gsyrk("solve", "in.h5", "-o", "out.h5", "--response", "y")
    assert load("out.h5", "solution").tolist() == [[pytest.approx(2, rel=1e-15)]] * 2


@pytest.mark.parametrize(("form", "rhs"), [("outer", ["--rhs", 1]), ("inner", [])])
def test_a_batch_without_a_divisor_is_nan_and_counted(form, rhs):
    reference.save("in.h5", source=[[1.0], [3.0]], indices=[[0, 1], [1, -1], [-1, -1]])
    options = "--divide", "sum-1", "--form", form, "--also", "mean", *rhs
    result = gsyrk("gram", "in.h5", "-o", "out.h5", *options, "--json")
    assert result.report["undefined_means"] == 1
    assert result.messages("warning")[0].startswith("1 batch is NaN: --divide sum-1 needs weights")
    np.testing.assert_array_equal(load("out.h5")[:, -1, -1], [10 if rhs else 9, np.nan, 0])
    assert load("out.h5", "mean").tolist() == [[2], [3], [0]]
    assert gsyrk("verify", "out.h5", "--sample", 3, "--json").report["inconclusive"] == 0


@pytest.mark.parametrize("dtype", ["f4", "f8"])
def test_a_mean_keeps_its_bound_beside_an_outlier(dtype):
    job = jobs.plain(batches=4, dim=3, length=20_000, vectors=1000, dtype=dtype, also="mean")
    job.source[0], job.indices[:] = 1e4, np.maximum(job.indices, 1)
    job.indices[:, 0] = 0
    job.save()
    job.run()
    assert gsyrk("verify", "out.h5", "--sample", 4, "--json").report["inconclusive"] == 0


def test_a_divisor_that_is_lost_in_rounding_is_not_judged():
    w = np.random.default_rng(0).random((100, 8))
    jobs.plain(100, dtype="f8", weights=w / w.sum(axis=1, keepdims=True), divide="sum-1").run()
    assert gsyrk("verify", "out.h5", "--sample", 100, "--json").report["inconclusive"] > 0


@pytest.mark.parametrize(
    ("options", "named"),
    [
        ("solve --response y --rhs 1", "--response takes the place of --rhs"),
        ("solve --response y --form inner", "--response goes with --form outer only"),
        ("solve --response indices", "[3] or [3, q]; for a value with each index, use --rhs"),
        ("solve --response y.T", "leave out the .T"),
        ("solve --response many", "from 1 to 4096 columns"),
        ("solve --rhs 1 --also mean,", "--also takes any of mean,count,logdet,inverse"),
        ("gram --response y", "not an option of gram"),
    ],
)
def test_refusals(options, named):
    arrays = {"y": np.ones((3, 2)), "many": np.ones((3, 4097))}
    reference.save("in.h5", source=np.eye(3), indices=[[0, 1]], **arrays)
    assert named in gsyrk(*options.split(), "in.h5", "-o", "out.h5", code=2).error


def test_samples_find_every_kind_of_wrong_result():
    y = np.random.default_rng(1).standard_normal((50, 3)).astype("f4")
    job = jobs.plain(batches=2000, dim=4, length=12, ridge=1.0)
    job = having(Solve, job, response=y, also="logdet,inverse")
    job.run()
    assert job.verify() == 0
    nan = [set_to(name, np.nan) for name in ("solution", "logdet", "inverse")]
    spectra.assert_samples_find(
        [
            set_to("solution", lambda old: old * 1.001, 2),
            set_to("logdet", lambda old: old + 0.01),
            set_to("inverse", lambda old: old * 1.001),
            set_to("inverse", lambda old: np.nextafter(old, 9, dtype="f4"), (3, 1)),
            together(set_to("info", 1), *nan),
            *nan,
        ]
    )
