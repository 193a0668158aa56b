"""Times gram or solve at random shapes on one core: gsyrk beside NumPy, or another build of itself.

NumPy gathers a piece that fits the cache, multiplies with its BLAS and solves with LAPACK. The two
take turns, timed by the thread's own clock. Needs the gsyrk package, SciPy and threadpoolctl.
"""

import argparse
import functools
import importlib.util
import math
import sys
import time
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from types import ModuleType
from typing import Any

import gsyrk
import numpy as np
from numpy.typing import NDArray
from scipy.linalg import lapack
from threadpoolctl import threadpool_limits

Array = NDArray[Any]

LARGEST = {"gram": 2048, "solve": 1024}
SMALLEST, ROUNDS, PIECE_VALUES = 3, 5, 100_000


@dataclass
class Case:
    operation: str
    form: str
    source: Array
    indices: Array
    side: int
    terms: int  # also the ridge, which keeps G well conditioned
    base: Array | None  # with a base, the ridge is given for each batch

    def new_output(self) -> Array:
        sides = (self.side,) * (2 if self.operation == "gram" else 1)
        return np.ones((len(self.indices), *sides), self.source.dtype)


Method = Callable[[Case, Array], None]


def by_gsyrk(package: ModuleType, case: Case, out: Array) -> None:
    if case.operation == "gram":
        package.gram(case.source, case.indices, form=case.form, threads=1, out=out)
    else:
        options: dict[str, Any] = {"form": case.form, "rhs": 1, "ridge": case.terms, "threads": 1}
        if case.base is not None:
            options |= {"base": case.base, "ridge": np.full(len(out), case.terms, out.dtype)}
        package.solve(case.source, case.indices, out=(out, None), **options)


def solve_each(grams: Array, b: Array, out: Array) -> None:
    """Small systems go to one batched call, where a loop in Python would cost more than LU does."""
    if b.shape[1] < 24:
        out[:] = np.linalg.solve(grams, b[:, :, None])[:, :, 0]
        return
    posv = lapack.sposv if b.dtype == np.float32 else lapack.dposv
    for at, gram in enumerate(grams):
        out[at] = posv(gram.T, b[at], overwrite_a=True)[1]


def by_numpy(case: Case, out: Array) -> None:
    step = 1 + PIECE_VALUES // (case.side * (case.side + case.terms))
    for first in range(0, len(out), step):
        piece = slice(first, first + step)
        vectors = case.source.take(case.indices[piece], axis=0)
        rows = vectors if case.form == "inner" else vectors.swapaxes(1, 2)
        if case.operation == "gram":
            np.matmul(rows, rows.swapaxes(1, 2), out=out[piece])
            continue
        grams = rows @ rows.swapaxes(1, 2)
        if case.base is not None:
            grams += case.base
        grams.reshape(len(grams), -1)[:, :: case.side + 1] += case.terms
        b = np.ones_like(out[piece]) if case.form == "inner" else vectors.sum(axis=1)
        solve_each(grams, b, out[piece])


def load_build(folder: Path) -> ModuleType:
    """Imports another copy of the package, under a name of its own."""
    spec = importlib.util.spec_from_file_location("other_gsyrk", folder / "gsyrk" / "__init__.py")
    assert spec
    assert spec.loader
    package = sys.modules[spec.name] = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(package)
    return package


def draw_size(random: np.random.Generator, largest: int) -> int:
    """Log-uniform, and a power of two half the time."""
    exponent = random.uniform(math.log2(SMALLEST), math.log2(largest))
    return min(round(math.pow(2, round(exponent) if random.random() < 0.5 else exponent)), largest)


def draw_case(random: np.random.Generator, options: argparse.Namespace, values: Array) -> Case:
    largest = LARGEST[options.operation]
    side = draw_size(random, options.side or largest)
    terms = draw_size(random, options.terms or largest)
    form = "inner" if random.random() < 1 / 3 and not options.base else "outer"
    dim, length = (terms, side) if form == "inner" else (side, terms)
    source = values[: len(values) // dim * dim].reshape(-1, dim)
    factoring = side // 3 if options.operation == "solve" else 0
    batches = 2 + 10**9 // (side * side * (terms + factoring + 20) + 2000 * length)
    indices = random.integers(len(source), size=(batches, length), dtype=np.int32)
    base = source[: 2 * dim].T @ source[: 2 * dim] if options.base else None
    return Case(options.operation, form, source, indices, side, terms, base)


def race(case: Case, peer: Method) -> float:
    methods: list[Method] = [functools.partial(by_gsyrk, gsyrk), peer]
    outputs, best = [case.new_output() for _ in methods], [math.inf] * len(methods)
    for _ in range(ROUNDS):
        for at, method in enumerate(methods):
            began = time.thread_time_ns()
            method(case, outputs[at])
            best[at] = min(best[at], (time.thread_time_ns() - began) / len(case.indices))
    ours, theirs = outputs
    if not np.abs(ours - theirs).max() <= 1e-3 * np.abs(theirs).max():
        sys.exit(f"the results differ at side {case.side}, with {case.terms} terms")
    shape = f"{case.form} {ours.dtype.name} {case.source.shape[1]:4} {case.indices.shape[1]:4}"
    print(f"{shape} {best[0]:11.0f} {best[1]:11.0f} {best[1] / best[0]:6.2f}", flush=True)
    return best[1] / best[0]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("operation", choices=LARGEST)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--shapes", type=int, default=60)
    parser.add_argument("--side", type=int, help="the largest side to draw")
    parser.add_argument("--terms", type=int, help="the longest sum to draw")
    parser.add_argument("--base", action="store_true", help="solve with a base and many ridges")
    parser.add_argument("--source-kib", type=int, default=128 << 10)
    parser.add_argument("--against", type=Path, help="another build's folder python, as the peer")
    options = parser.parse_args()
    threadpool_limits(1)

    peer: Method = by_numpy
    if options.against:
        peer = functools.partial(by_gsyrk, load_build(options.against))
    random, size = np.random.default_rng(options.seed), options.source_kib << 10
    values = [random.standard_normal(size // 4, np.float32), random.standard_normal(size // 8)]
    print(" form    type    M    n    gsyrk ns     peer ns   lead")
    cases = (draw_case(random, options, values[at % 2]) for at in range(options.shapes))
    leads = [race(case, peer) for case in cases]
    print(f"Lead: geometric mean {np.exp(np.log(leads).mean()):.2f}, least {min(leads):.2f}")


if __name__ == "__main__":
    main()
