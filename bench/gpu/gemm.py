"""Times gemm on a GPU beside its floor and beside cuBLAS, checking every result first.

Needs PyTorch. Prints a table, and with --json writes the same figures.
"""

import argparse
import ctypes
import functools
import json
import re
import sys
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import torch
from cases import TYPES, random_values
from gram import copy_bandwidth, milliseconds
from library import TYPE_CODES, Context, address
from structs import Product

ALL_TYPES = TYPES | {"i32": torch.int32, "i64": torch.int64}
TRAFFIC = 4 << 30  # bytes that a row moves
MOST_BATCHES = 1 << 24
TINY = [(3, 3, 3), (5, 4, 5), (8, 8, 8), (16, 16, 16)]
CUBES = [(side, side, side) for side in (24, 32, 64)]
SPREAD = [(side, side, side) for side in (12, 17, 48, 100, 128, 255, 256)]
SPREAD += [(256, 3, 3), (3, 256, 3), (64, 64, 1), (128, 16, 128), (32, 256, 32), (200, 50, 75)]


@dataclass(frozen=True)
class Case:
    type: str
    out_type: str
    m: int
    k: int
    n: int

    @property
    def name(self) -> str:
        return f"{self.type}>{self.out_type}/{self.m}x{self.k}x{self.n}"


def all_cases() -> list[Case]:
    types = ("f32", "f32"), ("f64", "f64"), ("f16", "f32"), ("f16", "f16")
    cases = [Case(*pair, *shape) for pair in types for shape in TINY + CUBES + SPREAD]
    return cases + [Case("i32", "i64", side, side, side) for side in (4, 32)]


@functools.lru_cache(maxsize=1)
def operand_values(kind: str) -> torch.Tensor:
    """Integers take the bits of random floats, which are large enough for their sums to wrap."""
    return random_values("f32" if kind == "i32" else kind, TRAFFIC).view(ALL_TYPES[kind])


class Pages:
    def __init__(self, case: Case, traffic: int = TRAFFIC) -> None:
        m, k, n = case.m, case.k, case.n
        values, out_type = operand_values(case.type), ALL_TYPES[case.out_type]
        batch_bytes = (m + n) * k * values.itemsize + m * n * out_type.itemsize
        self.batches = min(MOST_BATCHES, traffic // batch_bytes) // 16 * 16  # so b is aligned
        self.bytes = self.batches * batch_bytes
        self.a = values[: self.batches * m * k].view(-1, m, k)
        self.b = values[self.a.numel() :][: self.batches * k * n].view(-1, k, n)
        self.out = torch.empty(self.batches, m, n, device="cuda", dtype=out_type)
        self.product = Product(
            size=ctypes.sizeof(Product),
            type=TYPE_CODES[values.dtype],
            out_type=TYPE_CODES[out_type],
            m=m,
            n=n,
            k=k,
            batches=self.batches,
            a=address(self.a),
            stride_a=m * k,
            b=address(self.b),
            stride_b=k * n,
        )

    def by_cublas(self) -> None:
        widen = {} if self.out.dtype == self.a.dtype else {"out_dtype": self.out.dtype}
        torch.bmm(self.a, self.b, out=self.out, **widen)

    def is_right(self, run: Callable[[], object]) -> bool:
        """All is written, and some batches, the first and last included, are as promised."""
        whole = self.out.dtype == torch.int64
        self.out.fill_(torch.iinfo(torch.int64).max if whole else float("inf"))
        unwritten = self.out.max()
        run()
        chosen = torch.linspace(0, self.batches - 1, 8, dtype=torch.float64).long()
        a, b, out = (array[chosen].cpu() for array in (self.a, self.b, self.out))
        if not self.out.max() < unwritten:
            return False
        if whole:
            return bool((a.long() @ b.long()).equal(out))
        exact = a.double() @ b.double()
        tolerances = (1e-14, 1e-13) if a.dtype == torch.float64 else (4e-6, 1e-5)
        allowed = tolerances[a.shape[2] > 64] * (a.double().abs() @ b.double().abs())
        if out.dtype == torch.float16:
            allowed += exact.abs() * 2**-11 + 2**-25
        return bool(((out - exact).abs() <= allowed).all())


def measure(case: Case, context: Context, bandwidth: float) -> dict[str, Any]:
    pages = Pages(case)
    run = functools.partial(context.gemm, pages.product, pages.out)
    right = pages.is_right(run)
    time = milliseconds(run, 5)
    cublas = None if case.type == "i32" else milliseconds(pages.by_cublas, 3)
    return {
        "case": case.name,
        "batches": pages.batches,
        "right": right,
        "ms": time,
        "over_floor": time * bandwidth / pages.bytes,
        "cublas_over_gsyrk": cublas and cublas / time,
    }


def line(row: dict[str, Any]) -> str:
    cublas = f"{row['cublas_over_gsyrk']:6.2f}" if row["cublas_over_gsyrk"] else ""
    figures = f"{row['batches']:8} {row['ms']:6.3f} {row['over_floor']:6.2f} {cublas}"
    return f"{row['case']:20} {figures}{'' if row['right'] else ' WRONG'}".rstrip()


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--library", type=Path, default=Path("build/lib"), help="holds libgsyrk.so")
    parser.add_argument("--only", default="", help="a regular expression for the cases' names")
    parser.add_argument("--json", type=Path)
    options = parser.parse_args()
    torch.manual_seed(1)
    context, bandwidth = Context(options.library), copy_bandwidth()

    card, copy = torch.cuda.get_device_name(), bandwidth / 1e6
    print(f"{card}, copy {copy:.0f} GB/s; after /floor, cuBLAS's time over gsyrk's")
    print(f"{'in>out/m x k x n':20}  batches     ms /floor cublas")
    rows = []
    for case in all_cases():
        if re.search(options.only, case.name):
            rows.append(measure(case, context, bandwidth))
            print(line(rows[-1]), flush=True)
    if options.json:
        options.json.write_text(json.dumps({"gpu": card, "copy_gb_per_s": copy, "rows": rows}))
    return 0 if all(row["right"] for row in rows) else 1


if __name__ == "__main__":
    sys.exit(main())
