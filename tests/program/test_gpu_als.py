"""als and recommend on a real GPU. test_mock_gpu_als.py runs the same jobs on the mock."""

# ruff: noqa: F811 (the fixture gpu is imported)
import re

import models
import numpy as np
import pytest
import scipy.sparse
from launch import gsyrk
from models import assert_same, load, ratings, recommend, save
from test_gpu import gpu, own_host  # noqa: F401


def train(gpu, *more, **how):
    result = models.train(*more, device="cuda", env=gpu, **how)
    assert "error" in result.report or result.report["device"] == "cuda"
    return result


@pytest.mark.parametrize(
    "job",
    [
        ["--dim", 24, "--ridge", 2],
        ["--dim", 150, "--loss", "explicit", "--solver", "block", "--ridge", 0.05],
    ],
)
def test_four_ranks_over_nccl_give_the_bits_of_one(gpu, job):
    matrix = save(ratings(900, 300))
    train(gpu, *job)
    models.check(matrix)
    gsyrk("verify", "out.h5", "--sample", 300)
    result = train(gpu, *job, output="four.h5", ranks=4, rank_env=own_host)
    assert result.report["broadcast"] == "nccl", result.stderr
    assert_same("out.h5", "four.h5")


def test_ranks_divide_the_gram_matrix_of_many_users(gpu):
    """On GPUs that pays only for long chunks. Few of the users have ratings, so this is quick."""
    few = ratings(900, 300).tocoo()
    save(scipy.sparse.csr_array((few.data, (few.row * 4700, few.col)), (900 * 4700, 300)))
    job = ["--dim", 4, "--epochs", 1, "--loss", "ials", "--alpha", 1e-3]
    train(gpu, *job)
    shares = train(gpu, *job, output="two.h5", ranks=2, rank_env=own_host).report["shares"]
    assert_same("out.h5", "two.h5")
    assert sum(share["bytes_sent"] for share in shares) > (900 * 4700 + 2 * 300) * 4 * 4


def test_ranks_that_share_a_card_continue_to_the_same_bits(gpu):
    save(ratings(900, 300))
    job = ["--loss", "ials", "--dim", 13, "--holdout", 0.2, "--patience", 5]
    train(gpu, *job, output="whole.h5")
    train(gpu, *job, "--time-limit", 1e-6, code=75)
    report = train({**gpu, "CUDA_VISIBLE_DEVICES": 0}, *job, ranks=3).report
    assert (report["broadcast"], report["computed"]) == ("mpi", 3)
    assert_same("out.h5", "whole.h5")


def test_ratings_stream_in_the_least_memory_and_less_is_refused(gpu):
    save(ratings(4000, 600, 0.5))
    job = ["--epochs", 2]
    assert not train(gpu, *job).report["shares"][0]["streamed"]
    error = train(gpu, *job, "--device-memory", "1K", output="less.h5", code=2).error
    least = int(re.search(r"need (\d+)M of GPU memory", error)[1])
    report = train(gpu, *job, "--device-memory", f"{least + 4}M", output="least.h5").report
    assert report["shares"][0]["streamed"]
    assert_same("out.h5", "least.h5")


def test_continuing_on_another_device_is_recorded(gpu):
    matrix = save(ratings())
    job = ["--dim", 100, "--ridge", 2]
    block = models.train(*job, "--epochs", 2).report["settings"]["block"]
    report = train(gpu, *job).report
    assert [tag.split()[0] for tag in report["computed_on"]] == ["cpu", "cuda"]
    assert report["settings"]["block"] == block
    models.check(matrix)


def test_recommend(gpu):
    matrix = save(ratings(900, 300))
    models.train("--loss", "explicit", "--dim", 19, "--ridge", 0.05)
    job, how = ["--exclude", "in.h5:/ratings", "--top", 100], {"device": "cuda", "env": gpu}
    assert recommend(*job, **how).report["device"] == "cuda"
    models.check_top("out.h5", "top.h5", matrix)
    report = recommend(*job, output="four.h5", ranks=4, rank_env=own_host, **how).report
    assert report["broadcast"] == "nccl"
    assert all(np.array_equal(load("top.h5")[k], load("four.h5")[k]) for k in ("items", "scores"))
