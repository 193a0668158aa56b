"""Jobs on a real GPU. test_mock_gpu.py runs the same ones on the mock."""

import numpy as np
import products
import pytest
import reference
import spectra
from launch import DIGITS, gsyrk
from reference import load, same_bits

import jobs


@pytest.fixture(scope="module")
def gpu():
    """The environment of a rank that has a GPU."""
    result = gsyrk("devices", "--device", "cuda", code=None)
    if result.code == 2:
        pytest.skip(result.error)
    return {}


def own_host(rank):
    """NCCL takes ranks on one card only if it believes that they are on different hosts."""
    return {"NCCL_HOSTID": f"host-{rank}"}


def run_on_gpu(gpu, path, *options, ranks=None):
    arguments = ["gram", path, "-o", "out.h5", "--device", "cuda", "--json", *options]
    result = gsyrk(*arguments, ranks=ranks, env=gpu, rank_env=own_host)
    assert result.report["device"] == "cuda"
    assert result.report["broadcast"] == ("nccl" if ranks else "none"), result.stderr


@pytest.mark.parametrize("ranks", [None, 4])
def test_digits(gpu, ranks):
    run_on_gpu(gpu, DIGITS, ranks=ranks)
    reference.check("out.h5", load(DIGITS, "source"), load(DIGITS, "indices"))


@pytest.mark.parametrize("ranks", [None, 4])
def test_neighbours_of_a_search_benchmark(gpu, data, ranks):
    path = data / "knn_data-with-attr.hdf5"
    run_on_gpu(gpu, path, "--source", "train", "--indices", "neighbors", ranks=ranks)
    reference.check("out.h5", load(path, "train"), load(path, "neighbors"))


def test_source_past_2_gib_reaches_every_rank(gpu):
    last = jobs.save_source_past_2_gib()
    run_on_gpu(gpu, "in.h5", ranks=2)
    assert (load("out.h5") == np.outer(last, last)).all()


def test_ranks_share_a_card_and_give_the_same_bits(gpu):
    job = jobs.mixed(1, "cuda")
    job.run(env=gpu)
    job.run(output="shared.h5", ranks=3, env={**gpu, "CUDA_VISIBLE_DEVICES": 0})
    job.check()
    assert same_bits("out.h5", "shared.h5")


@pytest.mark.parametrize("seed", [2, 3, 4, 5])
def test_options_combine_and_staging_keeps_the_bits(gpu, seed):
    job = jobs.mixed(seed, "cuda", vectors=300_000)
    assert not job.run(env=gpu).report["staged"]
    job.check()
    assert job.run("--device-memory", "1M", output="staged.h5", env=gpu).report["staged"]
    assert same_bits("out.h5", "staged.h5")


def test_cublas(gpu):
    job = jobs.plain(device="cuda", dim=40, length=32)
    report = job.run("--kernel", "cublas", env=gpu).report
    job.check()
    assert report["computed_on"][0].startswith("cublas sm_")


def test_stop_and_continue_keeps_the_bits(gpu):
    job = jobs.mixed(7, "cuda")
    job.run(output="whole.h5", env=gpu)
    done = job.stop_midway(env=gpu)
    report = job.run(env=gpu).report
    assert report["computed"] == report["batches"] - done
    assert same_bits("out.h5", "whole.h5")


@pytest.mark.parametrize("seed", [3, 5])
def test_solve_keeps_its_bits_when_staged_and_continued(gpu, seed):
    job = jobs.solving(jobs.mixed(seed, "cuda", vectors=300_000), ridge=0.5)
    failed = job.run(env=gpu, output="whole.h5").report["failed"]
    assert failed == job.check("whole.h5").sum()
    job.stop_midway(env=gpu)
    report = job.run("--device-memory", "1M", env=gpu).report
    assert (report["staged"], report["failed"]) == (True, failed)
    assert same_bits("out.h5", "whole.h5")
    gsyrk("verify", "out.h5", "--sample", 400)


@pytest.mark.parametrize("kernel", ["auto", "cublas"])
def test_solve_flags_and_counts(gpu, kernel):
    job = jobs.plain(device="cuda", dim=40, length=32, batches=900)
    job = jobs.solving(job, ridge=(np.arange(900) % 3).astype("f4"))
    assert job.run("--kernel", kernel, env=gpu).report["failed"] == 300
    assert np.array_equal(job.check(), job.options["ridge"] == 0)


@pytest.mark.parametrize(
    ("kind", "seed"), [(spectra.Eigh, 6), (spectra.Eigh, 7), (spectra.Eigh, 8), (spectra.Solve, 9)]
)
def test_further_results_keep_their_bits_when_staged_and_continued(gpu, kind, seed):
    job = spectra.mixed(kind, seed, "cuda", vectors=300_000)
    whole = job.run(env=gpu, output="whole.h5").report
    assert (whole["staged"], whole["failed"]) == (False, np.count_nonzero(job.check("whole.h5")))
    job.stop_midway(env=gpu)
    report = job.run("--device-memory", "1M", env=gpu).report
    assert (report["staged"], report["failed"]) == (True, whole["failed"])
    assert same_bits("out.h5", "whole.h5")
    assert job.verify() < 0.5


def test_ranks_get_the_response_and_write_vectors_for_matlab(gpu):
    y = np.random.default_rng(1).standard_normal((50, 3)).astype("f4")
    job = jobs.plain(device="cuda", dim=5, length=12, center="mean")
    job = spectra.having(spectra.Eigh, job, response=y, vectors="smallest:2", also="mean,count")
    job.run(env=gpu)
    job.check()
    report = job.run(output="out.mat", ranks=2, env=gpu, rank_env=own_host).report
    assert report["broadcast"] == "nccl"
    assert np.array_equal(load("out.mat", "vectors"), load("out.h5", "vectors").transpose(0, 2, 1))
    assert np.array_equal(load("out.mat", "solution"), load("out.h5", "solution"))


def test_continuing_on_another_device_is_recorded(gpu):
    job = jobs.mixed(9, "cpu")
    job.stop_midway()
    result = job.run("--device", "cuda", env=gpu)
    job.check()
    assert [tag.split()[0] for tag in result.report["computed_on"]] == ["cpu", "cuda"]
    assert any("computed on cpu and cuda" in note for note in result.messages("note"))
    gsyrk("verify", "out.h5", "--sample", 400)


@pytest.mark.parametrize(("seed", "ranks"), [(0, None), (1, 3), (2, None)])
def test_gemm(gpu, seed, ranks):
    job = products.mixed(seed, "cuda", ways=("each", "picked" if ranks else "each"))
    report = job.run(ranks=ranks, env=gpu, rank_env=own_host).report
    assert (report["device"], report["broadcast"]) == ("cuda", "nccl" if ranks else "none")
    job.check()


@pytest.mark.parametrize(("seed", "ways"), [(3, ("picked", "picked")), (5, ("2-D", "picked"))])
def test_gemm_stages_picked_pages_and_keeps_the_bits(gpu, seed, ways):
    job = products.mixed(seed, "cuda", pages=30_000, ways=ways)
    assert not job.run(env=gpu).report["staged"]
    job.check()
    assert job.run("--device-memory", "100K", output="staged.h5", env=gpu).report["staged"]
    assert same_bits("out.h5", "staged.h5")
