#!/usr/bin/python3
"""What each file format costs a job that does little besides reading its source.

Prints the job's processor time over that with a contiguous HDF5 source. For a deflated source, it
prints the extra time over that in which NumPy or SciPy loads the file.
"""

import argparse
import subprocess
import tempfile
from collections.abc import Callable
from functools import partial
from pathlib import Path

import h5py
import numpy as np
import scipy.io
from compressed import best_of
from numpy.typing import NDArray

Floats = NDArray[np.float32]
Saver = Callable[[Path, Floats], object]


def save_hdf5(path: Path, source: Floats) -> None:
    with h5py.File(path, "w") as file:
        file["source"] = source


def save_fvecs(path: Path, source: Floats) -> None:
    np.insert(source.view(np.int32), 0, source.shape[1], axis=1).tofile(path)


def save_mat(path: Path, source: Floats, compress: bool) -> None:
    scipy.io.savemat(path, {"source": source.T}, do_compression=compress)


PLAIN: dict[str, Saver] = {
    "x.h5": save_hdf5,
    "x.npy": np.save,
    "fortran.npy": lambda path, source: np.save(path, np.asfortranarray(source)),
    "x.npz": np.savez,
    "x.fvecs": save_fvecs,
    "v6.mat": partial(save_mat, compress=False),
}
DEFLATED: dict[str, Saver] = {
    "deflated.npz": np.savez_compressed,
    "fortran.npz": lambda path, source: np.savez_compressed(path, np.asfortranarray(source)),
    "v7.mat": partial(save_mat, compress=True),
}


def run_job(program: Path, source: Path, lists: Path, threads: int) -> bytes:
    output = source.with_name("out.h5")
    job = ["gram", source, "--indices", lists, "--form=inner", "-o", output, "--device=cpu"]
    subprocess.run([program, *map(str, job), f"--threads={threads}", "--quiet"], check=True)
    with h5py.File(output) as file:
        results = bytes(file["gram"][:])
    output.unlink()
    return results


def load(path: Path) -> object:
    return scipy.io.loadmat(path) if path.suffix == ".mat" else np.load(path)["arr_0"]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--program", type=Path, default=Path("build/bin/gsyrk"))
    parser.add_argument("--mib", type=int, default=256, help="size of the source")
    parser.add_argument("--dim", type=int, default=96)
    parser.add_argument("--threads", type=int, default=1)
    parser.add_argument("--repeats", type=int, default=3)
    options = parser.parse_args()
    random = np.random.default_rng(0)
    source = random.random(((options.mib << 18) // options.dim, options.dim), np.float32)
    with tempfile.TemporaryDirectory() as folder:
        lists = Path(folder, "lists.npy")
        np.save(lists, random.integers(len(source), size=(100, 4)))
        expected, plain = None, 0.0
        for name, save in (PLAIN | DEFLATED).items():
            path = Path(folder, name)
            save(path, source)
            job = partial(run_job, options.program.resolve(), path, lists, options.threads)
            results, seconds = job(), best_of(options.repeats, job)
            expected, plain = expected or results, plain or seconds
            if results != expected:
                raise SystemExit(f"{name}: the result differs from the HDF5 file's")
            if name in PLAIN:
                print(f"{name:14}{seconds:6.2f} s {seconds / plain:6.2f} x HDF5's")
            else:
                once = best_of(options.repeats, partial(load, path))
                print(f"{name:14}{seconds:6.2f} s {(seconds - plain) / once:6.2f} x loading it")
            path.unlink()


if __name__ == "__main__":
    main()
