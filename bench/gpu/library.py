"""libgsyrk over PyTorch tensors, as far as the benchmark needs it."""

import ctypes
from ctypes import byref, c_void_p
from pathlib import Path

import torch
from structs import Config, Problem, Product

TYPE_CODES = {torch.float16: 1, torch.bfloat16: 2, torch.float32: 3, torch.float64: 4}
TYPE_CODES |= {torch.int32: 5, torch.int64: 6}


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

    def gemm(self, product: Product, out: torch.Tensor) -> None:
        self.check(self.library.gsyrk_gemm(self.handle, byref(product), address(out)))
