"""What the tests of input files share: a small job, and the two ways in which a run may end."""

import resource
import shlex
from pathlib import Path
from types import SimpleNamespace

import h5py
import launch
import numpy as np
import reference

# Small whole numbers: every stored type holds them, and every sum of products is exact.
SOURCE = np.random.default_rng(1).integers(0, 9, (7, 3)).astype("f4")
INDICES = np.array([[0, 2, 6, 2], [1, 3, 5, 4], [6, 5, 0, 1], [3, 3, 2, 0], [4, 1, 6, 5]], "i4")
WEIGHTS = np.random.default_rng(2).integers(-3, 4, INDICES.shape).astype("f4")
OFFSETS = np.array([0, 3, 3, 11, 12, 20])


def clean(source=SOURCE, indices=INDICES, **options):
    """The matrices of the same job on plain arrays."""
    return reference.gram(source, indices, **options)["gram"][0]


def run(command, ranks=1, verb="gram", **options):
    arguments = [verb, *shlex.split(command), "--device=cpu", "--threads=1"]
    return launch.gsyrk(*arguments, ranks=ranks if ranks > 1 else None, **options)


def reads(command, ranks=1, **options):
    """Runs a job into out.h5. Returns its datasets and its summary."""
    summary = run(f"{command} -o out.h5", ranks, **options).stderr
    with h5py.File("out.h5") as file:
        return SimpleNamespace(
            summary=summary, **{name: file[name][()] for name in set(file) - {"gsyrk"}}
        )


def is_same_job(command, ranks=1, **options):
    """The finished out.h5 is accepted as this job's, so every input has the same values' hash."""
    assert "with nothing to compute" in run(f"{command} -o out.h5", ranks, **options).stderr


def cap_memory():
    if b"__asan_init" not in launch.PROGRAM.read_bytes():  # which reserves terabytes of addresses
        resource.setrlimit(resource.RLIMIT_AS, (1 << 30, 1 << 30))


def folder_contents():
    return {path: path.is_file() and path.read_bytes() for path in Path().iterdir()}


def refuses(command, *words, output="out.h5", **options):
    """Exit 2, one message that holds all the words, and no file made or changed."""
    before = folder_contents()
    result = run(f"{command} -o {output}", code=2, **options)
    assert "HDF5-DIAG" not in result.stderr
    assert result.error.isprintable()
    for word in words:
        assert word in result.error
    assert folder_contents() == before
    return result.error
