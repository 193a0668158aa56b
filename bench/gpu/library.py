"""libgsyrk over PyTorch tensors, as far as the benchmark needs it."""

import ctypes
from ctypes import byref, c_double, c_int32, c_int64, c_size_t, c_void_p
from pathlib import Path

import torch

TYPE_CODES = {torch.float16: 1, torch.bfloat16: 2, torch.float32: 3, torch.float64: 4}


def fields(kind: type, names: str) -> list[tuple[str, type]]:
    return [(name, kind) for name in names.split()]


class Config(ctypes.Structure):
    _fields_ = [("size", c_size_t), *fields(c_int32, "device ordinal threads kernel")]


class Problem(ctypes.Structure):
    _fields_ = [
        ("size", c_size_t),
        ("source", c_void_p),
        *fields(c_int32, "source_type out_type"),
        *fields(c_int64, "vectors dim source_stride"),
        ("indices", c_void_p),
        *fields(c_int32, "index_type index_base"),
        *fields(c_int64, "batches length"),
        ("offsets", c_void_p),
        *fields(c_int64, "entries pad"),
        *fields(c_int32, "custom_pad form"),
        ("weights", c_void_p),
        *fields(c_int32, "centering center_type"),
        ("centers", c_void_p),
        ("center_stride", c_int64),
        *fields(c_int32, "divisor packed"),
        ("base", c_void_p),
        ("ridge", c_double),
        ("ridges", c_void_p),
        ("ridge_trace", c_double),
        ("rhs", c_void_p),
        ("rhs_value", c_double),
    ]


def address(tensor: torch.Tensor | None) -> c_void_p:
    return c_void_p(None if tensor is None else tensor.data_ptr())


class Context:
    """A context on the first GPU's default stream, which is PyTorch's too."""

    def __init__(self, folder: Path, cublas: bool = False) -> None:
        self.library = ctypes.CDLL(str(folder / "libgsyrk.so"))
        self.library.gsyrk_last_error.restype = ctypes.c_char_p
        self.handle = c_void_p()
        config = Config(size=ctypes.sizeof(Config), device=1, kernel=cublas)
        self.check(self.library.gsyrk_create(byref(config), byref(self.handle)))

    def check(self, status: int) -> None:
        if status != 0:
            raise RuntimeError(self.library.gsyrk_last_error().decode())

    def gram(self, problem: Problem, out: torch.Tensor) -> None:
        self.check(self.library.gsyrk_gram(self.handle, byref(problem), address(out), None))

    def solve(self, problem: Problem, solution: torch.Tensor, info: torch.Tensor) -> None:
        arrays = address(solution), address(info)
        self.check(self.library.gsyrk_solve(self.handle, byref(problem), *arrays))
