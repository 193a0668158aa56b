"""One analysis of a local ensemble transform Kalman filter (LETKF), which writes no matrix.

It makes up a field, a forecast ensemble and observations, and prints what the analysis gains.
Needs the gsyrk package and SciPy.
"""

from dataclasses import dataclass

import gsyrk
import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_matrix
from scipy.spatial import KDTree

Floats = NDArray[np.float64]


@dataclass
class Case:
    """There are L grid points with q variables each, k members and P observations."""

    forecast: Floats  # [L, q, k]
    predicted: Floats  # [P, k]: what each member predicts for each observation
    observed: Floats  # [P]
    precision: csr_matrix  # [L, P]: the localisation over the observation's error variance


def analyse(case: Case, inflation: float = 1) -> Floats:
    """The analysis ensemble, [L, q, k]."""
    mean, local = case.forecast.mean(axis=2, keepdims=True), case.precision
    x, k = case.forecast - mean, case.forecast.shape[2]
    expected = case.predicted.mean(axis=1)
    y, innovation = case.predicted - expected[:, None], case.observed - expected
    _, _, _, spread, shift, count = gsyrk.eigh(
        y,
        local,
        weights=local.data,
        ridge=(k - 1) / inflation,
        power=-0.5,
        apply=x,
        rhs=local.data * innovation[local.indices],
        also="count",
    )
    # An empty list gives 0, but a point with no observations must keep its members apart.
    spread = np.where(count[:, None, None], np.sqrt(k - 1) * spread, np.sqrt(inflation) * x)
    return np.asarray(mean + x @ shift[:, :, None] + spread)


def make_case(side: int = 60, members: int = 30) -> tuple[Case, Floats]:
    """Two smooth fields on a square grid, and their true values. The first one is observed, except
    along one edge."""
    random = np.random.default_rng(0)
    grid = np.mgrid[:side, :side].reshape(2, -1).T
    phases = grid @ random.normal(0, 0.2, (2, 100)) + random.uniform(0, 2 * np.pi, 100)
    waves = np.stack([np.cos(phases), np.cos(phases + 0.5)], axis=1)
    states = waves @ random.normal(0, np.sqrt(2 / 100), (100, 1 + members))
    truth, forecast = states[:, :, 0], states[:, :, 1:]

    noise, radius = 0.3, 6
    sites = random.choice(np.flatnonzero(grid[:, 0] >= radius + 1), len(grid) // 4, replace=False)
    observed = truth[sites, 0] + random.normal(0, noise, len(sites))
    near = KDTree(grid).sparse_distance_matrix(KDTree(grid[sites]), radius, output_type="ndarray")
    taper = np.exp(-0.5 * (3 * near["v"] / radius) ** 2)
    precision = csr_matrix((taper / noise**2, (near["i"], near["j"])), (len(grid), len(sites)))
    return Case(forecast, forecast[sites, 0], observed, precision), truth


def main() -> None:
    case, truth = make_case()
    for name, ensemble in ("forecast", case.forecast), ("analysis", analyse(case)):
        error = np.sqrt(np.mean((ensemble.mean(axis=2) - truth) ** 2))
        spread = np.sqrt(ensemble.var(axis=2, ddof=1).mean())
        print(f"{name}: error {error:.2f}, spread {spread:.2f}")


if __name__ == "__main__":
    main()
