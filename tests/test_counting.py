import math

import pytest
from numpy.random import default_rng
from oracle import Oracle
from problems import gaussian, random_constraints

import fastsel as fs
from fastsel.counting import describe_count


@pytest.mark.parametrize("block", range(4))
def test_count_is_the_number_of_allowed_subsets(block):
    X, y = gaussian(0, 30, 9)
    design, counted = fs.Design(X, y), 0
    subsets = [[term for term in range(9) if mask >> term & 1] for mask in range(2**9)]
    for seed in range(50 * block, 50 * block + 50):
        rng = default_rng(seed)
        options = random_constraints(rng, 9) | random_constraints(rng, 9)
        if expected := sum(map(Oracle(X, y, **options).allows, subsets)):
            assert fs.best_models(design, **options).n_subsets == expected, options
            counted += 1
    assert counted > 25


def test_a_chain_of_rivals_counts_as_fibonacci():
    rivals = [[term, term + 1] for term in range(23)]
    assert fs.best_models(*gaussian(0, 60, 24), at_most_one=rivals).n_subsets == 121_393


def test_a_chain_of_needs_makes_many_terms_searchable(method):
    needs = {term: [term - 1] for term in range(1, 80)}
    result = fs.best_subsets(*gaussian(0, 200, 80), requires=needs, method=method)
    assert result.n_subsets == 81
    assert [model.indices for model in result.models] == [tuple(range(s)) for s in range(81)]


@pytest.mark.parametrize(
    ("count", "text"),
    [(2**30, "1,073,741,824"), (10**15 - 1, "1.0e15"), (math.comb(2000, 1000), "2.0e600")],
    ids=["exact", "rounded up", "beyond float64"],
)
def test_counts_are_readable(count, text):
    assert describe_count(count) == text
