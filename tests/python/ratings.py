"""Made-up ratings, and ALS's losses in float64, straight from their definitions."""

import numpy as np
from scipy import sparse

LOSSES = ["implicit", "ials", "explicit"]


def low_rank(users=300, items=200, density=0.12, rank=4, seed=0, noise=0.3):
    """Stars from 1 to 5, mostly of items that the user likes. Some rows of each side are empty."""
    random = np.random.default_rng(seed)
    taste = random.normal(size=(users, rank)) @ random.normal(size=(rank, items)) / rank**0.5
    biases = random.normal(size=(users, 1)) + random.normal(size=items)
    stars = np.clip(
        np.round(3 + taste + 0.3 * biases + noise * random.normal(size=taste.shape)), 1, 5
    )
    odds = np.exp(taste + 0.5 * random.normal(size=items))
    stored = random.random(taste.shape) < density * odds / odds.mean()
    stored[5::50], stored[:, 7::50] = False, False
    return sparse.csr_matrix(np.float32(stars * stored))


def mix(x):
    for shift, factor in (30, 0xBF58476D1CE4E5B9), (27, 0x94D049BB133111EB):
        x = (x ^ x >> np.uint64(shift)) * np.uint64(factor)
    return x ^ x >> np.uint64(31)


def split(ratings, share=0.2):
    """What is trained on and what is held out with the seed 0. A checkpoint of an earlier release
    continues only if this hash stays as it is.
    """
    entries, step = ratings.tocoo(), np.array([0x9E3779B97F4A7C15], np.uint64)
    pairs = entries.row.astype(np.uint64) << np.uint64(32) | entries.col.astype(np.uint64)
    held = (mix(mix(step) + pairs * step) >> np.uint64(11)) / 2.0**53 < share
    return [
        sparse.csr_matrix((entries.data[m], (entries.row[m], entries.col[m])), ratings.shape)
        for m in (~held, held)
    ]


def scores_of(model):
    scores = np.float64(model.users) @ np.float64(model.items).T
    if model.user_bias is not None:
        scores += model.mean + np.float64(model.user_bias)[:, None] + model.item_bias
    return scores


def loss_of(model, ratings):
    options, s, r = model.options, scores_of(model), np.float64(ratings.toarray())
    stored = np.zeros(r.shape, bool)
    stored[ratings.tocoo().row, ratings.tocoo().col] = True
    counts = stored.sum(1), stored.sum(0)
    if options["loss"] == "implicit":
        total = (np.where(stored, options["alpha"] * abs(r), 1) * ((r > 0) - s) ** 2).sum()
        weights = 1, 1
    elif options["loss"] == "ials":
        total = ((1 - s[stored]) ** 2).sum() + options["alpha"] * (s**2).sum()
        weights = [
            n + options["alpha"] * others for n, others in zip(counts, r.shape[::-1], strict=True)
        ]
    else:
        biases = np.float64(np.concatenate([model.user_bias, model.item_bias]))
        total = ((r - s)[stored] ** 2).sum() + options["bias-ridge"] * biases @ biases
        weights = counts
    for weight, factors in zip(weights, (model.users, model.items), strict=True):
        total += options["ridge"] * (weight * (np.float64(factors) ** 2).sum(1)).sum()
    return total


def list_figures(lists, train, test):
    """Recall and NDCG of one list for each user, over those who have ratings in both parts."""
    figures, top = [], lists.shape[1]
    gains = 1 / np.log2(np.arange(top) + 2)
    for user in np.flatnonzero(train.getnnz(axis=1) * test.getnnz(axis=1)):
        entries = slice(test.indptr[user], test.indptr[user + 1])
        if len(liked := test.indices[entries][test.data[entries] > 0]):
            hits, most = np.isin(lists[user], liked), min(top, len(liked))
            figures.append((hits.sum() / most, gains[hits].sum() / gains[:most].sum()))
    return dict(zip(("recall", "ndcg"), np.mean(figures, 0), strict=True))


def recall_of_popularity(train, test):
    order = np.argsort(-train.getnnz(axis=0), kind="stable")
    lists = np.empty((train.shape[0], 10), int)
    for user in np.flatnonzero(test.getnnz(axis=1)):
        seen = train.indices[train.indptr[user] : train.indptr[user + 1]]
        best = order[: 10 + len(seen)]
        lists[user] = best[~np.isin(best, seen)][:10]
    return list_figures(lists, train, test)["recall"]
