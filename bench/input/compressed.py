#!/usr/bin/python3
"""What compression costs a job, against decompressing its input once.

Runs the same job on a plain and on a compressed file. The difference between them is divided by
the time that h5py takes to read the compressed file whole.
"""

import argparse
import resource
import subprocess
import tempfile
from collections.abc import Callable
from pathlib import Path
from typing import Any

import h5py
import numpy as np

LENGTH = 32


def processor_seconds() -> float:
    """Of this process and its finished children; other work on the machine does not count."""
    usages = map(resource.getrusage, (resource.RUSAGE_SELF, resource.RUSAGE_CHILDREN))
    return sum(usage.ru_utime + usage.ru_stime for usage in usages)


def best_of(repeats: int, action: Callable[[], object]) -> float:
    times = []
    for _ in range(repeats):
        start = processor_seconds()
        action()
        times.append(processor_seconds() - start)
    return min(times)


def save(path: Path, batches: int, virtual: bool = False, **storage: Any) -> None:
    random = np.random.default_rng(0)
    with h5py.File(path, "w") as file:
        file["source"] = random.standard_normal((10_000, 3), dtype=np.float32)
        indices = random.integers(10_000, size=(batches, LENGTH), dtype=np.int32)
        stored = file.create_dataset("part" if virtual else "indices", data=indices, **storage)
        if virtual:
            layout = h5py.VirtualLayout(indices.shape, indices.dtype)
            layout[...] = h5py.VirtualSource(stored)
            file.create_virtual_dataset("indices", layout)


def run_job(program: Path, path: Path) -> bytes:
    output = path.with_suffix(".out")
    command = [program, "gram", path, "-o", output, "--device=cpu", "--threads=1", "--quiet"]
    subprocess.run([str(word) for word in command], check=True)
    with h5py.File(output) as file:
        last = bytes(file["gram"][-1000:])
    output.unlink()
    return last


def read_once(path: Path) -> None:
    with h5py.File(path) as file:
        file["indices"][()]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--program", type=Path, default=Path("build/bin/gsyrk"))
    parser.add_argument("--mib", type=int, default=128, help="size of the indices")
    parser.add_argument("--repeats", type=int, default=3)
    options = parser.parse_args()
    batches = (options.mib << 20) // (4 * LENGTH)
    layouts: dict[str, dict[str, Any]] = {
        "gzip": {"compression": 1},
        "shuffle, gzip": {"compression": 1, "shuffle": True},
        "gzip, 16 MiB chunks": {"compression": 1, "chunks": (min(batches, 1 << 17), LENGTH)},
        "gzip, one chunk": {"compression": 1, "chunks": (batches, LENGTH)},
        "gzip, virtual": {"compression": 1, "virtual": True},
        "lzf": {"compression": "lzf"},
        "szip": {"compression": "szip"},
    }
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "in.h5")
        save(path, batches)
        expected = run_job(options.program, path)
        plain = best_of(options.repeats, lambda: run_job(options.program, path))
        print(f"{options.mib} MiB of indices; the job on a plain file takes {plain:.2f} s")
        print(f"{'stored as':20}{'job':>8}{'read once':>11}{'extra / once':>14}")
        for name, storage in layouts.items():
            save(path, batches, **storage)
            if run_job(options.program, path) != expected:
                raise SystemExit(f"{name}: the result differs from the plain file's")
            job = best_of(options.repeats, lambda: run_job(options.program, path))
            once = best_of(options.repeats, lambda: read_once(path))
            print(f"{name:20}{job:7.2f}s{once:10.2f}s{(job - plain) / once:13.2f}x")


if __name__ == "__main__":
    main()
