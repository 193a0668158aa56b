"""Times how long after Ctrl-C some long calls on the CPU end. Fails at a second.

Each call is interrupted at several moments, and the longest wait counts.
"""

import argparse
import functools
import signal
import sys
import time
from collections.abc import Callable, Iterator
from typing import Any

import gsyrk
import numpy as np
import scipy.sparse
from gsyrk._backward import backward

TARGET, MOMENTS = 1.0, (0.02, 0.13, 0.31, 0.47)


def calls(threads: int) -> Iterator[tuple[str, Callable[[], object]]]:
    random = np.random.default_rng(0)
    wide, page = random.normal(size=(2000, 1024)), random.normal(size=(4096, 4096))
    points, narrow = wide[:, :3].astype("f4"), wide[:, :64].astype("f4")
    long, some = np.zeros((1, 10**8), "i4"), random.integers(2000, size=(64, 2000))
    many = np.zeros((4 * 10**6, 200), "i4")
    dg = np.broadcast_to(np.float32(1), (1, 64, 64))

    def call(function: Callable[..., object], *arrays: Any, **options: Any) -> Callable[[], object]:
        return functools.partial(function, *arrays, **options, threads=threads)

    yield "gram, one list of 1e8", call(gsyrk.gram, narrow, long, center="mean")
    yield "gram, side 4,096", call(gsyrk.gram, page, np.tile(some[:1], 20))
    yield "gram, 4e6 lists of points", call(gsyrk.gram, points, many, center="mean", ridge=1)
    yield "solve, side 1,024", call(gsyrk.solve, wide, some, rhs=1, also="inverse")
    yield "solve, 4,096 responses", call(gsyrk.solve, wide, some[:4], response=page[:2000])
    yield "eigh, side 1,024", call(gsyrk.eigh, wide, some, power=0.5)
    yield "gemm, 4,096³ in f64", call(gsyrk.gemm, page, page)
    gradients = {"given": {"gram": dg}, "wanted": {"source": 0 * narrow}}
    yield "backward, one list of 1e8", call(backward, narrow, long, center="mean", **gradients)
    ratings = scipy.sparse.random(40, 30000, 0.002, "csr", random_state=random)
    model = gsyrk.ALS(dim=256, epochs=1, threads=threads).fit(ratings)
    yield "recommend", functools.partial(model.recommend, np.zeros(10**5, int))
    yield (
        "fold_in",
        functools.partial(model.fold_in, scipy.sparse.csr_matrix(np.ones((300, 30000), "f4"))),
    )


def wait_after(call: Callable[[], object], moment: float) -> float:
    due = time.perf_counter() + moment
    signal.setitimer(signal.ITIMER_REAL, moment)
    try:
        while True:
            call()
    except KeyboardInterrupt:
        return time.perf_counter() - due


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--threads", type=int, nargs="+", default=[1, 2, 16])
    signal.signal(signal.SIGALRM, signal.default_int_handler)
    slowest = 0.0
    for threads in parser.parse_args().threads:
        for name, call in calls(threads):
            wait = max(wait_after(call, moment) for moment in MOMENTS)
            print(f"{name:28}{threads:4} threads{1e3 * wait:7.0f} ms", flush=True)
            slowest = max(slowest, wait)
    return int(slowest >= TARGET)


if __name__ == "__main__":
    sys.exit(main())
