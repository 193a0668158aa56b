"""Runs the gsyrk program, alone or under mpirun."""

import contextlib
import functools
import json
import os
import subprocess
import time
from dataclasses import dataclass
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
BIN = Path(os.environ.get("GSYRK_BIN_DIR", ROOT / "build/bin")).resolve()
PROGRAM = BIN / "gsyrk"
TESTING = BIN.parent / "lib/testing"
DATA = Path(os.environ["GSYRK_DATA"]).resolve() if os.environ.get("GSYRK_DATA") else None
DIGITS = ROOT / "examples/digits.h5"

MPI_SETTINGS = {
    "OMPI_ALLOW_RUN_AS_ROOT": "1",
    "OMPI_ALLOW_RUN_AS_ROOT_CONFIRM": "1",
    "OMPI_MCA_rmaps_base_oversubscribe": "1",
    "PRTE_MCA_rmaps_default_mapping_policy": ":oversubscribe",  # the same, for Open MPI 5
    "OMPI_MCA_mpi_yield_when_idle": "1",
    # Shared memory only, and no grace period after a non-zero exit: each saves most of a run.
    "OMPI_MCA_pml": "ob1",
    "OMPI_MCA_btl": "self,vader",
    "OMPI_MCA_odls_base_sigkill_timeout": "0",
    # Open MPI's survey of buses, displays and caches is a third of what remains.
    "HWLOC_PLUGINS_PATH": os.devnull,
    "HWLOC_COMPONENTS": "-linuxio,-x86",
}


@dataclass
class Result:
    code: int
    stdout: str
    stderr: str

    @property
    def report(self):
        """What --json printed."""
        return json.loads(self.stdout)

    def messages(self, label):
        """The program's own lines of one kind: "error", "warning" or "note"."""
        start = f"gsyrk: {label}: "
        return [line[len(start) :] for line in self.stderr.splitlines() if line.startswith(start)]

    @property
    def error(self):
        """The error message, of which there must be exactly one."""
        assert len(self.messages("error")) == 1, self.stderr
        return self.messages("error")[0]


def command_line(program, arguments, ranks, env, rank_env):
    """With ranks=None there is no launcher. `env` and rank_env(rank) reach the ranks alone."""

    def one(rank):
        settings = {**(env or {}), **(rank_env(rank) if rank_env else {})}
        prefix = ["env", *(f"{k}={v}" for k, v in settings.items())] if settings else []
        return [*prefix, program, *arguments]

    if ranks is None:
        line = one(0)
    elif rank_env is None:
        line = ["mpirun", "-n", ranks, *one(0)]
    else:
        line = ["mpirun"]
        for rank in range(ranks):
            line += [*([":"] if rank else []), "-n", 1, *one(rank)]
    return [word if isinstance(word, bytes) else str(word) for word in line]


def start(*arguments, ranks=None, env=None, rank_env=None, program=PROGRAM, **options):
    """Starts the program. Other keywords go to Popen."""
    mpi = {k: v for k, v in MPI_SETTINGS.items() if ranks or k != "OMPI_MCA_btl"}
    streams = {"stdin": subprocess.DEVNULL, "stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
    return subprocess.Popen(
        command_line(program, arguments, ranks, env, rank_env),
        env={**os.environ, **mpi},
        encoding="utf-8",
        **{**streams, **options},
    )


def finish(process, code=0, timeout=120):
    """Waits for the program, and checks its exit code unless `code` is None."""
    try:
        stdout, stderr = process.communicate(timeout=timeout)
    except subprocess.TimeoutExpired:
        process.terminate()
        process.kill()
        raise
    assert code in (None, process.returncode), f"exit {process.returncode}\n{stderr}"
    return Result(process.returncode, stdout, stderr)


def gsyrk(*arguments, code=0, timeout=120, **options):
    """Runs the program to its end: gsyrk("gram", "in.h5", "-o", "out.h5", ranks=3)."""
    return finish(start(*arguments, **options), code, timeout)


def faults(call=None, fault=None, at=1, join=0, **settings):
    """The environment that preloads faults.c: faults("write", errno.EIO, at=3, count=1).

    Tests set a job's pace by its writes, so by default each block has its own. With join=None
    they are joined as usual.
    """
    settings = {"call": call, "at": at, **settings}
    named = {f"FAULT_{k.upper()}": v for k, v in settings.items() if v is not None}
    sanitizer = os.environ.get("ASAN_OPTIONS", "") + ":verify_asan_link_order=0"
    preload = {"LD_PRELOAD": TESTING / "libgsyrk_faults.so", "ASAN_OPTIONS": sanitizer}
    joining = {} if join is None else {"GSYRK_JOIN_BYTES": join}
    return {**preload, "FAULT": fault, **named, **joining}


def mock(**settings):
    """The environment that puts the mock in place of the CUDA plug-in."""
    path = os.pathsep.join(filter(None, [str(TESTING), os.environ.get("LD_LIBRARY_PATH")]))
    return {"LD_LIBRARY_PATH": path, **{f"MOCK_{k.upper()}": v for k, v in settings.items()}}


def wait_until(condition, seconds=60):
    deadline = time.monotonic() + seconds
    while not condition():
        assert time.monotonic() < deadline, "it never happened"
        time.sleep(0.005)


def children_of(pid):
    try:
        lists = list(Path(f"/proc/{pid}/task").glob("*/children"))
        return [int(child) for children in lists for child in children.read_text().split()]
    except OSError:  # it has just ended
        return []


def ranks_of(launcher):
    """The process ids of the ranks that this mpirun has started so far."""
    children = children_of(launcher.pid)
    return children if is_open_mpi() else [pid for proxy in children for pid in children_of(proxy)]


@functools.cache
def mpirun_version():
    return subprocess.check_output(["mpirun", "--version"], text=True)


def is_open_mpi():
    """The other launcher is MPICH's Hydra, which starts its ranks through a proxy."""
    return "HYDRA" not in mpirun_version()


def send(pid, number):
    """Signals a process that may have ended."""
    with contextlib.suppress(ProcessLookupError):
        os.kill(pid, number)


def state_of(pid):
    """The letter that ps shows; X for a process that is gone."""
    try:
        return Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()[0]
    except OSError:
        return "X"


@functools.cache
def hdf5_library():
    """The file name of the program's HDF5, such as libhdf5_openmpi.so.103."""
    linked = subprocess.check_output(["ldd", PROGRAM], text=True).split()
    return next(word for word in linked if word.startswith("libhdf5"))
