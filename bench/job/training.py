#!/usr/bin/env python3
"""Times gsyrk als and recommend from launch to exit, on ratings of the Netflix Prize's size.

The ratings are in the page cache, and no other process holds the GPU.
"""

import argparse
import os
import statistics
import sys
import tempfile
from functools import cached_property
from pathlib import Path
from typing import Any

from run import HERE, PROGRAM, Figure, Run, execute

RANKS, RANK_EPOCHS = 4, 5

# What the projection assumes: bytes a second that reach each GPU in an all-gather, within a node
# of 8 and among nodes, and the seconds that each rank adds to an epoch's collectives.
NODE_GPUS, NODE_BANDWIDTH, NETWORK_BANDWIDTH, RANK_LATENCY = 8, 200e9, 40e9, 20e-6


class Bench:
    def __init__(self, folder: Path, options: argparse.Namespace) -> None:
        self.folder, self.options = folder, options
        self.model = folder / "model.h5"

    def make(self, scale: float) -> Path:
        path = self.folder / f"ratings-{scale:g}.h5"
        execute(sys.executable, HERE / "ratings.py", path, scale)
        return path

    @cached_property
    def ratings(self) -> Path:
        return self.make(self.options.scale)

    def job(self, ratings: Path, *more: object) -> list[object]:
        common = ["--dim", self.options.dim, "--device", self.options.device, "--json", "--quiet"]
        return [PROGRAM, "als", ratings, "-o", self.model, *common, *more]

    def train(self, name: str, *command: object) -> Run:
        self.model.unlink(missing_ok=True)
        os.sync()
        run = execute(*command)
        report = run.report
        steps = ", ".join(f"{step} {seconds:.2f}" for step, seconds in report["steps"].items())
        epochs = report["seconds"]["epochs"]
        print(
            f"{name}: {run.seconds:.2f} s to exit, {report['seconds']['total']:.2f} s in the "
            f"program ({steps}); first epoch {epochs[0]:.3f} s, median "
            f"{statistics.median(epochs):.3f} s; loss {report['loss'][-1]:.9g}",
            flush=True,
        )
        return run

    @cached_property
    def alone(self) -> Run:
        """The median of the runs on one rank."""
        runs = [self.train("1 rank", *self.job(self.ratings)) for _ in range(self.options.runs)]
        return sorted(runs, key=lambda run: run.seconds)[len(runs) // 2]


def launch(bench: Bench) -> list[Figure]:
    """15 epochs, from launch to exit, and then the top lists."""
    figures = [Figure("seconds for 15 epochs", bench.alone.seconds, at_most=5)]
    execute(PROGRAM, "verify", bench.model, "--quiet")
    for top in 10, 100:
        lists = ["-o", bench.folder / f"top-{top}.h5", "--top", top, "--exclude", bench.ratings]
        how = ["--device", bench.options.device, "--json", "--quiet"]
        run = execute(PROGRAM, "recommend", bench.model, *lists, *how)
        print(f"top {top}:", ", ".join(f"{k} {s:.2f}" for k, s in run.report["steps"].items()))
        figures.append(Figure(f"seconds for the top {top}", run.seconds))
    return figures


def verify(bench: Bench) -> list[Figure]:
    """The check of 100 items' equations, at full size."""
    bench.train("1 rank", *bench.job(bench.ratings, "--epochs", 2))
    run = execute(PROGRAM, "verify", bench.model, "--sample", 100, "--quiet")
    return [Figure("seconds to verify 100 items", run.seconds)]


def tenfold(bench: Bench) -> list[Figure]:
    """Ten times the users and the ratings."""
    small = bench.alone
    path = bench.make(10 * bench.options.scale)
    large = bench.train("ten times", *bench.job(path))
    path.unlink()
    figures = [Figure("time, ten times / once", large.seconds / small.seconds, at_most=11)]
    ratio = large.report["steps"]["train"] / small.report["steps"]["train"]
    figures.append(Figure("epochs' time, ten times / once", ratio, at_most=11))
    for memory in "host", "device":
        once, ten = (run.report["shares"][0][f"{memory}_bytes"] / 1e9 for run in (small, large))
        print(f"{memory} memory: {once:.2f} GB, and {ten:.2f} GB at ten times")
        figures.append(Figure(f"{memory} memory, ten times / once", ten / once, at_most=11))
    return figures


def on_one_card(bench: Bench, nccl: bool) -> dict[str, Any]:
    """NCCL takes ranks on one card only if it believes that they are on different hosts."""
    command: list[object] = ["mpirun"]
    for rank in range(RANKS):
        host = ["env", f"NCCL_HOSTID=host-{rank}"] if nccl else []
        command += ["-n", 1, *host, *bench.job(bench.ratings, "--epochs", RANK_EPOCHS), ":"]
    report = bench.train(f"{RANKS} ranks", *command[:-1]).report
    if report["loss"] != bench.alone.report["loss"][:RANK_EPOCHS]:
        sys.exit("the loss differs from that on one rank")
    print(f"  all-gather by {report['broadcast']}; seconds and MB are for each epoch")
    print(
        "  rank  users' ratings  items' ratings  compute   wait  gather   sent  received  host GB"
    )
    for rank, share in enumerate(report["shares"]):
        seconds = "".join(f"{share[k] / RANK_EPOCHS:8.3f}" for k in ("compute", "wait", "gather"))
        sent, received = (share[f"bytes_{k}"] / RANK_EPOCHS / 1e6 for k in ("sent", "received"))
        print(
            f"{rank:6}{share['user_ratings']:16}{share['item_ratings']:16}{seconds}"
            f"{sent:8.1f}{received:10.1f}{share['host_bytes'] / 1e9:9.2f}"
        )
    return report


def project(bench: Bench, epoch: float, repeated: float, gathered: float) -> None:
    print(
        f"PROJECTION, not measured. An epoch takes {1e3 * epoch:.1f} ms on one GPU, of which every "
        f"rank repeats {1e3 * repeated:.1f} ms, and gathers {gathered / 1e6:.0f} MB. Assumed: "
        f"{NODE_BANDWIDTH / 1e9:g} GB/s in a node of {NODE_GPUS}, {NETWORK_BANDWIDTH / 1e9:g} GB/s "
        f"among nodes, and {1e6 * RANK_LATENCY:g} µs a rank"
    )
    print(
        "  GPUs  largest share / mean  compute ms  gather ms  epoch ms  speed-up  with no overlap"
    )
    for gpus in 8, 16, 32, 64, 128, 256:
        plan = execute(*bench.job(bench.ratings, "--dry-run", "--ranks", gpus)).report["shares"]
        uneven = statistics.mean(max(s[f"{side}_cost"] for s in plan) for side in ("user", "item"))
        shared = (epoch - repeated) * uneven / gpus
        bandwidth = NODE_BANDWIDTH if gpus <= NODE_GPUS else NETWORK_BANDWIDTH
        gather = gathered * (gpus - 1) / gpus / bandwidth + RANK_LATENCY * gpus
        best, worst = repeated + max(shared, gather), repeated + shared + gather
        print(
            f"{gpus:6}{uneven:22.3f}{1e3 * (repeated + shared):12.1f}{1e3 * gather:11.1f}"
            f"{1e3 * best:10.1f}{epoch / best:10.1f}{epoch / worst:17.1f}"
        )


def ranks(bench: Bench) -> list[Figure]:
    """Four ranks on one card, and from them a projection to many GPUs.

    The ranks take turns on the card, so the last to finish has waited for the work of all: the
    shared work once, and four times what each repeats. That is taken from a run by MPI, because
    NCCL's kernels also take turns while they wait.
    """
    epoch = statistics.median(bench.alone.report["seconds"]["epochs"])
    by_nccl, by_mpi = on_one_card(bench, nccl=True), on_one_card(bench, nccl=False)
    epochs = by_mpi["seconds"]["epochs"]
    others = min(share["wait"] + share["gather"] for share in by_mpi["shares"]) / RANK_EPOCHS
    repeated = min(max(statistics.median(epochs) - others - epoch, 0) / (RANKS - 1), epoch)
    gathered = sum(share["bytes_sent"] for share in by_nccl["shares"]) / RANK_EPOCHS
    project(bench, epoch, repeated, gathered)
    held = max(share["user_ratings"] + share["item_ratings"] for share in by_nccl["shares"])
    return [Figure("a rank's ratings / its even share", held * RANKS / 2 / by_nccl["ratings"])]


PARTS = {part.__name__: part for part in (launch, verify, ranks, tenfold)}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--parts", nargs="+", choices=PARTS, default=list(PARTS))
    parser.add_argument("--folder", help="on the disk to be measured; tenfold takes 16 GB")
    parser.add_argument("--device", choices=["cuda", "cpu"], default="cuda")
    parser.add_argument("--dim", type=int, default=128)
    parser.add_argument("--scale", type=float, default=1, help="of the users and the ratings")
    parser.add_argument(
        "--runs", type=int, default=3, help="on one rank, of which one is the median"
    )
    options = parser.parse_args()
    with tempfile.TemporaryDirectory(dir=options.folder) as folder:
        bench = Bench(Path(folder), options)
        figures = [figure for part in options.parts for figure in PARTS[part](bench)]
    for figure in figures:
        print(f"{figure.name:40}{figure.value:8.2f}  {figure.verdict()}")


if __name__ == "__main__":
    main()
