"""The manual's commands give what the scripts do, and its Python runs."""

import re
import subprocess

import als
import h5py
import lle
import normals
import numpy as np
from conftest import ROOT
from scipy.spatial import KDTree


def blocks(page, language):
    return re.findall(rf"```{language}\n(.*?)```", (ROOT / "docs" / page).read_text(), re.DOTALL)


def result_of(page, part, dataset):
    """Runs the page's one command that has `part` in it."""
    (command,) = (block for block in blocks(page, "sh") if part in block)
    subprocess.run(command, shell=True, check=True, timeout=120)
    with h5py.File(re.search(r"-o (\S+)", command)[1]) as file:
        return file[dataset][:]


def save(path, arrays):
    with h5py.File(path, "w") as file:
        file.update(arrays)


def test_als(tmp_path):
    ratings = als.make_ratings()
    y = np.random.default_rng(0).random((ratings.shape[1], 8), np.float32)
    users = {f"users/{name}": getattr(ratings, name) for name in ("data", "indices", "indptr")}
    terms = {"confidence": ratings.data + 1, "ridges": 0.1 * np.diff(ratings.indptr)}
    save("ratings.h5", users | terms)
    save("y.h5", {"solution": y})
    save("yty.h5", {"base": y.T @ y})
    for part, model in ("confidence", als.Implicit(0.1)), ("ridges", als.Explicit(0.1)):
        solution = result_of("recipes.md", part, "solution")
        np.testing.assert_allclose(solution, model.step(ratings, y), rtol=0, atol=1e-5)
        (tmp_path / "x.h5").unlink()


def test_lle(tmp_path):
    (tmp_path / "examples").symlink_to(ROOT / "examples")
    unscaled = result_of("recipes.md", "--ridge-trace", "solution")
    expected = lle.barycentric_weights(*lle.read_digits(32))
    np.testing.assert_allclose(unscaled / unscaled.sum(1, keepdims=True), expected, atol=1e-5)


def test_normals():
    points, _ = normals.make_scene()
    _, indices = KDTree(points).query(points, 30, distance_upper_bound=0.5)
    save("job.h5", {"source": points, "indices": indices})
    gram = result_of("normals.md", "--center mean", "gram")
    np.testing.assert_allclose(gram, normals.covariances(points, 30, 0.5), rtol=0, atol=1e-15)


def test_the_first_example_of_the_python_page():
    names = {}
    exec(blocks("python.md", "python")[0], names)
    first = names["source"][names["indices"][0]]
    np.testing.assert_allclose(names["covariances"][0], np.cov(first.T), rtol=0, atol=1e-6)
    assert names["squares"].shape == (500, 16, 16)
