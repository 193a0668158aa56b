"""Times gemm on a GPU beside its floor and beside cuBLAS, checking every result first.

Needs PyTorch and the gsyrk package. Prints a table, and with --json writes the same figures.
"""

import argparse
import functools
import json
import math
import random
import re
import statistics
import sys
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import gsyrk
import torch
from cases import TYPES, random_values
from gram import copy_bandwidth, milliseconds

ALL_TYPES = TYPES | {"i32": torch.int32, "i64": torch.int64}
FLOATS = ("f32", "f32"), ("f64", "f64"), ("f16", "f32"), ("f16", "f16")
TRAFFIC = 4 << 30  # bytes that a row moves
MOST_BATCHES = 1 << 24
TINY = [(3, 3, 3), (5, 4, 5), (8, 8, 8), (16, 16, 16)]
CUBES = [(side, side, side) for side in (24, 32, 64)]
SPREAD = [(side, side, side) for side in (12, 17, 48, 100, 128, 255, 256)]
SPREAD += [(256, 3, 3), (3, 256, 3), (64, 64, 1), (128, 16, 128), (32, 256, 32), (200, 50, 75)]
SPREAD += [(20, 20, 1), (1, 40, 2), (2048, 2048, 2048)]
LEAST_LEAD = 0.97


@dataclass(frozen=True)
class Case:
    type: str
    out_type: str
    m: int
    k: int
    n: int

    trans_a: bool = False
    trans_b: bool = False

    @property
    def name(self) -> str:
        flags = "".join("nt"[flag] for flag in (self.trans_a, self.trans_b))
        return f"{self.type}>{self.out_type}/{self.m}x{self.k}x{self.n}/{flags}"


def all_cases() -> list[Case]:
    cases = [Case(*pair, *shape) for pair in FLOATS for shape in TINY + CUBES + SPREAD]
    return cases + [Case("i32", "i64", side, side, side) for side in (4, 32)]


def random_cases(count: int, seed: int) -> list[Case]:
    """Sides are spread evenly, or by their logarithm, or are the multiples that cuBLAS likes."""
    dice = random.Random(seed)

    def side(way: int) -> int:
        if way < 2:
            return dice.randint(1, (64, 256)[way])
        unit = (1, 4, 8)[way - 2]
        return unit * round(math.pow(256 / unit, dice.random()))

    return [
        Case(*pair, side(way), side(way), side(way), dice.random() < 0.4, dice.random() < 0.4)
        for pair in FLOATS
        for way in dice.choices(range(5), k=count)
    ]


@functools.lru_cache(maxsize=1)
def operand_values(kind: str) -> torch.Tensor:
    """Integers take the bits of random floats, which are large enough for their sums to wrap."""
    return random_values("f32" if kind == "i32" else kind, TRAFFIC).view(ALL_TYPES[kind])


def stack(values: torch.Tensor, shape: tuple[int, int, int], transposed: bool) -> torch.Tensor:
    batches, rows, columns = shape
    values = values[: batches * rows * columns]
    return values.view(batches, columns, rows).mT if transposed else values.view(shape)


class Pages:
    def __init__(self, case: Case, check: bool = False) -> None:
        self.check = check
        m, k, n = case.m, case.k, case.n
        values, out_type = operand_values(case.type), ALL_TYPES[case.out_type]
        batch_bytes = (m + n) * k * values.itemsize + m * n * out_type.itemsize
        self.batches = min(MOST_BATCHES, TRAFFIC // batch_bytes) // 16 * 16  # so b is aligned
        self.bytes = self.batches * batch_bytes
        self.a = stack(values, (self.batches, m, k), case.trans_a)
        self.b = stack(values[self.a.numel() :], (self.batches, k, n), case.trans_b)
        self.out = torch.empty(self.batches, m, n, device="cuda", dtype=out_type)

    def by_gsyrk(self) -> None:
        gsyrk.gemm(self.a, self.b, out=self.out, check=self.check)

    def by_cublas(self) -> None:
        widen = {} if self.out.dtype == self.a.dtype else {"out_dtype": self.out.dtype}
        torch.bmm(self.a, self.b, out=self.out, **widen)

    def is_right(self) -> bool:
        """All is written, and some batches, the first and last included, are as promised."""
        whole = self.out.dtype == torch.int64
        self.out.fill_(torch.iinfo(torch.int64).max if whole else float("inf"))
        unwritten = self.out.max()
        self.by_gsyrk()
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


def measure(case: Case, check: bool, bandwidth: float) -> dict[str, Any]:
    """A close race is run again, in turns, since the card's clock drifts with its heat."""
    pages = Pages(case, check)
    right = pages.is_right()
    ways = [pages.by_gsyrk] if case.type == "i32" else [pages.by_gsyrk, pages.by_cublas]
    times = [milliseconds(way, 2) for way in ways]
    if times[-1] < 0.99 * times[0]:
        turns = [[milliseconds(way, 2) for way in ways] for _ in range(5)]
        times = [statistics.median(of_way) for of_way in zip(*turns, strict=True)]
    time, cublas = times[0], times[1] if len(ways) > 1 else None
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
    return f"{row['case']:26} {figures}{'' if row['right'] else ' WRONG'}".rstrip()


def summarize(rows: list[dict[str, Any]]) -> None:
    for pair in FLOATS:
        own = [row for row in rows if row["case"].startswith(">".join(pair))]
        leads = [row["cublas_over_gsyrk"] for row in own]
        print(
            f"{'>'.join(pair)}: {sum(lead < LEAST_LEAD for lead in leads)} of {len(leads)} slower; "
            f"lead {statistics.geometric_mean(leads):.2f}, least {min(leads):.2f}"
        )


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", default="", help="a regular expression for the cases' names")
    parser.add_argument("--sweep", type=int, help="race this many random shapes of each type")
    parser.add_argument("--seed", type=int, default=1, help="of the sweep")
    parser.add_argument("--check", action="store_true", help="count overflows, and wait each time")
    parser.add_argument("--json", type=Path)
    options = parser.parse_args()
    torch.manual_seed(1)
    bandwidth = copy_bandwidth()

    card, copy = torch.cuda.get_device_name(), bandwidth / 1e6
    print(f"{card}, copy {copy:.0f} GB/s; after /floor, cuBLAS's time over gsyrk's")
    print(f"{'in>out/m x k x n':26}  batches     ms /floor cublas")
    rows = []
    for case in random_cases(options.sweep, options.seed) if options.sweep else all_cases():
        if re.search(options.only, case.name):
            rows.append(measure(case, options.check, bandwidth))
            print(line(rows[-1]), flush=True)
    if options.sweep and not options.only:
        summarize(rows)
    if options.json:
        options.json.write_text(json.dumps({"gpu": card, "copy_gb_per_s": copy, "rows": rows}))
    return 0 if all(row["right"] for row in rows) else 1


if __name__ == "__main__":
    sys.exit(main())
