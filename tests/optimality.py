"""The lasso's optimality conditions, from the rows, and problems that are awkward for them.

Nothing here comes from fastsel.
"""

import itertools

import numpy as np

KINDS = (
    "plain",
    "correlated",
    "ties",
    "orthogonal",
    "duplicates",
    "sums",
    "near",
    "wide",
    "wide ties",
    "scales",
    "perfect",
)


class Conditions:
    def __init__(
        self, X, y, intercept=True, standardize=True, weights=None, penalty_factors=1.0, include=()
    ):
        self.X, self.y = np.asarray(X, float), np.asarray(y, float)
        weights = np.ones(len(y)) if weights is None else np.asarray(weights)
        self.weights, self.share = weights, weights / weights.sum()
        self.Xc = self.X - intercept * (self.share @ self.X)
        self.yc = self.y - intercept * (self.share @ self.y)
        self.spread = np.sqrt(self.share @ self.Xc**2)
        self.varies = self.spread > 1e-13 * np.abs(self.X).max(axis=0)
        self.scale = np.where(self.varies & standardize, self.spread, 1.0) * penalty_factors
        self.scale[list(include)] = 0.0
        is_flat = intercept and np.ptp(self.y) == 0
        self.yc = self.yc * (not is_flat)
        self.null = self.share @ self.yc**2 / 2

    def correlations(self, coef):
        """Each column's covariance with the residual, over both their standard deviations at 0."""
        products = (self.share * (self.yc - self.Xc @ coef)) @ self.Xc
        return self._relative(products)

    def _relative(self, values):
        divisors = np.where(self.varies, self.spread, np.inf) * (np.sqrt(2 * self.null) or 1.0)
        return values / divisors

    def violation(self, alpha, coef, signs=True):
        """The worst breach, as a correlation. Without `signs`, that of least angle regression."""
        usable = np.isfinite(self.scale)
        assert not coef[~usable].any()
        c, bound = self.correlations(coef), self._relative(alpha * np.where(usable, self.scale, 0))
        at_bound = np.abs(c - np.sign(coef if signs else c) * bound)
        return np.where(coef != 0, at_bound, np.abs(c) - bound)[usable].max(initial=0.0)

    def excess(self, alpha, coef, signs=True):
        """The same as a share of the largest alpha. Every column must be penalised."""
        c, start = (
            (self.share * residual) @ self.Xc / self.scale
            for residual in (self.yc - self.Xc @ coef, self.yc)
        )
        at_bound = np.abs(c - np.sign(coef if signs else c) * alpha)
        return np.where(coef != 0, at_bound, np.abs(c) - alpha).max() / np.abs(start).max()

    def along(self, alphas, coefs, signs=True, measure=violation):
        """The worst breach at these knots, and at two points between each pair."""
        worst = measure(self, alphas[0], coefs[0], signs)
        for i, share in itertools.product(range(1, len(alphas)), (0.02, 0.6, 1.0)):
            alpha = (1 - share) * alphas[i - 1] + share * alphas[i]
            coef = (1 - share) * coefs[i - 1] + share * coefs[i]
            worst = max(worst, measure(self, alpha, coef, signs))
        return worst

    def norm(self, coef):
        return np.abs(coef[coef != 0]) @ self.scale[coef != 0]

    def sse(self, coef):
        return self.weights @ (self.yc - self.Xc @ coef) ** 2

    def least_sse(self, columns=None):
        columns = self.varies & np.isfinite(self.scale) if columns is None else columns
        root = np.sqrt(self.weights)
        X = root[:, None] * self.Xc[:, columns] / self.spread[columns]
        return np.sum((root * self.yc - X @ np.linalg.lstsq(X, root * self.yc, 1e-13)[0]) ** 2)

    def gap(self, alpha, coef):
        """Primal less dual objective, over the null objective. Every column must be penalised."""
        residual = self.yc - self.Xc @ coef
        largest = np.abs((self.share * residual) @ self.Xc / self.scale).max()
        dual_point = residual * min(1.0, alpha / largest)
        primal = self.share @ residual**2 / 2 + alpha * self.norm(coef)
        return (primal - self.null + self.share @ (self.yc - dual_point) ** 2 / 2) / self.null

    def distance(self, coef, other):
        """Between two fits' fitted values, over the spread of y."""
        return np.sqrt(self.share @ (self.Xc @ (coef - other)) ** 2 / (2 * self.null or 1.0))


def awkward(kind, seed, size=1):
    """X, y and options. `size` multiplies the rows and columns."""
    rng = np.random.default_rng([seed, KINDS.index(kind)])
    n, k = size * rng.integers(8, 40), size * rng.integers(2, 14)
    if kind.startswith("wide"):
        n, k = size * rng.integers(3, 16), size * rng.integers(16, 150)
    X = rng.normal(size=(n, k))
    if kind == "correlated" or (kind == "wide" and seed % 2):
        X += rng.choice([1, 3, 30]) * rng.normal(size=(n, 1))
    y = X[:, :3] @ rng.normal(size=min(k, 3)) + (kind != "perfect") * rng.normal(size=n)
    if kind.endswith("ties"):
        X, y = rng.integers(-(seed % 2), 2, (n, k)) * 1.0, rng.integers(0, 3, n) * 1.0
        X -= (seed % 3 == 0) * rng.integers(0, 2, (n, k))
        X[:, ::2] = rng.integers(0, 2, X[:, ::2].shape)
    elif kind == "orthogonal":
        X = np.ones((1, 1))
        while len(X) <= k:
            X = np.block([[X, X], [X, -X]])
        X, y = X[:, 1 : k + 1], X @ rng.integers(-2, 3, len(X))
    elif kind in ("duplicates", "sums", "near"):
        for _ in range(rng.integers(1, 4 * size)):
            a, b = X[:, rng.integers(X.shape[1], size=2)].T
            extra = {
                "duplicates": a * rng.choice([1, -1, 2.5]),
                "sums": (a + b) * rng.choice([1, 0.5]),
                "near": a + 10 ** rng.uniform(-6, -2) * rng.normal(size=n),
            }[kind]
            X = np.insert(X, rng.integers(X.shape[1] + 1), extra, axis=1)
    elif kind == "scales":
        X = X * 10 ** rng.uniform(-8, 8, k)
    n, k = X.shape
    options = {"intercept": bool(rng.random() < 0.7), "standardize": bool(rng.random() < 0.5)}
    if rng.random() < 0.25:
        options["weights"] = rng.integers(1, 4, n) * rng.choice([1.0, 1e-3])
    if rng.random() < 0.25:
        options["penalty_factors"] = rng.choice(
            [0, 0.5, 1, 2, np.inf], k, p=[0.04, 0.3, 0.3, 0.3, 0.06]
        )
    if rng.random() < 0.2 and np.ptp(X[:, 0]) > 0:
        options["include"] = [0]
    return X, y * 10.0 ** rng.integers(-8, 9), options


def bumps(seed):
    """Overlapping Gaussian bumps, as in a spectrum: singular values that fall smoothly to zero."""
    rng = np.random.default_rng(seed)
    n, k, sharpness = rng.integers(10, 80), rng.integers(5, 80), rng.integers(3, 12)
    X = np.exp(-(((rng.random((n, 1)) - np.linspace(0, 1, k)) * sharpness) ** 2))
    return X, X[:, :3].sum(axis=1) + rng.normal(size=n)
