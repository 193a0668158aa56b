#!/usr/bin/env python3
"""Times whole jobs, from start to exit, against the disk and against a PyTorch script.

The job is f32 with M = 64 and n = 32, and random indices into a source a sixteenth the size of the
output. Its input is in the page cache. Each output is verified, untimed, and then removed.
"""

# NumPy and h5py stay in child processes: a child's peak memory starts from its parent's.
import argparse
import importlib.util
import itertools
import json
import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from dataclasses import asdict, dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Any

HERE = Path(__file__).resolve().parent
PROGRAM = Path(os.environ.get("GSYRK_BIN_DIR", HERE.parents[1] / "build/bin")).resolve() / "gsyrk"
VECTOR_BYTES, BATCH_BYTES = 64 * 4, 64 * 64 * 4
PACKED = ["--packed", "--out-type", "f16"]


@dataclass
class Run:
    seconds: float
    peak_bytes: int
    stdout: str
    processor_seconds: float

    @property
    def report(self) -> dict[str, Any]:
        return dict(json.loads(self.stdout))


@dataclass
class Figure:
    name: str
    value: float
    at_least: float | None = None
    at_most: float | None = None

    def verdict(self) -> str:
        if self.at_least is not None:
            return f">= {self.at_least:<5g} {'met' if self.value >= self.at_least else 'MISSED'}"
        if self.at_most is not None:
            return f"<= {self.at_most:<5g} {'met' if self.value <= self.at_most else 'MISSED'}"
        return ""


def execute(*command: object) -> Run:
    began = time.monotonic()
    with subprocess.Popen([str(word) for word in command], stdout=subprocess.PIPE) as process:
        assert process.stdout
        stdout = process.stdout.read().decode()
        _, status, usage = os.wait4(process.pid, 0)
    if status:
        sys.exit(f"failed: {' '.join(map(str, command))}")
    return Run(
        time.monotonic() - began, usage.ru_maxrss * 1024, stdout, usage.ru_utime + usage.ru_stime
    )


class Bench:
    def __init__(self, folder: Path, options: argparse.Namespace) -> None:
        self.folder = folder
        self.options = options
        self.output = folder / "out.h5"
        self.output_bytes = int(options.gib * 1024) << 20
        self.runs: dict[str, Run] = {}

    @cached_property
    def input(self) -> Path:
        path = self.folder / "in.h5"
        sizes = self.output_bytes // 16 // VECTOR_BYTES, self.output_bytes // BATCH_BYTES
        execute(sys.executable, HERE / "inputs.py", "random", path, *sizes)
        return path

    def timed(self, name: str, *command: object) -> Run:
        """Each name runs once, on a disk that has nothing else to do."""
        if name not in self.runs:
            self.output.unlink(missing_ok=True)
            os.sync()
            self.runs[name] = execute(*command)
            print(f"{name}: {self.runs[name].seconds:.2f} s", file=sys.stderr)
        return self.runs[name]

    def gsyrk(self, name: str, *more: str) -> Run:
        if name not in self.runs:
            launcher = ["mpirun", "-n", self.options.ranks] if self.options.ranks else []
            job = ["gram", self.input, "-o", self.output, "--device", self.options.device]
            self.timed(name, *launcher, PROGRAM, *job, "--json", "--quiet", *more)
            execute(PROGRAM, "verify", self.output, "--sample", 64, "--quiet")
        return self.runs[name]

    def plan(self, kind: str, ranks: int, *more: str) -> tuple[str, Run]:
        path = self.folder / f"{kind}.h5"
        made = execute(sys.executable, HERE / "inputs.py", kind, path).stdout.strip()
        return made, execute(PROGRAM, "gram", path, "--dry-run", "--json", "--ranks", ranks, *more)


def disk(bench: Bench) -> list[Figure]:
    """Against the faster of two runs of dd, since a machine's first large write can be slow."""
    count = bench.output_bytes >> 20
    copy = ["if=/dev/zero", f"of={bench.output}", "bs=1M", f"count={count}", "conv=fsync"]
    before = bench.timed("dd before", "dd", *copy, "status=none")
    job = bench.gsyrk("job")
    after = bench.timed("dd after", "dd", *copy, "status=none")
    dd = min(before, after, key=lambda run: run.seconds)
    return [
        Figure("dd conv=fsync, GB/s", bench.output_bytes / dd.seconds / 1e9),
        Figure("job, GB/s", bench.output_bytes / job.seconds / 1e9),
        Figure("job's speed / dd's", dd.seconds / job.seconds, at_least=0.9),
    ]


def torch(bench: Bench) -> list[Figure]:
    if not importlib.util.find_spec("torch"):
        print("torch: skipped, since this Python has no PyTorch", file=sys.stderr)
        return []
    peer = bench.timed("torch", sys.executable, HERE / "torch_job.py", bench.input, bench.output)
    job = bench.gsyrk("job")
    return [
        Figure("job's speed / PyTorch + h5py's", peer.seconds / job.seconds, at_least=1),
        Figure("the same, leaving out the peer's imports", float(peer.stdout) / job.seconds),
    ]


def packed(bench: Bench) -> list[Figure]:
    gain = bench.gsyrk("job").seconds / bench.gsyrk("packed", *PACKED).seconds
    return [Figure("packed f16's speed / job's", gain, at_least=2.5)]


def scale(bench: Bench) -> list[Figure]:
    job, tenth = bench.gsyrk("job"), bench.gsyrk("tenth", "--indices", "tenth")
    return [
        Figure("time at ten times the batches", job.seconds / tenth.seconds, at_most=10.5),
        Figure("peak memory at ten times", job.peak_bytes / tenth.peak_bytes, at_most=1.1),
        Figure("peak memory, MB", job.peak_bytes / 1e6),
    ]


def staging(bench: Bench) -> list[Figure]:
    """The GPU may use a quarter of the source's size. Packed output leaves staging less cover."""
    if bench.gsyrk("job").report["device"] != "cuda":
        print("staging: skipped, since there is no GPU", file=sys.stderr)
        return []
    figures = []
    for name, more in ("job", []), ("packed", PACKED):
        staged = bench.gsyrk(f"staged {name}", *more, f"--device-memory={bench.output_bytes // 64}")
        if not staged.report["staged"]:
            sys.exit("the source was not staged")
        cost = staged.seconds / bench.gsyrk(name, *more).seconds
        figures.append(Figure(f"{name}: time staged / resident", cost))
    return figures


def balance(bench: Bench) -> list[Figure]:
    lists, plan = bench.plan("skewed", 8, "--offsets", "offsets")
    largest = max(share["cost"] for share in plan.report["shares"])
    return [Figure(f"largest cost of 8 ranks / mean ({lists})", largest, at_most=1.05)]


def uneven(bench: Bench) -> list[Figure]:
    """Up to four ranks on a core each. Three busy loops leave the last a quarter of its core."""
    pinned = [["taskset", "-c", str(core)] for core in sorted(os.sched_getaffinity(0))[:4]]
    ranks = len(pinned)
    path = bench.folder / "costly.h5"
    execute(sys.executable, HERE / "inputs.py", "costly", path)
    job = [PROGRAM, "solve", path, "-o", bench.output, "--rhs=1", "--ridge=1", "--device=cpu"]

    def launch(name: str, pins: list[list[str]], *more: str) -> Run:
        words = [word for pin in pins for word in (":", "-n", 1, *pin, *job, "--quiet", *more)]
        return bench.timed(name, "mpirun", "--bind-to", "none", *words[1:])

    even = launch("even ranks", pinned, "--json")
    alone = launch("one share", pinned[:1], f"--batches=:{even.report['computed'] // ranks}")
    loops = [subprocess.Popen([*pinned[-1], "sh", "-c", "while :; do :; done"]) for _ in range(3)]
    try:
        slowed = launch("uneven ranks", pinned)
    finally:
        for loop in loops:
            loop.kill()
            loop.wait()
    slowdown, ideal = slowed.seconds / even.seconds, ranks / (ranks - 0.75)
    return [
        Figure(f"{ranks} even ranks' time / one rank's for a share", even.seconds / alone.seconds),
        Figure("time with one rank 4x slower / even", slowdown, at_most=round(1.14 * ideal, 2)),
        Figure("the same, at best", ideal),
    ]


def planning(bench: Bench) -> list[Figure]:
    _, plan = bench.plan("billion", 1024)
    return [
        Figure("planning 10^9 batches for 1,024 ranks, s", plan.seconds),
        Figure("its ledger, MB", plan.report["ledger_bytes"] / 1e6),
    ]


def with_own_libraries(program: Path) -> list[object]:
    """A command's start, by which each of two builds loads its own CUDA plug-in."""
    folders = [str(program.resolve().parents[1] / "lib"), os.environ.get("LD_LIBRARY_PATH")]
    return ["env", f"LD_LIBRARY_PATH={os.pathsep.join(filter(None, folders))}", program]


def print_times(run: Run) -> None:
    """What is outside the program's own clock is the loading of its libraries, and its exit."""
    report = run.report
    outside = {"outside": run.seconds - report["seconds"]["total"]}
    for times in report["seconds"] | outside, report.get("steps"):
        if times:
            print("   ", ", ".join(f"{k} {v:.3f}" for k, v in times.items()), file=sys.stderr)


def half_step(bench: Bench) -> list[Figure]:
    """A half step of ALS on 1.2 GB of lists, by this build and the baseline in turn."""
    path = bench.folder / "ratings.h5"
    execute(sys.executable, HERE / "inputs.py", "ratings", path)
    builds = {"this build": with_own_libraries(PROGRAM)}
    if bench.options.baseline:
        builds = {"baseline": with_own_libraries(bench.options.baseline / "gsyrk"), **builds}
    launcher = ["mpirun", "-n", bench.options.ranks] if bench.options.ranks else []
    figures = []
    for side in "users", "films":
        job = ["solve", path, "-o", bench.output, "--weights=weights", "--rhs=rhs", "--ridge=10"]
        job += [f"--{name}={side}/{name}" for name in ("source", "indices", "offsets", "base")]
        job += ["--device", bench.options.device, "--json", "--quiet"]
        least = dict.fromkeys(builds, float("inf"))
        for repeat, name in itertools.product(range(bench.options.repeats), builds):
            run = bench.timed(f"{side}, {name}, run {repeat + 1}", *launcher, *builds[name], *job)
            print_times(run)
            least[name] = min(least[name], run.seconds)
        execute(*builds["this build"], "verify", bench.output, "--sample", 2, "--quiet")
        figures += [Figure(f"half step, {side}: {name}, s", least[name]) for name in builds]
        figures.append(Figure(f"half step, {side}: peak memory, MB", run.peak_bytes / 1e6))
        if bench.options.baseline:
            share = least["this build"] / least["baseline"]
            figures.append(Figure(f"half step, {side}: time / baseline's", share, at_most=0.4))
    return figures


def best_runs(bench: Bench, label: str, job: list[object], variants: list[str]) -> list[Run]:
    """The fastest run of each variant, with its least processor time, when they take turns."""
    job = [PROGRAM, *job, "-o", bench.output, "--device", bench.options.device, "--json", "--quiet"]
    turns = [
        [bench.timed(f"{label}, {more}, run {n + 1}", *job, *more.split()) for more in variants]
        for n in range(bench.options.repeats)
    ]
    return [
        replace(
            min(runs, key=lambda run: run.seconds),
            processor_seconds=min(run.processor_seconds for run in runs),
        )
        for runs in zip(*turns, strict=True)
    ]


def transposed(bench: Bench) -> list[Figure]:
    """Jobs that do nothing but read a source, as it is and through .T."""
    path, figures = bench.folder / "orders.h5", []
    for seed in range(bench.options.seed, bench.options.seed + 6):
        made = execute(
            sys.executable, HERE / "inputs.py", "orders", path, seed, bench.output_bytes // 16
        )
        shape = made.stdout.strip()
        job: list[object] = ["gram", path, "--form=inner"]
        plain, turned = best_runs(bench, shape, job, ["--source=source", "--source=turned.T"])
        reading = turned.report["seconds"]["read"] / plain.report["seconds"]["read"]
        figures += [
            Figure(f"{shape}: time with .T / plain", turned.seconds / plain.seconds, at_most=2),
            Figure("    processor time", turned.processor_seconds / plain.processor_seconds),
            Figure("    the reading alone", reading),
            Figure("    more memory, MB", (turned.peak_bytes - plain.peak_bytes) / 1e6),
        ]
    return figures


def regrouped(bench: Bench) -> list[Figure]:
    """The rows of a matrix of 10^8 entries, with vectors so short that reading sets the time."""
    path = bench.folder / "layouts.h5"
    execute(sys.executable, HERE / "inputs.py", "layouts", path, 10**8)
    variants = [f"--indices={name} --weights={name}/data" for name in ("csr", "csc")]
    csr, csc = best_runs(bench, "rows", ["gram", path], variants)
    return [
        Figure("rows of a CSR matrix, s", csr.seconds),
        Figure("rows of a CSC matrix, s", csc.seconds),
        Figure("processor time, CSC / CSR", csc.processor_seconds / csr.processor_seconds),
        Figure("its peak memory, MB", csc.peak_bytes / 1e6, at_most=1074),
    ]


PARTS: dict[str, Callable[[Bench], list[Figure]]] = {
    part.__name__: part
    for part in (
        disk,
        torch,
        packed,
        scale,
        staging,
        balance,
        uneven,
        planning,
        half_step,
        transposed,
        regrouped,
    )
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--folder", type=Path, default=Path(), help="on the disk to measure")
    parser.add_argument("--gib", type=float, default=16, help="the job's output")
    parser.add_argument("--device", default="auto", choices=["auto", "cuda", "cpu"])
    parser.add_argument("--ranks", type=int, help="run under mpirun")
    parser.add_argument("--parts", nargs="+", default=list(PARTS), choices=PARTS)
    parser.add_argument("--baseline", type=Path, help="half_step: the bin folder of release 0.1")
    parser.add_argument("--repeats", type=int, default=3, help="where the least time counts")
    parser.add_argument("--seed", type=int, default=100, help="transposed: of the first shape")
    parser.add_argument("--json", type=Path, help="also write the results here")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory(dir=options.folder, prefix="gsyrk-bench-") as folder:
        bench = Bench(Path(folder), options)
        figures = [figure for part in options.parts for figure in PARTS[part](bench)]
    for figure in figures:
        print(f"{figure.name:<56} {figure.value:8.3f}  {figure.verdict()}")
    if options.json:
        results = {
            "gib": options.gib,
            "figures": [asdict(figure) for figure in figures],
            "runs": {name: asdict(run) for name, run in bench.runs.items()},
        }
        options.json.write_text(json.dumps(results, indent=1) + "\n")


if __name__ == "__main__":
    main()
