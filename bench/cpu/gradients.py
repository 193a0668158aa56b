"""Times the backward pass of gram beside PyTorch's autograd of a gather and bmm, on the CPU.

Both give the source's gradient, and both fill it with zeros first. The two take turns, and the
least time counts: the process's on one thread, and the clock's on more.
"""

import argparse
import itertools
import math
import sys
import time
from collections.abc import Callable, Iterator

import numpy as np
import torch
from gsyrk._backward import backward

ROUNDS, SOURCE_VALUES = 5, 1 << 22


def race(form: str, dim: int, length: int, threads: int) -> list[float]:
    """Seconds a batch: PyTorch, gsyrk, and gsyrk with a dG of rank 1."""
    side = length if form == "inner" else dim
    batches = 2 + 4 * 10**9 // (dim * length * (side + 300) + 100 * side * side + 10**4)
    source = torch.randn(SOURCE_VALUES // dim, dim, requires_grad=True)
    indices = torch.randint(len(source), (batches, length))
    left, right = torch.randn(2, batches, 1, side)
    dg = -left.mT @ right
    # The gradient of index_select is several times as fast as that of source[indices].
    x = source.index_select(0, indices.view(-1)).view(batches, length, dim)
    gram = torch.bmm(x, x.mT) if form == "inner" else torch.bmm(x.mT, x)

    def by_gsyrk(**given: torch.Tensor) -> torch.Tensor:
        wanted = {"source": torch.zeros_like(source)}
        backward(
            source,
            indices,
            given=given,
            wanted=wanted,
            form="inner" if form == "inner" else "outer",
            threads=threads,
        )
        return wanted["source"]

    methods: list[Callable[[], torch.Tensor]] = [
        lambda: torch.autograd.grad(gram, source, dg, retain_graph=True)[0],
        lambda: by_gsyrk(gram=dg),
        lambda: by_gsyrk(left=left, right=right),
    ]
    clock, best = time.process_time if threads == 1 else time.perf_counter, [math.inf] * 3
    expected = methods[0]()
    for _, (at, method) in itertools.product(range(ROUNDS), enumerate(methods)):
        began = clock()
        gradient = method()
        best[at] = min(best[at], (clock() - began) / batches)
        if not (gradient - expected).abs().max() <= 1e-4 * expected.abs().max():
            sys.exit(f"the results differ in the {form} form at M = {dim}, n = {length}")
    return best


def shapes(count: int, seed: int) -> Iterator[tuple[str, int, int]]:
    if not count:
        yield from itertools.product(["outer"], [32, 64, 128, 256], [32, 256])
    random = np.random.default_rng(seed)
    for _ in range(count):
        dim, length = np.exp(random.uniform(math.log(3), math.log(1024), 2)).astype(int).tolist()
        yield "inner" if random.random() < 1 / 3 else "outer", dim, length


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "--shapes", type=int, default=0, help="so many random ones, from 3 to 1,024"
    )
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--threads", type=int, default=1)
    options = parser.parse_args()
    torch.set_num_threads(options.threads)
    print(" form    M    n  PyTorch µs  gsyrk µs  rank 1 µs   lead")
    leads = []
    for form, dim, length in shapes(options.shapes, options.seed):
        peer, dense, low_rank = (1e6 * t for t in race(form, dim, length, options.threads))
        leads.append(peer / dense)
        times = f"{peer:11.2f} {dense:9.2f} {low_rank:10.2f}"
        print(f"{form} {dim:4} {length:4} {times} {leads[-1]:6.2f}", flush=True)
    print(f"Lead: geometric mean {np.exp(np.log(leads).mean()):.2f}, least {min(leads):.2f}")


if __name__ == "__main__":
    main()
