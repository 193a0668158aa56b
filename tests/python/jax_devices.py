"""JAX as the tests use it: with two CPU devices, and without taking most of a GPU's memory."""

import os

import numpy as np
import pytest

os.environ.setdefault("XLA_PYTHON_CLIENT_PREALLOCATE", "false")
jax = pytest.importorskip("jax")
jax.config.update("jax_num_cpu_devices", 2)

PLATFORMS = ["cpu", pytest.param("cuda", marks=pytest.mark.gpu)]
on_both = pytest.mark.parametrize("device", PLATFORMS, indirect=True)


def devices(platform):
    try:
        return jax.devices(platform)
    except RuntimeError:
        pytest.skip("no GPU")


def on_devices(names, cases, gpu_step):
    """Every case on the CPU, and some on a GPU, for which XLA compiles more slowly."""
    on_gpu = [pytest.param("cuda", *case, marks=pytest.mark.gpu) for case in cases[::gpu_step]]
    both = [*(("cpu", *case) for case in cases), *on_gpu]
    return pytest.mark.parametrize(("device", *names), both, indirect=["device"])


def split(arguments, device):
    """The arrays, put on the device, and the other arguments."""
    arrays = {k: v for k, v in arguments.items() if isinstance(v, np.ndarray)}
    return jax.device_put(arrays, device), {k: v for k, v in arguments.items() if k not in arrays}


def listed(results):
    return results if isinstance(results, tuple) else (results,)
