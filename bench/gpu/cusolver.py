"""cusolverDnXsyevBatched, called directly: torch.linalg.eigh loops over matrices past side 32."""

import ctypes
from collections.abc import Callable
from ctypes import byref, c_int64, c_size_t, c_void_p

import torch

WITH_VECTORS, LOWER_TRIANGLE = 1, 0
DATA_TYPES = {torch.float32: 0, torch.float64: 1}  # cudaDataType
MOST_WORKSPACE = 40 << 30


class Eigensolver:
    """It runs on the default stream, as PyTorch does unless told otherwise."""

    def __init__(self) -> None:
        torch.linalg.eigh(torch.eye(2, device="cuda"))  # so that PyTorch's copy is loaded
        self.library = ctypes.CDLL("libcusolver.so.12")
        self.handle, self.parameters = c_void_p(), c_void_p()
        self.call("Create", byref(self.handle))
        self.call("CreateParams", byref(self.parameters))
        self.workspace = torch.empty(1, device="cuda", dtype=torch.uint8)

    def call(self, name: str, *arguments: object) -> None:
        if status := getattr(self.library, f"cusolverDn{name}")(*arguments):
            raise RuntimeError(f"cusolverDn{name} returned {status}")

    def in_pieces(
        self, matrices: torch.Tensor, values: torch.Tensor, info: torch.Tensor, piece: int
    ) -> Callable[[], None] | None:
        """A function that overwrites each matrix with its vectors, as rows, `piece` matrices to a
        call. None if cuSOLVER will not take that many, or wants too much memory for them."""
        pieces = list(zip(*(array.split(piece) for array in (matrices, values, info)), strict=True))
        try:
            needs = [self.needs(*pieces[at][:2]) for at in (0, -1)]
        except RuntimeError:
            return None
        on_device, on_host = map(max, zip(*needs, strict=True))
        if on_device > MOST_WORKSPACE:
            return None
        if on_device > len(self.workspace):
            del self.workspace
            torch.cuda.empty_cache()
            self.workspace = torch.empty(on_device, device="cuda", dtype=torch.uint8)
        host = ctypes.create_string_buffer(max(on_host, 1))

        def run() -> None:
            memory = address(self.workspace), c_size_t(on_device), host, c_size_t(on_host)
            for a, w, flags in pieces:
                tail = address(flags), c_int64(len(a))
                self.call("XsyevBatched", *self.problem(a, w), *memory, *tail)

        return run

    def needs(self, a: torch.Tensor, w: torch.Tensor) -> tuple[int, int]:
        """The bytes of workspace on the device and on the host."""
        device, host = c_size_t(), c_size_t()
        tail = byref(device), byref(host), c_int64(len(a))
        self.call("XsyevBatched_bufferSize", *self.problem(a, w), *tail)
        return device.value, host.value

    def problem(self, a: torch.Tensor, w: torch.Tensor) -> tuple[object, ...]:
        """The arguments with which both functions begin."""
        side, kind = c_int64(a.shape[1]), DATA_TYPES[a.dtype]
        settings = self.handle, self.parameters, WITH_VECTORS, LOWER_TRIANGLE
        return *settings, side, kind, address(a), side, kind, address(w), kind


def address(array: torch.Tensor) -> c_void_p:
    return c_void_p(array.data_ptr())
