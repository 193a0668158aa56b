"""Times gram and solve, forward and backward, beside PyTorch's gather, bmm and Cholesky.

Needs the gsyrk package and PyTorch. Checks each gradient against PyTorch's first. Prints a line for
each shape and a summary, and with --json writes the same figures.
"""

import argparse
import json
import os
import random
import statistics
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

import gsyrk.torch
import torch
from gsyrk import _contexts

TYPES = {"f16": torch.float16, "bf16": torch.bfloat16, "f32": torch.float32, "f64": torch.float64}
TOLERANCES = {"f16": 2**-10, "bf16": 2**-7, "f32": 1e-4, "f64": 1e-12}  # of the largest value
STEPS = 5
SHAPES = [(length, dim) for length in (32, 256) for dim in (32, 64, 128, 256)]

Forward = Callable[[], torch.Tensor]


class Workload:
    """As many batches as make --traffic of gathered vectors and matrices."""

    def __init__(self, options: argparse.Namespace, operation: str, length: int, dim: int) -> None:
        self.operation, self.form, self.device = operation, options.form, options.device
        kind = TYPES[options.type]
        self.real = torch.promote_types(kind, torch.float32)
        side, self.ridge = (dim, length) if self.form == "outer" else (length, dim)
        batch_bytes = length * dim * kind.itemsize + side * side * self.real.itemsize
        batches = max(int(options.traffic * 2**20) // batch_bytes, 1)
        vectors = max(int(options.source * 2**20) // (dim * kind.itemsize), 1)
        with torch.device(self.device):
            self.source = torch.randn(vectors, dim, dtype=kind, requires_grad=True)
            self.indices = torch.randint(vectors, (batches, length), dtype=torch.int32)
            shape = (batches, side, side) if operation == "gram" else (batches, side)
            self.given = torch.randn(shape, dtype=self.real)

    def by_gsyrk(self) -> torch.Tensor:
        options: dict[str, Any] = {"form": self.form, "check": False}
        if self.operation == "gram":
            return gsyrk.torch.gram(self.source, self.indices, **options)
        return gsyrk.torch.solve(self.source, self.indices, rhs=1, ridge=self.ridge, **options)[0]

    def by_pytorch(self, source: torch.Tensor) -> list[Forward]:
        """With either of its two ways to gather."""
        indices = self.indices.long()
        return [
            lambda: self._from_vectors(source[indices]),
            lambda: self._from_vectors(source.index_select(0, indices.view(-1))),
        ]

    def _from_vectors(self, gathered: torch.Tensor) -> torch.Tensor:
        vectors = gathered.view(*self.indices.shape, -1)
        lines = vectors.mT if self.form == "outer" else vectors
        if self.operation == "gram":
            return torch.bmm(lines, lines.mT).to(self.real)
        ridge = self.ridge * torch.eye(lines.shape[1], dtype=lines.dtype, device=self.device)
        factor = torch.linalg.cholesky_ex(torch.baddbmm(ridge, lines, lines.mT).to(self.real)).L
        b = lines.sum(2, dtype=self.real) if self.form == "outer" else torch.ones_like(self.given)
        y = torch.linalg.solve_triangular(factor, b[..., None], upper=False)
        return torch.linalg.solve_triangular(factor.mT, y, upper=True)[..., 0]

    def gradient(self, result: torch.Tensor) -> torch.Tensor:
        return torch.autograd.grad(result, self.source, self.given)[0]

    def now(self) -> float:
        if self.device == "cuda":
            torch.cuda.synchronize()
        return 1000 * time.perf_counter()

    def step_milliseconds(self, forward: Forward) -> float:
        """Of steps that follow one another with no wait, as in a training loop."""
        start = self.now()
        for _ in range(STEPS):
            self.gradient(forward())
        return (self.now() - start) / STEPS

    def pass_milliseconds(self, forward: Forward, repeats: int) -> tuple[float, float]:
        """The two passes of the fastest step, each from an idle device until it is idle again."""
        runs = []
        for _ in range(repeats):
            start, result, middle = self.now(), forward(), self.now()
            self.gradient(result)
            runs.append((middle - start, self.now() - middle))
            del result
        return min(runs, key=sum)

    def peak_memory(self) -> tuple[float, float]:
        """The peak of both passes, and the library's scratch in it, over inputs, outputs and
        gradients. PyTorch does not count the scratch, which shows in the GPU's free memory."""
        cuda = torch.cuda

        def outside_pytorch() -> int:
            cuda.synchronize()
            return int(-cuda.mem_get_info()[0] - cuda.memory_reserved())

        _contexts._idle.clear()  # a context keeps its scratch, so these calls need a new one
        cuda.reset_peak_memory_stats()
        before, outside = cuda.memory_allocated(), outside_pytorch()
        self.gradient(self.by_gsyrk())
        scratch = outside_pytorch() - outside
        made = self.source.nbytes + self.given.nbytes
        needed = 2 * made + self.indices.nbytes
        return 1 + (
            cuda.max_memory_allocated() - before - made + scratch
        ) / needed, scratch / needed


def measure(options: argparse.Namespace, operation: str, length: int, dim: int) -> dict[str, Any]:
    work = Workload(options, operation, length, dim)
    ours = work.gradient(work.by_gsyrk())
    # In 16 bits PyTorch rounds G and every partial sum, so for the check it works in f32.
    wide = work.source.detach().to(work.real).requires_grad_()
    for peer in work.by_pytorch(wide):
        [theirs] = torch.autograd.grad(peer(), wide, work.given)
        if not (ours - theirs).abs().max() <= TOLERANCES[options.type] * theirs.abs().max():
            raise SystemExit(f"the gradients of {operation} differ for n = {length}, M = {dim}")
    del ours, theirs, wide, peer
    forward, backward = work.pass_milliseconds(work.by_gsyrk, 4)
    step = work.step_milliseconds(work.by_gsyrk)
    timed = [(sum(work.pass_milliseconds(peer, 1)), peer) for peer in work.by_pytorch(work.source)]
    waited, faster = min(timed, key=lambda pair: pair[0])
    pytorch = work.step_milliseconds(faster)
    row = {"operation": operation, "n": length, "M": dim, "batches": len(work.indices)}
    row |= {"step": step, "pytorch": pytorch, "lead": pytorch / step}
    row |= {"forward": forward, "backward": backward, "lead_sync": waited / (forward + backward)}
    if options.device == "cuda":
        row["peak"], row["scratch"] = work.peak_memory()
    return row


def parse_options() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--count", type=int, default=4, help="of random shapes")
    parser.add_argument("--operation", choices=["gram", "solve"], help="only this one")
    parser.add_argument("--type", choices=TYPES, default="f32")
    parser.add_argument("--form", choices=["outer", "inner"], default="outer")
    parser.add_argument("--deterministic", action="store_true", help="for PyTorch too")
    parser.add_argument("--device", choices=["cuda", "cpu"], default="cuda")
    parser.add_argument("--source", type=float, help="MiB; by default 512, or 1 on the CPU")
    parser.add_argument("--traffic", type=float, help="MiB; by default four times the source")
    parser.add_argument("--json", type=Path)
    options = parser.parse_args()
    options.source = options.source or (512 if options.device == "cuda" else 1)
    options.traffic = options.traffic or 4 * options.source
    return options


def main() -> None:
    options = parse_options()
    if options.deterministic:
        os.environ.setdefault("CUBLAS_WORKSPACE_CONFIG", ":4096:8")
        torch.use_deterministic_algorithms(True)
        torch.utils.deterministic.fill_uninitialized_memory = False
    torch.manual_seed(options.seed)
    generator = random.Random(options.seed)
    sizes = [round(2 ** generator.uniform(5, 8)) for _ in range(2 * options.count)]
    shapes = SHAPES + list(zip(sizes[::2], sizes[1::2], strict=True))

    print("Times are in ms. forward, backward and lead_sync wait for the device after each pass.")
    print("peak and scratch are over inputs + outputs + gradients.")
    rows: list[dict[str, Any]] = []
    for operation in [options.operation] if options.operation else ["gram", "solve"]:
        for length, dim in shapes:
            rows.append(measure(options, operation, length, dim))
            if len(rows) == 1:
                print(*(f"{name:>9}" for name in rows[0]))
            cells = (f"{c:9.3f}" if isinstance(c, float) else f"{c:>9}" for c in rows[-1].values())
            print(*cells, flush=True)
        own = rows[-len(shapes) :]
        for name, some in ("fixed", own[: len(SHAPES)]), ("random", own[len(SHAPES) :]):
            if leads := [row["lead"] for row in some]:
                mean, least = statistics.geometric_mean(leads), min(leads)
                print(f"{operation}, {name} shapes: geometric mean {mean:.2f}, least {least:.2f}")
    if options.json:
        device = torch.cuda.get_device_name() if options.device == "cuda" else "cpu"
        options.json.write_text(json.dumps({"gpu": device, "rows": rows}))


if __name__ == "__main__":
    main()
