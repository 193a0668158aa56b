"""The page on recommending runs as it is written, and says what is true of the implicit package."""

import csv
import os
import subprocess
import sys
from pathlib import Path

import gsyrk
import h5py
import numpy as np
import pytest
import scipy.sparse
from test_recipes import blocks


def write_log(path, users):
    """Each user rates 6 of the 12 items of its own genre, of which there are 4."""
    rng = np.random.default_rng(0)
    rated = {
        f"{user:03}": {f"{'abcd'[user % 4]}, part {k}" for k in rng.permutation(12)[:6]}
        for user in range(users)
    }
    with Path(path).open("w", newline="") as file:
        rows = [(user, item, 5) for user, items in rated.items() for item in sorted(items)]
        csv.writer(file).writerows([("user", "item", "rating"), *rows])
    return rated


def test_the_commands_recommend_the_rest_of_each_users_genre(tmp_path, monkeypatch):
    pytest.importorskip("pyarrow")
    script = tmp_path / "gsyrk-import"
    script.write_text(f'#!/bin/sh\nexec "{sys.executable}" -m gsyrk._importer "$@"\n')
    script.chmod(0o755)
    monkeypatch.setenv("PATH", str(tmp_path), prepend=os.pathsep)
    monkeypatch.setenv("OMP_NUM_THREADS", "1")
    rated = write_log("ratings.csv", 400)
    write_log("newer.csv", 440)
    commands = "".join(blocks("recommending.md", "sh"))
    done = subprocess.run(["bash", "-ec", commands], capture_output=True, text=True, timeout=120)
    assert done.returncode == 0, done.stderr
    assert "continuing model.h5, which has 15 of 20 epochs" in done.stderr
    assert "--init has 400 of the 440 users, matched by id" in done.stderr

    names = {}
    exec(blocks("recommending.md", "python")[0], names)
    assert names["lists"].keys() == rated.keys()
    for user, items in names["lists"].items():
        assert len(items) == 10
        assert not rated[user] & set(items)
        assert {item[0] for item in items[:3]} == {"abcd"[int(user) % 4]}


def test_the_exact_solver_gives_the_factors_of_implicit():
    peer = pytest.importorskip("implicit.cpu.als")
    threads = pytest.importorskip("threadpoolctl")
    rng = np.random.default_rng(0)
    dense = rng.choice([0, 0, 0, 0, 0, -2, 1, 4], (90, 50)).astype("f4")
    ratings, start = scipy.sparse.csr_matrix(dense), rng.normal(0, 0.1, (140, 8)).astype("f4")
    scipy.sparse.save_npz("ratings.npz", ratings)
    with h5py.File("start.h5", "w") as file:
        file.update(users=start[:90], items=start[90:])
    options = "--solver exact --ridge 5 --alpha 2 --epochs 3 --init start.h5"
    subprocess.run(f"gsyrk als ratings.npz -o model.h5 {options}", shell=True, check=True)

    with threads.threadpool_limits(1, "blas"):
        model = peer.AlternatingLeastSquares(8, 5, alpha=2, use_cg=False, iterations=3)
        model.user_factors, model.item_factors = start[:90].copy(), start[90:].copy()
        model.fit(ratings, show_progress=False)
    with h5py.File("model.h5") as file:
        np.testing.assert_allclose(file["users"], model.user_factors, rtol=0, atol=1e-4)
        np.testing.assert_allclose(file["items"], model.item_factors, rtol=0, atol=1e-4)


@pytest.mark.parametrize("loss", ["implicit", "explicit"])
def test_python_and_the_program_train_the_same_model_and_read_each_others(loss):
    dense = np.random.default_rng(0).choice([0, 0, 0, 0, 1, 3, 5], (90, 50)).astype("f4")
    ratings = scipy.sparse.csr_matrix(dense)
    scipy.sparse.save_npz("ratings.npz", ratings)
    gsyrk.ALS(dim=6, loss=loss, epochs=3, holdout=0.1, device="cpu").fit(ratings).save("python.h5")
    job = f"gsyrk als ratings.npz --loss {loss} --device cpu"
    commands = [
        f"{job} -o program.h5 --dim 6 --epochs 3 --holdout 0.1",
        f"{job} -o further.h5 --init python.h5 --epochs 1",
        "gsyrk recommend python.h5 -o top.h5 --exclude ratings.npz --device cpu",
        "gsyrk status python.h5",
    ]
    shown = subprocess.check_output(" && ".join(commands), shell=True, text=True)
    assert shown.startswith("python.h5: finished, 3 of 3 epochs")
    with h5py.File("python.h5") as ours, h5py.File("program.h5") as theirs:
        assert set(ours) == set(theirs) - {"gsyrk"}
        assert all(np.array_equal(ours[name], theirs[name]) for name in ours)
    items, scores = gsyrk.ALS.load("program.h5", device="cpu").recommend(exclude=ratings)
    with h5py.File("top.h5") as top:
        assert np.array_equal(items, top["items"])
        assert np.array_equal(scores, top["scores"])
