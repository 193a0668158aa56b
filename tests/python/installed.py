"""What scripts/check-wheel asks of an installed wheel, with the newest NumPy and nothing else."""

from importlib import metadata

import gsyrk
import numpy as np

assert gsyrk.__version__ == metadata.version("gsyrk")
assert {package.name for package in metadata.distributions()} == {"gsyrk", "numpy"}
files = {str(file) for file in metadata.files("gsyrk") if "dist-info" not in str(file)}
assert {"gsyrk/py.typed", "gsyrk/_native.pyi"} <= files
assert all(file.startswith("gsyrk/") for file in files)

source = np.array([[1.0, 2.0], [3.0, 4.0]])
source.flags.writeable = False
assert gsyrk.gram(source, [[0, 1]]).tolist() == [[[10, 14], [14, 20]]]
assert gsyrk.gemm(source, source).tolist() == [[[7, 10], [15, 22]]]
solution, info = gsyrk.solve(source, [[0, 1]], rhs=[[1, 1]])
assert np.allclose(solution, [[-1, 1]])
assert info.tolist() == [0]
assert np.allclose(gsyrk.eigh(source, [[0]])[0], [[0, 5]])
print(f"gsyrk {gsyrk.__version__} works with NumPy {np.__version__}")
