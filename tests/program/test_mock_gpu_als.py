"""Training's path through GPUs, on a mock: the all-gather, and failures."""

import models
import pytest
from launch import gsyrk, mock
from models import assert_same, load, ratings, save
from test_gpu_als import *  # noqa: F403
from test_mock_gpu import fault_on


@pytest.fixture
def gpu():
    return mock()


@pytest.fixture
def whole():
    save(ratings())
    models.train(output="whole.h5", device="cuda", env=mock())


@pytest.mark.usefixtures("whole")
def test_mpi_stands_in_if_nccl_cannot_start():
    result = models.train(device="cuda", **fault_on(1, "group_load"))
    assert result.report["broadcast"] == "mpi"
    assert result.messages("warning")[0].startswith("NCCL did not start")
    assert_same("out.h5", "whole.h5")


@pytest.mark.usefixtures("whole")
@pytest.mark.parametrize(("fault", "at"), [("group_gather", 6), ("stall", 14), ("solve", 6)])
def test_a_failing_gpu_ends_all_ranks_and_keeps_the_checkpoint(fault, at):
    how = {"device": "cuda", "code": 1, **fault_on(1, fault, at)}
    error = models.train("--checkpoint", 0, "--timeout", 5, **how).error
    assert ("had no answer for 1 s" if fault == "stall" else f"mock {fault} failed") in error
    assert 0 < models.train(device="cuda", env=mock()).report["computed"] < 4
    assert_same("out.h5", "whole.h5")


@pytest.mark.usefixtures("whole")
def test_a_failed_solve_keeps_the_last_good_epoch():
    error = models.train(device="cuda", code=1, **fault_on(2, "indefinite", 3)).error
    good = len(load("out.h5.partial")["loss"])
    assert error.startswith(f"in epoch {good + 1}, the system of ")
    assert f"out.h5.partial keeps the model after epoch {good}" in error
    gsyrk("verify", "out.h5", "--sample", 70)
    assert models.train(device="cuda", env=mock()).report["computed"] == 4 - good < 4
    assert_same("out.h5", "whole.h5")


def test_mpi_gathers_more_than_its_pinned_memory_holds_and_reports_a_failed_copy():
    """Most of the users have no ratings, so that their 20 MB of factors take little time."""
    matrix = ratings()
    matrix.resize(320_000, 70)
    save(matrix)
    job = ["--dim", 16, "--epochs", 1]
    models.train(*job, output="whole.h5", device="cuda", env=mock())
    shares = models.train(*job, device="cuda", env=mock(), ranks=3).report["shares"]
    assert max(share["bytes_sent"] for share in shares) > (16 << 20) / 3
    assert_same("out.h5", "whole.h5")
    how = {"ranks": 3, "rank_env": lambda rank: mock(fault="copy" * (rank == 1), fault_at=14)}
    assert (
        "mock copy failed"
        in models.train(*job, output="failed.h5", device="cuda", code=1, **how).error
    )
