"""What the benchmarks of ALS share: made-up ratings, and real ones."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy.sparse import csr_matrix

EPOCHS, MOST_EPOCHS, RANK = 15, 40, 32


@dataclass(frozen=True)
class Size:
    """The counts of a public set, and the log-normal spread of its users' and items' ratings."""

    users: int
    items: int
    ratings: int
    user_spread: float
    item_spread: float

    def scaled(self, share: float) -> "Size":
        """With this share of the users and ratings, and its square root of the items."""
        counts = self.users * share, self.items * share**0.5, self.ratings * share
        users, items, ratings = map(int, counts)
        return Size(users, items, ratings, self.user_spread, self.item_spread)


SIZES = {
    "ml20m": Size(138_493, 26_744, 20_000_000, 1.15, 2.3),
    "lastfm": Size(358_868, 292_385, 17_500_000, 0.1, 2.4),
    "netflix": Size(480_189, 17_770, 100_000_000, 1.25, 2.0),
}


@dataclass(frozen=True)
class Arrays:
    """NumPy or PyTorch, with its random numbers: uniform ones in f64, and normal ones in f32."""

    module: Any
    uniform: Callable[[int], Any]
    normal: Callable[[tuple[int, ...]], Any]
    to_numpy: Callable[[Any], Any]


def made_up(size: Size, arrays: Arrays) -> csr_matrix:
    """Pairs are drawn by each side's popularity, and are kept with a chance that rises with the
    product of two hidden vectors of rank 32. The ratings are whole numbers from 2 to 6.
    """
    xp = arrays.module

    def limits(count: int, spread: float, most: float) -> Any:
        shares = xp.exp(spread * xp.asarray(arrays.normal((count,)), dtype=xp.float64))
        return (shares / shares.sum()).clip(max=most).cumsum(0)

    of_users = limits(size.users, size.user_spread, 0.3 * size.items / size.ratings)
    of_items = limits(size.items, size.item_spread, 0.6 * size.users / size.ratings)
    users, items = arrays.normal((size.users, RANK)), arrays.normal((size.items, RANK))
    strengths = np.arange(1, RANK + 1) ** -0.25
    for column, strength in enumerate(3 * strengths / np.linalg.norm(strengths)):
        users[:, column] *= float(strength)

    def draw(count: int) -> Any:
        user, item = (
            xp.searchsorted(s, s[-1] * arrays.uniform(count)) for s in (of_users, of_items)
        )
        chance = 1 / (1 + xp.exp(3.5 - (users[user] * items[item]).sum(1)))
        return (user * size.items + item)[arrays.uniform(count) < chance]

    pairs, step = draw(1), min(size.ratings // 4, 1 << 24)
    while (missing := size.ratings - len(pairs)) > size.ratings / 200:
        drawn = xp.concatenate([draw(step) for _ in range(0, 6 * missing, step)])
        pairs = xp.unique(xp.concatenate([pairs, drawn[:missing]]))
    rows, columns = arrays.to_numpy(pairs // size.items), arrays.to_numpy(pairs % size.items)
    offsets = np.searchsorted(rows, np.arange(size.users + 1)).astype(np.int32)
    values = np.random.default_rng(0).integers(2, 7, len(rows), np.uint8).astype(np.float32)
    return csr_matrix((values, columns.astype(np.int32), offsets), (size.users, size.items))


def read_ratings(name: str) -> csr_matrix:
    """Reads FILE:GROUP, a CSR group of HDF5. The group is `ratings` by default."""
    import h5py

    path, _, group = name.partition(":")
    with h5py.File(path) as file:
        csr = file[group or "ratings"]
        arrays = tuple(csr[array][()] for array in ("data", "indices", "indptr"))
        return csr_matrix(arrays, tuple(csr.attrs["shape"]), np.float32)


def require_same_scores(ours: Any, theirs: Any) -> None:
    """Lists may differ where scores are within rounding of each other, but their scores may not."""
    if not abs(ours - theirs).max() <= 1e-4 * abs(theirs).max():
        raise SystemExit("the top lists differ")
