"""Judges gsyrk.ALS at its defaults on a fifth of the ratings, beside the simplest recommenders.

With --times, the ratings are made up in the likeness of the given ones: each user's and each item's
count is drawn from theirs, there are so many times the users, and its square root times the items.
"""

import argparse
import sys
from pathlib import Path
from typing import Any

import gsyrk
import numpy as np
from scipy.sparse import csr_matrix

sys.path.append(str(Path(__file__).parents[1]))
from als_common import read_ratings

TOP, HELD_OUT, RANK, USERS_AT_ONCE = 10, 0.2, 16, 1024
# The shares of a made-up rating's variance that come from the user, the item, taste and noise.
VARIANCES = 0.2, 0.2, 0.1, 0.5


def likeness(
    real: csr_matrix, times: float, spread: float, random: np.random.Generator
) -> csr_matrix:
    counts = random.choice(real.getnnz(axis=1), round(real.shape[0] * times))
    weights = random.choice(real.getnnz(axis=0), round(real.shape[1] * times**0.5)).astype("f4")
    strengths = np.arange(1, RANK + 1, dtype="f4") ** -0.5
    users, items = (random.standard_normal((len(side), RANK), "f4") for side in (counts, weights))
    users *= strengths / np.linalg.norm(strengths)
    chosen = []
    for first in range(0, len(users), USERS_AT_ONCE):
        odds = weights * np.exp(spread * users[first : first + USERS_AT_ONCE] @ items.T)
        # The items whose exponential waiting times are shortest are a draw without replacement.
        waits = random.standard_exponential(odds.shape, "f4") / odds
        chosen += [
            np.argpartition(row, n)[:n].copy()
            for row, n in zip(waits, counts[first:], strict=False)
        ]
    user, item = np.repeat(np.arange(len(users)), counts), np.concatenate(chosen)
    taste = (users[user] * items[item]).sum(1)
    parts = (
        random.standard_normal(len(users))[user],
        random.standard_normal(len(items))[item],
        (taste - taste.mean()) / taste.std(),
        random.standard_normal(len(user)),
    )
    deviations = np.sqrt(VARIANCES) @ np.array(parts)
    values = np.rint(real.data.mean() + real.data.std() * deviations).clip(1, real.data.max())
    return csr_matrix((values, (user, item)), (len(users), len(items)), np.float32)


def split(ratings: csr_matrix, random: np.random.Generator) -> list[csr_matrix]:
    entries, held = ratings.tocoo(), random.random(ratings.nnz) < HELD_OUT
    return [
        csr_matrix((entries.data[part], (entries.row[part], entries.col[part])), ratings.shape)
        for part in (~held, held)
    ]


def recalls(lists: Any, wanted: csr_matrix) -> Any:
    """Each user's hits over the smaller of the list's length and the user's count."""
    hits = (wanted[np.arange(len(lists))[:, None], lists] > 0).getnnz(axis=1)
    return hits / np.minimum((wanted > 0).getnnz(axis=1), TOP)


def most_popular(train: csr_matrix, users: Any) -> Any:
    order = np.argsort(-train.getnnz(axis=0), kind="stable")
    seen = (train.indices[train.indptr[user] : train.indptr[user + 1]] for user in users)
    return np.array([np.setdiff1d(order[: TOP + len(own)], own, True)[:TOP] for own in seen])


def judge(train: csr_matrix, test: csr_matrix) -> None:
    users = np.flatnonzero((test > 0).getnnz(axis=1))
    known, wanted = train.getnnz(axis=1)[users] > 0, test[users]
    popular = recalls(most_popular(train, users), wanted)
    print(f"{len(users)} users are judged, of whom {(~known).sum()} have no ratings to train on")
    for loss in "implicit", "ials":
        model = gsyrk.ALS(loss=loss).fit(train)
        plain, helped = (
            recalls(model.recommend(users, TOP, exclude=train, cold_start=choice)[0], wanted)
            for choice in (None, "popular")
        )
        print(f"{loss}, ridge {model.options['ridge']:g}: recall@{TOP} and popularity's")
        for name, ours, theirs in (
            ("without those users", plain[known].mean(), popular[known].mean()),
            ("with them", plain.mean(), popular.mean()),
            ("with them and cold_start", helped.mean(), popular.mean()),
        ):
            print(f"  {name:26}{ours:.4f} / {theirs:.4f} = {ours / theirs:.3f}", flush=True)
    model = gsyrk.ALS(loss="explicit").fit(train)
    ours, theirs = (
        model.evaluate(test)["rmse"],
        np.mean((test.data - train.data.mean()) ** 2) ** 0.5,
    )
    print(f"explicit, ridge {model.options['ridge']:g}: RMSE and the mean's")
    print(f"  {'':26}{ours:.4f} / {theirs:.4f} = {ours / theirs:.3f}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("ratings", help="FILE:GROUP, a CSR group of HDF5")
    parser.add_argument("--times", type=float)
    parser.add_argument("--taste", type=float, default=1.25, help="the spread of a pair's log odds")
    parser.add_argument("--seed", type=int, default=0)
    options = parser.parse_args()
    ratings, random = read_ratings(options.ratings), np.random.default_rng(options.seed)
    if options.times:
        ratings = likeness(ratings, options.times, options.taste, random)
    print(f"{ratings.nnz} ratings by {ratings.shape[0]} users of {ratings.shape[1]} items")
    judge(*split(ratings, random))


if __name__ == "__main__":
    main()
