"""Branch and bound: the answers of enumeration, and searches that enumeration could never end."""

import itertools

import numpy as np
import pytest
from checks import chosen, refused
from numpy.testing import assert_allclose, assert_array_equal
from oracle import Oracle
from problems import gaussian, random_problem
from scipy.linalg import hadamard

import fastsel as fs

NODES = 100_000  # a search that should be quick is held to this, not to a clock


def outcome(search, *data, **options):
    try:
        result = search(*data, **options)
    except fs.InputError as error:
        return str(error)
    return result.proved, chosen(result), result.sse.tolist()


@pytest.mark.parametrize("seed", range(150))
def test_pruning_never_changes_the_answer(seed):
    X, y, options, criterion, oracle = random_problem(seed, 13, 20)
    if seed % 3 == 0:
        rng, count = np.random.default_rng(seed), len(oracle.terms)
        options["at_most_one"] = [rng.permutation(count)[: rng.integers(2, 5)] for _ in range(4)]
    keep = [1, 1, 2, 5, 140][seed % 5]
    for search, name in ((fs.best_subsets, "nbest"), (fs.best_models, "top")):
        given = {**options, "criterion": criterion, name: keep}
        bound, every = (outcome(search, X, y, method=m, **given) for m in ("bound", "enumerate"))
        assert bound == every


@pytest.mark.parametrize("seed", range(12))
def test_sawas_bic_with_nearly_as_many_parameters_as_rows(seed):
    X, y = gaussian(seed, 19 + seed % 3, 17, true_terms=12)
    options = {"criterion": "sawa_bic", "top": 3, "sigma2": [None, 0.3, 20][seed // 4]}
    sse = fs.all_sse(X, y)
    oracle = Oracle(X, y, sigma2=options["sigma2"])
    values = [oracle.value("sawa_bic", s, mask.bit_count() + 1) for mask, s in enumerate(sse)]
    result = fs.best_models(X, y, method="bound", **options)
    assert_array_equal(result.support @ (1 << np.arange(17)), np.argsort(values)[:3])


def test_a_list_of_many_thousands_is_complete():
    X, y = gaussian(1, 90, 19)
    sse = fs.all_sse(X, y)
    aic = 90 * np.log(sse) + 2 * np.bitwise_count(np.arange(len(sse)))
    result = fs.best_models(X, y, criterion="aic", top=20_000, method="bound")
    assert_array_equal(result.support @ (1 << np.arange(19)), np.argsort(aic)[:20_000])


def test_a_perfect_fit_among_sixty_columns_is_proved_at_once():
    X, _ = gaussian(2, 200, 60)
    true = [5, 17, 31, 44, 59]
    result = fs.best_subsets(X, X[:, true] @ [1, -2, 3, -4, 5], max_nodes=NODES)
    others = [column for column in range(60) if column not in true]
    assert result.proved
    assert chosen(result)[5:] == [tuple(sorted(true + others[:more])) for more in range(56)]
    assert result.best.indices == tuple(true)


def test_equal_orthogonal_effects_are_proved_at_once():
    columns = hadamard(64).astype(float)
    X = columns[:, 1:61]
    result = fs.best_subsets(X, X.sum(axis=1) + columns[:, 63], max_nodes=NODES)
    assert result.proved
    assert chosen(result) == [tuple(range(size)) for size in range(61)]


@pytest.mark.parametrize("kind", ["duplicate", "dummies", "rivals"])
def test_dependent_columns_and_rivals_do_not_stop_the_pruning(kind):
    X, y = gaussian(3, 200, 45, true_terms=10)
    more = {"duplicate": X[:, [7]], "dummies": np.eye(4)[np.arange(200) % 4], "rivals": X[:, :0]}
    rivals = [[c, c + 1] for c in range(0, 30, 2)] if kind == "rivals" else []
    wider = np.column_stack([X, more[kind]])
    result = fs.best_subsets(wider, y, at_most_one=rivals, max_nodes=20 * NODES)
    assert result.proved
    small = fs.best_subsets(wider, y, at_most_one=rivals, max_size=5, method="enumerate")
    assert chosen(result)[:6] == chosen(small)


@pytest.mark.parametrize("threads", [1, 3])
def test_the_best_three_of_more_columns_than_rows(threads):
    X, y = gaussian(4, 25, 150)
    unit = X - X.mean(axis=0)
    triples = np.array(list(itertools.combinations(range(150), 3)))
    gram, cross = unit.T @ unit, (unit.T @ y)[triples]
    solved = np.linalg.solve(gram[triples[:, :, None], triples[:, None]], cross[..., None])
    gains = (solved[..., 0] * cross).sum(axis=1)
    result = fs.best_subsets(X, y, min_size=3, max_size=3, nbest=5, threads=threads)
    assert chosen(result) == [tuple(row) for row in triples[np.argsort(-gains)[:5]]]
    assert_allclose(result.sse, 25 * y.var() - np.sort(gains)[::-1][:5])


@pytest.mark.parametrize(("k", "threads"), [(700, 1), (1500, 3), (9000, 2)])
def test_the_best_pairs_of_thousands_of_columns(k, threads):
    X, y = gaussian(5, 12, k)
    X[:, k // 2] = X[:, -1]
    unit = (X - X.mean(axis=0)) / X.std(axis=0) / 12**0.5
    cross, found = unit.T @ y, []
    for i in range(1, k):
        r = unit[:, i] @ unit[:, :i]
        gains = cross[i] ** 2 + (cross[:i] - r * cross[i]) ** 2 / np.maximum(1 - r**2, 1e-9)
        found += np.partition(gains, max(i - 40, 0))[-40:].tolist()
    result = fs.best_subsets(X, y, min_size=2, max_size=2, nbest=40, threads=threads)
    assert_allclose(result.sse, 12 * y.var() - np.sort(found)[::-1][:40], 1e-7)


def test_workers_share_a_wide_node_without_losing_any_of_it():
    X, y = gaussian(5, 30, 900)
    one, many = (fs.best_models(X, y, max_size=3, top=50, threads=t) for t in (1, 4))
    assert chosen(one) == chosen(many)


def test_a_wide_search_with_no_end_is_refused():
    with refused("give a smaller max_size, or a time_limit"):
        fs.best_subsets(*gaussian(6, 100, 500))


@pytest.mark.parametrize("nodes", [1, 30, 1000])
def test_a_limit_on_nodes_repeats_and_its_gaps_hold(nodes):
    design = fs.Design(*gaussian(7, 100, 44, true_terms=0))
    first, again = (fs.best_subsets(design, max_nodes=nodes) for _ in range(2))
    assert not first.proved
    assert chosen(first) == chosen(again)
    assert_array_equal(first.gaps, again.gaps)
    best = fs.best_subsets(design).sse[first.sizes]
    assert (first.sse * (1 - first.gaps) <= best * (1 + 1e-9)).all()
    assert (first.sse <= 1.1 * best).all()


def test_a_large_search_cut_before_its_first_node_still_has_good_models():
    X, y = gaussian(8, 900, 700)
    result = fs.best_models(X, y, criterion="ebic", max_nodes=1)
    assert not result.proved
    assert result.best.indices == fs.forward(X, y, criterion="ebic").best.indices


def test_ctrl_c_leaves_the_models_so_far_within_reach():
    def interrupt(share):
        raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt) as caught:
        fs.best_subsets(*gaussian(9, 200, 120, true_terms=0), progress=interrupt)
    result = caught.value.result
    assert not result.proved
    assert result.gaps.max() > 0
    assert "not proved" in str(result).splitlines()[0].lower()
