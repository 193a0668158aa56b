#!/usr/bin/env python3
"""Times gsyrk als and recommend from launch to exit, on ratings of the Netflix Prize's size.

The ratings are in the page cache, and no other process holds the GPU.
"""

import argparse
import json
import os
import statistics
import sys
import tempfile
from functools import cached_property
from pathlib import Path

from run import HERE, PROGRAM, Figure, Run, execute

RANKS, RANK_EPOCHS = 4, 5
REPLAY = PROGRAM.with_name("gsyrk-replay")
PROJECTED_GPUS, SPACED_RANKS = (8, 16, 32, 64, 128, 256), 4
# A rank among so many has next to no ratings, so its time is what every rank repeats.
VERY_MANY = 4096

Interval = dict[str, float]  # between two all-gathers, as gsyrk-replay prints it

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


def ranks(bench: Bench) -> list[Figure]:
    """Four ranks on one card. They take turns on it, so their times say nothing about four cards.

    NCCL takes them only if it believes that they are on different hosts.
    """
    command: list[object] = ["mpirun"]
    for rank in range(RANKS):
        host = ["env", f"NCCL_HOSTID=host-{rank}"]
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
    held = max(share["user_ratings"] + share["item_ratings"] for share in report["shares"])
    return [Figure("a rank's ratings / its even share", held * RANKS / 2 / report["ratings"])]


def sample(bench: Bench, gpus: int) -> set[int]:
    """The ranks with the costliest share of each side, and some that are evenly spaced."""
    plan = execute(*bench.job(bench.ratings, "--dry-run", "--ranks", gpus)).report["shares"]
    costs = ([share[f"{side}_cost"] for share in plan] for side in ("user", "item"))
    return {*(of.index(max(of)) for of in costs), *range(0, gpus, gpus // SPACED_RANKS)}


def replay(bench: Bench, chosen: dict[int, set[int]]) -> dict[int, list[list[list[Interval]]]]:
    """By the count of GPUs: each chosen rank's epochs, but for the first, which allocates."""
    names = [f"{rank}/{gpus}" for gpus, some in chosen.items() for rank in sorted(some)]
    how = bench.options.device, bench.options.dim, RANK_EPOCHS
    lines = map(json.loads, execute(REPLAY, bench.ratings, *how, *names).stdout.splitlines())
    timed: dict[int, list[list[list[Interval]]]] = {gpus: [] for gpus in chosen}
    for line in lines:
        timed[line["ranks"]].append(line["epochs"][1:])
    return timed


def per_epoch(epochs: list[list[Interval]], key: str) -> float:
    return statistics.median(sum(interval[key] for interval in epoch) for epoch in epochs)


def projected(gpus: int, epoch: tuple[list[Interval], ...]) -> float:
    """The seconds of an epoch, from each rank's intervals.

    An interval lasts as long as its slowest rank computes. Its all-gather begins after the first
    piece, and the part of the last piece overlaps nothing.
    """
    bandwidth = NODE_BANDWIDTH if gpus <= NODE_GPUS else NETWORK_BANDWIDTH
    seconds = RANK_LATENCY * gpus
    for interval in zip(*epoch, strict=True):
        compute, received, pieces = (
            max(rank[key] for rank in interval) for key in ("compute", "bytes_received", "pieces")
        )
        gather, pieces = received / bandwidth, max(pieces, 1)
        seconds += max(compute + gather / pieces, compute / pieces + gather)
    return seconds


def projection(bench: Bench) -> list[Figure]:
    """Times ranks of large jobs, each alone on the device, and adds the all-gathers by a model."""
    chosen = {1: {0}, **{gpus: sample(bench, gpus) for gpus in PROJECTED_GPUS}}
    timed = replay(bench, {**chosen, VERY_MANY: {VERY_MANY // 2}})
    alone, repeated = (per_epoch(timed[gpus][0], "compute") for gpus in (1, VERY_MANY))
    print(f"an epoch takes {1e3 * alone:.1f} ms on one rank, and {1e3 * repeated:.1f} ms", end=" ")
    print(f"on a rank of {VERY_MANY}, which is what every rank repeats")
    print(
        f"The last two columns are a PROJECTION. It assumes {NODE_BANDWIDTH / 1e9:g} GB/s in a "
        f"node of {NODE_GPUS}, {NETWORK_BANDWIDTH / 1e9:g} GB/s among nodes, and "
        f"{1e6 * RANK_LATENCY:g} µs a rank"
    )
    print("  GPUs  timed  compute ms: least   most  MB: sent  received  epoch ms  speed-up")
    for gpus in PROJECTED_GPUS:
        compute, sent, received = (
            [per_epoch(epochs, key) for epochs in timed[gpus]]
            for key in ("compute", "bytes_sent", "bytes_received")
        )
        epoch = statistics.median(projected(gpus, e) for e in zip(*timed[gpus], strict=True))
        print(
            f"{gpus:6}{len(compute):7}{1e3 * min(compute):19.1f}{1e3 * max(compute):7.1f}"
            f"{max(sent) / 1e6:10.1f}{max(received) / 1e6:10.1f}{1e3 * epoch:10.1f}"
            f"{alone / epoch:10.1f}"
        )
    return []


PARTS = {part.__name__: part for part in (launch, verify, ranks, projection, tenfold)}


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
