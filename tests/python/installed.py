"""What scripts/check-wheel asks of a wheel. It installs the wheel, and this file, in one folder."""

import re
import subprocess
import sys
from importlib import metadata, util
from pathlib import Path
from types import SimpleNamespace

import gsyrk
import numpy as np

HERE = Path(__file__).resolve().parent
FILES = {str(file) for file in metadata.files("gsyrk") if "dist-info" not in str(file)}
PLUGIN = "gsyrk/libgsyrk_cuda.so"
GPU = PLUGIN in FILES and Path("/dev/nvidiactl").exists()

# Each runs in a process of its own, since the order in which libraries are loaded matters.
WITH_TORCH = """
import sys, {}
from installed import loaded

device = sys.argv[1]
source, lists = torch.randn(5000, 200, device=device), torch.randint(5000, (64, 300), device=device)
for kernel in ("auto", "cublas") if device == "cuda" else ("auto",) * 3:
    picked = source[lists].double()
    wanted = picked.mT @ picked + 50 * torch.eye(200, device=device)
    gram = gsyrk.gram(source, lists, ridge=50, kernel=kernel)
    solution, _ = gsyrk.solve(source, lists, ridge=50, rhs=1, kernel=kernel)
    assert (gram - wanted).norm() < 1e-5 * wanted.norm()
    wanted = torch.linalg.solve(wanted, picked.sum(1))
    assert (solution - wanted).norm() < 1e-4 * wanted.norm()
import gsyrk.torch
wanted = torch.zeros_like(source).index_add(0, lists.ravel(), 2 * source[lists.ravel()])
gsyrk.torch.gram(source.requires_grad_(), lists).diagonal(0, 1, 2).sum().backward()
assert (source.grad - wanted).norm() < 1e-5 * wanted.norm()
assert len(loaded("libgomp")) <= 1, loaded("libgomp")
print(*loaded("libcublas[.]|libcusolver" if device == "cuda" else "lib[gi]?omp"))
"""

WITH_JAX = """
import sys, gsyrk.jax, jax

jax.config.update("jax_platforms", sys.argv[1])
source, lists = jax.numpy.array([[1.0, 2.0], [3.0, 4.0]]), jax.numpy.array([[0, 1, 1]])
trace, gradient = jax.jit(jax.value_and_grad(lambda x: gsyrk.jax.gram(x, lists)[0].trace()))(source)
assert (trace, gradient.tolist()) == (55, [[2, 4], [12, 16]])
print(gradient.device)
"""


def loaded(pattern):
    """The files of this process's libraries whose names begin so."""
    return sorted(set(re.findall(rf" (/.*/(?:{pattern}).*)", Path("/proc/self/maps").read_text())))


def output_of(program, *arguments):
    command = [sys.executable, "-c", program, *arguments]
    return subprocess.run(command, stdout=subprocess.PIPE, text=True, check=True).stdout.strip()


def check_contents():
    assert Path(gsyrk.__file__).resolve().is_relative_to(HERE)
    assert gsyrk.__version__ == metadata.version("gsyrk")
    assert "-abi3-manylinux_" in metadata.distribution("gsyrk").read_text("WHEEL")
    assert [need for need in metadata.requires("gsyrk") if "extra" not in need] == ["numpy>=1.24"]
    assert {"gsyrk/py.typed", "gsyrk/_native.pyi", "gsyrk/libgomp.so.1"} <= FILES
    assert all(file.startswith("gsyrk/") or file.endswith("bin/gsyrk-import") for file in FILES)


def check_importer():
    assert "import" in metadata.metadata("gsyrk").get_all("Provides-Extra")
    Path("log.csv").write_text("user,item\nann,tea\n")
    command = [HERE / "bin/gsyrk-import", "log.csv", "-o", "ratings.h5"]
    done = subprocess.run(command, capture_output=True, text=True)
    if util.find_spec("h5py") and util.find_spec("pyarrow"):
        assert (done.returncode, Path("ratings.h5").exists()) == (0, True), done.stderr
    else:
        assert (done.returncode, "pip install 'gsyrk[import]'" in done.stderr) == (2, True)


def check_functions():
    source = np.array([[1.0, 2.0], [3.0, 4.0]])
    source.flags.writeable = False
    assert gsyrk.gram(source, [[0, 1]]).tolist() == [[[10, 14], [14, 20]]]
    assert gsyrk.gemm(source, source).tolist() == [[[7, 10], [15, 22]]]
    solution, info = gsyrk.solve(source, [[0, 1]], rhs=[[1, 1]])
    assert np.allclose(solution, [[-1, 1]])
    assert info.tolist() == [0]
    assert np.allclose(gsyrk.eigh(source, [[0]])[0], [[0, 5]])
    print(f"gsyrk {gsyrk.__version__} works with NumPy {np.__version__}")


def check_plugin():
    """ALS reaches the GPU without PyTorch or CuPy."""
    assert b"$ORIGIN/../nvidia/cu" in Path(gsyrk.__file__).with_name(Path(PLUGIN).name).read_bytes()
    entries = np.arange(200)
    ratings = SimpleNamespace(format="coo", tocsr=None, shape=(40, 31))  # SciPy may be missing too
    ratings.row, ratings.col, ratings.data = entries // 5, entries * 7 % 31, 1.0 + entries % 3
    if not GPU:
        try:
            gsyrk.ALS(device="cuda").fit(ratings)
        except RuntimeError as error:
            assert loaded("libgsyrk_cuda"), error
            print(f"the CUDA back end loads, and says: {error}")
        return
    on = {
        device: gsyrk.ALS(dim=8, ridge=1, epochs=2, solver="exact", device=device).fit(ratings)
        for device in ("cpu", "cuda")
    }
    assert np.allclose(on["cuda"].items, on["cpu"].items, atol=1e-3)
    print("ALS trains on the GPU")


def check_torch():
    for imports in "gsyrk, torch", "torch, gsyrk":
        print(f"import {imports} works, with", output_of(WITH_TORCH.format(imports), "cpu"))
    if GPU:
        print("the GPU works, with", output_of(WITH_TORCH.format("gsyrk, torch"), "cuda"))


if __name__ == "__main__":
    check_contents()
    check_importer()
    check_functions()
    if PLUGIN in FILES:
        check_plugin()
    if util.find_spec("torch"):
        check_torch()
    if util.find_spec("jax"):
        print("JAX works, on", output_of(WITH_JAX, "" if GPU else "cpu"))
