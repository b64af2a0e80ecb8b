"""The lasso's peers. Each takes centred data and falling alphas, and gives alphas × slopes."""

import importlib.util
import multiprocessing
import warnings
from functools import partial

import numpy as np

from bench.measure import Timed, timed
from bench.peers import run_r

GAP = 1e-6
PATIENCE = 6  # seconds for one setting of one peer


def duality_gap(X, y, alphas, coefs):
    """The largest along a path, over the null objective."""
    residuals = y - coefs @ X.T
    scale = np.minimum(1, len(y) * alphas / np.abs(residuals @ X).max(axis=1))
    primal = np.square(residuals).sum(axis=1) + 2 * len(y) * alphas * np.abs(coefs).sum(axis=1)
    dual = y @ y - np.square(y - scale[:, None] * residuals).sum(axis=1)
    return max((primal - dual).max() / (y @ y), 0.0)


def _lars_path(X, y, alphas, gram):
    from sklearn.linear_model import lars_path

    knots, _, coefs = lars_path(
        X, y, Gram=gram, method="lasso", alpha_min=alphas[-1], max_iter=100_000
    )
    place = np.interp(-alphas, -knots, np.arange(len(knots)))
    before = np.minimum(place.astype(int), len(knots) - 2)
    return (coefs[:, before] * (1 + before - place) + coefs[:, before + 1] * (place - before)).T


def _lasso_path(X, y, alphas, tol):
    from sklearn.linear_model import lasso_path

    return lasso_path(X, y, alphas=alphas, tol=tol, max_iter=10**7)[1].T


def _celer(X, y, alphas, tol):
    from celer import celer_path

    return celer_path(X, y, "lasso", alphas=alphas, tol=tol, max_iter=1000, prune=True)[1].T


def _adelie(X, y, alphas, tol):
    import adelie

    options = {"intercept": False, "early_exit": False, "progress_bar": False, "max_iters": 10**9}
    state = adelie.grpnet(X, adelie.glm.gaussian(y), lmda_path=alphas, tol=tol, **options)
    return state.betas.toarray()


def least_angle(X, y, gram):
    """The knots' alphas, for as many steps as there can be columns in."""
    from sklearn.linear_model import lars_path

    return lars_path(X, y, Gram=gram, method="lar", max_iter=min(len(y) - 1, X.shape[1]))[0]


def in_python(module, function, X, y, *arguments):
    """Time a peer in a process that can be ended, on columns stored as it likes them."""
    if importlib.util.find_spec(module) is None:
        return None
    importlib.import_module(module)
    with multiprocessing.get_context("fork").Pool(1) as pool:
        job = pool.apply_async(_quietly, (function, np.asfortranarray(X), y, *arguments))
        try:
            return job.get(PATIENCE + 1)
        except multiprocessing.TimeoutError:
            return Timed(PATIENCE, None)


def _quietly(function, *arguments):
    with warnings.catch_warnings(action="ignore"):  # the gap says whether it converged
        return timed(function, *arguments, budget=0.7)


def glmnet(X, y, alphas, threshold):
    adapter = f"lasso {threshold:.17g} {alphas[0]:.17g} {alphas[-1]:.17g} {len(alphas)}"
    peer = run_r("glmnet", adapter, X, y, PATIENCE + 3)  # R needs time to start
    if peer is None or peer.answer is None:
        return peer and Timed(PATIENCE, None)
    return Timed(peer.seconds, peer.answer.reshape(len(alphas), -1))


def at_gap(peer, setting, power, X, y, alphas):
    """Tighten a peer's tolerance until it reaches the gap; that goes as the gap to this power."""
    for _ in range(6):
        result = peer(X, y, alphas, setting)
        if result is None or result.answer is None:
            break
        if (gap := duality_gap(X, y, alphas, result.answer)) < GAP or not power:
            break
        setting *= (0.8 * GAP / gap) ** power
    return result


# By name: the first arguments of `at_gap`.
EXACT = {
    "lars_path": (partial(in_python, "sklearn", _lars_path), None, 0),
    "lars_path, Gram": (partial(in_python, "sklearn", _lars_path), "auto", 0),
}
DESCENT = {
    "glmnet": (glmnet, 1e-9, 2),
    "lasso_path": (partial(in_python, "sklearn", _lasso_path), GAP / 2, 1),
    "celer": (partial(in_python, "celer", _celer), GAP / 2, 1),
    "adelie": (partial(in_python, "adelie", _adelie), 1e-9, 2),
}
