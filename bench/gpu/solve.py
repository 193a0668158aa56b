"""Times solve on random shapes, beside its bound and PyTorch, checking each result first.

Needs what shapes.py needs. Prints a line for each shape and a summary, and with --json writes the
same figures.
"""

import argparse
import functools
import json
import statistics
from collections.abc import Callable, Iterable
from dataclasses import asdict, replace
from pathlib import Path
from typing import Any

import gsyrk
import torch
from gram import milliseconds
from shapes import TRAFFIC, Shape, Sweep, by_pytorch, draw_shapes

LARGEST_SIDE, TINY_SIDE = 1024, 16
# Sizes past which the kernels change, or most users' would.
EDGES = (8, 16, 32, 48, 64, 128, 256, 512)


class Systems:
    """As many of a shape's systems as move TRAFFIC bytes with their matrices, as PyTorch's do."""

    def __init__(self, shape: Shape, batches: int = 0) -> None:
        self.shape, self.source = shape, shape.source()
        self.batches = batches or min(TRAFFIC // shape.bytes(1, shape.length), 1 << 22)
        size = (self.batches, shape.length)
        self.indices = torch.randint(len(self.source), size, device="cuda", dtype=torch.int32)
        self.terms = shape.length if shape.form == "outer" else shape.dim
        self.ridge = float(self.terms)

    def by_gsyrk(self) -> float:
        solution = self.source.new_empty(self.batches, self.shape.side, dtype=self.shape.real)
        info = self.indices.new_ones(self.batches)
        options: dict[str, Any] = {"form": self.shape.form, "rhs": 1, "ridge": self.ridge}
        run = functools.partial(
            gsyrk.solve, self.source, self.indices, out=(solution, info), check=False, **options
        )
        time = milliseconds(run, 3)
        if info.any() or not self.is_right(solution[-1]):
            raise SystemExit(f"a wrong result for {self.shape}")
        return time

    def is_right(self, solution: torch.Tensor) -> bool:
        """Whether the last batch's residual proves the promised error bound."""
        vectors, x = self.source[self.indices[-1]].double(), solution.double()
        lines = vectors.T if self.shape.form == "outer" else vectors
        b = vectors.sum(0) if self.shape.form == "outer" else torch.ones_like(x)
        gram = lines @ lines.T
        gram.diagonal().add_(self.ridge)
        scale = gram.norm(dim=0).max() * x.norm() + b.norm()
        tolerance = 1e-14 if self.shape.type == "f64" else 4e-6
        return bool((gram @ x - b).norm() <= tolerance * scale)

    def by_pytorch(self) -> float:
        """Its faster gather with cuBLAS, and then cuSOLVER and two triangular solves."""
        products = by_pytorch(self.shape, self.source, self.indices)
        gram = products[0]()
        gram.diagonal(dim1=1, dim2=2).add_(self.ridge)
        b = torch.ones_like(gram[..., :1])

        def by_triangles() -> torch.Tensor:
            factor = torch.linalg.cholesky_ex(gram).L
            y = torch.linalg.solve_triangular(factor, b, upper=False)
            return torch.linalg.solve_triangular(factor.mT, y, upper=True)

        # It is not charged for summing b, or for adding the ridge.
        return min(milliseconds(run, 1) for run in products) + milliseconds(by_triangles, 1)

    def bound(self, sweep: Sweep) -> float:
        """The matrices are not moved, and only the smaller of the two systems is factored."""
        shape = self.shape
        moved = shape.bytes(0, shape.length) + shape.side * shape.real.itemsize
        side, terms = sorted((shape.side, self.terms))
        flops = side * (side + 1) * terms + side**3 / 3
        return float(self.batches * max(moved / sweep.bandwidth, flops / sweep.rates[shape.type]))


def measure(shape: Shape, sweep: Sweep) -> dict[str, Any]:
    systems = Systems(shape)
    time = systems.by_gsyrk()
    row = asdict(shape) | {"over_bound": time / systems.bound(sweep)}
    row["pytorch"] = systems.by_pytorch() / time
    if shape.type == "f16":
        row["over_f32"] = time / Systems(replace(shape, type="f32"), systems.batches).by_gsyrk()
    return row


def step(shape: Shape, field: str) -> float:
    """How many times longer or shorter a system takes with one more in its dim or length."""
    systems = Systems(shape)
    larger = replace(
        shape, dim=shape.dim + (field == "dim"), length=shape.length + (field != "dim")
    )
    ratio = Systems(larger, systems.batches).by_gsyrk() / systems.by_gsyrk()
    return max(ratio, 1 / ratio)


def measure_steps(shapes: list[Shape]) -> list[dict[str, Any]]:
    """Each shape has its dim or its length moved to an edge."""
    rows = []
    for number, shape in enumerate(shapes):
        edge, field = EDGES[number // 2 % len(EDGES)], ("dim", "length")[number % 2]
        at_edge = replace(shape, dim=edge) if field == "dim" else replace(shape, length=edge)
        rows.append(asdict(at_edge) | {"grows": field, "step": step(at_edge, field)})
        show_row(rows[-1])
    return rows


def show_row(row: dict[str, Any]) -> None:
    print(
        *(f"{cell:.2f}" if isinstance(cell, float) else cell for cell in row.values()), flush=True
    )


def show(name: str, values: Iterable[float], worst: Callable[[list[float]], float] = max) -> None:
    if figures := list(values):
        mean = statistics.geometric_mean(figures)
        print(f"{name:36} {mean:6.2f} {worst(figures):6.2f} of {len(figures)}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--count", type=int, default=200)
    parser.add_argument("--json", type=Path)
    options = parser.parse_args()
    torch.manual_seed(options.seed)
    shapes, sweep, rows = draw_shapes(options.seed, options.count, LARGEST_SIDE), Sweep(), []
    print("form type M n, over the bound, lead over PyTorch, time over that of an f32 source")
    for shape in shapes:
        rows.append(measure(shape, sweep))
        show_row(rows[-1])
    print("form type M n, what grows by one, the change in time")
    steps = measure_steps(shapes)

    print(f"{'geometric mean, and worst':>50}")
    show("lead over PyTorch", (row["pytorch"] for row in rows), min)
    for low, high in ((0, TINY_SIDE), (TINY_SIDE, 64), (64, 256), (256, LARGEST_SIDE)):
        some = [row for row, shape in zip(rows, shapes, strict=True) if low < shape.side <= high]
        show(f"sides {low + 1} to {high}: lead", (row["pytorch"] for row in some), min)
        show(f"sides {low + 1} to {high}: over the bound", (row["over_bound"] for row in some))
    show("an f16 source over an f32 one", (row["over_f32"] for row in rows if "over_f32" in row))
    show("one more in M or n, at an edge", (row["step"] for row in steps))
    if options.json:
        figures = {"gpu": torch.cuda.get_device_name(), "rows": rows, "steps": steps}
        options.json.write_text(json.dumps(figures))


if __name__ == "__main__":
    main()
