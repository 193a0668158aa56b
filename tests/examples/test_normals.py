"""examples/normals.py, run as a user runs it."""

import functools
import re

import h5py
import numpy as np
from conftest import real_file, run_example
from normals import neighborhoods

example = functools.partial(run_example, "normals.py")


def results_of(*arguments):
    done = example(*arguments, "-o", "normals.h5")
    assert done.returncode == 0, done.stderr
    with h5py.File("normals.h5") as file:
        return {name: dataset[:] for name, dataset in file.items()}


def test_scene_is_within_a_few_degrees_of_its_true_normals():
    done = example()
    assert done.returncode == 0, done.stderr
    count, missing, median, _, tail = map(float, re.findall(r"\d[\d.]*", done.stdout))
    assert (count, missing) == (60_000, 0)
    assert median < 1
    assert tail < 4


def test_plane_is_exact_and_points_with_no_plane_get_no_normal():
    x, y = np.mgrid[:20, :20].reshape(2, -1)
    plane = np.stack([x, y, 0.75 * x], axis=1)
    lone, missed, wire = [100, 0, 0], [np.nan, 0, 0], [[0, 100 + at, at] for at in range(5)]
    with h5py.File("my scan.h5", "w") as file:
        file["scan/xyz"] = (np.vstack([lone, missed, wire, plane]) + 1e6).astype("f4")

    results = results_of("my scan.h5", "--points", "scan/xyz", "--radius", "2")
    normals = results["normals"]
    assert all(np.isnan(values[:2]).all() for values in results.values())
    np.testing.assert_allclose(results["linearity"][2:7], 1, rtol=0, atol=1e-12)
    assert np.isnan(normals[:7]).all()
    np.testing.assert_allclose(normals[7:], [[-0.6, 0, 0.8]] * 400, rtol=0, atol=1e-12)


def test_lidar_agrees_with_a_singular_value_decomposition():
    cloud = real_file("autzen.h5")
    results = {name: values[::50] for name, values in results_of(cloud).items()}
    with h5py.File(cloud) as file:
        points = file["points"][:].astype("f8")
    near = points[neighborhoods(points, 30, np.inf)[::50]]
    _, singular, axes = np.linalg.svd(near - near.mean(axis=1, keepdims=True))
    assert np.linalg.norm(np.cross(results.pop("normals"), axes[:, 2]), axis=1).max() < 1e-9
    _, second, third = (singular.T / singular[:, 0]) ** 2
    expected = {
        "linearity": 1 - second,
        "planarity": second - third,
        "scattering": third,
        "curvature": third / (1 + second + third),
        "verticality": 1 - abs(axes[:, 2, 2]),
    }
    assert results.keys() == expected.keys()
    for name, values in expected.items():
        np.testing.assert_allclose(results[name], values, rtol=0, atol=1e-9)


def test_wrong_dataset_is_named_and_no_file_is_replaced():
    with h5py.File("flat.h5", "w") as file:
        file["points"] = np.zeros((9, 2))
    assert "no [K, 3] dataset named points" in example("flat.h5").stderr
    assert "flat.h5 exists" in example("-o", "flat.h5").stderr
