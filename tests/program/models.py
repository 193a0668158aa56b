"""Ratings, and what NumPy makes of the models and top lists that come from them."""

import json

import h5py
import launch
import numpy as np
import scipy.sparse


def ratings(users=120, items=70, density=0.15, seed=0):
    """Ratings from 1 to 5 of low rank, with popular items. User 3 and item 5 have none."""
    rng = np.random.default_rng(seed)
    taste = rng.standard_normal((users, 3)) @ rng.standard_normal((3, items))
    chance = np.exp(taste / 2) / np.arange(4, items + 4) ** 0.5
    stored = rng.random((users, items)) < chance * density / chance.mean()
    stored[3], stored[:, 5] = False, False
    return scipy.sparse.csr_array(
        np.where(stored, np.clip(np.rint(taste + 2), 1, 5), 0), dtype="f4"
    )


def save(matrix, path="in.h5", **others):
    """As gsyrk-import does, but in CSC too. `others` are datasets beside it."""
    with h5py.File(path, "w") as file:
        group = file.create_group("ratings")
        group.attrs.update({"encoding-type": f"{matrix.format}_matrix", "shape": matrix.shape})
        group.update(indptr=matrix.indptr, indices=matrix.indices, data=matrix.data)
        file.update(others)
    return matrix


def ids(prefix, count):
    """Text that a careless copy would change."""
    odd = ["007", "7", "", " a b ", 'say "ü"', "1e3"]
    return np.array([*odd, *(f"{prefix}{k}" for k in range(count - len(odd)))], h5py.string_dtype())


def arguments(*more, path="in.h5", output="out.h5", device="cpu"):
    words = ["als", path, "-o", output, "--device", device, "--json"]
    return [*words, "--dim", 8, "--epochs", 4, "--threads", 1, *more]


def train(*more, path="in.h5", output="out.h5", device="cpu", **how):
    return launch.gsyrk(*arguments(*more, path=path, output=output, device=device), **how)


def recommend(*more, model="out.h5", output="top.h5", device="cpu", **how):
    return launch.gsyrk(
        "recommend", model, "-o", output, "--device", device, "--json", *more, **how
    )


def load(path="out.h5"):
    """Every dataset, by its path."""
    with h5py.File(path) as file:
        names = []
        file.visit(names.append)
        return {name: file[name][()] for name in names if isinstance(file[name], h5py.Dataset)}


def assert_same(path, other):
    first, second = load(path), load(other)
    assert first.keys() == second.keys()
    for name in first.keys() - {"gsyrk/ledger"}:
        assert np.array_equal(first[name], second[name]), name


def options(path="out.h5"):
    with h5py.File(path) as file:
        return json.loads(file.attrs["options"])


def scores(model):
    products = model["users"].astype("f8") @ model["items"].astype("f8").T
    if "user_bias" not in model:
        return products
    return products + model["mean"] + model["user_bias"][:, None] + model["item_bias"]


def loss(matrix, path="out.h5"):
    """From its definition, over all pairs."""
    model, given = load(path), options(path)
    r, s = matrix.toarray().astype("f8"), scores(model)
    stored = r != 0
    squares = [(model[side].astype("f8") ** 2).sum(1) for side in ("users", "items")]
    counts = stored.sum(1), stored.sum(0)
    if given["loss"] == "implicit":
        confidence = np.where(stored, given["alpha"] * abs(r), 1)
        return (confidence * ((r > 0) - s) ** 2).sum() + given["ridge"] * sum(map(sum, squares))
    if given["loss"] == "ials":
        fit = ((1 - s)[stored] ** 2).sum() + given["alpha"] * (s**2).sum()
        counts = [
            n + given["alpha"] * other for n, other in zip(counts, r.shape[::-1], strict=True)
        ]
    else:
        biases = np.concatenate([model["user_bias"], model["item_bias"]]).astype("f8")
        fit = ((r - s)[stored] ** 2).sum() + given["bias-ridge"] * biases @ biases
    return fit + given["ridge"] * sum(n @ square for n, square in zip(counts, squares, strict=True))


def check(matrix, path="out.h5"):
    """The model has the loss that it states, which has fallen, and empty rows are 0."""
    model = load(path)
    assert abs(model["loss"][-1] / loss(matrix, path) - 1) < 1e-5
    assert (np.diff(model["loss"]) <= 1e-6 * model["loss"][1:]).all()
    assert model["loss"][-1] < model["loss"][0]
    assert not model["users"][3].any()
    assert not model["items"][5].any()


def check_top(model, top, excluded=None, users=np.s_[:]):
    """Any order is right among scores that differ only by rounding."""
    expected = scores(load(model))
    if excluded is not None:
        expected[excluded.nonzero()] = -np.inf
    expected, found = expected[users], load(top)
    items, length = found["items"], found["items"].shape[1]
    assert (items.dtype, found["scores"].dtype) == (np.int64, np.float32)
    padded = np.pad(expected, ((0, 0), (0, length)), constant_values=-np.inf)
    best = -np.sort(-padded)[:, :length]
    assert np.array_equal(items == -1, np.isinf(best))
    np.testing.assert_allclose(found["scores"], best, atol=1e-5)
    np.testing.assert_allclose(np.take_along_axis(padded, items, 1), best, atol=1e-5)
    assert all(len(set(row[row >= 0])) == (row >= 0).sum() for row in items)
