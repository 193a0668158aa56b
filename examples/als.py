"""Trains a recommender by alternating least squares. Each half step is one gsyrk.solve.

With no RATINGS it makes some up. Needs the gsyrk package, SciPy and h5py.
"""

import argparse
import sys
import warnings
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import gsyrk
import h5py
import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_matrix

Floats = NDArray[np.floating[Any]]


def predictions(ratings: csr_matrix, x: Floats, y: Floats) -> Floats:
    """For the stored entries, in their order."""
    rows = np.repeat(np.arange(len(x)), np.diff(ratings.indptr))
    return np.asarray(np.einsum("ij,ij->i", x[rows], y[ratings.indices], dtype=float))


@dataclass
class Implicit:
    """A rated pair should score 1, with confidence 1 + rating; any other 0, with confidence 1."""

    ridge: float

    def step(self, ratings: csr_matrix, y: Floats) -> Floats:
        """The best factors for the rows, given those of the columns."""
        x, _ = gsyrk.solve(
            y,
            ratings,  # each row picks the factors of the columns that it has rated
            base=y.T @ y,  # every pair with confidence 1
            weights=ratings.data,  # what the rated pairs have beyond that
            rhs=1 + ratings.data,
            ridge=self.ridge,
        )
        return x

    def loss(self, ratings: csr_matrix, x: Floats, y: Floats) -> float:
        x, y = x.astype(float), y.astype(float)
        scores = predictions(ratings, x, y)
        all_as_unrated = np.sum((x.T @ x) * (y.T @ y))
        rated = np.sum((1 + ratings.data) * (1 - scores) ** 2 - scores**2)
        return float(all_as_unrated + rated + self.ridge * (np.sum(x**2) + np.sum(y**2)))


@dataclass
class Explicit:
    """Scores should equal the ratings. Each factor's ridge grows with its count of ratings."""

    ridge: float

    def step(self, ratings: csr_matrix, y: Floats) -> Floats:
        x, _ = gsyrk.solve(y, ratings, rhs=ratings.data, ridge=self.ridge * ratings.getnnz(1))
        return x

    def loss(self, ratings: csr_matrix, x: Floats, y: Floats) -> float:
        misfit = np.sum((ratings.data - predictions(ratings, x, y)) ** 2)
        sizes = np.sum(ratings.getnnz(1) @ x**2) + np.sum(ratings.getnnz(0) @ y**2)
        return float(misfit + self.ridge * sizes)


def train(
    model: Implicit | Explicit, ratings: csr_matrix, dim: int, steps: int
) -> Iterator[tuple[Floats, Floats]]:
    """The factors of the users and of the items, after each half step."""
    by_item = ratings.T.tocsr()
    items: Floats = 0.1 * np.random.default_rng(0).random((ratings.shape[1], dim), np.float32)
    for _ in range(steps):
        users = model.step(ratings, items)
        yield users, items
        items = model.step(by_item, users)
        yield users, items


def make_ratings(users: int = 2000, items: int = 500) -> csr_matrix:
    """From 1 to 10, by four hidden tastes. As in real data, most lists are short, or empty."""
    random = np.random.default_rng(0)
    tastes = random.normal(size=(users, 4)) @ random.normal(size=(4, items))
    chances = np.outer(random.pareto(1.5, users), random.pareto(1.5, items)) / 100
    stars = np.clip(np.round(6 + tastes), 1, 10).astype(np.float32)
    return csr_matrix(stars * (random.random(stars.shape) < chances))


def read_ratings(path: Path, group: str) -> csr_matrix:
    with h5py.File(path) as file:
        names = [f"{group}/{name}" for name in ("data", "indices", "indptr")]
        found = all(name in file for name in names)
        if not found or file[group].attrs.get("encoding-type") == "csc_matrix":
            sys.exit(f"{path} has no CSR matrix named {group}; choose one with --group")
        shape = file[group].attrs.get("shape")  # the indices cannot show unrated last items
        arrays = tuple(file[name][:] for name in names)
        return csr_matrix(arrays, None if shape is None else tuple(shape), dtype=np.float32)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("ratings", nargs="?", type=Path, metavar="RATINGS", help="an HDF5 file")
    parser.add_argument("--group", default="users", help="its CSR matrix, a row a user (users)")
    parser.add_argument("--explicit", action="store_true", help="fit the ratings themselves")
    parser.add_argument("--dim", type=int, default=32, help="factors for each user and item (32)")
    parser.add_argument("--ridge", type=float, default=0.1, help="the regularisation (0.1)")
    parser.add_argument("--steps", type=int, default=5, help="each solves users, then items (5)")
    parser.add_argument("-o", "--output", type=Path, help="a new HDF5 file, for /users and /items")
    arguments = parser.parse_args()
    if min(arguments.dim, arguments.steps) < 1:
        parser.error("--dim and --steps must be 1 or more")
    if arguments.output and arguments.output.exists():
        parser.error(f"{arguments.output} exists")

    path = arguments.ratings
    ratings = read_ratings(path, arguments.group) if path else make_ratings()
    model = Explicit(arguments.ridge) if arguments.explicit else Implicit(arguments.ridge)
    for half, (users, items) in enumerate(train(model, ratings, arguments.dim, arguments.steps)):
        print(f"step {(half + 1) / 2}: loss {model.loss(ratings, users, items):.8g}", flush=True)
    if arguments.output:
        with h5py.File(arguments.output, "x") as file:
            file["users"], file["items"] = users, items


if __name__ == "__main__":
    warnings.simplefilter("error", RuntimeWarning)  # a failed solve would spread its NaN
    try:
        main()
    except (OSError, RuntimeWarning) as error:
        sys.exit(str(error))
