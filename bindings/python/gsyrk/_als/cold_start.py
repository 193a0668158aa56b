"""The lists of cold users, of whom a model knows nothing."""

import numpy as np
from numpy.typing import NDArray

from .ids import Numbers
from .model import Floats
from .ratings import Ratings


def popularity(by_item: Ratings, loss: str) -> NDArray[np.float64]:
    """The share of the users who have rated each item, dislikes left out."""
    counts = np.diff(by_item.offsets)
    if loss == "implicit":
        counts -= np.diff(np.searchsorted(np.flatnonzero(by_item.values <= 0), by_item.offsets))
    return counts / by_item.columns


def cold_rows(factors: Floats, biases: Floats | None) -> Numbers:
    known = factors.any(axis=1)
    return np.flatnonzero(~(known if biases is None else known | (biases != 0)))


def popular_lists(
    shares: NDArray[np.float64], excluded: Ratings | None, rows: Numbers, top: int
) -> tuple[Numbers, Floats]:
    """The most popular items for these rows of `excluded`. The item -1 fills up a list."""
    scores = np.append(shares, -np.inf).astype(np.float32)
    order = np.append(np.argsort(-scores[:-1], kind="stable"), np.full(top, -1))
    items = np.tile(order[:top], (len(rows), 1))
    if excluded:
        begins, ends = excluded.offsets[rows], excluded.offsets[rows + 1]
        for at in np.flatnonzero(ends > begins):
            seen = excluded.indices[begins[at] : ends[at]]
            first = order[: top + len(seen)]
            items[at] = first[~np.isin(first, seen)][:top]
    return items, scores[items]
