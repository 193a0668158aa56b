"""Times eigh beside gram with cuSOLVER, and a solve with eight responses beside one.

Needs what shapes.py needs. Each result is checked. Prints a line for each shape and a summary, and
with --json writes the same figures. The parts are:

  fixed      sides 3 to 128, with 33 and 65
  random     random sides to 128
  large      sides 192 to 1,024; only if named
  response   random least-squares shapes
"""

import argparse
import functools
import json
import math
import random
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import gsyrk
import torch
from cases import TYPES, random_values
from cusolver import Eigensolver
from gram import milliseconds
from solve import show, show_row

Row = dict[str, Any]
Shape = tuple[int, int, int]  # the side, the length of a list, and the count of batches

SOURCE_BYTES, TRAFFIC, RESPONSES = 1 << 30, 1 << 30, 8
EPSILON = {"f32": 4e-6, "f64": 1e-14}
PARTS = ("fixed", "random", "large", "response")
FIXED = [
    (3, 32, 1 << 20),
    (8, 32, 1 << 18),
    (16, 32, 1 << 17),
    (32, 128, 1 << 16),
    (33, 128, 1 << 16),
    (64, 256, 1 << 14),
    (65, 256, 1 << 14),
    (128, 256, 1 << 12),
]
LARGE = [(192, 384, 1024), (256, 512, 512), (512, 1024, 128), (1024, 2048, 32)]
PIECES = (1 << 12, 1 << 14, 1 << 15)  # cuSOLVER fails at 1 << 16


def log_uniform(generator: random.Random, low: float, high: float) -> int:
    return round(math.exp(generator.uniform(math.log(low), math.log(high))))


def eigh_shapes(generator: random.Random, count: int) -> Iterator[Shape]:
    """Half of the sides are uniform and half log-uniform. There are about as many batches as in
    the fixed shapes, and the matrices have full rank."""
    for number in range(count):
        side = generator.randint(2, 128) if number % 2 else log_uniform(generator, 2, 128)
        length = log_uniform(generator, side + 8, 4 * side + 24)
        yield side, length, min((1 << 21) // side, (1 << 26) // side**2)


def least_squares_shapes(generator: random.Random, count: int, kind: str) -> Iterator[Shape]:
    for _ in range(count):
        dim = log_uniform(generator, 2, 256)
        length = log_uniform(generator, 1.5 * dim + 10, 8 * dim + 100)
        yield dim, length, TRAFFIC // (length * max(dim * TYPES[kind].itemsize, 64))


def table(kind: str, half: int, rows: int, columns: int) -> torch.Tensor:
    """Every source lies in the first half of one array, and every response in the second."""
    values = random_values(kind, 2 * SOURCE_BYTES).view(2, -1)[half]
    return values[: rows * columns].view(rows, columns)


def draw(kind: str, shape: Shape, widest: int) -> tuple[torch.Tensor, torch.Tensor]:
    """A source and its lists. As many rows of `widest` values fill SOURCE_BYTES."""
    dim, length, batches = shape
    vectors = SOURCE_BYTES // (widest * TYPES[kind].itemsize)
    indices = torch.randint(vectors, (batches, length), device="cuda", dtype=torch.int32)
    return table(kind, 0, vectors, dim), indices


class Covariances:
    def __init__(self, kind: str, shape: Shape) -> None:
        self.kind, self.shape = kind, shape
        self.side, self.length, self.batches = shape
        self.lists = source, indices = draw(kind, shape, self.side)
        self.options: Row = {"center": "mean", "divide": "n", "check": False}
        self.values = source.new_empty(self.batches, self.side)
        self.matrices = source.new_empty(self.batches, self.side, self.side)
        self.info = indices.new_empty(self.batches)

    def by_gsyrk(self, vectors: str, columns: int) -> float:
        part = self.matrices.view(-1)[: self.values.numel() * columns]
        written = part.view(self.batches, self.side, columns)
        out = self.values, written if columns else None, self.info
        run = functools.partial(gsyrk.eigh, *self.lists, vectors=vectors, out=out, **self.options)
        return self.timed(f"eigh with {vectors}", run, written, slack=1)

    def by_cusolver(self, solver: Eigensolver, piece: int) -> float:
        decompose = solver.in_pieces(self.matrices, self.values, self.info, piece)
        if decompose is None:
            return math.inf

        def run() -> None:
            gsyrk.gram(*self.lists, out=self.matrices, **self.options)
            decompose()

        # It has not made gsyrk's promise, so it is only checked for having done the work.
        return self.timed("cuSOLVER", run, self.matrices.mT, slack=100)

    def timed(
        self, name: str, run: Callable[[], object], vectors: torch.Tensor, slack: float
    ) -> float:
        self.values.fill_(math.nan)
        self.info.fill_(1)
        time = milliseconds(run, 2)
        if self.info.any() or not self.is_right(vectors[-1].double().cpu(), slack):
            raise SystemExit(f"a wrong result from {name}, for {self.kind} {self.shape}")
        return time

    def is_right(self, vectors: torch.Tensor, slack: float) -> bool:
        """Whether the last batch's values and first vectors keep the promised error bounds."""
        source, indices = self.lists
        x, values = source[indices[-1]].double().cpu(), self.values[-1].double().cpu()
        x = x - x.mean(0)
        gram = x.T @ x / self.length
        exact, count = torch.linalg.eigvalsh(gram), vectors.shape[1]
        error = slack * EPSILON[self.kind] * math.sqrt(self.side)
        return bool(
            ((values - exact).abs() <= error * exact[-1]).all()
            and ((gram @ vectors - vectors * values[:count]).norm(dim=0) <= error * exact[-1]).all()
            and ((vectors.T @ vectors - torch.eye(count)).abs() <= error).all()
        )


def measure_eigh(kind: str, shape: Shape, solver: Eigensolver) -> Row:
    batch = Covariances(kind, shape)
    pieces = {min(piece, batch.batches) for piece in PIECES}
    peer, piece = min((batch.by_cusolver(solver, piece), piece) for piece in pieces)
    if peer == math.inf:
        raise SystemExit(f"cuSOLVER takes no size of piece, for {kind} {shape}")
    time = batch.by_gsyrk("all", batch.side)
    return {
        "peer_ms": peer,
        "piece": piece,
        "ms": time,
        "lead": peer / time,
        "one": time / batch.by_gsyrk("smallest:1", 1),
        "none": time / batch.by_gsyrk("none", 0),
    }


def measure_response(kind: str, shape: Shape) -> Row:
    dim, _, batches = shape
    source, indices = draw(kind, shape, max(dim, RESPONSES))
    x, info = source[indices[-1]].double(), indices.new_empty(batches)

    def timed(y: torch.Tensor, rows: tuple[int, ...], **side: Any) -> float:
        """y is the last batch's right-hand sides, as columns."""
        solution = source.new_full((batches, *rows, dim), math.nan)
        options: Row = {"out": (solution, info), "check": False, **side}
        time = milliseconds(functools.partial(gsyrk.solve, source, indices, **options), 3)
        gram, fit = x.T @ x, solution[-1].double().view(-1, dim).T
        scale = gram.norm() * fit.norm() + (x.abs().T @ y.double().abs()).norm()
        if info.any() or not (gram @ fit - x.T @ y.double()).norm() <= EPSILON[kind] * scale:
            raise SystemExit(f"a wrong result from solve, for {kind} {shape} {rows}")
        return time

    many, one = table(kind, 1, len(source), RESPONSES), table(kind, 1, len(source), 1)
    rhs = table(kind, 1, *indices.shape)
    time = timed(many[indices[-1]], (RESPONSES,), response=many)
    return {
        "ms": time,
        "over_one": time / timed(one[indices[-1]], (1,), response=one),
        "over_rhs": time / timed(rhs[-1, :, None], (), rhs=rhs),
    }


def run_part(part: str, kind: str, options: argparse.Namespace, solver: Eigensolver) -> list[Row]:
    generator = random.Random(f"{options.seed} {part} {kind}")
    if part == "response":
        print("part type M n L, ms with 8 responses, over 1 response, over rhs")
        shapes = sorted(least_squares_shapes(generator, options.count, kind))
    else:
        print("part type M n L, ms and piece of gram with cuSOLVER, ms of eigh, its lead, ", end="")
        print("and how many times faster it is with one vector and with none")
        drawn = sorted(eigh_shapes(generator, options.count))
        shapes = {"fixed": FIXED, "random": drawn, "large": LARGE}[part]
    rows = []
    for shape in shapes:
        if options.sides[0] <= shape[0] <= options.sides[1]:
            row = dict(zip(("part", "type", "M", "n", "L"), (part, kind, *shape), strict=True))
            is_solve = part == "response"
            row |= measure_response(kind, shape) if is_solve else measure_eigh(kind, shape, solver)
            show_row(row)
            rows.append(row)
    return rows


def summarise(rows: list[Row]) -> None:
    def figures(name: str, parts: tuple[str, ...], least_side: int = 0) -> list[float]:
        return [row[name] for row in rows if row["part"] in parts and row["M"] >= least_side]

    print(f"{'geometric mean, and worst':>50}")
    for part in "fixed", "random", "large":
        show(f"{part} sides: lead", figures("lead", (part,)), min)
    show("sides 32 to 128: one vector", figures("one", ("fixed", "random"), 32), min)
    show("sides 32 to 128: no vectors", figures("none", ("fixed", "random"), 32), min)
    times = {(row["type"], row["M"]): row["ms"] for row in rows if row["part"] == "fixed"}
    for side in 33, 65:
        pairs = [(times.get((kind, side)), times.get((kind, side - 1))) for kind in EPSILON]
        show(f"side {side} over side {side - 1}", (a / b for a, b in pairs if a and b))
    show("8 responses over 1", figures("over_one", ("response",)))
    show("8 responses over rhs", figures("over_rhs", ("response",)))


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument(
        "--parts", nargs="+", choices=PARTS, default=["fixed", "random", "response"]
    )
    parser.add_argument("--types", nargs="+", choices=list(EPSILON), default=list(EPSILON))
    parser.add_argument("--sides", nargs=2, type=int, default=[1, 1024], metavar=("LOW", "HIGH"))
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--count", type=int, default=12, help="random shapes in a part and type")
    parser.add_argument("--json", type=Path)
    options = parser.parse_args()
    torch.manual_seed(options.seed)
    solver, rows = Eigensolver(), []
    for kind in options.types:
        for part in options.parts:
            rows += run_part(part, kind, options, solver)
    summarise(rows)
    if options.json:
        options.json.write_text(json.dumps({"gpu": torch.cuda.get_device_name(), "rows": rows}))


if __name__ == "__main__":
    main()
