"""gsyrk recommend against NumPy."""

import os
from pathlib import Path

import h5py
import models
import numpy as np
import pytest
import reference
import scipy.sparse
from launch import gsyrk, mock
from models import assert_same, check_top, load, ratings, recommend, save

IDS = {"user_ids": models.ids("u", 900), "item_ids": np.arange(70) + 100}
EXCLUDE = ["--exclude", "in.h5:/ratings"]


def save_model(path="out.h5", *, biases=False, **others):
    rng = np.random.default_rng(0)
    shapes = {"users": (900, 7), "items": (70, 7)}
    shapes.update({"user_bias": 900, "item_bias": 70, "mean": ()} if biases else {})
    arrays = {name: rng.standard_normal(shape, "f4") for name, shape in shapes.items()}
    reference.save(path, **{**arrays, **others})


@pytest.mark.parametrize(("biases", "top"), [(False, 10), (True, 75)])
def test_lists_are_the_best_and_the_same_however_they_are_made(biases, top):
    matrix = save(ratings(900), **IDS)
    save_model(biases=biases, **IDS)
    assert not recommend(*EXCLUDE, "--top", top).messages("note")
    check_top("out.h5", "top.h5", matrix)
    assert [name.decode() for name in load("top.h5")["user_ids"]] == list(IDS["user_ids"])
    assert np.array_equal(load("top.h5")["item_ids"], IDS["item_ids"])
    assert gsyrk("verify", "top.h5", "--sample", 900, "--json").report["inconclusive"] == 0

    scipy.sparse.save_npz("csc.npz", matrix.tocsc())
    stopped = recommend(
        "--exclude", "in.h5", "--top", top, "--time-limit", 1e-6, output="2.h5", code=75
    )
    assert 0 < stopped.report["done"] < 900
    recommend("--exclude", "csc.npz", "--top", top, output="2.h5", ranks=3)
    assert_same("top.h5", "2.h5")


def test_a_trained_model_and_a_missing_exclude():
    save(ratings())
    models.train("--loss", "explicit")
    assert "without --exclude" in recommend().messages("note")[0]
    check_top("out.h5", "top.h5")


def test_ties_go_to_the_lower_index():
    reference.save("out.h5", users=[[1.0], [0.0]], items=[[1.0], [2.0], [1.0], [2.0]])
    recommend("--top", 3)
    assert load("top.h5")["items"].tolist() == [[1, 3, 0], [0, 1, 2]]


def test_a_range_of_users_has_their_ids_and_a_matlab_file_has_none():
    matrix = save(ratings(900))
    save_model(**IDS)
    recommend(*EXCLUDE, "--batches", "4:9")
    check_top("out.h5", "top.h5", matrix, slice(4, 9))
    assert [name.decode() for name in load("top.h5")["user_ids"]] == list(IDS["user_ids"][4:9])
    gsyrk("verify", "top.h5", "--sample", 5)
    assert "does not get the model's ids" in recommend(*EXCLUDE, output="top.mat").stderr
    gsyrk("verify", "top.mat", "--sample", 5)


@pytest.mark.parametrize(
    ("stored", "copied"),
    [
        (np.array([[7.0, -(2.0**53)]]), [7, -(2**53)]),  # as MATLAB saves them
        (np.array([2**63 - 1, 0], "u8"), [2**63 - 1, 0]),
        (np.array([2**64 - 1, 0], "u8"), [b"18446744073709551615", b"0"]),
        (np.array([b"007", b"7"]), [b"007", b"7"]),
    ],
)
def test_ids_of_any_type_keep_their_text(stored, copied):
    reference.save("out.h5", users=[[1.0]], items=[[1.0], [2.0]], item_ids=stored)
    recommend()
    assert load("top.h5")["item_ids"].tolist() == copied


def test_the_ids_survive_a_truncation():
    save_model(**IDS)
    recommend(output="whole.h5")
    recommend()
    os.truncate("top.h5", Path("top.h5").stat().st_size - 100_000)
    assert recommend().report["computed"] > 0
    assert_same("top.h5", "whole.h5")


def test_refusals():
    save_model(biases=True, **IDS)
    save(ratings(900), **{**IDS, "item_ids": IDS["item_ids"][::-1]})
    assert "item_ids: differs from the model's ids" in recommend(*EXCLUDE, code=2).error
    save(ratings(900).T.tocsr())
    assert "to transpose it, put .T" in recommend(*EXCLUDE, code=2).error
    assert "has no /users" in recommend(model="in.h5", code=2).error
    recommend("--exclude", "in.h5:/ratings.T")
    for change, said in [
        ({"mean": 7.0}, "the values of --mean differ"),
        ({"item_ids": np.arange(70)}, "the values of --item_ids differ"),
        ({"items": np.ones((70, 8))}, "each user has 7 factors"),
        ({"item_bias": np.ones(3)}, "must be [70]"),
    ]:
        save_model(biases=True, **{**IDS, **change})
        assert said in recommend("--exclude", "in.h5:/ratings.T", code=2).error


@pytest.mark.parametrize("mistake", ["score", "order", "missed", "excluded", "short"])
def test_a_sample_finds_a_wrong_list(mistake):
    """The model is changed, so the lists are wrong for it although their checksums hold."""
    users, items = np.ones((1, 1)), np.array([[4.0], [3.0], [2.0], [1.0]])
    excluded = [0.0, 0, 0, 1] if mistake != "short" else [0.0, 1, 1, 1]
    reference.save("out.h5", users=users, items=items)
    save(scipy.sparse.csr_array([excluded]))
    recommend(*EXCLUDE, "--top", 2)
    with h5py.File("out.h5", "a") as file:
        changes = {"score": (1, 3.001), "order": (1, 5), "missed": (2, 3.5)}
        item, factor = changes.get(mistake, (0, 4))
        file["items"][item] = factor
    save(scipy.sparse.csr_array([[0.0, 1, 0, 0] if mistake in ("excluded", "short") else excluded]))
    assert "inputs have changed" in gsyrk("verify", "top.h5", "--sample", 1, code=1).error


@pytest.mark.parametrize("loss", ["implicit", "explicit"])
def test_cold_users_are_noted_and_may_get_the_most_popular_items(loss):
    """Users 3 and 700 have no ratings, and user 700 excludes all but four items."""
    matrix = ratings(900).toarray()
    matrix[700], matrix[:100, 0] = 0, -matrix[:100, 0]
    save(scipy.sparse.csr_array(matrix))
    models.train("--loss", loss, ranks=2)
    popularity = (matrix > 0 if loss == "implicit" else matrix != 0).mean(0)
    assert np.array_equal(load()["popularity"], popularity)
    cold = ~load()["users"].any(1)
    assert cold[[3, 700]].all()
    matrix[700, 4:] = 1
    save(scipy.sparse.csr_array(matrix))

    (note,) = recommend(*EXCLUDE, output="plain.h5", ranks=2).messages("note")
    assert note.startswith(f"{cold.sum()} users have factors of 0")
    assert note.endswith("--cold-start popular gives the most popular items")
    job = [*EXCLUDE, "--cold-start", "popular"]
    assert "get the most popular items" in recommend(*job).messages("note")[0]
    found, plain = load("top.h5"), load("plain.h5")
    assert all(
        np.array_equal(found[name][~cold], plain[name][~cold]) for name in ("items", "scores")
    )
    scores = np.float32(np.where(matrix[cold] != 0, -np.inf, popularity))
    best = np.argsort(-scores, kind="stable")[:, :10]
    assert np.array_equal(found["scores"][cold], np.take_along_axis(scores, best, 1))
    assert np.array_equal(found["items"][cold], np.where(found["scores"][cold] < 0, -1, best))
    assert gsyrk("verify", "top.h5", "--sample", 900, "--json").report["inconclusive"] == 0

    recommend(*job, output="gpu.h5", device="cuda", env=mock(), ranks=2)
    assert all(np.array_equal(found[name], load("gpu.h5")[name]) for name in ("items", "scores"))
    assert "cold-start" in recommend(*job, output="plain.h5", code=2).error
    with h5py.File("out.h5", "r+") as file:
        file["popularity"][1] = 0.99
    assert "popularity" in recommend(*job, code=2).error


@pytest.mark.parametrize(
    ("others", "cause"),
    [
        ({}, "has no /popularity, which --cold-start popular needs"),
        ({"popularity": np.ones(69)}, "but must be [70]"),
        ({"popularity": np.r_[np.ones(69), np.nan]}, "is not finite for item 69"),
    ],
)
def test_the_most_popular_items_need_a_popularity(others, cause):
    save_model(**others)
    assert cause in recommend("--cold-start", "popular", code=2).error
