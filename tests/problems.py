"""Seeded random problems that mix every option with every kind of awkward data."""

import numpy as np
from oracle import CRITERIA, Oracle
from scipy.linalg import hadamard


def gaussian(seed, n, k, correlation=0.5, true_terms=4):
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(n, k))
    for column in range(1, k):
        X[:, column] = correlation * X[:, column - 1] + (1 - correlation**2) ** 0.5 * X[:, column]
    return X, X[:, rng.permutation(k)[:true_terms]].sum(axis=1) + 2 * rng.normal(size=n)


def _awkward_data(rng, k):
    if rng.random() < 0.15:  # exact ties
        orthogonal = hadamard(32).astype(float)
        X = orthogonal[:, 1 : k + 1]
        return X, X @ rng.integers(0, 3, k) + rng.integers(0, 2) * orthogonal[:, 31] + 5
    n = int(rng.choice([max(k - 3, 4), k + 1, k + 3, 2 * k + 4, 60]))
    X, y = gaussian(rng.integers(1 << 30), n, k, rng.choice([0, 0.5, 0.9]))
    a, b, c = rng.integers(0, k, 3)
    flaw = rng.choice(
        ["none", "duplicate", "sum", "constant", "dummies", "perfect", "flat"],
        p=[0.4, 0.15, 0.1, 0.1, 0.1, 0.12, 0.03],
    )
    if flaw == "duplicate":
        X[:, a] = -2 * X[:, b]
    elif flaw == "sum":
        X[:, a] = X[:, b] + X[:, c]
    elif flaw == "constant":
        X[:, a] = 0.1
    elif flaw == "dummies" and k >= 3:
        X[:, rng.permutation(k)[:3]] = np.eye(3)[np.arange(n) % 3]
    elif flaw == "perfect":
        y = 3 * X[:, a] - X[:, b]
    elif flaw == "flat":
        y = np.full(n, 2.5)
    return X, y


def _random_terms(rng, k):
    """Each term's columns, in the order in which fastsel lists terms."""
    columns, terms = rng.permutation(k).tolist(), []
    while columns:
        width = rng.choice([1, 2, 3], p=[0.6, 0.3, 0.1])
        terms.append(sorted(columns[:width]))
        columns = columns[width:]
    return sorted(terms)


def random_constraints(rng, count):
    def some(most):
        return rng.permutation(count)[: rng.integers(1, most + 1)].tolist()

    choices = {
        "include": lambda: some(2),
        "exclude": lambda: some(2)[: count - 1],
        "min_size": lambda: int(rng.integers(0, count // 2 + 1)),
        "max_size": lambda: int(rng.integers(0, count + 1)),
        "at_most_one": lambda: [some(4) for _ in range(rng.integers(1, 4))],
        "requires": lambda: {term: some(2) for term in some(3)},
    }
    return {name: make() for name, make in choices.items() if rng.random() < 0.25}


def random_problem(seed, fewest=1, most=10):
    """The data, fastsel's options, a criterion, and the oracle for the same problem."""
    rng = np.random.default_rng(seed)
    k = int(rng.integers(fewest, most + 1))
    X, y = _awkward_data(rng, k)
    terms = _random_terms(rng, k) if rng.random() < 0.35 else [[column] for column in range(k)]
    options = random_constraints(rng, len(terms))
    if rng.random() < 0.2:
        options["intercept"] = False
    if rng.random() < 0.2:
        options["weights"] = rng.uniform(0.2, 3, len(y)) * (np.arange(len(y)) != 2)
    if rng.random() < 0.2:
        options["frequencies"] = rng.choice([0.5, 1, 2, 3], len(y))
    oracle = Oracle(X, y, terms, **options)
    if oracle.saturated:  # turn off the default limit on size, which has its own tests
        options.setdefault("max_size", k)
    criterion = CRITERIA[rng.integers(len(CRITERIA))]
    if criterion in ("cp", "sawa_bic") and (oracle.saturated or rng.random() < 0.3):
        options["sigma2"] = oracle.s2 = rng.uniform(0.5, 5)
    if groups := {f"g{columns[0]}": columns for columns in terms if len(columns) > 1}:
        options["groups"] = groups
    return X, y, options, criterion, oracle
