"""Jobs on a real GPU. test_mock_gpu.py runs the same ones on the mock."""

import numpy as np
import products
import pytest
import reference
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
