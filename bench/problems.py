"""The benchmark problems, by name: `ar-50` is the ar family with 50 columns."""

from pathlib import Path

import numpy as np

import fastsel as fs

# rows, correlation of columns i and j, true terms, noise sd
FAMILIES = {
    "iid": (1000, lambda gap: 0.0**gap, lambda k: k // 2, 1),
    "ar": (500, lambda gap: 0.8**gap, lambda k: 10, 3),
    "equi": (200, lambda gap: np.where(gap, 0.5, 1.0), lambda k: 10, 3),
    "null": (200, lambda gap: 0.35**gap, lambda k: 0, 1),
}


GROWTH = Path(__file__).parents[2] / "shared/reference/fls.csv"  # not distributed with fastsel


def load(name, seed=0, rows=None):
    if name == "fls":
        table = np.loadtxt(GROWTH, delimiter=",", skiprows=1)
        return table[:, 1:].copy(), table[:, 0].copy()
    family, width = name.rsplit("-", 1)
    k = int(width)
    if family == "diabetes":
        X, y = fs.datasets.diabetes(quadratic=True)
        return np.ascontiguousarray(X.to_numpy()[:, :k]), y.to_numpy(float)
    if family == "ill":
        return _ill_conditioned(k, seed)
    n, correlation, true_terms, noise = FAMILIES[family]
    rng = np.random.default_rng([seed, k])
    gaps = np.abs(np.subtract.outer(np.arange(k), np.arange(k)))
    X = rng.normal(size=(rows or n, k)) @ np.linalg.cholesky(correlation(gaps)).T
    true = rng.permutation(k)[: true_terms(k)]
    return X, X[:, true].sum(axis=1) + noise * rng.normal(size=len(X))


def _ill_conditioned(k, seed):
    """Singular values from 1 to 1e-10, all of them in the signal: too much for a cross-product."""
    rng = np.random.default_rng([seed, k])
    left = np.linalg.qr(rng.normal(size=(1000, k))).Q
    right = np.linalg.qr(rng.normal(size=(k, k))).Q
    return left * np.logspace(0, -10, k) @ right, left.sum(axis=1) + 0.01 * rng.normal(size=1000)
