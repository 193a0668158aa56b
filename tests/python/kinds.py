"""The kinds of array that the tests run on, and a small problem with exact answers."""

import contextlib

import numpy as np
import pytest

# Small whole numbers, so that every type holds them and every sum is exact.
_random = np.random.default_rng(0)
SOURCE = _random.integers(0, 6, (20, 6)).astype("f4")
INDICES = _random.integers(0, 20, (7, 9)).astype("i4")
WEIGHTS = _random.integers(1, 4, (7, 9)).astype("f4")
A, B, C = (_random.integers(0, 6, (5, *page)).astype("f4") for page in ((3, 4), (4, 2), (3, 2)))


def outer(source=SOURCE, indices=INDICES, weights=1):
    x = np.asarray(source, float)[indices]
    return np.einsum("ln,lnj,lnk->ljk", weights * (np.asarray(indices) >= 0), x, x)


GRAM = outer()


class NumPy:
    xp, on_gpu = np, False

    def put(self, array):
        return np.array(array)

    def get(self, array):
        assert type(array) is np.ndarray
        return array

    def put_all(self, options):
        return {k: self.put(v) if isinstance(v, np.ndarray) else v for k, v in options.items()}

    def assert_equal(self, array, expected, dtype=None):
        got = self.get(array)
        assert got.shape == np.shape(expected)
        assert dtype is None or got.dtype == dtype
        np.testing.assert_array_equal(got, expected)

    def address(self, array):
        return array.ctypes.data


class Torch(NumPy):
    def __init__(self, device):
        self.xp, self.device, self.on_gpu = pytest.importorskip("torch"), device, device != "cpu"
        if self.on_gpu and not self.xp.cuda.is_available():
            pytest.skip("no GPU")

    def put(self, array):
        return self.xp.from_numpy(np.array(array, order="C")).to(self.device)

    def get(self, array):
        assert type(array) is self.xp.Tensor
        assert array.device.type == self.device
        return array.cpu().numpy()

    def address(self, array):
        return array.data_ptr()

    def new_stream(self):
        self.xp.cuda.synchronize()
        return self.xp.cuda.stream(self.xp.cuda.Stream())

    def is_busy(self):
        return not self.xp.cuda.current_stream().query()

    def stall(self):
        self.xp.cuda._sleep(STALL_CYCLES)

    @contextlib.contextmanager
    def captured(self):
        """Yields the function that replays what the block enqueues."""
        graph = self.xp.cuda.CUDAGraph()
        with self.xp.cuda.graph(graph):
            yield graph.replay


class CuPy(NumPy):
    on_gpu = True

    def __init__(self):
        self.xp = pytest.importorskip("cupy")
        if not self.xp.cuda.is_available():
            pytest.skip("no GPU")

    def put(self, array):
        return self.xp.asarray(np.array(array, order="C"))

    def get(self, array):
        assert type(array) is self.xp.ndarray
        return array.get()

    def address(self, array):
        return array.data.ptr

    def new_stream(self):
        self.xp.cuda.Device().synchronize()
        return self.xp.cuda.Stream(non_blocking=True)

    def is_busy(self):
        return not self.xp.cuda.get_current_stream().done

    def stall(self):
        code = f"for (long long t = clock64(); clock64() - t < {STALL_CYCLES}ll;) {{}}"
        self.xp.RawKernel(f'extern "C" __global__ void stall() {{ {code} }}', "stall")(
            (1,), (1,), ()
        )

    @contextlib.contextmanager
    def captured(self):
        with self.new_stream() as stream:
            stream.begin_capture()
            try:
                yield lambda: graph.launch()
            finally:
                graph = stream.end_capture()


STALL_CYCLES = 500_000_000


def named(name):
    if name.startswith("torch"):
        return Torch("cuda" if name == "torch-cuda" else "cpu")
    return CuPy() if name == "cupy" else NumPy()
