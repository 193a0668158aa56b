"""Makes up ratings with the Netflix Prize's counts and skew: ratings.py PATH SCALE.

SCALE multiplies the users and the ratings. The file is as gsyrk-import writes it, ids included. The
ratings are drawn on a GPU if there is one.
"""

import math
import sys

import h5py
import numpy as np
import torch

USERS, ITEMS, RATINGS = 480_189, 17_770, 100_000_000
USER_SPREAD, ITEM_SPREAD = 1.25, 2.0  # of the logarithms of the counts
RANK = 4


def running_shares(size: int, spread: float, most: float) -> torch.Tensor:
    share = torch.exp(spread * torch.randn(size, dtype=torch.float64))
    return (share / share.sum()).clamp(max=most).cumsum(0)


def draw(shares: torch.Tensor, count: int) -> torch.Tensor:
    return torch.searchsorted(shares, shares[-1] * torch.rand(count, dtype=torch.float64))


def draw_pairs(users: int, count: int, of_items: torch.Tensor) -> torch.Tensor:
    """Distinct values of user * ITEMS + item, ascending, within 0.1% of the count."""
    of_users = running_shares(users, USER_SPREAD, ITEMS / count)
    pairs = torch.empty(0, dtype=torch.int64)
    while len(pairs) < 0.999 * count:
        more = count - len(pairs)
        pairs = torch.cat([pairs, draw(of_users, more) * ITEMS + draw(of_items, more)]).unique()
    return pairs


def write(file: h5py.File, scale: float) -> None:
    torch.manual_seed(0)
    torch.set_default_device("cuda" if torch.cuda.is_available() else "cpu")
    parts = math.ceil(scale)
    users, count = round(USERS * scale / parts), round(RATINGS * scale / parts)
    of_items = running_shares(ITEMS, ITEM_SPREAD, 0.6 * USERS / RATINGS)
    item_factors = torch.randn(ITEMS, RANK) / RANK**0.5
    lengths, indices, values = [np.zeros(1, "i8")], [], []
    for _ in range(parts):
        pairs = draw_pairs(users, count, of_items)
        user, item = pairs // ITEMS, pairs % ITEMS
        taste = (torch.randn(users, RANK)[user] * item_factors[item]).sum(1)
        lengths.append(torch.bincount(user, minlength=users).cpu().numpy())
        indices.append(item.int().cpu().numpy())
        values.append((3.5 + taste).round().clamp(1, 5).cpu().numpy())

    group = file.create_group("ratings")
    group.attrs.update({"encoding-type": "csr_matrix", "shape": (parts * users, ITEMS)})
    group["indptr"] = offsets = np.concatenate(lengths).cumsum()
    for name, pieces in ("indices", indices), ("data", values):
        dataset = group.create_dataset(name, (offsets[-1],), pieces[0].dtype)
        for first, piece in zip(offsets[:-1:users], pieces, strict=True):
            dataset[first : first + len(piece)] = piece
    for name, size in ("user_ids", parts * users), ("item_ids", ITEMS):
        file[name] = np.array([str(k) for k in range(size)], h5py.string_dtype())


if __name__ == "__main__":
    with h5py.File(sys.argv[1], "w") as output:
        write(output, float(sys.argv[2]))
