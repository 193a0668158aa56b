"""Lists that are slow to decompress wait beside the output for the second pass."""

import errno
import shutil
import signal
from pathlib import Path

import h5py
import launch
import numpy as np
import pytest
from reference import load

BATCHES, LENGTH = 64, 2**13
PICKS = np.arange(BATCHES) % 7


@pytest.fixture(scope="module")
def path(tmp_path_factory):
    path = tmp_path_factory.mktemp("spool") / "in.h5"
    with h5py.File(path, "w") as file:
        file["source"] = np.arange(7, dtype="f4")[:, None]
        indices = file.create_dataset(
            "indices", (BATCHES, LENGTH), "i8", chunks=(8, LENGTH), compression="lzf"
        )
        rows = np.full(indices.chunks, -1)
        for first in range(0, BATCHES, 8):
            rows[:, -1] = PICKS[first : first + 8]
            indices[first : first + 8] = rows
    return path


def start(path, **how):
    return launch.start("gram", path, "-o", "out.h5", "--device", "cpu", "--threads", 1, **how)


def check(process):
    launch.finish(process)
    assert np.array_equal(load("out.h5").ravel(), PICKS**2)
    assert [found.name for found in Path().glob("out*")] == ["out.h5"]


def test_the_second_pass_leaves_the_input_alone(path):
    shutil.copy(path, "in.h5")
    process = start("in.h5", env=launch.faults("rename", f"signal{signal.SIGSTOP:d}", count=1))
    launch.wait_until(lambda: launch.state_of(process.pid) == "T")
    Path("in.h5").write_bytes(b"")
    process.send_signal(signal.SIGCONT)
    check(process)


@pytest.mark.parametrize(("call", "at", "ranks"), [("write", 2, None), ("reserve", 1, 2)])
def test_the_output_comes_first_under_a_quota(path, call, at, ranks):
    check(start(path, ranks=ranks, env=launch.faults(call, errno.EDQUOT, at, count=1)))
