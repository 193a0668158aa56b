"""Normals and eigen-features of a point cloud, from the covariance of each point's neighbours.

With no CLOUD it makes a scene whose normals are known, and prints how far off the estimates are.
Needs the gsyrk package, SciPy and h5py, and Matplotlib for --picture.
"""

import argparse
import sys
from pathlib import Path

import gsyrk
import h5py
import numpy as np
from numpy.typing import NDArray
from scipy.spatial import KDTree

Floats = NDArray[np.float64]
Indices = NDArray[np.int64]


def neighborhoods(points: Floats, neighbors: int, radius: float) -> Indices:
    """The nearest points within the radius, the point itself included. Where there are too few, a
    list is padded with the number of points."""
    tree = KDTree(points, balanced_tree=False)
    return np.asarray(tree.query(points, neighbors, distance_upper_bound=radius, workers=-1)[1])


def describe(points: Floats, indices: Indices) -> dict[str, Floats]:
    """Unit normals that point upwards, NaN where no plane is determined; and the eigen-features."""
    values, vectors, _ = gsyrk.eigh(
        points, indices, pad=len(points), center="mean", divide="n", vectors="smallest:1"
    )
    least, middle, most = values.clip(0).T  # rounding can leave a 0 slightly negative
    signs = np.where(middle > 1e-10 * most, np.copysign(1, vectors[:, 2, 0]), np.nan)
    normals = vectors[:, :, 0] * signs[:, None]
    most = np.where(most > 0, most, np.nan)
    return {
        "normals": normals,
        "linearity": (most - middle) / most,
        "planarity": (middle - least) / most,
        "scattering": least / most,
        "curvature": least / (least + middle + most),
        "verticality": 1 - normals[:, 2],
    }


def describe_cloud(points: Floats, neighbors: int, radius: float) -> dict[str, Floats]:
    """Scanners store a missed return as NaN. Such a point gets NaN, and is nobody's neighbour."""
    measured = np.isfinite(points).all(axis=1)
    kept, results = points[measured], {}
    for name, values in describe(kept, neighborhoods(kept, neighbors, radius)).items():
        results[name] = np.full((len(points), *values.shape[1:]), np.nan)
        results[name][measured] = values
    return results


def make_scene(count: int = 60_000) -> tuple[Floats, Floats]:
    """Hills and a ring above them, in map coordinates with 1 cm of noise; and the true normals."""
    random = np.random.default_rng(0)

    x, y = random.uniform(-15, 15, (2, count * 2 // 3))
    hills = np.stack([x, y, 1.5 * np.sin(x / 3) * np.cos(y / 3)], axis=1)
    slopes = 0.5 * np.cos(x / 3) * np.cos(y / 3), -0.5 * np.sin(x / 3) * np.sin(y / 3)
    hill_normals = np.stack([-slopes[0], -slopes[1], np.ones_like(x)], axis=1)
    hill_normals /= np.linalg.norm(hill_normals, axis=1, keepdims=True)

    around, across = random.uniform(0, 2 * np.pi, (2, count // 3, 1))
    outwards = np.hstack([np.cos(around), np.sin(around), np.zeros_like(around)])
    up = np.array([0, 0, 1])
    ring_normals = np.cos(across) * outwards + np.sin(across) * up
    ring = 6 * outwards + 2 * ring_normals + 6 * up

    points = np.vstack([hills, ring]) + random.normal(0, 0.01, (count, 3))
    return points + np.array([500_000, 4_000_000, 100]), np.vstack([hill_normals, ring_normals])


def degrees_between(normals: Floats, others: Floats) -> Floats:
    """Whichever way each one points."""
    cosines = np.abs(np.sum(normals * others, axis=1))
    return np.asarray(np.degrees(np.arccos(np.minimum(cosines, 1))))


def draw(points: Floats, normals: Floats, path: Path) -> None:
    """The bare cloud, and beside it the same points coloured by their normals."""
    from matplotlib.figure import Figure

    known = np.isfinite(normals).all(axis=1)
    right, up, towards = np.array([[0.87, 0.5, 0], [-0.29, 0.5, 0.82], [0.41, -0.71, 0.57]])
    back_to_front = np.flatnonzero(known)[np.argsort(points[known] @ towards)]
    points, normals = points[back_to_front], normals[back_to_front]
    facing = normals * np.copysign(1, normals @ towards)[:, None]

    figure = Figure(figsize=(9, 3), layout="constrained")
    views = ("points", "0.3", 0.3), ("coloured by normal", np.clip((facing + 1) / 2, 0, 1), 7)
    for axes, (title, colors, size) in zip(figure.subplots(1, 2), views, strict=True):
        axes.scatter(points @ right, points @ up, c=colors, s=size, linewidths=0)
        axes.set(title=title, aspect="equal")
        axes.set_axis_off()
    figure.savefig(path, dpi=100)


def read_cloud(path: Path, dataset: str) -> Floats:
    with h5py.File(path) as file:
        cloud = file.get(dataset)
        if not isinstance(cloud, h5py.Dataset) or cloud.shape[1:] != (3,):
            sys.exit(f"{path} has no [K, 3] dataset named {dataset}; choose one with --points")
        return np.asarray(cloud, dtype=np.float64)


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("cloud", nargs="?", type=Path, metavar="CLOUD", help="an HDF5 file")
    parser.add_argument("--points", default="points", help="its [K, 3] dataset (points)")
    parser.add_argument("--neighbors", type=int, default=30, help="at most this many (30)")
    parser.add_argument("--radius", type=float, help="and within this (0.5 in the scene, else any)")
    parser.add_argument("-o", "--output", type=Path, help="a new HDF5 file, for the results")
    parser.add_argument("--picture", type=Path, help="an image file to draw")
    arguments = parser.parse_args()
    if arguments.neighbors < 3:
        parser.error("a plane needs --neighbors 3 or more")
    if arguments.radius is not None and not arguments.radius > 0:
        parser.error("--radius must be above 0")
    if arguments.output and arguments.output.exists():
        parser.error(f"{arguments.output} exists")
    return arguments


def main() -> None:
    arguments = parse_arguments()
    if arguments.cloud:
        points, truth, radius = read_cloud(arguments.cloud, arguments.points), None, np.inf
    else:
        (points, truth), radius = make_scene(), 0.5

    results = describe_cloud(points, arguments.neighbors, arguments.radius or radius)
    normals = results["normals"]
    print(f"{len(points)} points, {np.isnan(normals[:, 0]).sum()} without a normal")
    if truth is not None:
        median, tail = np.nanpercentile(degrees_between(normals, truth), [50, 99])
        print(f"error: median {median:.2f} degrees, 99th percentile {tail:.2f}")
    if arguments.output:
        with h5py.File(arguments.output, "x") as file:
            file.update(results)
    if arguments.picture:
        draw(points, normals, arguments.picture)


if __name__ == "__main__":
    try:
        main()
    except OSError as error:
        sys.exit(str(error))
