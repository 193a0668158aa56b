"""Times ALS on a GPU beside the implicit package, and top lists beside implicit and PyTorch.

Training: implicit runs its default solver for 15 epochs from its own start, and gsyrk runs until
its loss is as low. Both times are of the epochs alone, and gsyrk's include its loss. Top lists are
for all users, and end on the host. Needs PyTorch, SciPy, and implicit with its GPU part.
"""

import argparse
import itertools
import json
import sys
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

import gsyrk
import implicit.gpu
import torch
from scipy.sparse import csr_matrix

sys.path.append(str(Path(__file__).parents[1]))
from als_common import (
    EPOCHS,
    MOST_EPOCHS,
    SIZES,
    Arrays,
    made_up,
    read_ratings,
    require_same_scores,
)

CG_STEPS = 3
ON_GPU = Arrays(
    torch,
    lambda count: torch.rand(count, device="cuda", dtype=torch.float64),
    lambda shape: torch.randn(shape, device="cuda"),
    lambda tensor: tensor.cpu().numpy(),
)


def timed(work: Callable[[], Any]) -> tuple[float, Any]:
    torch.cuda.synchronize()
    began = time.perf_counter()
    result = work()
    torch.cuda.synchronize()
    return time.perf_counter() - began, result


class Ratings:
    """On the host, and on the GPU for the loss and for implicit."""

    def __init__(self, matrix: csr_matrix) -> None:
        self.matrix, self._sides = matrix, list[Any]()
        arrays = matrix.indptr, matrix.indices, matrix.data
        offsets, self.items, self.values = (torch.from_numpy(array).cuda() for array in arrays)
        self.users = torch.repeat_interleave(offsets.diff())

    def sides(self) -> list[Any]:
        if not self._sides:
            ordered, order = self.items.sort(stable=True)
            offsets = torch.searchsorted(
                ordered, torch.arange(self.matrix.shape[1] + 1).int().cuda()
            )
            arrays = self.values[order], self.users[order].int(), offsets.int()
            by_item = csr_matrix(tuple(map(ON_GPU.to_numpy, arrays)), self.matrix.shape[::-1])
            self._sides = [implicit.gpu.CSRMatrix(side) for side in (self.matrix, by_item)]
        return self._sides

    def loss(self, factors: list[Any], ridge: float) -> float:
        """All pairs first count as unrated, and then the rated ones are corrected."""
        x, y = (torch.tensor(side, device="cuda") for side in factors)
        grams = [side.double().T @ side.double() for side in (x, y)]
        total = (grams[0] * grams[1]).sum() + ridge * (grams[0].trace() + grams[1].trace())
        parts = (
            array.split((1 << 28) // x.shape[1]) for array in (self.users, self.items, self.values)
        )
        for user, item, value in zip(*parts, strict=True):
            scores = torch.linalg.vecdot(x[user], y[item]).double()
            total += (value.abs() * ((value > 0).double() - scores) ** 2 - scores**2).sum()
        return float(total)


def by_implicit(ratings: Ratings, dim: int, ridge: float) -> dict[str, float]:
    """The loop of its own fit. The first of its steps loads the kernels, and is not kept."""
    sides, solver = ratings.sides(), implicit.gpu.LeastSquaresSolver()
    gram = implicit.gpu.Matrix.zeros(dim, dim)
    start = [ON_GPU.to_numpy((torch.rand(n, dim).cuda() - 0.5) / dim) for n in ratings.matrix.shape]

    def train(factors: list[Any], half_steps: int) -> None:
        for side in itertools.islice(itertools.cycle((0, 1)), half_steps):
            solver.calculate_yty(factors[1 - side], gram, ridge)
            solver.least_squares(sides[side], factors[side], gram, factors[1 - side], CG_STEPS)

    train([implicit.gpu.Matrix(side) for side in start], 1)
    factors = [implicit.gpu.Matrix(side) for side in start]
    seconds, _ = timed(lambda: train(factors, 2 * EPOCHS))
    return {"seconds": seconds, "loss": ratings.loss([side.to_numpy() for side in factors], ridge)}


def race(ratings: Ratings, settings: dict[str, Any], peer: dict[str, float]) -> dict[str, Any]:
    """An epoch beforehand loads the kernels."""
    gsyrk.ALS(**settings, epochs=1).fit(ratings.matrix[:20000])
    model = gsyrk.ALS(**settings, epochs=MOST_EPOCHS)
    whole, _ = timed(
        lambda: model.fit(ratings.matrix, callback=lambda _, f: f["loss"] <= peer["loss"])
    )
    times, losses = model.history["seconds"], model.history["loss"]
    checked = ratings.loss([model.users, model.items], settings["ridge"])
    if not abs(checked - losses[-1]) <= 1e-5 * checked:
        raise SystemExit(f"gsyrk reports a loss of {losses[-1]}, but it is {checked}")
    lead = peer["seconds"] / sum(times) if losses[-1] <= peer["loss"] else 0
    print(
        f"  {settings['solver']} block {settings['block'] or 'default'}: {len(times)} epochs,",
        f"{1e3 * sum(times):.0f} ms, lead {lead:.1f}; the whole fit {whole:.2f} s\n    ms:",
        *(f"{1e3 * seconds:.1f}" for seconds in times),
        "\n    % above the goal:",
        *(f"{100 * (loss / peer['loss'] - 1):.2f}" for loss in losses),
        flush=True,
    )
    return {"seconds": times, "loss": losses, "lead": lead, "fit_seconds": whole}


def top_lists(model: gsyrk.ALS, top: int) -> dict[str, float]:
    """The best of two runs counts. Only gsyrk's time includes uploading the users."""
    users, items = (torch.tensor(side, device="cuda") for side in (model.users, model.items))
    theirs = [implicit.gpu.Matrix(side.copy()) for side in (model.items, model.users)]
    query = implicit.gpu.KnnQuery()

    def by_torch() -> tuple[Any, Any]:
        lists = [(some @ items.T).topk(top) for some in users.split((1 << 28) // len(items))]
        scores, indices = (torch.cat(parts).cpu().numpy() for parts in zip(*lists, strict=True))
        return indices, scores

    methods = {
        "gsyrk": lambda: model.recommend(top=top),
        "implicit": lambda: query.topk(*theirs, top),
        "torch": by_torch,
    }
    seconds, scores = {}, {}
    for name, method in methods.items():
        seconds[name], (_, scores[name]) = timed(method)
        if seconds[name] < 2:
            seconds[name] = min(seconds[name], timed(method)[0])
    require_same_scores(scores["gsyrk"], scores["torch"])
    lead = min(seconds["implicit"], seconds["torch"]) / seconds["gsyrk"]
    cells = (f"{name} {1e3 * taken:.1f} ms," for name, taken in seconds.items())
    print(f"  top {top}:", *cells, f"lead {lead:.2f}", flush=True)
    return seconds | {"lead": lead}


def measure(name: str, ratings: Ratings, dim: int, options: Any, results: dict[str, Any]) -> None:
    """Adds to `results`. implicit's training is not repeated if it is there."""
    print(f"{name}, dim {dim}", flush=True)
    row = results.setdefault(f"{name} dim={dim} ridge={options.ridge} seed={options.seed}", {})
    common = {"dim": dim, "ridge": options.ridge, "device": "cuda"}
    if options.only != "top":
        peer = row["implicit"] = row.get("implicit") or by_implicit(ratings, dim, options.ridge)
        each = peer["loss"] / ratings.matrix.nnz
        print(
            f"  implicit: {1e3 * peer['seconds']:.0f} ms, and a loss of {each:.5f} for each rating"
        )
        for solver, block in itertools.product(options.solvers, options.blocks):
            if solver != "exact" or not block:
                settings = common | {"solver": solver, "block": block or None}
                row[f"{solver} {block}"] = race(ratings, settings, peer)
    if options.only != "train":
        model = gsyrk.ALS(**common, epochs=2).fit(ratings.matrix)
        row.update({f"top {top}": top_lists(model, top) for top in options.tops})


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    add = parser.add_argument
    add("--sets", nargs="+", default=list(SIZES), help="of these, or FILE:GROUP for real ratings")
    add("--dims", type=int, nargs="+", default=[64, 128, 256, 512, 1024])
    add("--solvers", nargs="+", default=["auto"])
    add("--blocks", type=int, nargs="+", default=[0], help="0 is the default")
    add("--tops", type=int, nargs="+", default=[10, 100])
    add("--only", choices=["train", "top"])
    add("--ridge", type=float, default=10.0)
    add("--seed", type=int, default=0)
    add("--json", type=Path, help="for the results; implicit's training is taken from it if there")
    options = parser.parse_args()
    results = json.loads(options.json.read_text()) if options.json and options.json.exists() else {}
    results = results if results.get("gpu") == torch.cuda.get_device_name() else {}
    print(results.setdefault("gpu", torch.cuda.get_device_name()))
    for name in options.sets:
        torch.manual_seed(options.seed)
        ratings = Ratings(made_up(SIZES[name], ON_GPU) if name in SIZES else read_ratings(name))
        for dim in options.dims:
            torch.cuda.empty_cache()
            measure(name, ratings, dim, options, results)
            if options.json:
                options.json.write_text(json.dumps(results))


if __name__ == "__main__":
    main()
