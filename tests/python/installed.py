"""What scripts/check-wheel asks of an installed wheel, with the newest NumPy and nothing else."""

import subprocess
import sys
from importlib import metadata
from pathlib import Path

import gsyrk
import numpy as np

assert gsyrk.__version__ == metadata.version("gsyrk")
assert {package.name for package in metadata.distributions()} == {"gsyrk", "numpy"}
files = {str(file) for file in metadata.files("gsyrk") if "dist-info" not in str(file)}
assert {"gsyrk/py.typed", "gsyrk/_native.pyi"} <= files
assert all(file.startswith("gsyrk/") or file.endswith("bin/gsyrk-import") for file in files)
assert "import" in metadata.metadata("gsyrk").get_all("Provides-Extra")

command = [Path(sys.executable).with_name("gsyrk-import"), "log.csv", "-o", "ratings.h5"]
refused = subprocess.run(command, capture_output=True, text=True)
assert (refused.returncode, "pip install 'gsyrk[import]'" in refused.stderr) == (2, True)

source = np.array([[1.0, 2.0], [3.0, 4.0]])
source.flags.writeable = False
assert gsyrk.gram(source, [[0, 1]]).tolist() == [[[10, 14], [14, 20]]]
assert gsyrk.gemm(source, source).tolist() == [[[7, 10], [15, 22]]]
solution, info = gsyrk.solve(source, [[0, 1]], rhs=[[1, 1]])
assert np.allclose(solution, [[-1, 1]])
assert info.tolist() == [0]
assert np.allclose(gsyrk.eigh(source, [[0]])[0], [[0, 5]])
print(f"gsyrk {gsyrk.__version__} works with NumPy {np.__version__}")
