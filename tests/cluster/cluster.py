"""What a user of the test cluster does, and what its administrator can see."""

import contextlib
import os
import re
import subprocess
import time
from pathlib import Path

import h5py
import numpy as np

ROOT = Path(__file__).resolve().parents[2]


def run(*command):
    return subprocess.run(command, stdout=subprocess.PIPE, text=True, check=True, timeout=90).stdout


def wait_for(what, condition, interval=0.1):
    deadline = time.monotonic() + 90
    while not (result := condition()):
        assert time.monotonic() < deadline, f"gave up waiting for {what}"
        time.sleep(interval)
    return result


class Input:
    """Small whole numbers, so that the right answer is exact in f32."""

    def __init__(self, path, vectors, dim, batches, length):
        random = np.random.default_rng(4)
        self.source = random.integers(-4, 5, (vectors, dim), dtype="i1").astype("f4")
        self.indices = random.integers(vectors, size=(batches, length), dtype="i4")
        with h5py.File(path, "w") as file:
            file["source"], file["indices"] = self.source, self.indices

    def check(self, *outputs):
        """The outputs, end to end, hold every batch's matrix."""
        grams = []
        for output in outputs:
            with h5py.File(output) as file:
                grams.extend(file["gram"][:])
        for gram, indices in zip(grams, self.indices, strict=True):
            vectors = self.source[indices]
            assert np.array_equal(gram, vectors.T @ vectors)


class Job:
    """A script from jobs/, submitted with only its account and partition changed."""

    def __init__(self, script, *arguments, sbatch=()):
        text = (ROOT / "jobs" / f"{script}.sbatch").read_text()
        edited = text.replace("=ACCOUNT", "=physics").replace("=PARTITION", "=test")
        Path("job.sbatch").write_text(edited)
        self.id = run("sbatch", "--parsable", *sbatch, "job.sbatch", *arguments).strip()

    def field(self, name):
        """One value for each task of an array."""
        return re.findall(rf"\b{name}=(\S+)", run("scontrol", "show", "job", self.id))

    def wait(self):
        """The distinct exit codes, once it has left the queue."""
        wait_for(f"job {self.id}", lambda: not run("squeue", "--noheader", f"--jobs={self.id}"))
        return set(self.field("ExitCode"))

    def log(self):
        return "".join(path.read_text() for path in Path().glob(f"slurm-{self.id}[._]*"))


def ranks():
    """The /proc folders of the running gsyrk processes. The cluster sees only its own."""
    found = []
    for process in Path("/proc").glob("[0-9]*"):
        with contextlib.suppress(OSError):
            if (process / "comm").read_text() == "gsyrk\n":
                found.append(process)
    return found


def on_node(node, command):
    return run(ROOT / "tests/cluster/remote-shell", node, command)


def signal_all(processes, number):
    for process in processes:
        with contextlib.suppress(ProcessLookupError):
            os.kill(int(process.name), number)
