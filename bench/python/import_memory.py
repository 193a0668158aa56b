"""The time and the peak memory of gsyrk-import, on logs of growing length with the same ids.

Needs the gsyrk package with its extra `import`, and about 70 bytes of disk for each row.
"""

import argparse
import multiprocessing
import os
import sys
import tempfile
from pathlib import Path

ITEMS, BLOCK = 20_000, 1_000_000


def write_log(path: Path, millions: int, user_count: int) -> None:
    """Items are skewed as in real logs, and a tenth of all rows belong to one user."""
    import numpy as np
    import pyarrow as pa
    import pyarrow.csv
    import pyarrow.parquet

    random = np.random.default_rng(0)
    schema = pa.schema(dict.fromkeys(("user", "item", "rating", "time"), pa.int64()))
    open_writer = pyarrow.csv.CSVWriter if path.suffix == ".csv" else pyarrow.parquet.ParquetWriter
    with open_writer(path, schema) as writer:
        for _ in range(millions):
            users = random.integers(user_count, size=BLOCK) * (random.random(BLOCK) > 0.1)
            items = (ITEMS * random.random(BLOCK) ** 3).astype(np.int64)
            ratings, times = random.integers(1, 6, BLOCK), random.integers(2**31, size=BLOCK)
            writer.write_table(pa.table([users, items, ratings, times], schema=schema))


def measure(log: Path) -> tuple[float, float]:
    """Processor seconds, and the peak resident MiB."""
    output = str(log.with_suffix(".h5"))
    command = [sys.executable, "-m", "gsyrk._importer", str(log), "-o", output, "--quiet"]
    _, status, usage = os.wait4(os.posix_spawn(sys.executable, command, os.environ), 0)
    if status:
        raise SystemExit("the import failed")
    return usage.ru_utime + usage.ru_stime, usage.ru_maxrss / 1024


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--millions", type=int, nargs="+", default=[10, 100], help="of rows")
    parser.add_argument("--users", type=int, default=500_000)
    parser.add_argument("--format", choices=("csv", "parquet"), default="csv")
    parser.add_argument("--folder", help="where the files go")
    options = parser.parse_args()
    print("million rows   log MiB   processor s   peak MiB")
    for millions in options.millions:
        with tempfile.TemporaryDirectory(dir=options.folder) as folder:
            log = Path(folder, f"log.{options.format}")
            # In a process of its own, since a child's peak memory starts at its parent's.
            writer = multiprocessing.Process(target=write_log, args=(log, millions, options.users))
            writer.start()
            writer.join()
            seconds, peak = measure(log)
            size = log.stat().st_size / 2**20
            print(f"{millions:12} {size:9.0f} {seconds:13.1f} {peak:10.0f}", flush=True)


if __name__ == "__main__":
    main()
