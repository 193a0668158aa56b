"""Times an epoch of implicit-feedback ALS on a GPU: our exact solve beside the implicit package.

The ratings are drawn at random, with the counts and the skew of three public sets. implicit takes
three conjugate-gradient steps, its only method on a GPU. Both train from the same start, and their
times include Y'Y. Needs what shapes.py needs, SciPy, and implicit with its GPU part.
"""

import argparse
import json
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import gsyrk
import implicit.gpu
import torch
from gram import milliseconds
from scipy.sparse import csr_matrix
from shapes import SKEWED

RIDGE, EPOCHS, CG_STEPS = 10.0, 3, 3
SETS = {"ML-20M": "films", "last.fm": "artists", "Netflix": "films"}


@dataclass
class Lists:
    """The ratings of each user, or of each item."""

    indices: torch.Tensor
    offsets: torch.Tensor
    confidences: torch.Tensor

    @classmethod
    def of(
        cls, owners: torch.Tensor, others: torch.Tensor, values: torch.Tensor, count: int
    ) -> "Lists":
        ordered, order = owners.sort(stable=True)
        offsets = torch.searchsorted(ordered, torch.arange(count + 1, device="cuda"))
        return cls(others[order].int(), offsets, values[order])

    def on_host(self, columns: int) -> csr_matrix:
        arrays = self.confidences, self.indices, self.offsets.int()
        shape = len(self.offsets) - 1, columns
        return csr_matrix(tuple(array.cpu().numpy() for array in arrays), shape)


def draw_ratings(name: str) -> list[Lists]:
    """Pairs are drawn by each side's popularity, until there are enough different ones."""
    sides = SKEWED[f"{name} users"], SKEWED[f"{name} {SETS[name]}"]
    (users, wanted, _, _), (items, _, _, _) = sides
    limits = []
    for count, _, spread, longest in sides:
        shares = torch.empty(count, device="cuda", dtype=torch.float64).log_normal_(0, spread)
        limits.append(shares.clamp(max=shares.sum() * longest / wanted).cumsum(0))
    pairs = torch.zeros(0, device="cuda", dtype=torch.int64)
    while (missing := int(wanted) - len(pairs)) > wanted / 1000:
        user, item = (
            torch.bucketize(limit.new_empty(missing).uniform_() * limit[-1], limit)
            for limit in limits
        )
        pairs = torch.unique(torch.cat([pairs, user * items + item]))
    user, item = pairs // items, pairs % items
    confidences = torch.randint(2, 7, pairs.shape, device="cuda").float()
    return [Lists.of(user, item, confidences, users), Lists.of(item, user, confidences, items)]


def epoch_time(half_step: Callable[[int], None]) -> float:
    """Trains for EPOCHS. The first is not timed."""

    def epoch() -> None:
        half_step(0)
        half_step(1)

    return milliseconds(epoch, EPOCHS - 1)


def by_gsyrk(sides: list[Lists], factors: list[torch.Tensor]) -> tuple[float, list[torch.Tensor]]:
    factors, weights = list(factors), [lists.confidences - 1 for lists in sides]

    def half_step(side: int) -> None:
        lists, fixed = sides[side], factors[1 - side]
        options: dict[str, Any] = {
            "weights": weights[side],
            "rhs": lists.confidences,
            "ridge": RIDGE,
        }
        factors[side] = gsyrk.solve(
            fixed, lists.indices, lists.offsets, base=fixed.T @ fixed, check=False, **options
        )[0]

    return epoch_time(half_step), factors


def by_implicit(ratings: list[Any], start: list[torch.Tensor]) -> tuple[float, list[torch.Tensor]]:
    factors = [implicit.gpu.Matrix(values.cpu().numpy()) for values in start]
    dim = start[0].shape[1]
    solver, shifted = implicit.gpu.LeastSquaresSolver(), implicit.gpu.Matrix.zeros(dim, dim)

    def half_step(side: int) -> None:
        solver.calculate_yty(factors[1 - side], shifted, RIDGE)
        solver.least_squares(ratings[side], factors[side], shifted, factors[1 - side], CG_STEPS)

    time = epoch_time(half_step)
    return time, [torch.from_numpy(values.to_numpy()).cuda() for values in factors]


def loss(by_user: Lists, factors: list[torch.Tensor]) -> float:
    """For each rating. All pairs first count as unrated, and the rated ones are corrected."""
    users, items = (values.double() for values in factors)
    total = (users.T @ users * (items.T @ items)).sum() + RIDGE * (
        users.norm() ** 2 + items.norm() ** 2
    )
    owners = torch.repeat_interleave(by_user.offsets.diff())
    for first in range(0, len(owners), 1 << 20):
        some = slice(first, first + (1 << 20))
        scores = torch.linalg.vecdot(users[owners[some]], items[by_user.indices[some]])
        total += (by_user.confidences[some] * (scores - 1) ** 2 - scores**2).sum()
    return float(total) / len(owners)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--dims", type=int, nargs="+", default=[64, 128, 256])
    parser.add_argument("--json", type=Path)
    options = parser.parse_args()
    torch.manual_seed(options.seed)

    print("set M, gsyrk's ms and loss, implicit's ms and loss, lead")
    rows = []
    for name in SETS:
        sides = draw_ratings(name)
        counts = [len(lists.offsets) - 1 for lists in sides]
        ratings = [implicit.gpu.CSRMatrix(sides[s].on_host(counts[1 - s])) for s in (0, 1)]
        for dim in options.dims:
            start = [torch.randn(count, dim, device="cuda") / (10 * dim**0.5) for count in counts]
            runs = by_gsyrk(sides, start), by_implicit(ratings, start)
            (time, own), (other_time, other) = ((ms, loss(sides[0], end)) for ms, end in runs)
            if not own <= 1.001 * other:
                raise SystemExit(f"{name}, {dim}: the loss is {own}, and implicit's {other}")
            cells = f"{time:.1f} {own:.4f} {other_time:.1f} {other:.4f} {other_time / time:.2f}"
            print(name, dim, cells, flush=True)
            rows.append({"set": name, "dim": dim, "ms": time, "implicit_ms": other_time})
    if options.json:
        options.json.write_text(json.dumps({"gpu": torch.cuda.get_device_name(), "rows": rows}))


if __name__ == "__main__":
    main()
