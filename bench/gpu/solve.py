"""Times solve on a GPU beside PyTorch and beside --kernel cublas, checking every result first.

Needs the gsyrk package, PyTorch and h5py. Prints a table; --json writes the same figures.
"""

import argparse
import functools
import json
import sys
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import gsyrk
import h5py
import torch
from cases import TYPES, random_values
from gram import milliseconds

FIXED = ((32, 32), (64, 32), (128, 32), (64, 256), (128, 256))  # dim, entries
RIDGE = 1.0


@dataclass
class Systems:
    name: str
    source: torch.Tensor
    indices: torch.Tensor
    offsets: torch.Tensor
    rhs: torch.Tensor
    length: int = 0  # of every list, or 0
    weights: torch.Tensor | None = None
    base: torch.Tensor | None = None

    @property
    def batches(self) -> int:
        return len(self.offsets) - 1

    def by_gsyrk(self, **options: Any) -> Callable[[], object]:
        shape = (self.batches, self.length) if self.length else (-1,)
        lists = self.indices.view(shape), None if self.length else self.offsets
        options |= {"rhs": self.rhs.view(shape), "weights": self.weights, "base": self.base}
        return functools.partial(
            gsyrk.solve, self.source, *lists, ridge=RIDGE, check=False, **options
        )

    def is_right(self, solution: torch.Tensor) -> bool:
        """Of some batches, the longest included, within the promised error."""
        chosen = torch.linspace(0, self.batches - 1, 12).long().tolist()
        tolerance = 1e-14 if self.source.dtype == torch.float64 else 4e-6
        for batch in [*chosen, int(self.offsets.diff().argmax())]:
            span = slice(*self.offsets[batch : batch + 2].tolist())
            x, r = self.source[self.indices[span].long()].double().cpu(), self.rhs[span].cpu()
            g = x.T @ (x if self.weights is None else self.weights[span, None].cpu() * x)
            g += RIDGE * torch.eye(len(g)) + (0 if self.base is None else self.base.cpu().double())
            exact = torch.linalg.solve(g, r.double() @ x)
            least, most = torch.linalg.eigvalsh(g)[[0, -1]]
            allowed = (
                tolerance * (most * exact.norm() + (r.double().abs() @ x.abs()).norm()) / least
            )
            if not (solution[batch].cpu() - exact).norm() <= allowed:
                return False
        return bool(solution.isfinite().all())

    def by_pytorch(self) -> float:
        """Gather and cuBLAS, then the faster of PyTorch's two ways through cuSOLVER."""
        lists, r = self.indices.view(self.batches, -1), self.rhs.view(self.batches, -1, 1)
        ridge = RIDGE * torch.eye(self.source.shape[1], device="cuda", dtype=self.source.dtype)

        def systems() -> tuple[torch.Tensor, torch.Tensor]:
            x = self.source[lists]
            return torch.baddbmm(ridge, x.mT, x), x.mT @ r

        def by_triangles() -> torch.Tensor:
            low = torch.linalg.cholesky_ex(g).L
            y = torch.linalg.solve_triangular(low, b, upper=False)
            return torch.linalg.solve_triangular(low.mT, y, upper=True)

        g, b = systems()
        ways = by_triangles, lambda: torch.cholesky_solve(b, torch.linalg.cholesky_ex(g).L)
        return milliseconds(systems, 3) + min(milliseconds(way, 3) for way in ways)


def fixed_lists(kind: str) -> Iterator[Systems]:
    for dim, length in FIXED:
        batches = 131072 if length == 32 else 32768
        source = random_values(kind, 1 << 30).view(-1, dim)
        indices = torch.randint(len(source), (batches * length,), device="cuda", dtype=torch.int32)
        offsets = torch.arange(batches + 1, device="cuda") * length
        rhs = torch.randn(len(indices), device="cuda", dtype=source.dtype)
        yield Systems(f"{kind}/{dim}/n={length}", source, indices, offsets, rhs, length)


def real_lists(kind: str, ratings: Path) -> Iterator[Systems]:
    """A step of implicit-feedback ALS, with the lists repeated to some 130,000."""
    for group in ("users", "films"):
        with h5py.File(ratings) as file:
            starts, indices, values = (
                torch.from_numpy(file[group][name][:].astype("int64")).cuda()
                for name in ("indptr", "indices", "data")
            )
        copies = 1 + 131072 // len(starts)
        offsets = torch.cat([starts[:1], starts.diff().repeat(copies).cumsum(0)])
        weights = (1 + values).repeat(copies).to(TYPES[kind])
        for dim in (64, 100):
            source = 0.1 * torch.randn(
                int(indices.max()) + 1, dim, device="cuda", dtype=TYPES[kind]
            )
            lists = indices.repeat(copies).int(), offsets, 1 + weights
            yield Systems(f"{kind}/{dim}/{group}", source, *lists, 0, weights, source.T @ source)


def timed(systems: Systems, kernel: str) -> tuple[float, bool]:
    solution = systems.source.new_full((systems.batches, systems.source.shape[1]), float("nan"))
    info = torch.ones(systems.batches, device="cuda", dtype=torch.int32)
    time = milliseconds(systems.by_gsyrk(kernel=kernel, out=(solution, info)), 3)
    return time, systems.is_right(solution) and not bool(info.any())


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--ratings", type=Path, help="HDF5 file with CSR groups users and films")
    parser.add_argument("--json", type=Path)
    options = parser.parse_args()
    torch.manual_seed(1)

    print(f"{torch.cuda.get_device_name()}; after ms, each other way's time over gsyrk's")
    print(f"{'case':16} batches      ms kernel=cublas pytorch")
    rows: list[dict[str, Any]] = []
    for kind in ("f32", "f64"):
        real = real_lists(kind, options.ratings) if options.ratings else ()
        for systems in (*fixed_lists(kind), *real):
            (time, right), (baseline, also_right) = (timed(systems, k) for k in ("auto", "cublas"))
            others = {"kernel=cublas": baseline / time}
            if systems.length:
                others["pytorch"] = systems.by_pytorch() / time
            rows.append({"case": systems.name, "batches": systems.batches, "ms": time})
            rows[-1].update(right=right and also_right, others_over_gsyrk=others)
            cells = " ".join(f"{ratio:{len(name)}.1f}" for name, ratio in others.items())
            verdict = "" if right and also_right else " WRONG"
            print(f"{systems.name:16} {systems.batches:7} {time:7.3f} {cells}{verdict}", flush=True)
    if options.json:
        options.json.write_text(json.dumps({"gpu": torch.cuda.get_device_name(), "rows": rows}))
    return 0 if all(row["right"] for row in rows) else 1


if __name__ == "__main__":
    sys.exit(main())
