"""Runs gsyrk solve on arrays in memory, for the examples beside this file."""

import subprocess
import tempfile
from pathlib import Path
from typing import Any

import h5py
import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.floating[Any]]


def solve(**options: Any) -> Floats:
    """Keywords are the command's options. The arrays among them are saved as its input."""
    with tempfile.TemporaryDirectory() as folder:
        job, result = Path(folder, "job.h5"), Path(folder, "solutions.h5")
        command = ["gsyrk", "solve", str(job), "-o", str(result), "--quiet"]
        with h5py.File(job, "w") as file:
            for name, value in options.items():
                is_array = isinstance(value, np.ndarray)
                if is_array:
                    file[name] = value
                command += ["--" + name.replace("_", "-"), name if is_array else str(value)]
        subprocess.run(command, check=True)
        with h5py.File(result) as file:
            if flagged := np.count_nonzero(file["info"]):
                raise np.linalg.LinAlgError(f"{flagged} systems have no solution")
            return np.asarray(file["solution"])
