"""The coefficients of many least-squares models at once."""

import numpy as np
from numpy.typing import NDArray

from fastsel.kernels.jit import Floats
from fastsel.kernels.qr import new_qr
from fastsel.kernels.refits import fit_each
from fastsel.problem import Problem

_WORK_A_CALL = 1 << 30  # so that Ctrl-C is heard


def fit_all(problem: Problem, support: NDArray[np.bool_]) -> Floats:
    """Models × (the intercept, and a slope for each design column)."""
    reduced, counts = problem.design.reduced, support.sum(axis=0)
    # With the commonest terms first, nested models share all their work. But where columns may be
    # nearly dependent, the rank test must meet them in their own order.
    is_safe = reduced.most_t < np.inf
    terms = np.argsort(-counts if is_safe else counts == 0, kind="stable")
    order = terms = terms[: np.count_nonzero(counts)]
    if not problem.design.encoding.is_plain:
        order = np.array(problem.columns_of(terms.tolist()), np.int64)
        terms = terms.repeat([len(problem.bases[term]) for term in terms])
    held = support.take(terms, axis=1)
    widest = min(len(order), reduced.height)
    qr, fitted = new_qr(reduced.columns, widest), np.zeros((len(held), len(reduced.norms)))
    step = 1 + _WORK_A_CALL // (1 + widest**2 * reduced.height)
    for first in range(0, len(held), step):
        models = slice(first, first + step)
        fit_each(reduced.columns, qr, order, held[models], reduced.norms, fitted[models])
    fitted[:, 0] = reduced.means[-1] - fitted[:, 1:] @ reduced.means[:-1]
    return fitted
