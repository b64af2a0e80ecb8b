"""Problems too large for brute force, where the vector leaves, chunks and threads all take part."""

import numpy as np
import pytest
from checks import chosen
from numpy.testing import assert_allclose, assert_array_equal
from oracle import Oracle
from problems import gaussian
from scipy.linalg import hadamard

import fastsel as fs

CONSTRAINTS = {
    "include": [4],
    "exclude": [18],
    "min_size": 3,
    "max_size": 14,
    "at_most_one": [[0, 19, 7], [2, 3]],
    "requires": {20: [1, 17], 5: [20], 9: [10]},
}
# Each kind's term widths
KINDS = {
    "plain": [1] * 22,
    "pairs": [2] * 20,
    "triples": [3] * 20,
    "mixed": [1, 2, 1, 4, 3] * 4,
    "constrained": [1] * 21,
    "duplicate": [1] * 20,
    "ill-conditioned": [1] * 20,
    "perfect": [1] * 20,
}


def large_problem(kind):
    edges = np.cumsum([0, *KINDS[kind]]).tolist()
    terms = [list(range(edges[term], edges[term + 1])) for term in range(len(edges) - 1)]
    X, y = gaussian(7, 150, edges[-1])
    if kind == "duplicate":
        X[:, 15] = 3 * X[:, 2]
    elif kind == "ill-conditioned":
        X = X[:, :1] + 1e-6 * X
    elif kind == "perfect":
        y = X[:, 3] - X[:, 11] + X[:, 19]
    constraints = CONSTRAINTS if kind == "constrained" else {}
    groups = {f"g{columns[0]}": columns for columns in terms if len(columns) > 1}
    return fs.Design(X, y, groups=groups), constraints, Oracle(X, y, terms, **constraints)


@pytest.mark.parametrize("kind", KINDS)
def test_search_agrees_with_all_sse_and_that_with_least_squares(kind, method):
    design, constraints, oracle = large_problem(kind)
    sse, count = fs.all_sse(design, **constraints), len(design.terms)
    allowed = np.flatnonzero(~np.isnan(sse))
    rng = np.random.default_rng(0)
    for mask in [0, len(sse) - 1, *rng.integers(len(sse), size=30), *rng.choice(allowed, 30)]:
        fit = oracle.model([term for term in range(count) if mask >> term & 1])
        assert_allclose(sse[mask], fit.sse if fit else np.nan, rtol=1e-6)

    result = fs.best_subsets(design, nbest=3, criterion="r2", method=method, **constraints)
    assert_allclose(result.sse, sse[result.support @ (1 << np.arange(count))], rtol=1e-7)
    sizes, values = np.bitwise_count(allowed), sse[allowed]
    least = [np.sort(values[sizes == size])[:3] for size in range(count + 1)]
    assert_allclose(result.sse, np.concatenate(least), rtol=1e-7)
    if kind != "duplicate":
        assert result.n_subsets == len(allowed)


def test_stream_is_one_gray_code_across_its_batches():
    design = fs.Design(*gaussian(2, 60, 22))
    sse = fs.all_sse(design, at_most_one=[[0, 21]])
    seen, previous, batches = np.zeros(len(sse), bool), 1, 0
    for masks, streamed in fs.iter_sse(design, at_most_one=[[0, 21]]):
        assert (np.bitwise_count(masks[1:] ^ masks[:-1]) == 1).all()
        assert int(masks[0] ^ previous).bit_count() == 1
        assert np.array_equal(streamed, sse[masks], equal_nan=True)
        assert not seen[masks].any()
        seen[masks], previous, batches = True, masks[-1], batches + 1
    assert seen.all()
    assert batches > 2


def tied_or_not(kind):
    if kind == "ties":
        orthogonal = hadamard(32).astype(float)
        return orthogonal[:, 1:21], orthogonal[:, 1:21] @ np.tile([1, 1, 0, 2], 5) + orthogonal[
            :, 31
        ]
    X, y = gaussian(3, 80, 25 if kind == "plain" else 20)
    return X, X[:, 2] + X[:, 17] if kind == "perfect" else y


@pytest.mark.parametrize("kind", ["plain", "ties", "perfect"])
@pytest.mark.parametrize(
    ("search", "keep"), [(fs.best_subsets, {"nbest": 3}), (fs.best_models, {"top": 3000})]
)
def test_answer_is_identical_on_any_number_of_threads(kind, search, keep, method):
    design = fs.Design(*tied_or_not(kind))
    one, *others = (search(design, threads=t, method=method, **keep) for t in (1, 2, 5))
    for other in others:
        assert_array_equal(other.support, one.support)
        assert_array_equal(other.sse, one.sse)


def test_all_sse_is_identical_on_any_number_of_threads():
    design = fs.Design(*gaussian(3, 80, 21))
    one = fs.all_sse(design, threads=1)
    assert all(np.array_equal(fs.all_sse(design, threads=t), one) for t in (2, 5))


def test_exact_ties_go_to_the_earliest_terms(method):
    X, y = tied_or_not("ties")
    order = np.argsort(-np.tile([1, 1, 0, 2], 5), kind="stable").tolist()
    expected = [tuple(sorted(order[:size])) for size in range(21)]
    assert chosen(fs.best_subsets(X, y, method=method)) == expected


def test_terms_beyond_a_64_bit_mask_can_be_chosen(method):
    X, noise = gaussian(4, 200, 76, 0, 0)
    y = noise + 2 * X[:, 75] + 2 * X[:, 3]
    result = fs.best_subsets(X, y, max_size=2, method=method)
    assert (result.proved, result.n_subsets, result.best.indices) == (True, 2927, (3, 75))
    assert_allclose(result.best.sse, Oracle(X, y).least_squares([3, 75]).sse)


def test_all_sse_fills_a_memory_map(tmp_path):
    X, y = gaussian(5, 30, 6)
    out = np.memmap(tmp_path / "sse", float, "w+", shape=64)
    assert fs.all_sse(X, y, out=out, exclude=2) is out
    assert_allclose(out, Oracle(X, y, exclude=[2]).all_sse())
