"""Writes digits.h5: 1,797 handwritten digits of 8 × 8 pixels, and each one's 32 nearest others.

Needs h5py, SciPy and scikit-learn, which carries the data.
"""

from pathlib import Path

import h5py
import numpy as np
from scipy.spatial.distance import cdist
from sklearn.datasets import load_digits

NEIGHBORS = 32
CREDIT = (
    "E. Alpaydin and C. Kaynak, Optical Recognition of Handwritten Digits (test set), UCI Machine "
    "Learning Repository, 1998, CC BY 4.0; taken from scikit-learn. The neighbour lists are added."
)


def main() -> None:
    pixels = load_digits().data
    distances = cdist(pixels, pixels, "sqeuclidean")
    np.fill_diagonal(distances, np.inf)
    # Pixels are small integers, so ties are common; a stable sort settles them alike everywhere.
    nearest = np.argsort(distances, axis=1, kind="stable")[:, :NEIGHBORS]

    with h5py.File(Path(__file__).with_name("digits.h5"), "w") as file:
        file.attrs["credit"] = CREDIT
        for name, values in ("source", pixels.astype("f4")), ("indices", nearest.astype("i4")):
            file.create_dataset(name, data=values, compression="gzip", shuffle=True)


if __name__ == "__main__":
    main()
