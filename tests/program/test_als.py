"""gsyrk als: its models, its inputs, and what it reports. test_als_recovery.py stops it."""

import json
import re
from pathlib import Path

import h5py
import models
import numpy as np
import pytest
import reference
import scipy.io
import scipy.sparse
from launch import BIN, gsyrk, mock
from models import assert_same, load, ratings, save, train
from reference import xxh3


@pytest.mark.parametrize(
    ("loss", "more", "ranks"),
    [
        ("implicit", ["--solver", "exact", "--alpha", 3, "--ridge", 2], 3),
        ("ials", ["--solver", "block", "--dim", 70], 2),
        ("explicit", ["--ridge", 0.05, "--dim", 5], 4),
    ],
)
def test_the_model_has_its_loss_and_the_same_bits_on_any_ranks(loss, more, ranks):
    matrix = save(ratings())
    result = train("--loss", loss, *more)
    models.check(matrix)
    lines = re.findall(r"^gsyrk: epoch (\d) of 4: loss (\S+), \S+ s$", result.stderr, re.MULTILINE)
    assert [int(epoch) for epoch, _ in lines] == [1, 2, 3, 4]
    np.testing.assert_allclose([float(shown) for _, shown in lines], load()["loss"], rtol=1e-6)
    np.testing.assert_allclose(result.report["loss"], load()["loss"], rtol=1e-8)
    assert ("mean" in load()) == (loss == "explicit")

    report = train("--loss", loss, *more, "--threads", 2, output="many.h5", ranks=ranks).report
    assert_same("out.h5", "many.h5")
    for side in "user_ratings", "item_ratings":
        held = [share[side] for share in report["shares"]]
        assert sum(held) == matrix.nnz
        assert max(held) < 1.6 * matrix.nnz / ranks
    sent = sum(share["bytes_sent"] for share in report["shares"])
    assert sent >= 4 * (load()["users"].nbytes + load()["items"].nbytes)
    assert all(share["bytes_sent"] + share["bytes_received"] == sent for share in report["shares"])
    verdict = gsyrk("verify", "out.h5", "--sample", 1000, "--json", ranks=2).report
    assert (verdict["sampled"], verdict["inconclusive"], verdict["damaged"]) == (70, 0, [])


@pytest.mark.parametrize("more", [["--dim", 130], ["--solver", "exact"]])
def test_ranks_divide_gram_matrices_and_rotations_and_keep_the_bits(more):
    """Each side has several chunks of rows. The second run begins with no Gram matrix at hand."""
    matrix = save(ratings(900, 600, 0.05))
    train(*more)
    models.check(matrix)
    train(*more, "--epochs", 2, output="many.h5", ranks=2)
    shares = train(*more, output="many.h5", ranks=3).report["shares"]
    assert_same("out.h5", "many.h5")
    factors = load()["users"].nbytes + load()["items"].nbytes
    assert sum(share["bytes_sent"] for share in shares) > 2 * factors + load()["items"].nbytes


@pytest.mark.parametrize("device", ["cpu", "cuda"])
def test_single_ranks_of_large_jobs_reach_the_bits_of_one(device):
    """gsyrk-replay compares them. Some of these ranks have no items, or no chunks."""
    save(ratings(900, 600, 0.05))
    names = ["0/1", "0/256", "100/256", "255/256", *(f"{rank}/5" for rank in range(5))]
    how = {"program": BIN / "gsyrk-replay", "env": {**mock(), "OMP_NUM_THREADS": 1}}
    printed = gsyrk("in.h5", device, 130, 3, *names, **how).stdout
    ranks = [json.loads(line)["epochs"] for line in printed.splitlines()]
    sent = [sum(part["bytes_sent"] for epoch in rank for part in epoch) for rank in ranks]
    assert sent[0] == sum(sent[4:]) > 3 * (900 + 600) * 130 * 4


def scrambled(matrix):
    """COO in no order, with each of 100 ratings split into two entries."""
    coo = matrix.tocoo(copy=True)
    coo.data[:100] -= 0.25
    parts = [coo.data, coo.row, coo.col]
    data, row, col = (np.concatenate([part, part[:100]]) for part in parts)
    data[-100:] = 0.25
    order = np.random.default_rng(1).permutation(len(data))
    return scipy.sparse.coo_array((data[order], (row[order], col[order])), matrix.shape)


def unsorted(matrix):
    coo = scrambled(matrix)
    order = np.argsort(coo.row, kind="stable")
    offsets = np.searchsorted(coo.row[order], np.arange(matrix.shape[0] + 1))
    return scipy.sparse.csr_array((coo.data[order], coo.col[order], offsets), matrix.shape)


def test_every_sparse_form_gives_the_same_model():
    """It is large enough for several threads to read, sort and hash it."""
    matrix = save(ratings(1500, 400, 0.2))
    quick = ["--epochs", 1, "--dim", 2, "--threads", 3]
    train(*quick)
    save(matrix.tocsc(), "csc.h5")
    save(unsorted(matrix), "unsorted.h5")
    save(matrix.T.tocsr().astype("u1"), "turned.h5")
    scipy.sparse.save_npz("coo.npz", scrambled(matrix))
    scipy.io.savemat("v5.mat", {"R": matrix.astype("f8")})
    forms = {"csc.h5": 2, "unsorted.h5": 3, "turned.h5": None, "coo.npz": 2, "v5.mat": None}
    for path, ranks in forms.items():
        more = ["--ratings", "ratings.T"] if path == "turned.h5" else []
        result = train(*quick, *more, path=path, output=f"{path}.out", ranks=ranks)
        assert_same("out.h5", f"{path}.out")
        repeats = [note for note in result.messages("note") if note.startswith("100 entries")]
        assert len(repeats) == (path in ("unsorted.h5", "coo.npz"))
    assert train(*quick, path="coo.npz").report["computed"] == 0


def test_the_hashes_are_as_documented():
    matrix = save(ratings(), user_ids=models.ids("u", 120))
    train()
    rows = [(u, matrix[[u]]) for u in range(120) if u != 3]
    hashes = [xxh3(r.data.tobytes(), xxh3(r.indices.astype("i4").tobytes(), u)) for u, r in rows]
    with h5py.File("out.h5") as file:
        assert f'"hash": "{sum(hashes) % 2**64:016x}"' in file.attrs["inputs"]
        assert file["users"].attrs["checksum"] == xxh3(file["users"][()].tobytes(), 0)
        text = b"".join(name + b"\0" for name in file["user_ids"])
        assert file["user_ids"].attrs["checksum"] == xxh3(text, 0)
        assert (file.attrs["command"], file.attrs["epoch"]) == ("als", 4)


def test_more_ranks_than_rows_and_a_matrix_without_a_shape():
    save(scipy.sparse.csr_array(np.array([[1, 2, 0], [0, 3, 0]], "f4")))
    with h5py.File("in.h5", "a") as file:
        del file["ratings"].attrs["shape"]
    assert "states no shape" in train().messages("note")[-1]
    assert load()["items"].shape == (2, 8)
    train(output="many.h5", ranks=4)
    assert_same("out.h5", "many.h5")


@pytest.mark.parametrize(
    ("form", "value", "said", "ranks"),
    [("csr", np.nan, "NaN", None), ("csc", -np.inf, "infinite", 3), ("coo", 1e39, "too large", 2)],
)
def test_a_rating_that_is_not_finite_is_refused_by_its_place(form, value, said, ranks):
    dense = ratings().toarray().astype("f8")
    dense[101, 64] = value
    scipy.sparse.save_npz("in.npz", scipy.sparse.coo_array(dense).asformat(form))
    error = train(path="in.npz", code=2, ranks=ranks).error
    assert "row 101, column 64: the rating is " in error
    assert said in error
    assert not list(Path().glob("out.h5*"))


def test_refusals():
    save(ratings(), dense=np.ones((3, 3)), item_ids=np.arange(69))
    assert "has 69 ids where 70 are needed" in train(code=2).error
    save(ratings(), dense=np.ones((3, 3)))
    save(scipy.sparse.csr_array((4, 4), dtype="f4"), "empty.h5")
    save(scipy.sparse.csr_array(([3e38, 3e38], [1, 1], [0, 2]), (1, 2), "f4"), "sum.h5")
    for more, how, said in [
        (["--ratings", "dense"], {}, "is a dense array"),
        (["--ratings", "rating"], {}, "ratings"),
        (["--patience", 2], {}, "needs a holdout"),
        (["--dim", 1025, "--solver", "exact"], {}, "up to 1024"),
        (["--ridge", -1], {}, "not negative"),
        (["--batches", "0:5"], {}, "not an option of als"),
        (["--init", "in.h5"], {}, "has no /users"),
        ([], {"path": "empty.h5"}, "holds no ratings"),
        ([], {"path": "sum.h5"}, "row 0, column 1: the sum of the ratings is too large"),
        ([], {"output": "in.h5"}, "in.h5"),
        ([], {"output": "out.mat"}, "not a MATLAB file"),
    ]:
        assert said in train(*more, code=2, **how).error
    assert not list(Path().glob("out*"))


def test_factors_that_cannot_fit_are_refused_before_the_ratings_are_read():
    save(scipy.sparse.csr_array(([np.nan], [5], [0, 1]), (1, 2_000_000_000), "f4"))
    assert "every rank holds all the factors" in train("--dim", 4096, code=2).error


def test_explicit_warns_of_summed_repeats():
    save(ratings())
    with h5py.File("in.h5", "a") as file:
        file["ratings"].attrs["summed_repeats"] = 12
    assert not train().messages("warning")
    warnings = train("--loss", "explicit", "--alpha", 2, "--force").messages("warning")
    assert warnings[0] == "--alpha has no effect with --loss explicit"
    assert warnings[1].startswith("gsyrk-import summed 12 repeats")


def test_ids_stay_what_they_are_and_match_a_start():
    users, items = models.ids("u", 120), np.arange(70) * 3 - 9
    matrix = save(ratings(), user_ids=users, item_ids=items)
    exact = ["--solver", "exact", "--ridge", 2, "--alpha", 1]
    train(*exact, "--epochs", 3)
    assert [name.decode() for name in load()["user_ids"]] == list(users)
    assert np.array_equal(load()["item_ids"], items)
    train(*exact, output="longer.h5")

    rng = np.random.default_rng(0)
    by_user, by_item = rng.permutation(120), rng.permutation(70)
    names = {"user_ids": users[by_user], "item_ids": items[by_item].astype("S")}
    save(matrix[by_user][:, by_item], "shuffled.h5", **names)
    words = ["als", "shuffled.h5", "-o", "on.h5", "--init", "out.h5", "--epochs", 1, *exact]
    result = gsyrk(*words, "--device", "cpu", ranks=2)
    assert "--init has 70 of the 70 items, matched by id" in result.messages("input")
    expected = load("longer.h5")["items"][by_item]
    np.testing.assert_allclose(load("on.h5")["items"], expected, atol=1e-4)
    assert "--dim is 9, but --init" in gsyrk(*words, "--dim", 9, code=2).error


def test_a_start_from_another_tool_leaves_new_items_random():
    matrix = save(ratings())
    start = np.random.default_rng(0).standard_normal((70, 8))
    reference.save("start.h5", users=np.zeros((0, 8)), items=start)
    exact = ["--solver", "exact", "--ridge", 2, "--alpha", 1, "--epochs", 1, "--init", "start.h5"]
    train(*exact)
    r = matrix.toarray()[0]
    weighted = start.T * np.where(r > 0, r, 1)
    expected = np.linalg.solve(weighted @ start + 2 * np.eye(8), weighted @ (r > 0))
    np.testing.assert_allclose(load()["users"][0], expected, atol=1e-5)

    reference.save("start.h5", users=np.zeros((0, 8)), items=np.zeros((60, 8)))
    assert "--init has another shape" in train(*exact, code=2).error
    result = train(*exact, "--force")
    assert "--init has 60 of the 70 items, matched by position" in result.messages("input")
    assert load()["users"].any()
    reference.save("start.h5", users=np.zeros((0, 8)), items=np.full((60, 8), np.nan))
    assert "row 0 is not finite" in train(*exact, code=2).error


@pytest.mark.parametrize(("loss", "figure"), [("implicit", "recall"), ("explicit", "rmse")])
def test_patience_keeps_the_best_epoch(loss, figure):
    save(ratings())
    job = ["--loss", loss, "--holdout", 0.3, "--ridge", 0.01, "--dim", 12]
    result = train(*job, "--patience", 2, "--epochs", 60, ranks=2)
    figures, report = load()[figure], result.report
    best = 1 + (figures.argmin() if figure == "rmse" else figures.argmax())
    assert (report["finished"], report["epoch"], report["done"]) == (True, best, best + 2)
    assert ("RMSE" if figure == "rmse" else "recall@10") in result.stderr
    assert report["ratings"] + report["held_out"] == ratings().nnz
    train(*job, "--epochs", best, output="best.h5")
    assert np.array_equal(load()["users"], load("best.h5")["users"])
    assert train(*job, "--patience", 2, "--epochs", 90).report["computed"] == 0
    gsyrk("verify", "out.h5", "--sample", 70)


def test_a_dry_run_plans_the_shares_of_the_real_one():
    save(ratings().tocsc())
    plan = train("--dry-run", "--ranks", 3, ranks=2).report
    assert not list(Path().glob("out.h5*"))
    real = train(ranks=3).report
    for key in "users", "items", "user_ratings", "item_ratings":
        assert [share[key] for share in plan["shares"]] == [share[key] for share in real["shares"]]
    assert all(0.8 < share["user_cost"] < 1.2 for share in plan["shares"])
    factors = [array.nbytes for array in load().values() if array.dtype == "f4"]
    assert plan["output_bytes"] == sum(factors) + load()["popularity"].nbytes


def test_a_sample_finds_wrong_factors_and_changed_ratings():
    matrix = save(ratings())
    train("--ridge", 2)
    Path("in.h5").rename("moved.h5")
    assert "name a moved one with --input" in gsyrk("verify", "out.h5", "--sample", 9, code=2).error
    gsyrk("verify", "out.h5", "--sample", 9, "--input", "moved.h5")
    save(matrix * 2)
    assert "inputs have changed" in gsyrk("verify", "out.h5", "--sample", 9, code=1).error
    save(matrix)
    with h5py.File("out.h5", "a") as file:
        file["items"][40] *= 1.002
        file["items"].attrs.modify("checksum", xxh3(file["items"][()].tobytes(), 0))
    gsyrk("verify", "out.h5")
    report = gsyrk("verify", "out.h5", "--sample", 70, "--json", code=1, ranks=2).report
    assert report["damaged"] == [{"dataset": "items", "cause": "sample", "item": 40}]


def test_a_model_that_its_ridge_drives_to_zero_is_not_called_damaged():
    save(ratings(300, 200))
    train("--dim", 70, "--solver", "block", "--ridge", 1e6)
    assert gsyrk("verify", "out.h5", "--sample", 200, "--json").report["damaged"] == []
