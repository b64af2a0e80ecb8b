"""Cross-validation against a plain loop that selects on each fold's own rows."""

from itertools import product

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from oracle import Oracle
from problems import gaussian
from sklearn.model_selection import KFold, RepeatedKFold, ShuffleSplit, TimeSeriesSplit

import fastsel as fs
from fastsel.data import folds as folds_module
from fastsel.data.rows import Rows

SELECTORS = {
    "best_subsets": (fs.best_subsets, {"nbest": 2}),
    "best_models": (fs.best_models, {"top": 3, "criterion": "sbc"}),
    "forward": (fs.forward, {}),
    "backward": (fs.backward, {"slstay": 0}),
    "stepwise": (fs.stepwise, {}),
    "maxr": (fs.maxr, {}),
    "minr": (fs.minr, {"max_size": 4}),
    "lars": (fs.lars, {}),
    "lars refitted": (fs.lars, {"refit": True}),
    "knots": (fs.lasso_path, {}),
    "grid": (fs.lasso_path, {"n_alphas": 9, "refit": True}),
    "lasso": (fs.lasso, {"alpha": 0.1}),
    "fit": (fs.fit, {"terms": [0, 2]}),
}


def model_at(result, by, place):
    if isinstance(result, fs.Model):
        return result
    if by == "size":
        return result.at(size=min(place, result.sizes.max()))
    if by == "alpha":
        return result.at(alpha=place)
    return result.models[min(place - (by == "rank"), len(result) - 1)]


def by_refitting(select, X, y, pairs, found, **options):
    """Each fold's weighted mean squared error at each place."""
    vectors = {role: options.pop(role) for role in ("weights", "frequencies") if role in options}
    weights, errors = np.prod([np.ones(len(y)), *vectors.values()], axis=0), []
    for train, test in pairs:
        result = select(X[train], y[train], **options, **{r: v[train] for r, v in vectors.items()})
        models = [model_at(result, found.by, place) for place in found.places]
        squares = [(model.predict(X[test]) - y[test]) ** 2 for model in models]
        errors.append(np.average(squares, axis=1, weights=weights[test]))
    return np.array(errors)


@pytest.mark.parametrize("n", [40, 3000])
@pytest.mark.parametrize("name", SELECTORS)
def test_every_selector_is_redone_in_each_fold(name, n):
    (select, options), (X, y) = SELECTORS[name], gaussian(3, n, 6)
    found = fs.cross_validate(select, X, y, folds=KFold(4), **options)
    expected = by_refitting(select, X, y, KFold(4).split(X), found, **options)
    assert_allclose(found.fold_errors, expected, rtol=1e-9)
    assert_allclose(found.errors, expected.mean(axis=0), rtol=1e-9)
    assert_allclose(found.std_errors, expected.std(axis=0, ddof=1) / 2, rtol=1e-6)
    whole = model_at(select(X, y, **options), found.by, found.places[found.best_index])
    assert found.best.n == n
    assert_allclose(found.best.coef, whole.coef)
    assert [model.size for model in found.models] == found.sizes.tolist()


def test_the_errors_by_size_are_those_of_brute_force():
    X, y = gaussian(5, 50, 5)
    labels, expected = np.arange(50) % 3, np.zeros(6)
    for fold in range(3):
        train, test = labels != fold, labels == fold
        for size, fit in enumerate(Oracle(X[train], y[train]).best_subsets("r2", 1)):
            terms = np.c_[np.ones(50), X[:, list(fit.terms)]]
            coef = np.linalg.lstsq(terms[train], y[train])[0]
            expected[size] += np.sum((terms[test] @ coef - y[test]) ** 2) / 50
    assert_allclose(fs.cross_validate(fs.best_subsets, X, y, folds=labels).errors, expected)


def awkward(kind):
    X, y = gaussian(4, 2400 if kind != "wide" else 24, 8 if kind != "wide" else 30)
    rng, options = np.random.default_rng(1), {}
    if kind == "offset":
        X, y = X + 1e6, y + 1e6
    elif kind == "nearly dependent":
        X[:, 1] = X[:, 0] + 1e-5 * X[:, 1]
    elif kind == "dependent":
        X[:, 1] = X[:, 0]
    elif kind == "close fit":
        y = X @ np.arange(1, 9) + 1e-5 * y
    elif kind == "close through 0":
        y, options = (
            X @ np.arange(1, 9) + 1e-3 * y,
            {"intercept": False, "weights": rng.random(2400)},
        )
    elif kind == "outlier":
        X[5, 2] = 1e7
    elif kind == "sorted":
        X, y = X[np.argsort(y)], np.sort(y)
    elif kind == "by columns":
        X = np.asfortranarray(X)
    elif kind == "no intercept":
        options = {"intercept": False, "weights": rng.random(len(y))}
    elif kind == "weighted":
        options = {"weights": rng.random(len(y)), "frequencies": rng.integers(0, 3, len(y))}
    return X, y, options


KINDS = "offset,nearly dependent,dependent,close fit,outlier,sorted,by columns,no intercept"


@pytest.mark.parametrize("kind", [*KINDS.split(","), "close through 0", "weighted", "wide"])
def test_merged_folds_are_as_accurate_as_their_own_rows(kind):
    X, y, options = awkward(kind)
    found = fs.cross_validate(fs.best_subsets, X, y, folds=KFold(6), max_size=8, **options)
    expected = by_refitting(fs.best_subsets, X, y, KFold(6).split(X), found, max_size=8, **options)
    assert_allclose(found.fold_errors, expected, rtol=1e-8)


@pytest.mark.parametrize(
    "splitter",
    [
        KFold(2),
        RepeatedKFold(n_splits=3, n_repeats=2, random_state=0),
        ShuffleSplit(5, test_size=0.2, random_state=0),
        ShuffleSplit(2, test_size=0.2, train_size=0.3, random_state=0),
        TimeSeriesSplit(4, gap=3),
    ],
    ids=lambda splitter: type(splitter).__name__,
)
def test_a_splitters_training_rows_are_used_as_given(splitter):
    X, y = gaussian(6, 3000, 6)
    found = fs.cross_validate(fs.forward, X, y, folds=splitter)
    assert_allclose(found.fold_errors, by_refitting(fs.forward, X, y, splitter.split(X), found))


@pytest.mark.parametrize("most_kept", [0, 1 << 23])
def test_leaving_one_out_of_a_fixed_model_is_press(monkeypatch, most_kept):
    monkeypatch.setattr(folds_module, "_MOST_KEPT", most_kept)
    X, y = gaussian(7, 300, 20)
    assert_allclose(fs.cross_validate(fs.fit, X, y, folds=300).errors, fs.fit(X, y).press / 300)


@pytest.mark.parametrize("kind", ["plain", "close through 0", "dependent"])
def test_the_rows_are_not_reduced_again_for_each_fold(monkeypatch, kind):
    X, y, options = awkward(kind)
    design, read, blocks = fs.Design(X, y, **options), [], Rows.blocks
    monkeypatch.setattr(Rows, "blocks", lambda rows, s: read.append(rows.used) or blocks(rows, s))
    fs.cross_validate(fs.forward, design)
    assert sum(read) <= (1 if kind == "plain" else 4) * len(y)


def test_selection_inside_the_folds_is_not_fooled_by_noise():
    rng = np.random.default_rng(0)
    X, y = rng.normal(size=(40, 500)), rng.normal(size=40)
    found = fs.cross_validate(fs.forward, X, y, max_size=5)
    fooled = fs.cross_validate(fs.fit, X, y, terms=found.models[5].terms)
    assert fooled.errors[0] < 0.6 * y.var() < y.var() < found.errors[5]


@pytest.fixture
def rare():
    """The level "a" of g, and the cell ("b", "u") of g and h, lie wholly in fold 0."""
    X, y = gaussian(8, 60, 2)
    table = pd.DataFrame({"x": X[:, 0], "g": list("bcd") * 20, "h": list("uv") * 30})
    table.loc[(table.g == "b") & (table.index > 12), "h"] = "v"
    table.loc[[1, 4], "g"] = "a"
    return table.assign(y=y + 3 * (table.g == "c") * (1 + table.x), fold=np.arange(60) // 15)


def test_an_unseen_level_is_predicted_as_the_mean_of_the_others(rare):
    found = fs.cross_validate(fs.fit, "y ~ x + g", rare, folds="fold")
    train, test = rare[15:], rare[:15]
    model, shares = fs.fit("y ~ x + g", train), rare.g[rare.g != "a"].value_counts(normalize=True)
    mean = sum(share * model.predict(test.assign(g=level)) for level, share in shares.items())
    predicted = np.where(test.g == "a", mean, model.predict(test.replace({"g": {"a": "b"}})))
    assert_allclose(found.fold_errors[0], np.mean((predicted - test.y) ** 2))


@pytest.mark.parametrize("formula", ["y ~ x + g", "y ~ x * g", "y ~ x + g * h", "y ~ x + x:g"])
def test_a_rare_level_gives_the_same_errors_whatever_the_reference(rare, formula):
    def errors(g, h):
        kinds = {"g": pd.CategoricalDtype(list(g)), "h": pd.CategoricalDtype(list(h))}
        return fs.cross_validate(fs.best_subsets, formula, rare.astype(kinds), folds="fold").errors

    for g, h in (("bacd", "uv"), ("dcba", "vu"), ("cabd", "uv")):
        assert_allclose(errors(g, h), errors("abcd", "uv"), rtol=1e-8)


@pytest.mark.parametrize("select", [fs.best_subsets, fs.forward, fs.lasso_path])
@pytest.mark.parametrize("seed", [1, 3, 14, 18, 28, 34, 40, 42])
def test_sparse_layouts_give_the_same_errors_whatever_the_reference(select, seed):
    """In the training rows, levels are absent, and terms share directions or are disconnected."""
    rng, levels = np.random.default_rng(seed), {"g": "abcd", "h": "pqr", "k": "uv"}
    formula, n = [("y ~ g * h * k", 40), ("y ~ g * h + x * g", 22)][seed % 2]
    table = pd.DataFrame({name: rng.choice(list(own), n) for name, own in levels.items()})
    table["x"], table["y"] = rng.normal(size=(2, n))
    turned = table.astype({name: pd.CategoricalDtype([*own[::-1]]) for name, own in levels.items()})
    one, two = (fs.cross_validate(select, formula, data, folds=4) for data in (table, turned))
    assert_allclose(one.fold_errors, two.fold_errors, rtol=1e-6)


def test_an_unseen_cell_is_predicted_by_its_lower_terms_where_they_fit():
    table = pd.DataFrame(list(product("abc", "pqr")) * 2, columns=["g", "h"])
    y = table.g.map({"a": 0, "b": 1, "c": 5}) + table.h.map({"p": 0, "q": 7, "r": 2})
    is_first = ((table.g == "a") & (table.h == "p")).to_numpy()
    found = fs.cross_validate(
        fs.fit, "y ~ g * h", table.assign(y=y + 3 * is_first), validation=is_first
    )
    assert_allclose(found.errors, 9)


@pytest.mark.parametrize("name", SELECTORS)
@pytest.mark.parametrize("forced", [False, True])
def test_a_term_that_is_constant_without_one_fold_breaks_no_selector(rare, name, forced):
    select, options = SELECTORS[name]
    options = options | ({"include": "k"} if forced and name != "fit" else {})
    table = rare.assign(k=np.where(rare.index == 2, "odd", "usual"))[["x", "g", "k", "y", "fold"]]
    assert np.isfinite(fs.cross_validate(select, table, "y", folds="fold", **options).errors).all()


def test_a_forced_term_that_a_fold_lacks_does_not_shift_its_sizes(rare):
    table = rare.assign(k=rare.index == 2)
    forced = fs.cross_validate(fs.best_subsets, "y ~ x + h + k", table, folds="fold", include="k")
    without = fs.cross_validate(fs.best_subsets, "y ~ x + h", table, folds="fold")
    assert_allclose(forced.fold_errors[0], without.fold_errors[0])


def test_a_fold_may_fall_short_of_the_whole_model(rare):
    table, formula = rare.assign(k=np.where(rare.index.isin([2, 50]), "odd", "usual")), "y ~ x * k"
    fixed = fs.cross_validate(fs.fit, formula, table, folds="fold")
    largest = fs.cross_validate(fs.best_subsets, formula, table, folds="fold", min_size=3)
    assert_allclose(largest.fold_errors, fixed.fold_errors)


@pytest.mark.parametrize("intercept", [True, False])
def test_a_tall_table_with_a_rare_level_is_still_read_once(monkeypatch, intercept):
    X, y = gaussian(9, 3000, 6)
    table = pd.DataFrame(X).assign(g=["z", *"bc", *list("abc") * 999], y=y)
    monkeypatch.setattr(folds_module, "merge_pieces", None)
    found = fs.cross_validate(fs.fit, table, "y", folds=KFold(5), intercept=intercept)
    monkeypatch.setattr(folds_module, "_covers", lambda *_: False)
    one_by_one = fs.cross_validate(fs.fit, table, "y", folds=KFold(5), intercept=intercept)
    assert_allclose(found.fold_errors, one_by_one.fold_errors, rtol=1e-9)


def test_a_model_average_is_validated_as_one_predictor():
    X, y = gaussian(3, 40, 5)
    found = fs.cross_validate(fs.model_average, X, y, folds=KFold(4))
    squares = [
        (fs.model_average(X[train], y[train]).predict(X[test]) - y[test]) ** 2
        for train, test in KFold(4).split(X)
    ]
    assert_allclose(found.to_frame(coef=True).error, np.mean(squares))
    assert_allclose(found.predict(X), fs.model_average(X, y).predict(X))
    assert str(found).startswith("4-fold cross-validation of model_average")
