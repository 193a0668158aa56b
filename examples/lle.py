"""The weights of locally linear embedding: each digit as a mix of its nearest neighbours.

Needs the gsyrk package and h5py.
"""

from pathlib import Path
from typing import Any

import gsyrk
import h5py
import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.floating[Any]]


def barycentric_weights(points: Floats, neighbors: NDArray[np.int32], reg: float = 1e-3) -> Floats:
    """For each point, the weights that sum to 1 and best rebuild it from its neighbours."""
    unscaled, _ = gsyrk.solve(
        points, neighbors, form="inner", center=points, ridge_trace=reg, rhs=1
    )
    return np.asarray(unscaled / unscaled.sum(axis=1, keepdims=True))


def read_digits(count: int = 12) -> tuple[Floats, NDArray[np.int32]]:
    """The images and their nearest neighbours, of which the file has 32."""
    with h5py.File(Path(__file__).with_name("digits.h5")) as file:
        return file["source"][:], file["indices"][:, :count]


def main() -> None:
    points, neighbors = read_digits()
    weights = barycentric_weights(points, neighbors)
    mixes = {"their weighted mix": weights, "their mean": np.full_like(weights, 1 / len(weights.T))}
    for name, shares in mixes.items():
        misfit = points - np.einsum("ln,lnm->lm", shares, points[neighbors])
        print(f"from a digit's neighbours, {name} is off by {np.sqrt(np.mean(misfit**2)):.2f}")


if __name__ == "__main__":
    main()
