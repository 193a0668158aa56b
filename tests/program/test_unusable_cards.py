"""Cards that cannot run the kernels, with the real plug-in on the stand-in of tests/cuda."""

import os
import re
from pathlib import Path

import pytest
from launch import TESTING, gsyrk

import jobs

STAND_IN = TESTING / "stand-in"
pytestmark = pytest.mark.skipif(not STAND_IN.exists(), reason="the build has no CUDA back end")

NO_KERNEL_IMAGE, UNSUPPORTED_PTX, JIT_DISABLED = 209, 222, 223  # values of cudaError_t
REBUILD = "rebuild with -DCMAKE_CUDA_ARCHITECTURES="


def card(capability: int, load: int = 0) -> dict[str, object]:
    path = os.pathsep.join(filter(None, [str(STAND_IN), os.environ.get("LD_LIBRARY_PATH")]))
    return {"LD_LIBRARY_PATH": path, "STAND_IN_CARD": f"{capability} 99 72", "STAND_IN_LOAD": load}


@pytest.mark.parametrize(
    ("capability", "load", "remedy"),
    [
        (75, 0, r"capability 7\.5, .* use a newer card or the CPU"),
        (120, UNSUPPORTED_PTX, rf"only PTX .* a driver for CUDA \d+\.\d+, or {REBUILD}120$"),
        (100, NO_KERNEL_IMAGE, f"no code that GPU 0 can run .* {REBUILD}100$"),
        (100, JIT_DISABLED, f"no code that GPU 0 can run .* {REBUILD}100$"),
    ],
)
def test_the_card_is_refused_before_anything_is_written(
    capability: int, load: int, remedy: str
) -> None:
    job, env = jobs.plain(device="auto"), card(capability, load)
    assert re.search(remedy, job.run("--device", "cuda", env=env, code=2).error)
    assert [path.name for path in Path().iterdir()] == ["in.h5"]

    [place] = gsyrk("devices", "--json", env=env).report["places"]
    assert re.search(remedy, place["reason"])
    assert job.run(env=env).report["device"] == "cpu"
    job.check()


def test_a_card_that_loads_the_kernels_is_chosen() -> None:
    assert gsyrk("devices", "--json", env=card(120)).report["device"] == "cuda"
