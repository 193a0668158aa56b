"""Times the whole job of examples/normals.py beside Open3D, from points in memory to normals.

gsyrk takes its lists from another package's search, so the job is timed with three of those. It
also computes the eigen-features, which Open3D does not. The last lines time the step after the
search beside pgeof's. All take turns on the same cores, and the least time counts. Needs the gsyrk
package, Open3D, pgeof, pykdtree, SciPy and h5py.
"""

import argparse
import os
import sys
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

Job = Callable[[], Any]  # returns the normals


def jobs_on(cloud: Path, neighbors: int) -> tuple[dict[str, Job], dict[str, Job]]:
    """Whole jobs, and steps on the same lists, each with the peer first."""
    # Imported only now, since they count the cores as they load.
    sys.path.insert(0, str(Path(__file__).resolve().parents[2] / "examples"))
    import normals as example
    import numpy as np
    import open3d
    import pgeof
    from pykdtree.kdtree import KDTree

    points = example.read_cloud(cloud, "points")

    def by_open3d() -> Any:
        geometry = open3d.geometry.PointCloud(open3d.utility.Vector3dVector(points))
        geometry.estimate_normals(open3d.geometry.KDTreeSearchParamKNN(neighbors))
        return np.asarray(geometry.normals)

    def in_f32() -> Any:
        """pgeof takes only that, in which survey coordinates would lose their last digits."""
        return (points - points[0]).astype(np.float32)

    def search_by_pgeof() -> Any:
        near = in_f32()
        return pgeof.knn_search(near, near, neighbors)[0].view(np.int32)

    def after(search: Job, source: Any = points) -> Job:
        return lambda: example.describe(source, search())["normals"]

    whole = {
        "Open3D": by_open3d,
        "SciPy's search, gsyrk": after(lambda: example.neighborhoods(points, neighbors, np.inf)),
        "pykdtree's search, gsyrk": after(
            lambda: KDTree(points).query(points, neighbors)[1].view(np.int32)
        ),
        "pgeof's search, gsyrk": after(search_by_pgeof),
    }
    near, lists = in_f32(), search_by_pgeof()
    flat, offsets = lists.view(np.uint32).ravel(), np.arange(0, lists.size + 1, neighbors, "u4")
    steps = {
        "pgeof, f32": lambda: pgeof.compute_features(near, flat, offsets)[:, 4:7],
        "gsyrk, f32": after(lambda: lists, near),
        "gsyrk, f64": after(lambda: lists),
    }
    return whole, steps


def race(jobs: dict[str, Job], clock: Callable[[], float], rounds: int) -> None:
    best, normals = dict.fromkeys(jobs, float("inf")), {}
    for _ in range(rounds):
        for name, job in jobs.items():
            began = clock()
            normals[name] = job()
            best[name] = min(best[name], clock() - began)
    peer = next(iter(jobs))
    for name, seconds in best.items():
        cosines = abs((normals[name] * normals[peer]).sum(axis=1))
        alike = (cosines > 0.99985).mean()
        print(f"{name:26} {1e3 * seconds:7.1f} {best[peer] / seconds:6.2f} {alike:10.2%}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("cloud", type=Path, help="an HDF5 file whose dataset `points` is [K, 3]")
    parser.add_argument("--neighbors", type=int, default=30)
    parser.add_argument("--cores", type=int, default=1)
    parser.add_argument("--rounds", type=int, default=7)
    options = parser.parse_args()
    os.sched_setaffinity(0, sorted(os.sched_getaffinity(0))[-options.cores :])
    # On one core the processor's time is the job's, whatever else the machine runs.
    clock = time.process_time if options.cores == 1 else time.perf_counter
    print(f"{'':26}      ms   lead  within 1°")
    for jobs in jobs_on(options.cloud, options.neighbors):
        race(jobs, clock, options.rounds)


if __name__ == "__main__":
    main()
