"""gsyrk.ALS: the forms of its ratings, its ids, its file and its refusals."""

import json
import pickle
from pathlib import Path

import gsyrk
import h5py
import numpy as np
import pytest
from ratings import LOSSES, low_rank
from scipy import sparse

RATINGS = low_rank(60, 40, 0.3)
ENTRIES = RATINGS.tocoo()


def fit(ratings, **given):
    return gsyrk.ALS(6, ridge=2, epochs=2).fit(ratings, **given)


MODEL = fit(RATINGS)


def shuffled_with_repeats():
    order = np.random.default_rng(0).permutation(2 * ENTRIES.nnz) // 2
    return ENTRIES.data[order] / 2, (ENTRIES.row[order], ENTRIES.col[order])


def table(users=lambda row: 10 * row + 3, items=lambda column: f"0{column}é"):
    pandas = pytest.importorskip("pandas")
    values, (rows, columns) = shuffled_with_repeats()
    return pandas.DataFrame({"who": map(users, rows), "what": map(items, columns), "stars": values})


def test_every_form_of_scipy_gives_the_same_model():
    values, (rows, columns) = shuffled_with_repeats()
    order = np.argsort(rows, kind="stable")
    unsorted = sparse.csr_matrix((values[order], columns[order], 2 * RATINGS.indptr), RATINGS.shape)
    repeated = sparse.coo_array((values, (rows, columns)), RATINGS.shape)
    kept = unsorted.indices.copy()
    for form in unsorted, repeated, RATINGS.tocsc(), RATINGS.todok(), RATINGS.astype(np.uint8):
        assert np.array_equal(fit(form).users, MODEL.users)
    assert np.array_equal(unsorted.indices, kept)


def test_tensors_give_the_same_model(tensors):
    dense = tensors.put(RATINGS.toarray())
    for form in dense.to_sparse(), dense.to_sparse_csr(), dense.bfloat16().to_sparse():
        assert np.array_equal(fit(form).users, MODEL.users)
    got = MODEL.recommend(tensors.put(np.array([3, 1])), exclude=dense.to_sparse_csr())
    assert np.array_equal(got[0], MODEL.recommend([3, 1], exclude=RATINGS)[0])


@pytest.mark.gpu
def test_cupy_gives_the_same_model():
    on_gpu = pytest.importorskip("cupyx.scipy.sparse").csr_matrix(RATINGS)
    for form in on_gpu, on_gpu.tocoo(), on_gpu.tocsc():
        assert np.array_equal(fit(form).users, MODEL.users)
    got = MODEL.recommend([3, 1], exclude=on_gpu)
    assert np.array_equal(got[0], MODEL.recommend([3, 1], exclude=RATINGS)[0])


def test_a_table_has_ids():
    frame, rows, columns = table(), np.unique(ENTRIES.row), np.unique(ENTRIES.col)
    model, wanted = fit(frame), fit(RATINGS[rows][:, columns])
    assert np.array_equal(model.users, wanted.users)
    assert model.user_ids.tolist() == (10 * rows + 3).tolist()
    assert model.item_ids.tolist() == [f"0{column}é" for column in columns]
    other_order = frame[["stars", "what", "who"]]
    assert np.array_equal(fit(other_order, user="who", rating=0).users, model.users)
    assert np.array_equal(fit(frame[["who", "what"]]).users, fit(frame.assign(stars=1)).users)

    numbers, scores = wanted.recommend([2, 0], 39, exclude=RATINGS[rows][:, columns])
    for users in [23, 3], ["23", "3"]:
        items, got = model.recommend(users, 39, exclude=frame)
        assert np.array_equal(got, scores)
        assert np.array_equal(items, np.where(numbers < 0, None, model.item_ids[numbers]))
    assert np.array_equal(model.recommend([2, 0], 39, exclude=frame, ids=False)[0], numbers)
    with pytest.raises(KeyError, match="no user '023'"):
        model.recommend("023")

    new = frame[frame.who == 23].assign(who="new")
    assert np.array_equal(model.fold_in(new), wanted.fold_in(RATINGS[2][:, columns]))
    with pytest.warns(RuntimeWarning, match="ratings of users or items that the model lacks"):
        model.evaluate(table(users=lambda row: 10 * row + 3 * (row > 0)))


def test_integers_are_numbers_where_the_ids_are_text():
    model = fit(table(users=lambda row: str(100 - row)))
    assert model.user_ids[0] == "41"
    assert np.array_equal(model.item_ids[model.recommend(0)[0]], model.recommend("41")[0])


def test_a_start_is_matched_by_ids():
    frame = table()
    begun = gsyrk.ALS(6, solver="exact", ridge=2, epochs=2).fit(frame)
    begun.save("begun.h5")
    with h5py.File("begun.h5", "r+") as file:
        for name in "items", "item_ids":
            file[name][...] = file[name][()][::-1]
    model = gsyrk.ALS(6, solver="exact", ridge=2, epochs=1).fit(frame, init="begun.h5")
    assert np.array_equal(
        model.items, gsyrk.ALS(6, solver="exact", ridge=2, epochs=3).fit(frame).items
    )


@pytest.mark.parametrize("loss", LOSSES)
def test_a_model_survives_its_file_and_a_pickle(loss):
    frame = table().drop_duplicates()
    model = gsyrk.ALS(np.int64(6), loss=loss, epochs=3, holdout=0.2, patience=2).fit(frame)
    model.recommend()
    model.save("model.h5")
    assert [path.name for path in Path().iterdir()] == ["model.h5"]
    with h5py.File("model.h5") as file:
        assert file.attrs["command"] == "als" and json.loads(file.attrs["options"]) == model.options
        assert file["loss"][()].tolist() == model.history["loss"]
    for copy in gsyrk.ALS.load("model.h5"), pickle.loads(pickle.dumps(model)):
        assert (copy.options, copy.epoch, copy.mean) == (model.options, model.epoch, model.mean)
        for got, wanted in zip(copy.recommend([3, 13]), model.recommend([3, 13]), strict=True):
            assert np.array_equal(got, wanted)
        assert np.array_equal(copy.fold_in(frame), model.fold_in(frame))
        with pytest.raises(ValueError, match="read-only"):
            copy.items[0] = 0


def test_factors_of_another_tool_can_recommend():
    with h5py.File("other.h5", "w") as file:
        file["users"], file["items"] = np.float64(MODEL.users), MODEL.items
    model = gsyrk.ALS.load("other.h5")
    assert np.array_equal(model.recommend()[0], MODEL.recommend()[0])
    with pytest.raises(ValueError, match="does not say what loss"):
        model.fold_in(RATINGS)
    with pytest.warns(RuntimeWarning, match="give that as exclude"):
        model.evaluate(RATINGS)
    with h5py.File("other.h5", "r+") as file:
        del file["items"]
    with pytest.raises(ValueError, match=r"other\.h5 is no model .* no dataset /items"):
        gsyrk.ALS.load("other.h5")


def test_explicit_warns_of_summed_repeats():
    with pytest.warns(RuntimeWarning, match=f"{ENTRIES.nnz} repeated pairs were summed"):
        gsyrk.ALS(2, loss="explicit", epochs=1).fit(sparse.coo_matrix(shuffled_with_repeats()))


@pytest.mark.parametrize(
    ("given", "cause"),
    [
        ({"dim": 0}, "dim is 0"),
        ({"dim": 4097}, "from 1 to 4096"),
        ({"dim": 1025, "solver": "exact"}, "exact goes up to 1024"),
        ({"block": 8, "solver": "exact"}, "block does not go with"),
        ({"loss": "bpr"}, "loss is 'bpr'"),
        ({"ridge": -1}, "ridge is -1"),
        ({"ridge": np.nan}, "ridge is nan"),
        ({"alpha": 1, "loss": "explicit"}, "alpha does not go with"),
        ({"bias_ridge": 1}, "bias_ridge does not go with"),
        ({"holdout": 1}, "holdout is 1"),
        ({"patience": 2}, "patience needs a holdout"),
        ({"epochs": 0}, "epochs is 0"),
        ({"device": "gpu"}, "device is 'gpu'"),
    ],
)
def test_bad_settings_are_refused(given, cause):
    with pytest.raises(ValueError, match=cause):
        gsyrk.ALS(**given)


@pytest.mark.parametrize("value", [np.nan, -np.inf, 1e39])
def test_a_rating_that_is_not_finite_is_refused_by_its_place(value):
    ratings = RATINGS.astype(np.float64)
    ratings.data[100] = value
    for call in fit, MODEL.fold_in, MODEL.evaluate:
        with pytest.raises(
            ValueError, match=f"row {ENTRIES.row[100]}, column {ENTRIES.col[100]} is"
        ):
            call(ratings)


def test_bad_tables_are_refused():
    frame = table()
    with pytest.raises(ValueError, match=r"user '3' for item '0\d+é' is NaN"):
        fit(frame.assign(stars=np.nan))
    for missing in (
        frame.assign(who=frame.who.where(frame.index != 4)),
        frame.assign(what=frame.what.where(frame.index != 4)),
    ):
        with pytest.raises(ValueError, match="the id in row 4 is nan"):
            fit(missing)
    with pytest.raises(ValueError, match="'stars' is no column of ratings"):
        fit(frame.assign(stars="five"))
    with pytest.raises(ValueError, match="has no column 'user'"):
        fit(frame, user="user")


def test_bad_calls_are_refused():
    with pytest.raises(TypeError, match="must be a sparse matrix"):
        fit(RATINGS.toarray())
    for shape in (3, 4), (0, 0):
        with pytest.raises(ValueError, match="no ratings to train on"):
            fit(sparse.csr_matrix(shape))
    broken = RATINGS.copy()
    broken.indices[3] = 40
    with pytest.raises(IndexError, match="column 40, but only 40 columns"):
        fit(broken)
    broken.indptr[3] = 10**6
    with pytest.raises(IndexError, match="offsets that fall"):
        fit(broken)
    for user in -1, 60:
        with pytest.raises(IndexError, match=f"users has {user}"):
            MODEL.recommend([0, user])
    with pytest.raises(ValueError, match=r"exclude has shape \[40, 60\]"):
        MODEL.recommend(exclude=RATINGS.T)
    with pytest.raises(ValueError, match="top is 0"):
        MODEL.recommend(top=0)
    with pytest.raises(AttributeError, match="not trained"):
        gsyrk.ALS().recommend()
