"""The program and the Python package train the same model, and read each other's files."""

import subprocess

import gsyrk
import h5py
import numpy as np
import pytest
from scipy import sparse

RATINGS = sparse.random(90, 60, 0.2, "csr", np.float32, 0, lambda n: np.arange(n) % 5 + 1.0)


def program(*arguments):
    subprocess.run(["gsyrk", *map(str, arguments), "--device", "cpu", "--quiet"], check=True)


@pytest.mark.parametrize("loss", ["implicit", "explicit"])
def test_both_give_the_same_model_and_lists(loss):
    with h5py.File("ratings.h5", "w") as file:
        for name in "data", "indices", "indptr":
            file[f"ratings/{name}"] = getattr(RATINGS, name)
        file["ratings"].attrs.update({"shape": RATINGS.shape, "encoding-type": "csr_matrix"})
        file["user_ids"], file["item_ids"] = [f"u{n}" for n in range(90)], np.arange(60) + 7
    settings = {"dim": 20, "loss": loss, "epochs": 4, "holdout": 0.2, "patience": 2, "seed": 5}
    program("als", "ratings.h5", "-o", "theirs.h5", *(f"--{k}={v}" for k, v in settings.items()))
    ours, theirs = gsyrk.ALS(**settings).fit(RATINGS), gsyrk.ALS.load("theirs.h5")
    assert (theirs.options, theirs.epoch, theirs.mean) == (ours.options, ours.epoch, ours.mean)
    assert np.array_equal(theirs.users, ours.users) and np.array_equal(theirs.items, ours.items)
    assert theirs.history | {"seconds": 0} == ours.history | {"seconds": 0}

    theirs.save("saved.h5")
    program("recommend", "saved.h5", "-o", "top.h5", "--exclude", "ratings.h5:/ratings")
    items, scores = ours.recommend(exclude=RATINGS)
    with h5py.File("top.h5") as file:
        assert np.array_equal(file["items"], items) and np.array_equal(file["scores"], scores)
        assert file["user_ids"][3] == b"u3"
    assert np.array_equal(theirs.recommend("u3", exclude=RATINGS)[0], items[3] + 7)
    program("als", "ratings.h5", "-o", "more.h5", "--init", "saved.h5", "--dim", 20, "--epochs", 1)
