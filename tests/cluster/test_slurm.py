"""Every script in jobs/, through a real Slurm."""

import json
import re
import signal
import subprocess
import time
from pathlib import Path

import h5py
import numpy as np
import pytest
from cluster import ROOT, Input, Job, ranks, run, signal_all, wait_for

# Names that a careless script would split, expand or run.
INPUT = "my input's *.h5"
OUTPUT = 'out  "$(put)" %j.h5'
# The nodes' GPUs are make-believe. The last --device wins over the script's own.
ON_CPU = "--device", "cpu", "--threads", "1"

# The number of ranks and the nodes that each script asks for.
SHAPES = {
    "gpu-node": (4, "node1"),
    "many-nodes-srun": (8, "node[1-2]"),
    "many-nodes-mpirun": (8, "node[1-2]"),
    "cpu": (2, "node1"),
    "requeue": (4, "node1"),
}


@pytest.fixture
def small():
    return Input(INPUT, vectors=500, dim=12, batches=1001, length=32)


@pytest.fixture
def slow():
    """Lasts long enough to be caught in the middle."""
    return Input(INPUT, vectors=500, dim=256, batches=1024, length=512)


def batches_done():
    status = subprocess.run(["gsyrk", "status", OUTPUT, "--json"], capture_output=True, timeout=90)
    assert status.returncode != 0, "the job was too quick to catch"
    return json.loads(status.stdout)["done"] if status.returncode == 75 else 0


def freeze_midway():
    """Lets the ranks run in short spells, until some batches are saved, and leaves them stopped."""
    wait_for("the partial file", Path(f"{OUTPUT}.partial").exists, interval=0.002)
    frozen = ranks()

    def spell():
        signal_all(frozen, signal.SIGCONT)
        time.sleep(0.03)
        signal_all(frozen, signal.SIGSTOP)
        return batches_done()

    wait_for("saved batches", spell, interval=0)
    return frozen


def was_warned(rank):
    try:
        pending = re.search(r"ShdPnd:\s*(\w+)", (rank / "status").read_text())[1]
    except OSError:
        return True  # Slurm wakes the ranks that it signals itself, and this one has left
    return int(pending, 16) >> (signal.SIGUSR1 - 1) & 1


def reach_time_limit(job):
    """Cuts the job's time so that Slurm warns it, which takes Slurm up to 30 seconds to notice."""
    frozen = freeze_midway()
    run("scontrol", "update", f"JobId={job.id}", "TimeLimit=2")
    wait_for("Slurm's warning", lambda: all(map(was_warned, frozen)))
    signal_all(frozen, signal.SIGCONT)


def computed_by_last_run(job):
    return int(re.findall(r'"computed": (\d+)', job.log())[-1])


def test_every_script_is_tested():
    assert {script.stem for script in (ROOT / "jobs").iterdir()} == {
        *SHAPES,
        "array",
        "recommender",
    }


def test_mpirun_starts_without_the_component_that_takes_its_signal(tmp_path):
    """With PoCL installed, hwloc's OpenCL component makes mpirun drop SIGUSR1."""
    (tmp_path / "mpirun").write_text('#!/bin/sh\necho "$HWLOC_COMPONENTS"\n')
    (tmp_path / "mpirun").chmod(0o755)
    command = "/bin/bash", ROOT / "jobs/many-nodes-mpirun.sbatch", "gram"
    for given, wanted in ("", "-opencl\n"), ("-x86", "-x86,-opencl\n"):
        env = {"PATH": str(tmp_path), "HWLOC_COMPONENTS": given}
        assert subprocess.check_output(command, env=env, text=True) == wanted


def test_ranks_of_a_node_see_each_others_gpus():
    """--gpus-per-task hides them, and NCCL then fails to set up peer-to-peer copies."""
    for script in SHAPES:
        assert "--gpus-per-task" not in (ROOT / f"jobs/{script}.sbatch").read_text()


@pytest.mark.parametrize("script", SHAPES)
def test_script_computes_the_job(script, small):
    job = Job(script, "gram", INPUT, "-o", OUTPUT, *ON_CPU, "--json", "--quiet")
    assert job.wait() == {"0:0"}
    small.check(OUTPUT)
    # A PMIx that was built without munge, as conda-forge's is, adds warnings to the log.
    [report] = re.findall(r"^\{.*", job.log(), re.M)
    assert (json.loads(report)["ranks"], *job.field("NodeList")) == SHAPES[script]


def test_the_wrong_mpi_plug_in_is_not_silent(small, monkeypatch):
    """Open MPI refuses to start, and under MPICH each task warns."""
    monkeypatch.setenv("SLURM_MPI_TYPE", "none")
    job = Job("cpu", "gram", INPUT, "-o", OUTPUT, *ON_CPU)
    job.wait()
    assert re.search("not built with SLURM's PMI|a job of its own", job.log()), job.log()


def test_gpu_script_does_not_settle_for_the_cpu(small):
    if Path("/dev/nvidiactl").exists():
        pytest.skip("this machine has a real GPU")
    job = Job("gpu-node", "gram", INPUT, "-o", OUTPUT)
    assert job.wait() != {"0:0"}
    assert "cuda" in job.log().lower()
    assert not Path(OUTPUT).exists()


def test_recommender_trains_on_two_nodes_and_lists_what_was_not_rated(monkeypatch):
    with h5py.File(INPUT, "w") as file:  # user u has rated items u and u + 1, of 9
        rated = (np.arange(18) + 1) // 2 % 9
        file.create_group("ratings").update(indptr=range(0, 19, 2), indices=rated, data=[1.0] * 18)
    monkeypatch.setenv("DEVICE", "cpu")
    monkeypatch.setenv("TOP", "7")
    two = "--nodes=2", "--ntasks-per-node=1", "--cpus-per-task=1"
    job = Job("recommender", INPUT, "my model.h5", OUTPUT, "--dim", "3", sbatch=two)
    assert job.wait() == {"0:0"}, job.log()
    assert "on 2 ranks" in job.log()
    with h5py.File(OUTPUT) as file:
        assert (np.sort(np.hstack([file["items"], rated.reshape(9, 2)])) == range(9)).all()


def test_array_covers_each_batch_once_and_one_task_can_be_run_again(small):
    arguments = "my parts", "gram", INPUT, *ON_CPU
    parts = [Path(f"my parts/part-{part}-of-8.h5") for part in range(8)]
    assert Job("array", *arguments).wait() == {"0:0"}
    small.check(*parts)

    parts[3].unlink()
    assert Job("array", *arguments, sbatch=["--array=3"]).wait() == {"0:0"}
    small.check(*parts)

    beyond = Job("array", *arguments, sbatch=["--array=8"])
    assert beyond.wait() == {"2:0"}
    assert "Set PARTS" in beyond.log()


def test_job_is_signalled_requeued_and_finishes(slow):
    job = Job("requeue", "gram", INPUT, "-o", OUTPUT, *ON_CPU, "--json")
    reach_time_limit(job)
    assert job.wait() == {"0:0"}
    assert job.field("Restarts") != ["0"]
    assert "exit code 75" in job.log()
    assert computed_by_last_run(job) < len(slow.indices)
    slow.check(OUTPUT)


def test_mpirun_job_stops_at_the_limit_and_continues_in_another_shape(slow):
    arguments = "gram", INPUT, "-o", OUTPUT, *ON_CPU, "--json"
    job = Job("many-nodes-mpirun", *arguments, sbatch=["--ntasks-per-node=1"])
    reach_time_limit(job)
    assert job.wait() == {"75:0"}
    job = Job("cpu", *arguments)
    assert job.wait() == {"0:0"}
    assert 0 < computed_by_last_run(job) < len(slow.indices)
    slow.check(OUTPUT)


def test_cancelled_job_is_not_requeued(slow):
    job = Job("requeue", "gram", INPUT, "-o", OUTPUT, *ON_CPU)
    freeze_midway()
    run("scancel", job.id)
    job.wait()
    assert job.field("JobState") + job.field("Restarts") == ["CANCELLED", "0"]


def test_job_that_is_stopped_by_hand_is_not_requeued(slow):
    job = Job("requeue", "gram", INPUT, "-o", OUTPUT, *ON_CPU)
    frozen = freeze_midway()
    run("scancel", "--signal=USR1", job.id)
    wait_for("the signal", lambda: all(map(was_warned, frozen)))
    signal_all(frozen, signal.SIGCONT)
    assert job.wait() == {"75:0"}
    assert job.field("Restarts") == ["0"]


def test_failed_job_is_not_requeued():
    job = Job("requeue", "gram", "missing.h5", "-o", OUTPUT, *ON_CPU)
    assert job.wait() == {"2:0"}
    assert job.field("Restarts") == ["0"]
    assert "missing.h5" in job.log()


def test_requeues_are_limited(small, monkeypatch):
    monkeypatch.setenv("MAX_REQUEUES", "0")
    job = Job("requeue", "gram", INPUT, "-o", OUTPUT, *ON_CPU, "--time-limit", "0")
    assert job.wait() == {"75:0"}
    assert "Not finished after 0 requeues" in job.log()
