"""Geographically weighted regression: a least-squares fit around each place, with standard errors.

It makes up data whose coefficients vary over a map, and prints how well they are recovered. Needs
the gsyrk package and SciPy.
"""

import gsyrk
import numpy as np
from numpy.typing import NDArray
from scipy.spatial import KDTree

Floats = NDArray[np.float64]
Indices = NDArray[np.int64]


def bisquare_kernel(places: Floats, neighbors: int) -> tuple[Indices, Floats]:
    """Each place's nearest ones, with weights that fall from 1 at itself to 0 at the last."""
    distances, indices = KDTree(places).query(places, neighbors, workers=-1)
    return indices, (1 - (distances / distances[:, -1:]) ** 2) ** 2


def fit(x: Floats, y: Floats, indices: Indices, weights: Floats) -> tuple[Floats, Floats]:
    """The coefficients at each place, and their standard errors. A place's own weight is 1."""
    coefficients, _, inverse = gsyrk.solve(x, indices, weights=weights, response=y, also="inverse")
    covariance = inverse @ gsyrk.gram(x, indices, weights=weights**2) @ inverse
    residuals = y - np.sum(x * coefficients, axis=1)
    leverages = np.einsum("lj,ljk,lk->l", x, inverse, x)
    # A place whose fit has been flagged is NaN, and must not make the others' errors NaN.
    variance = np.nansum(residuals**2) / np.nansum(1 - leverages)
    return coefficients, np.sqrt(variance * np.einsum("ljj->lj", covariance))


def make_data(count: int = 20_000) -> tuple[Floats, Floats, Floats, Floats]:
    """Places, a column of ones and two regressors, the response, and the true coefficients."""
    random = np.random.default_rng(0)
    places = random.random((count, 2))
    east, north = places.T
    truth = np.stack([np.full(count, 3), 1 + east + north, np.sin(3 * east) * north], axis=1)
    x = np.column_stack([np.ones(count), random.normal(size=(count, 2))])
    return places, x, np.sum(x * truth, axis=1) + random.normal(0, 0.5, count), truth


def main() -> None:
    places, x, y, truth = make_data()
    coefficients, errors = fit(x, y, *bisquare_kernel(places, 100))
    misses = np.abs(coefficients - truth)
    print(f"the coefficients are off by {np.sqrt(np.mean(misses**2)):.3f}")
    print(f"{np.mean(misses < 1.96 * errors):.1%} lie within 1.96 standard errors of the truth")


if __name__ == "__main__":
    main()
