"""Times half a step of implicit-feedback ALS on the CPU: gsyrk's solve beside the implicit package.

Each contender starts from the same ratings and trained factors, and its time includes Y'Y and its
own weights. Needs the gsyrk package, implicit and h5py. Prints a table, and with --json writes the
same figures.
"""

import argparse
import functools
import json
import os
import sys
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

import gsyrk
import h5py
import numpy as np
from implicit.cpu.als import AlternatingLeastSquares
from numpy.typing import NDArray
from scipy.sparse import csr_matrix
from threadpoolctl import threadpool_limits

Factors = NDArray[np.float32]
Solver = Callable[[csr_matrix, Factors, Factors], object]  # confidences, X to overwrite, Y

RIDGE, ROUNDS, SAMPLES = 0.05, 3, 100
PEER_SLACK = 3  # a peer is not disqualified for being a little less accurate than gsyrk promises


def by_gsyrk(confidences: csr_matrix, x: Factors, y: Factors, threads: int) -> None:
    c = confidences.data
    gsyrk.solve(
        y,
        confidences,
        weights=c - 1,
        rhs=c,
        base=y.T @ y,
        ridge=RIDGE,
        threads=threads,
        out=(x, None),
    )


def implicit_solver(approximate: bool, threads: int) -> Solver:
    solver = AlternatingLeastSquares(use_cg=approximate).solver
    return functools.partial(solver, regularization=RIDGE, num_threads=threads)


def read_confidences(ratings: Path, group: str) -> csr_matrix:
    with h5py.File(ratings) as file:
        data, indices, indptr = (file[group][name][:] for name in ("data", "indices", "indptr"))
    return csr_matrix((1 + data.astype(np.float32), indices.astype(np.int32), indptr))


def train(solver: Solver, lists: dict[str, csr_matrix], dim: int) -> dict[str, Factors]:
    """Trained factors are worse conditioned than the random ones that training starts from."""
    random = np.random.default_rng(1)
    users, films = (0.01 * random.random((c.shape[0], dim), np.float32) for c in lists.values())
    for _ in range(3):
        solver(lists["users"], users, films)
        solver(lists["films"], films, users)
    return {"users": users, "films": films}


def exact_sample(confidences: csr_matrix, y: Factors) -> list[tuple[int, Any, float]]:
    """Some rows, the longest among them: each one's f64 solution, and the error promised for it."""
    wide, lengths = y.astype(np.float64), np.diff(confidences.indptr)
    base = wide.T @ wide + RIDGE * np.eye(y.shape[1])
    sample = []
    for row in (lengths.argmax(), *np.flatnonzero(lengths)[:: len(lengths) // SAMPLES + 1]):
        a, c = wide[confidences[row].indices], confidences[row].data
        gram = base + a.T * (c - 1) @ a
        x, (least, *_, most) = np.linalg.solve(gram, c @ a), np.linalg.eigvalsh(gram)
        size = (most * np.linalg.norm(x) + np.linalg.norm(c @ np.abs(a))) / least
        sample.append((row, x, size * (4e-6 if len(c) <= 64 else 1e-5)))
    return sample


def race(
    solvers: dict[str, Solver], confidences: csr_matrix, start: Factors, y: Factors
) -> dict[str, Any]:
    """The approximate solver improves on `start`, the factors of the step before."""
    sample = exact_sample(confidences, y)
    ms, errors = dict.fromkeys(solvers, np.inf), {}
    for _ in range(ROUNDS):
        for name, solver in solvers.items():
            x = start.copy()
            time.sleep(0.03)  # the last contender's idle threads spin for a while
            began = time.perf_counter()
            solver(confidences, x, y)
            ms[name] = min(ms[name], 1e3 * (time.perf_counter() - began))
            shares = [np.linalg.norm(x[row] - exact) / bound for row, exact, bound in sample]
            errors[name] = float(np.max(shares) if np.isfinite(x).all() else np.inf)
    right = errors["gsyrk"] <= 1 and errors["exact"] <= PEER_SLACK
    return {"ms": ms, "error_over_bound": errors, "right": right}


def line(row: dict[str, Any]) -> str:
    ms, errors = row["ms"], row["error_over_bound"]
    cells = (f"{ms[n]:9.1f} {ms[n] / ms['gsyrk']:6.1f} {errors[n]:8.2g}" for n in ms)
    return f"{row['lists']:5} {row['dim']:4}{''.join(cells)}{'' if row['right'] else ' WRONG'}"


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--ratings", type=Path, required=True, help="CSR groups users and films")
    parser.add_argument("--threads", type=int, default=len(os.sched_getaffinity(0)))
    parser.add_argument("--json", type=Path)
    options = parser.parse_args()
    threadpool_limits(1, "blas")  # as implicit asks: it calls LAPACK from threads of its own
    solvers: dict[str, Solver] = {
        "gsyrk": functools.partial(by_gsyrk, threads=options.threads),
        "exact": implicit_solver(False, options.threads),
        "approximate": implicit_solver(True, options.threads),
    }
    lists = {group: read_confidences(options.ratings, group) for group in ("users", "films")}
    print(f"f32, threads: {options.threads}. Errors are in units of the bound that gsyrk promises.")
    print(" " * 10 + "".join(f"{name:>25}" for name in solvers))
    print(f"lists {'M':>4}" + f"{'ms':>9} {'/gsyrk':>6} {'error':>8}" * len(solvers))
    rows = []
    for dim in (64, 100):
        factors = train(solvers["gsyrk"], lists, dim)
        for group, other in (("users", "films"), ("films", "users")):
            found = race(solvers, lists[group], factors[group], factors[other])
            solvers["gsyrk"](lists[group], factors[group], factors[other])
            rows.append({"lists": group, "dim": dim, **found})
            print(line(rows[-1]), flush=True)
    if options.json:
        options.json.write_text(json.dumps({"threads": options.threads, "rows": rows}))
    return 0 if all(row["right"] for row in rows) else 1


if __name__ == "__main__":
    sys.exit(main())
