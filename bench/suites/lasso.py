"""LARS and the lasso beside scikit-learn, glmnet, celer and adelie, at equal accuracy."""

import numpy as np

import fastsel as fs
from bench import lasso_peers as peers
from bench.lasso_peers import GAP
from bench.measure import same_numbers, timed
from bench.problems import load

SHAPES = (5_000, 200), (200, 5_000), (1_000, 1_000)


def problems(seed, shapes=SHAPES):
    """Names, standardised columns, centred responses and grids of 100 alphas."""
    data = {"diabetes-64": load("diabetes-64")}
    data |= {f"{n:,} x {k:,}": _decaying(n, k, seed) for n, k in shapes}
    for name, (X, y) in data.items():
        X, y = (X - X.mean(axis=0)) / X.std(axis=0), y - y.mean()
        shares = np.geomspace(1, 1e-3 if len(y) > X.shape[1] else 1e-2, 100)
        yield name, X, y, shares * np.abs(y @ X).max() / len(y)


def _decaying(n, k, seed):
    """Equal correlation 0.5, slopes (-1)^j·exp(-j/10), and a signal three times the noise."""
    rng, j = np.random.default_rng([seed, n, k]), np.arange(k)
    X = rng.normal(size=(n, k)) + rng.normal(size=(n, 1))
    signal = X @ ((-1.0) ** j * np.exp(-j / 10))
    return X, signal + signal.std() / 3 * rng.normal(size=n)


def run(report, seed):
    ratios = [_compare_lasso(report, *problem) for problem in problems(seed)]
    report.heading("The lasso over all four, beside the fastest peer that reaches the gap")
    report.geometric_mean(ratios, 3)
    report.heading("Every knot of least angle regression")
    report.geometric_mean([_compare_lars(report, *problem[:3]) for problem in problems(seed)], 3)


def _slopes(X, y, alphas, solver):
    return fs.lasso_path(X, y, alphas=alphas, solver=solver).coefs


def _compare_lasso(report, name, X, y, alphas):
    def show(label, result):
        """Print a time with its gap, and say whether the time counts."""
        is_cut = result is None or result.answer is None
        gap = 0.0 if is_cut else peers.duality_gap(X, y, alphas, result.answer)
        report.time(label, result, "" if is_cut else f"gap {gap:.0e}")
        return result is not None and gap < GAP

    def same_fit(ours, theirs):  # which the two gaps imply
        return np.linalg.norm((ours - theirs) @ X.T, axis=1).max() < 2 * GAP**0.5 * (y @ y) ** 0.5

    report.heading(f"The lasso at 100 alphas: {name}")
    ours, reached = {}, {}
    for solver in ("auto", "descent"):
        _slopes(X, y, alphas, solver)
        ours[solver] = timed(_slopes, X, y, alphas, solver)
        report.check(f"{name}, {solver}", show(f"fastsel, {solver}", ours[solver]))
    show("glmnet, default", peers.glmnet(X, y, alphas, 1e-7))
    for label, peer in (peers.EXACT | peers.DESCENT).items():
        if show(label, result := peers.at_gap(*peer, X, y, alphas)):
            reached[label] = result

    def against(solver, rivals, least):
        best = min(reached.keys() & rivals, key=lambda label: reached[label].seconds, default=None)
        line = f"{name}, {solver}", ours[solver], best or "a peer", reached.get(best)
        return report.versus(*line, least, same_fit)

    against("descent", peers.DESCENT, 5)
    return against("auto", reached, 2)


def _compare_lars(report, name, X, y):
    def same_start(ours, theirs):  # lars_path leaves the path once a slope changes sign
        return same_numbers(ours[0][:10], theirs[:10])

    def knots():
        path = fs.lars(X, y)
        return path.alphas, path.coefs

    tried = [peers.in_python("sklearn", peers.least_angle, X, y, gram) for gram in (None, "auto")]
    peer = min(filter(None, tried), key=lambda result: result.seconds, default=None)
    return report.versus(name, timed(knots), "lars_path", peer, 2, same_start)
