"""The solve command: its results, flags and limits, its recovery, and verify's view of it."""

from pathlib import Path

import h5py
import numpy as np
import pytest
import reference
from launch import gsyrk
from reference import load, same_bits

import jobs


def test_one_vector_needs_a_ridge():
    job = jobs.Solve(np.array([[1, 0]], "f4"), np.array([[0], [-1]]), {"rhs": 1})
    result = job.run("--quiet")
    assert result.report["failed"] == 1
    assert result.messages("warning")[0].startswith("1 batch is not positive definite")
    assert (load("out.h5", "info") != 0).tolist() == [True, False]
    assert np.array_equal(load("out.h5", "solution"), [[np.nan] * 2, [0, 0]], equal_nan=True)
    assert not job.run("--ridge", 1, "--force").messages("warning")
    assert np.allclose(load("out.h5", "solution"), [[0.5, 0], [0, 0]], rtol=2e-7, atol=0)


@pytest.mark.parametrize("seed", range(18))
def test_options_combine_and_verify_agrees(seed):
    job = jobs.mixed(seed)
    rhs = np.random.default_rng(seed).standard_normal(job.indices.shape).astype("f2")
    job = jobs.solving(job, **({"rhs": rhs} if seed % 4 else {}))
    report = job.run(ranks=2 if seed % 9 == 0 else None).report
    assert report["failed"] == job.check().sum()
    gsyrk("verify", "out.h5", "--sample", 400)


def test_nan_and_undefined_means_flag_their_batches_alone():
    job = jobs.plain(ridge=1, center="mean", weights=np.ones((300, 8), "f4"))
    job.source[7, 3] = np.nan
    job.indices[100] = 0
    job.options["weights"][100, :4] = -1
    job = jobs.solving(job)
    report = job.run().report
    spoilt = (job.indices == 7).any(axis=1) | (np.arange(300) == 100)
    assert np.array_equal(job.check(), spoilt)
    assert (report["failed"], report["undefined_means"]) == (spoilt.sum(), 1)
    gsyrk("verify", "out.h5", "--sample", 300)


@pytest.mark.parametrize("name", ["source", "weights", "rhs"])
def test_the_causes_of_failure_are_told_apart_over_continued_runs(name):
    ones = np.ones((3000, 8), "f4")
    ridges = np.ones(3000, "f4")
    ridges[[3, 2500, 2999]] = -100
    job = jobs.plain(batches=3000, center="mean", weights=ones.copy())
    job = jobs.solving(job, rhs=ones.copy(), ridge=ridges)
    job.indices[job.indices == 7] = 8
    job.indices[[1, 2000], 0] = 7
    job.options["weights"][2, :4] = -1
    if name == "source":
        job.source[7, 3] = np.nan
    else:
        job.options[name][[1, 2000], 0] = np.nan, np.inf
    job.save()

    def causes(result):
        report = result.report
        counts = report["failed"], report["nonfinite"], report["undefined_means"]
        return counts, [text.split(":")[0] for text in result.messages("warning")]

    job.stop_midway()
    assert causes(gsyrk("status", "out.h5", "--json", code=75))[0] == (3, 1, 1)
    for result in job.run(), gsyrk("status", "out.h5", "--json"):
        assert causes(result) == (
            (6, 2, 1),
            ["1 batch is NaN", "2 batches are not finite", "3 batches are not positive definite"],
        )
        assert ["--ridge" in text for text in result.messages("warning")] == [False, False, True]
    assert set(load("out.h5", "info")) == {0, 1}


@pytest.mark.parametrize("option", ["--ridge", "--ridge-trace"])
def test_a_ridge_that_rounds_to_0_is_named(option):
    job = jobs.Solve(np.array([[1, 0]], "f4"), np.array([[0]]), {"rhs": 1})
    for result in job.run(option, 1e-50), gsyrk("status", "out.h5"):
        [warning] = result.messages("warning")
        assert f"{option} 1e-50 rounds to 0 in f32" in warning
        assert "see --ridge" not in warning
    job.source = np.ones((1, 2))
    job.save()
    [warning] = job.run(option, 1e-50, "--force", "--out-type", "f32").messages("warning")
    assert warning.endswith("see --ridge"), "an f64 source makes the arithmetic f64"


def test_failures_add_up_over_continued_runs():
    ridges = (np.arange(3000) % 3).astype("f4")
    job = jobs.solving(jobs.plain(batches=3000), ridge=ridges)
    job.run(output="whole.h5")
    done = job.stop_midway()
    status = gsyrk("status", "out.h5", "--json", code=75).report
    assert (status["done"], status["failed"]) == (done, (ridges[:done] == 0).sum())
    assert status["continue"].startswith("gsyrk solve in.h5 ")
    for computed, ranks in (3000 - done, 3), (0, None):
        result = job.run(ranks=ranks)
        assert (result.report["computed"], result.report["failed"]) == (computed, 1000)
        assert [text[:12] for text in result.messages("warning")] == ["1000 batches"]
    assert same_bits("out.h5", "whole.h5")
    assert "--rhs was 1.0 and is now 2.0" in job.run("--rhs", 2, code=2).error
    assert "the command was solve" in gsyrk("gram", "in.h5", "-o", "out.h5", code=2).error


@pytest.mark.parametrize(
    ("shape", "options", "message"),
    [
        ((4, 4), [], "solve needs --rhs"),
        ((4, 4), ["--rhs", 1, "--packed"], "--packed is not an option of solve"),
        ((4, 4), ["--rhs", 1, "--form", "inner", "--base", "source"], "--form outer only"),
        ((1025, 4), ["--rhs", 1], "past the limit of 1024"),
        ((4, 1025), ["--rhs", 1, "--form", "inner"], "past the limit of 1024"),
    ],
)
def test_refusals(shape, options, message):
    jobs.plain(batches=2, dim=shape[0], length=shape[1])
    assert message in gsyrk("solve", "in.h5", "-o", "out.h5", *options, code=2).error
    assert not list(Path().glob("out*"))


@pytest.mark.parametrize(("batches", "dim", "length"), [(1, 1024, 3), (0, 4, 4), (5, 4, 0)])
def test_sizes_at_the_limits(batches, dim, length):
    job = jobs.solving(jobs.plain(batches, dim, length, ridge=100))
    job.run()
    assert load("out.h5", "solution").shape == (batches, dim)
    assert not job.check().any()


def test_blocks_of_short_lists_can_fill_a_gpu():
    with h5py.File("in.h5", "w") as file:
        file.create_dataset("source", (1000, 64), "f4")
        file.create_dataset("indices", (10**7, 32), "i4")
    report = gsyrk("solve", "in.h5", "--rhs", 1, "--dry-run", "--ranks", 16, "--json").report
    assert report["batches"] / report["blocks"] > 20_000
    assert report["output_bytes"] == 10**7 * (64 * 4 + 4)
    assert report["memory"]["rank"] < 2**27
    assert max(share["cost"] for share in report["shares"]) < 1.05


@pytest.mark.parametrize(("vectors", "copy"), [(10**6, 10**6 * 112 * 4), (10**7, 0)])
def test_a_dry_run_counts_the_transformed_source_up_to_its_limit(vectors, copy):
    with h5py.File("in.h5", "w") as file:
        file.create_dataset("source", (vectors, 100), "f4")
        file.create_dataset("indices", (10**6, 32), "i4")
        file["b"] = np.eye(100, dtype="f4")
    plain, with_base = (
        gsyrk("solve", "in.h5", "--rhs", 1, "--dry-run", "--json", *more).report["memory"]["gpu"]
        for more in ([], ["--base", "b"])
    )
    assert with_base - plain == copy + 100 * 100 * 4


@pytest.mark.parametrize("form", ["outer", "inner"])
def test_verify_accepts_either_flag_near_singularity(form):
    """From singular to clearly definite, with a ridge of either sign, and at every magnitude."""
    job = jobs.plain(batches=1200, dim=12, length=12, vectors=11, form=form)
    sizes = np.tile(np.logspace(-9, 0, 600), 2) * np.repeat([1, -1], 600)
    for scale in 1, 1e-21, 1e18:
        solve = jobs.solving(job, ridge=(sizes * scale**2).astype("f4"))
        solve.source = job.source * np.float32(scale)
        solve.save()
        failed = solve.run("--force").report["failed"]
        assert scale != 1 or 700 < failed < 1100
        gsyrk("verify", "out.h5", "--sample", 1200)


def test_short_lists_with_a_tiny_ridge_are_solved_and_verify_accepts_them():
    source = np.random.default_rng(0).standard_normal((96, 64)).astype("f4")
    indices = np.arange(96).reshape(12, 8)
    indices[3::4, -1] = indices[3::4, 0]
    reference.save("in.h5", source=source, indices=indices)
    job = "solve", "in.h5", "-o", "out.h5", "--rhs", 1, "--ridge", 1e-9, "--device", "cpu"
    assert gsyrk(*job, "--json").report["failed"] == 3
    assert gsyrk("verify", "out.h5", "--sample", 12, "--json").report["inconclusive"] == 12


def forge(batch, solution, info):
    """Changes a batch of out.h5 and its mark alike, as a wrong kernel would."""
    with h5py.File("out.h5", "r+") as file:
        file["solution"][batch], file["info"][batch] = solution, info
        firsts, marks = file["gsyrk/blocks"][...], file["gsyrk/ledger"][...]
        block = int(np.searchsorted(firsts, batch, "right")) - 1
        checksum = 0
        for name in "solution", "info":
            values = file[name][firsts[block] : firsts[block + 1]]
            checksum = reference.xxh3(values.tobytes(), checksum)
        marks["checksum"][block] = checksum
        marks["seal"][block] = reference.xxh3(marks[block].tobytes()[:-8], block) | 1
        file["gsyrk/ledger"][...] = marks


@pytest.mark.parametrize(
    ("batch", "change", "info"),
    [
        (0, lambda x: x * 1.0005, 0),  # too far off
        (0, lambda x: x * np.nan, 1),  # flagged, but clearly definite
        (0, lambda x: x, 1),  # flagged, but not NaN
        (1, np.zeros_like, 0),  # clearly indefinite
        (2, np.zeros_like, 0),  # singular by its count
        (3, lambda x: x + 1e-9, 0),  # empty
    ],
)
def test_a_sample_finds_a_wrong_solution_or_flag(batch, change, info):
    job = jobs.plain(batches=4)
    job.indices[3] = -1
    jobs.solving(job, ridge=np.array([20, -1, 0, 1], "f4")).run()
    forge(batch, change(load("out.h5", "solution")[batch]), info)
    gsyrk("verify", "out.h5")
    assert f"differs is batch {batch}" in gsyrk("verify", "out.h5", "--sample", 4, code=1).stderr


def test_threads_give_way_to_the_bound_on_memory():
    reference.save("in.h5", source=np.ones((1, 1024)), indices=[[0]])
    job = "solve", "in.h5", "-o", "out.h5", "--rhs", 1, "--device", "cpu", "--time-limit", 0
    [note] = gsyrk(*job, "--threads", 128, code=75).messages("note")[-1:]
    assert 32 <= int(note.split()[1]) <= 64  # each takes about 20 MiB
    assert "of 128 threads" in note
