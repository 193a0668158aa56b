"""The manual's commands give what the scripts do, and its Python runs."""

import re
import subprocess
import sys
import textwrap

import gsyrk
import gwr
import h5py
import letkf
import lle
import normals
import numpy as np
import pytest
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


def test_lle(tmp_path):
    (tmp_path / "examples").symlink_to(ROOT / "examples")
    unscaled = result_of("recipes.md", "--ridge-trace", "solution")
    expected = lle.barycentric_weights(*lle.read_digits(32))
    np.testing.assert_allclose(unscaled / unscaled.sum(1, keepdims=True), expected, atol=1e-5)


def run_python(page, part, **names):
    """Runs the page's one block that has `part` in it, and returns its variables."""
    (code,) = (block for block in blocks(page, "python") if part in block)
    names |= {"gsyrk": gsyrk, "numpy": np, "KDTree": KDTree}
    exec(textwrap.dedent(code), names)
    return names


def test_normals():
    points, _ = normals.make_scene()
    indices = run_python("normals.md", "KDTree", points=points)["indices"]
    page = run_python("normals.md", "gsyrk.eigh", points=points, indices=indices)
    expected = normals.describe(points, indices)["normals"]
    assert np.array_equal(abs(page["normals"]), abs(expected))
    save("job.h5", {"source": points, "indices": indices})
    vectors = result_of("normals.md", "gsyrk eigh", "vectors")
    np.testing.assert_allclose(vectors, page["vectors"], rtol=0, atol=1e-11)


def test_letkf():
    case, _ = letkf.make_case(20)
    mean, expected = case.forecast.mean(axis=2, keepdims=True), case.predicted.mean(axis=1)
    arrays = {"x": case.forecast - mean, "y": case.predicted - expected[:, None]}
    local, innovation = case.precision, case.observed - expected
    given = {"k": 30, "local": local, "innovation": innovation, "mean": mean}
    page = run_python("recipes.md", "apply=x", **arrays, **given)
    np.testing.assert_allclose(page["analysis"], letkf.analyse(case), rtol=0, atol=1e-13)

    arrays |= {f"local/{name}": getattr(local, name) for name in ("data", "indices", "indptr")}
    save("cycle.h5", arrays | {"weighted": local.data * innovation[local.indices]})
    spread, seen = 29**0.5 * result_of("recipes.md", "--apply", "power"), page["count"] > 0
    np.testing.assert_allclose(spread[seen], page["spread"][seen], rtol=0, atol=1e-13)
    with h5py.File("step.h5") as file:
        np.testing.assert_allclose(file["solution"], page["shift"], rtol=0, atol=1e-13)
        assert np.array_equal(file["count"], np.diff(local.indptr))
    options = {"weights": local.data, "ridge": 29, "response": innovation}
    np.testing.assert_allclose(gsyrk.eigh(page["y"], local, **options)[3], page["shift"], 0, 1e-13)


def test_gwr():
    places, x, y, _ = gwr.make_data(500)
    indices, weights = gwr.bisquare_kernel(places, 50)
    arrays = {"x": x, "y": y, "indices": indices, "weights": weights}
    page = run_python("recipes.md", "response=y", **arrays)
    np.testing.assert_allclose([page["beta"], page["errors"]], gwr.fit(**arrays), 1e-13)

    save("places.h5", arrays | {"squares": weights**2})
    np.testing.assert_allclose(
        result_of("recipes.md", "--response", "solution"), page["beta"], 1e-12
    )
    with h5py.File("fit.h5") as fit, h5py.File("middle.h5") as middle:
        covariance = fit["inverse"][:] @ middle["gram"][:] @ fit["inverse"][:]
    np.testing.assert_allclose(covariance, page["covariance"], rtol=0, atol=1e-14)


def test_the_program_reads_imported_ratings(tmp_path):
    pytest.importorskip("pyarrow")
    (tmp_path / "log.csv").write_text("user,item,rating\nb,10,2\na,9,3\nb,9,4\nb,10,3\n")
    save("y.h5", {"source": [[1.0], [10.0]]})
    importer = [sys.executable, "-B", "-m", "gsyrk._importer"]
    subprocess.run([*importer, "log.csv", "-o", "r.h5"], check=True, timeout=120)
    gram = "gsyrk gram r.h5 -o g.h5 --source y.h5:/source --indices ratings --weights ratings/data"
    subprocess.run(gram, shell=True, check=True, timeout=120)
    with h5py.File("g.h5") as file:
        assert file["gram"][:].ravel().tolist() == [3, 504]


def test_the_first_examples_of_the_python_page():
    names = {}
    exec("".join(blocks("python.md", "python")[:3]), names)
    assert names["inverse"].shape == (500, 16, 16)
    first = names["source"][names["indices"][0]]
    np.testing.assert_allclose(names["covariances"][0], np.cov(first.T), rtol=0, atol=1e-6)
    assert names["squares"].shape == (500, 16, 16)
