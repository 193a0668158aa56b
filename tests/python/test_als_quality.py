"""gsyrk.ALS at its defaults, beside the simplest recommenders."""

import gsyrk
import h5py
import numpy as np
import pytest
from launch import DATA
from ratings import low_rank, recall_of_popularity, split
from scipy import sparse


@pytest.fixture(scope="module")
def movies():
    if not DATA:
        pytest.skip("GSYRK_DATA is not set")
    with h5py.File(DATA / "movietweetings.h5") as file:
        arrays = tuple(file["users"][name][()] for name in ("data", "indices", "indptr"))
    return split(sparse.csr_matrix(arrays))


@pytest.mark.parametrize("loss", ["implicit", "ials"])
def test_real_ratings_beat_popularity(movies, loss):
    train, test = movies
    recall = gsyrk.ALS(loss=loss).fit(train).evaluate(test)["recall"]
    assert recall >= 1.1 * recall_of_popularity(train, test)


def test_real_ratings_beat_their_mean(movies):
    train, test = movies
    rmse = gsyrk.ALS(loss="explicit").fit(train).evaluate(test)["rmse"]
    assert rmse <= 0.85 * np.sqrt(np.mean((test.data - train.data.mean()) ** 2))


@pytest.mark.parametrize(("users", "items", "density"), [(400, 300, 0.15), (1500, 800, 0.07)])
def test_ratings_of_low_rank_beat_biases_and_popularity(users, items, density):
    train, test = split(low_rank(users, items, density))
    biases_alone = gsyrk.ALS(1, loss="explicit", ridge=1e9).fit(train).evaluate(test)["rmse"]
    assert gsyrk.ALS(loss="explicit").fit(train).evaluate(test)["rmse"] < 0.85 * biases_alone
    for loss in "implicit", "ials":
        recall = gsyrk.ALS(loss=loss).fit(train).evaluate(test)["recall"]
        assert recall > 1.3 * recall_of_popularity(train, test)
