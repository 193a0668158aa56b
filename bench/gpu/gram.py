"""Times gram on a GPU beside its floor and its peers, checking every result first.

Needs the gsyrk package, PyTorch, Triton, CuPy and h5py. Prints a table, and with --json writes the
same figures.
"""

import argparse
import json
import re
import statistics
import sys
from collections.abc import Callable
from pathlib import Path
from typing import Any

import peers
import torch
import triton_peer
from cases import Case, Data, all_cases

OTHERS = ("cublas", "cublasdx", "triton", "kernel=cublas", "traffic", "no options")
PEER_SLACK = 3  # a peer is not disqualified for being a little less accurate than gsyrk promises


def milliseconds(run: Callable[[], object], repeats: int = 7) -> float:
    """The median of runs that are enqueued back to back, after one that hides the first launch."""
    events = [torch.cuda.Event(enable_timing=True) for _ in range(repeats + 1)]
    for event in events:
        run()
        event.record()
    events[-1].synchronize()
    return float(statistics.median(events[i].elapsed_time(events[i + 1]) for i in range(repeats)))


def is_right(data: Data, run: Callable[[], object], slack: float = 1) -> bool:
    data.out.fill_(float("nan"))
    run()
    return data.is_right(slack)


def fastest_right(data: Data, variants: peers.Variants) -> float | None:
    for run in sorted(variants, key=lambda run: milliseconds(run, 1)):
        if is_right(data, run, PEER_SLACK):
            return milliseconds(run, 5)
        print(f"{data.case.name}: a peer's variant is wrong: {run}"[:200], file=sys.stderr)
    return None


def copy_bandwidth() -> float:
    """Bytes read and written per millisecond."""
    source = torch.randn(1 << 30, device="cuda")
    target = torch.empty_like(source)
    return float(2 * source.nbytes / milliseconds(lambda: target.copy_(source)))


class Bench:
    def __init__(self, options: argparse.Namespace) -> None:
        self.options = options
        self.bandwidth = copy_bandwidth()

    def others(self, data: Data) -> dict[str, float | None]:
        times: dict[str, float | None] = {}
        if data.case.form == "outer" and data.case.dim <= 32 and data.case.plain:
            times["traffic"] = min(map(milliseconds, peers.traffic(data)))
        if data.case.weighted_mean:
            times["no options"] = milliseconds(data.by_gsyrk(weights=None, center=None))
        if not self.options.peers:
            return times
        times["kernel=cublas"] = fastest_right(data, [data.by_gsyrk(kernel="cublas")])
        if data.case.plain:
            times["cublas"] = fastest_right(data, peers.cublas(data))
            times["triton"] = fastest_right(data, peers.triton(data))
            if self.options.cublasdx:
                times["cublasdx"] = fastest_right(data, peers.cublasdx(self.options.cublasdx, data))
        return times

    def measure(self, case: Case) -> dict[str, Any]:
        data = Data(case, self.options.ratings)
        run = data.by_gsyrk()
        right = is_right(data, run)
        time = milliseconds(run)
        return {
            "case": case.name,
            "batches": data.batches,
            "right": right,
            "ms": time,
            "gb_per_s": data.bytes / time / 1e6,
            "over_floor": time * self.bandwidth / data.bytes,
            "others_over_gsyrk": {name: ms / time for name, ms in self.others(data).items() if ms},
        }


def line(row: dict[str, Any]) -> str:
    others = row["others_over_gsyrk"]
    cells = " ".join(f"{others[n]:{len(n)}.2f}" if n in others else " " * len(n) for n in OTHERS)
    figures = f"{row['ms']:6.3f} {row['gb_per_s']:5.0f} {row['over_floor']:6.2f}"
    return f"{row['case']:22} {figures} {cells}{'' if row['right'] else ' WRONG'}".rstrip()


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--cublasdx", type=Path, help="libgsyrk_peer_cublasdx.so")
    parser.add_argument("--ratings", type=Path, help="HDF5 file with films/indptr: skewed lists")
    parser.add_argument("--only", default="", help="a regular expression for the cases' names")
    parser.add_argument("--no-peers", dest="peers", action="store_false")
    parser.add_argument("--compile", action="store_true", help="only fill Triton's cache, quickly")
    parser.add_argument("--json", type=Path)
    options = parser.parse_args()
    cases = [case for case in all_cases() if re.search(options.only, case.name)]
    cases = [case for case in cases if options.ratings or case.lists != "films"]
    if options.compile:
        triton_peer.fill_cache(cases)
        return 0

    torch.manual_seed(1)
    bench = Bench(options)
    card, copy = torch.cuda.get_device_name(), bench.bandwidth / 1e6
    print(f"{card}, copy {copy:.0f} GB/s; after /floor, each other way's time over gsyrk's")
    print(f"{'case':22} {'ms':>6} {'GB/s':>5} /floor {' '.join(OTHERS)}")
    rows = []
    for case in cases:
        rows.append(bench.measure(case))
        print(line(rows[-1]), flush=True)
    if options.json:
        options.json.write_text(json.dumps({"gpu": card, "copy_gb_per_s": copy, "rows": rows}))
    return 0 if all(row["right"] for row in rows) else 1


if __name__ == "__main__":
    sys.exit(main())
