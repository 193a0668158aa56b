"""Tests of the gsyrk package that is installed, or on PYTHONPATH. A warning fails a test."""

import sys
from pathlib import Path

import pytest

# The program's tests have the float64 references, and the seeded mixes of every option.
sys.path.append(str(Path(__file__).parents[1] / "program"))
pytest.register_assert_rewrite("kinds", "reference", "solutions", "products")

import kinds  # noqa: E402

ON_HOST = ["numpy", "torch"]
ON_GPU = [pytest.param(name, marks=pytest.mark.gpu) for name in ("torch-cuda", "cupy")]


def pytest_configure(config):
    config.addinivalue_line("markers", "gpu: needs a GPU, and PyTorch or CuPy")
    config.addinivalue_line("filterwarnings", "error::RuntimeWarning")


@pytest.fixture(autouse=True)
def own_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture(params=[*ON_HOST, *ON_GPU])
def kind(request):
    return kinds.named(request.param)


@pytest.fixture(params=ON_GPU)
def gpu(request):
    return kinds.named(request.param)


@pytest.fixture(params=[ON_HOST[1], ON_GPU[0]])
def tensors(request):
    return kinds.named(request.param)
