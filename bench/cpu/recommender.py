"""Times ALS on the CPU beside the implicit package, and top lists beside implicit and PyTorch.

Training: implicit runs its default solver for 15 epochs, and gsyrk runs until its loss is as low.
Both times are of the whole fit. With one thread they are processor time, which other work disturbs
less. Needs SciPy, implicit and threadpoolctl; PyTorch is left out if it is missing.
"""

import argparse
import importlib.util
import json
import sys
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

import gsyrk
import numpy as np
from implicit.cpu.als import AlternatingLeastSquares
from implicit.cpu.topk import topk
from scipy.sparse import csr_matrix
from threadpoolctl import threadpool_limits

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

REPEATS = 3


def timed(threads: int, work: Callable[[], Any]) -> tuple[float, Any]:
    clock = time.process_time if threads == 1 else time.perf_counter
    began = clock()
    result = work()
    return clock() - began, result


def loss_of(ratings: csr_matrix, x: Any, y: Any, ridge: float) -> float:
    """All pairs first count as unrated, and then the rated ones are corrected."""
    grams = [side.T @ side.astype(np.float64) for side in (x, y)]
    total = (grams[0] * grams[1]).sum() + ridge * (grams[0].trace() + grams[1].trace())
    for user, entries in enumerate(map(slice, ratings.indptr, ratings.indptr[1:])):
        scores, values = (
            y[ratings.indices[entries]] @ x[user].astype(np.float64),
            ratings.data[entries],
        )
        total += abs(values) @ ((values > 0) - scores) ** 2 - scores @ scores
    return float(total)


def by_implicit(ratings: csr_matrix, dim: int, options: Any) -> dict[str, float]:
    with threadpool_limits(1, "blas"):  # as implicit advises
        model = AlternatingLeastSquares(
            dim,
            options.ridge,
            iterations=EPOCHS,
            num_threads=options.threads,
            random_state=options.seed,
        )
        seconds, _ = timed(options.threads, lambda: model.fit(ratings, show_progress=False))
    loss = loss_of(ratings, model.user_factors, model.item_factors, options.ridge)
    return {"seconds": seconds, "loss": loss}


def race(ratings: csr_matrix, settings: dict[str, Any], peer: dict[str, float]) -> dict[str, Any]:
    model = gsyrk.ALS(**settings, epochs=MOST_EPOCHS)
    seconds, _ = timed(
        settings["threads"],
        lambda: model.fit(ratings, callback=lambda _, f: f["loss"] <= peer["loss"]),
    )
    losses = model.history["loss"]
    checked = loss_of(ratings, model.users, model.items, settings["ridge"])
    if not abs(checked - losses[-1]) <= 1e-5 * checked:
        raise SystemExit(f"gsyrk reports a loss of {losses[-1]}, but it is {checked}")
    lead = peer["seconds"] / seconds if losses[-1] <= peer["loss"] else 0
    print(
        f"  {settings['solver']} block {settings['block'] or 'default'}: {len(losses)} epochs,",
        f"{seconds:.2f} s, lead {lead:.2f}; % above the goal:",
        *(f"{100 * (loss / peer['loss'] - 1):.2f}" for loss in losses),
        flush=True,
    )
    return {"seconds": seconds, "loss": losses, "lead": lead}


def top_lists(model: gsyrk.ALS, top: int, options: Any) -> dict[str, float]:
    """The methods take turns, and each one's best time counts."""
    chosen = np.arange(min(options.top_users or len(model.users), len(model.users)))
    users, items, threads = model.users[chosen], model.items.copy(), options.threads
    methods = {
        "gsyrk": lambda: model.recommend(chosen, top)[1],
        "implicit": lambda: topk(items, users, top, num_threads=threads)[1],
    }
    if importlib.util.find_spec("torch"):
        import torch

        torch.set_num_threads(threads)
        parts, columns = torch.from_numpy(users).split(256), torch.from_numpy(items).T
        methods["torch"] = lambda: torch.cat([(some @ columns).topk(top)[0] for some in parts])
    seconds, scores = dict.fromkeys(methods, np.inf), {}
    with threadpool_limits(threads, "blas"):
        for name in REPEATS * list(methods):
            taken, scores[name] = timed(threads, methods[name])
            seconds[name] = min(seconds[name], taken)
    require_same_scores(scores["gsyrk"], scores["implicit"])
    lead = min(taken for name, taken in seconds.items() if name != "gsyrk") / seconds["gsyrk"]
    cells = (f"{name} {1e3 * taken:.0f} ms," for name, taken in seconds.items())
    print(f"  top {top}:", *cells, f"lead {lead:.2f}", flush=True)
    return seconds | {"lead": lead}


def measure(ratings: csr_matrix, dim: int, options: Any, row: dict[str, Any]) -> None:
    common = {"dim": dim, "ridge": options.ridge, "threads": options.threads, "seed": options.seed}
    if options.only != "top":
        peer = row["implicit"] = row.get("implicit") or by_implicit(ratings, dim, options)
        each = peer["loss"] / ratings.nnz
        print(f"  implicit: {peer['seconds']:.2f} s, and a loss of {each:.5f} for each rating")
        for block in options.blocks:
            settings = common | {"solver": options.solver, "block": block or None}
            row[f"{options.solver} {block}"] = race(ratings, settings, peer)
    if options.only != "train":
        model = gsyrk.ALS(**common, epochs=2).fit(ratings)
        row.update({f"top {top}": top_lists(model, top, options) for top in options.tops})


def ratings_of(name: str, options: Any) -> csr_matrix:
    if name not in SIZES:
        return read_ratings(name)
    random = np.random.default_rng(options.seed)
    arrays = Arrays(
        np, random.random, lambda shape: random.standard_normal(shape, "f4"), np.asarray
    )
    return made_up(SIZES[name].scaled(options.scale), arrays)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    add = parser.add_argument
    add("--sets", nargs="+", default=list(SIZES), help="of these, or FILE:GROUP for real ratings")
    add("--scale", type=float, default=1, help="the share of a made-up set's users and ratings")
    add("--dims", type=int, nargs="+", default=[64, 128, 256, 512])
    add("--solver", default="auto")
    add("--blocks", type=int, nargs="+", default=[0], help="0 is the default")
    add("--tops", type=int, nargs="+", default=[10, 100])
    add("--top-users", type=int, help="how many users get lists; all by default")
    add("--only", choices=["train", "top"])
    add("--ridge", type=float, default=10.0)
    add("--threads", type=int, default=1)
    add("--seed", type=int, default=0)
    add("--json", type=Path, help="for the results; implicit's training is taken from it if there")
    options = parser.parse_args()
    results = json.loads(options.json.read_text()) if options.json and options.json.exists() else {}
    for name in options.sets:
        ratings = ratings_of(name, options)
        for dim in options.dims:
            case = f"{name} {ratings.shape} {ratings.nnz} dim={dim} ridge={options.ridge}"
            print(case, flush=True)
            key = f"{case} threads={options.threads} seed={options.seed}"
            measure(ratings, dim, options, results.setdefault(key, {}))
            if options.json:
                options.json.write_text(json.dumps(results))


if __name__ == "__main__":
    main()
