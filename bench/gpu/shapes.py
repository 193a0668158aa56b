"""Times gram on random shapes and on skewed lists, beside its bound, PyTorch and Triton.

Needs what gram.py needs. Prints a line for each shape and a summary, and with --json writes the
figures for plot_shapes.py.
"""

import argparse
import functools
import json
import math
import multiprocessing
import random
import statistics
from collections.abc import Callable
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

import gsyrk
import torch
import triton_any_shape
from cases import TYPES, random_values
from gram import copy_bandwidth, milliseconds

SOURCE_BYTES, TRAFFIC = 1 << 30, 2 << 30
LEAST_READ = 100  # bytes that a random read costs on an H100, however few of them are wanted

# Lists, entries, and the log-normal spread and the limit of the lengths, as in public ratings sets.
SKEWED = {
    "ML-20M users": (138_493, 20e6, 1.15, 26_744),
    "ML-20M films": (26_744, 20e6, 2.3, 83_000),
    "last.fm users": (358_868, 17.5e6, 0.1, 292_385),
    "last.fm artists": (292_385, 17.5e6, 2.4, 215_000),
    "Netflix users": (480_189, 100e6, 1.25, 17_770),
    "Netflix films": (17_770, 100e6, 2.0, 288_000),
}


@dataclass(frozen=True)
class Shape:
    form: str
    type: str
    dim: int
    length: int

    @property
    def side(self) -> int:
        return self.dim if self.form == "outer" else self.length

    @property
    def real(self) -> torch.dtype:
        return torch.promote_types(TYPES[self.type], torch.float32)

    def bytes(self, batches: int, entries: int) -> int:
        """A vector counts as the 32-byte sectors that it touches on average."""
        vector = self.dim * TYPES[self.type].itemsize
        read = max(vector + 32 - math.gcd(vector, 32), LEAST_READ) + 4
        return int(entries * read + batches * self.side**2 * self.real.itemsize)

    def source(self, size: int = SOURCE_BYTES) -> torch.Tensor:
        values = random_values(self.type, size)
        return values[: len(values) // self.dim * self.dim].view(-1, self.dim)


def draw_shapes(seed: int, count: int, largest: int = 2048) -> list[Shape]:
    """Sizes are log-uniform from 4 to the largest, and every other one is a power of two."""
    generator = random.Random(seed)

    def size() -> int:
        exponent = generator.uniform(2, math.log2(largest))
        return round(2 ** generator.choice([exponent, round(exponent)]))

    forms, kinds = ["outer", "outer", "inner"], ["f16", "f32", "f32", "f64"]
    shapes = [
        Shape(generator.choice(forms), generator.choice(kinds), size(), size())
        for _ in range(count)
    ]
    return sorted(shapes, key=lambda shape: (shape.type, shape.form, shape.side))


def flop_rate(kind: str) -> float:
    """Of a large cuBLAS product, per millisecond. An f32 product takes three of TF32."""
    a = torch.randn(8192, 8192, device="cuda", dtype=TYPES[kind])
    torch.backends.cuda.matmul.allow_tf32 = True
    time = milliseconds(lambda: a @ a.T, 3)
    torch.backends.cuda.matmul.allow_tf32 = False
    return float(2 * len(a) ** 3 / time / (3 if kind == "f32" else 1))


def by_pytorch(
    shape: Shape, source: torch.Tensor, indices: torch.Tensor
) -> list[Callable[[], torch.Tensor]]:
    """Either of its two ways to gather, and then cuBLAS."""
    places = indices.long().reshape(-1, 1).expand(-1, shape.dim)
    widen = {} if source.dtype == shape.real else {"out_dtype": shape.real}

    def multiply(vectors: torch.Tensor) -> torch.Tensor:
        lines = vectors.view(*indices.shape, -1)
        lines = lines.mT if shape.form == "outer" else lines
        return torch.bmm(lines, lines.mT, **widen)

    return [lambda: multiply(source[indices]), lambda: multiply(source.gather(0, places))]


def compile_triton(shape: Shape) -> None:
    indices = torch.zeros(1, shape.length, device="cuda", dtype=torch.int32)
    out = torch.empty(1, shape.side, shape.side, device="cuda", dtype=shape.real)
    for run in triton_any_shape.variants(shape.source(1 << 16), indices, out, shape.form):
        run()


def check(shape: Shape, vectors: torch.Tensor, gram: torch.Tensor, tolerance: float) -> None:
    lines = vectors.double().T if shape.form == "outer" else vectors.double()
    exact = lines @ lines.T
    norms = exact.diagonal().sqrt()
    if not ((gram - exact).abs() <= tolerance * norms.outer(norms)).all():
        raise SystemExit(f"a wrong result for {shape}")


class Sweep:
    def __init__(self) -> None:
        self.bandwidth = copy_bandwidth()
        self.rates = {kind: flop_rate(kind) for kind in ("f16", "f32", "f64")}

    def bound(self, shape: Shape, batches: int, entries: int) -> float:
        flops = (shape.side + 1) * shape.dim * entries
        return max(shape.bytes(batches, entries) / self.bandwidth, flops / self.rates[shape.type])

    def fixed(self, shape: Shape) -> dict[str, Any]:
        source, batches = shape.source(), min(TRAFFIC // shape.bytes(1, shape.length), 1 << 22)
        indices = torch.randint_like(
            torch.empty(batches, shape.length, device="cuda", dtype=torch.int32), len(source)
        )
        out = torch.empty(batches, shape.side, shape.side, device="cuda", dtype=shape.real)
        ours = functools.partial(gsyrk.gram, source, indices, form=shape.form, out=out, check=False)

        def checked(run: Callable[[], object], tolerance: float) -> float:
            out[-1] = math.nan
            time = milliseconds(run, 3)
            check(shape, source[indices[-1]], out[-1], tolerance)
            return time

        time = checked(ours, 1e-13 if shape.type == "f64" else 1e-5)
        fused = triton_any_shape.variants(source, indices, out, shape.form)
        unfused = by_pytorch(shape, source, indices)
        row = asdict(shape) | {
            "over_bound": time / self.bound(shape, batches, indices.numel()),
            "triton": min(checked(run, 1e-4) for run in fused) / time,
            "pytorch": min(milliseconds(run, 1) for run in unfused) / time,
        }
        if shape.form == "outer":
            weights = torch.rand_like(indices, dtype=shape.real)
            row["mean"] = milliseconds(lambda: ours(center="mean"), 3) / time
            row["weights"] = milliseconds(lambda: ours(weights=weights), 3) / time
        return row

    def skewed(self, name: str, dim: int) -> float:
        """The time over the bound, in f32, for as many of the lists as have 16 GiB of results."""
        batches, entries, spread, longest = SKEWED[name]
        shape = Shape("outer", "f32", dim, 0)
        shares = torch.empty(batches, device="cuda").log_normal_(0, spread)
        lengths = (shares * (entries / shares.sum())).round().long().clamp(max=longest)
        lengths = lengths[: (16 << 30) // shape.bytes(1, 0)]
        offsets = torch.cat([lengths.new_zeros(1), lengths.cumsum(0)])
        source = shape.source()
        indices = torch.randint(len(source), (int(offsets[-1]),), device="cuda", dtype=torch.int32)
        out = torch.empty(len(lengths), dim, dim, device="cuda")
        time = milliseconds(lambda: gsyrk.gram(source, indices, offsets, out=out, check=False), 3)
        batch = int(lengths.argmax())
        check(shape, source[indices[offsets[batch] : offsets[batch + 1]]], out[batch], 1e-5)
        return time / self.bound(shape, len(lengths), len(indices))


def summarize(rows: list[dict[str, Any]]) -> None:
    def show(name: str, values: list[float], worst: Callable[[list[float]], float] = max) -> None:
        if values:
            print(f"{name:24} {statistics.geometric_mean(values):5.2f} {worst(values):5.2f}")

    print(f"{'geometric mean, and worst':>36}")
    show("time over the bound", [row["over_bound"] for row in rows])
    for peer in ("pytorch", "triton"):
        show(f"lead over {peer}", [row[peer] for row in rows], min)
    leads = [min(row["pytorch"], row["triton"]) for row in rows]
    show("lead over the faster", leads, min)
    for option in ("mean", "weights"):
        having = [row for row in rows if option in row]
        show(f"{option}, f32 and f64", [row[option] for row in having if row["type"] != "f16"])
        show(f"{option}, f16", [row[option] for row in having if row["type"] == "f16"])
    print(f"a peer is more than 5% faster on {sum(lead < 0.95 for lead in leads)} of {len(rows)}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--count", type=int, default=300)
    parser.add_argument("--json", type=Path)
    options = parser.parse_args()
    shapes = draw_shapes(options.seed, options.count)
    with multiprocessing.get_context("spawn").Pool() as pool:
        pool.map(compile_triton, shapes, chunksize=1)

    torch.manual_seed(options.seed)
    sweep, rows = Sweep(), []
    print("form type M n, over the bound, leads over Triton and PyTorch, cost of mean, of weights")
    for shape in shapes:
        rows.append(sweep.fixed(shape))
        print(*(f"{cell:.2f}" if isinstance(cell, float) else cell for cell in rows[-1].values()))
    summarize(rows)
    print("skewed lists: the time over the bound at M = 64, 128 and 256")
    for name in SKEWED:
        print(f"{name:24}", *(f"{sweep.skewed(name, dim):5.2f}" for dim in (64, 128, 256)))
    if options.json:
        options.json.write_text(json.dumps({"gpu": torch.cuda.get_device_name(), "rows": rows}))


if __name__ == "__main__":
    main()
