"""The lasso penalises every level of a factor, so the reference level changes nothing."""

import pickle
from itertools import product

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
from numpy.testing import assert_allclose
from optimality import Conditions

import fastsel as fs

FORMULAS = [
    "y ~ x + z + g + h + k",
    "y ~ x * g + z",
    "y ~ x + g * h",
    "y ~ z + h * k + x * k",
    "y ~ 0 + x + g + h",
    "y ~ g + g:h + x:g",
    "y ~ x * h * k",
]
LEVELS = {"g": "abcd", "h": "pqr", "k": "uv"}


def case(seed):
    """Balanced designs are full of ties; the others have rare levels and empty cells."""
    rng = np.random.default_rng(seed)
    if seed % 2:
        table = pd.DataFrame(list(product(*LEVELS.values())) * 3, columns=list(LEVELS))
    else:
        shares = {name: rng.dirichlet([3] * len(levels)) for name, levels in LEVELS.items()}
        table = pd.DataFrame({n: rng.choice(list(LEVELS[n]), 72, p=shares[n]) for n in LEVELS})
    table["x"], table["z"], table["y"] = rng.normal(size=(3, 72)) + np.array([[2], [0], [0]])
    for name, levels in LEVELS.items():
        effects = dict(zip(levels, rng.normal(size=len(levels)), strict=True))
        table["y"] += table[name].map(effects) * (table.x if name == "h" else 1)
    options = {"standardize": bool(rng.random() < 0.5)}
    if rng.random() < 0.2:
        options["weights"] = rng.integers(1, 4, 72)
    return FORMULAS[seed % len(FORMULAS)], table, options


def renamed(table, seed):
    """The same data with the levels' names shuffled, and so with other references."""
    rng = np.random.default_rng(seed)
    names = {n: dict(zip(v, rng.permutation(list(v)), strict=True)) for n, v in LEVELS.items()}
    return table.assign(**{name: table[name].map(names[name]) for name in LEVELS})


def column(table, name):
    """x:g[b], from the rows."""
    values = np.ones(len(table))
    for part in name.split(":"):
        variable, _, level = part.removesuffix("]").replace("[T.", "[").partition("[")
        values = values * (table[variable] == level if level else table[variable])
    return np.asarray(values, float)


def every_column(table, terms):
    def names(variable):
        if variable not in LEVELS:
            return [variable]
        return [f"{variable}[{level}]" for level in sorted(set(table[variable]))]

    return [":".join(cell) for term in terms for cell in product(*map(names, term.split(":")))]


@pytest.mark.parametrize("seed", range(28))
def test_every_knot_is_optimal_for_a_column_for_each_level(seed):
    formula, table, options = case(seed)
    path = fs.lasso_path(formula, table, **options)
    names = every_column(table, path.terms)
    X = np.column_stack([column(table, name) for name in names])
    truth = Conditions(X, table.y, "0 +" not in formula, **options)
    fits = [m.params_by_level.rename(lambda name: name.replace("[T.", "[")) for m in path.models]
    coefs = np.array([fit.reindex(names, fill_value=0.0) for fit in fits])
    assert truth.along(path.alphas, coefs) < 1e-9
    assert_allclose(path.norms, list(map(truth.norm, coefs)), atol=1e-9)
    assert [model.p for model in path.models] == list(map(len, fits))

    predicted = X @ coefs.T + [fit.get("Intercept", 0.0) for fit in fits]
    contrasts = np.column_stack([column(table, name) for name in path.columns])
    assert_allclose(contrasts @ path.coefs.T + path.intercepts, predicted, atol=1e-9)
    assert_allclose(path.predict(table), predicted, atol=1e-9)
    for model, expected in zip(path.models[1:], predicted.T[1:], strict=True):
        assert_allclose(model.predict(table), expected, atol=1e-9)
        params = model.params.drop("Intercept", errors="ignore")
        assert_allclose(model.coef, params.reindex(path.columns, fill_value=0.0), atol=1e-12)


@pytest.mark.parametrize("seed", range(28))
@pytest.mark.parametrize(
    ("select", "more"),
    [
        (fs.lasso_path, {}),
        (fs.lars, {}),
        (fs.lasso_path, {"refit": True, "max_size": 3}),
        (fs.lasso_path, {"n_alphas": 12, "include": [0]}),
    ],
)
def test_other_references_give_the_same_path(seed, select, more):
    formula, table, options = case(seed)
    other = renamed(table, seed)
    one, two = (select(formula, data, **options, **more) for data in (table, other))
    assert_allclose(one.alphas, two.alphas, atol=1e-10)
    assert_allclose(one.predict(table), two.predict(other), atol=1e-8)
    assert_allclose(one.values("sbc"), two.values("sbc"))
    assert_allclose(one.norms, two.norms, atol=1e-8)
    assert one.support.tolist() == two.support.tolist()
    assert one.best_step == two.best_step


@pytest.mark.parametrize("seed", range(14))
def test_other_references_give_the_same_cross_validation(seed):
    formula, table, options = case(seed)
    table.loc[table.g == "a", "g"] = "b"
    table.loc[seed, "g"] = "a"  # one fold never sees the reference
    one, two = (
        fs.cross_validate(fs.lasso_path, formula, data, folds=4, **options)
        for data in (table, renamed(table, seed))
    )
    assert_allclose(one.fold_errors, two.fold_errors, rtol=1e-7)


@pytest.mark.parametrize("seed", range(28))
def test_the_solvers_agree_in_the_fit_and_its_degrees_of_freedom(seed):
    formula, table, options = case(seed)
    design = fs.Design(formula, table, weights=options.pop("weights", None))
    exact = fs.lasso_path(design, n_alphas=9, **options)
    descent = fs.lasso_path(design, n_alphas=9, solver="descent", **options)
    assert_allclose(descent.predict(table), exact.predict(table), atol=1e-3)
    assert_allclose(descent.values("aic"), exact.values("aic"), atol=0.01)
    for model in exact.models[1:]:
        bounded = fs.lasso(design, t=model.t, solver="qp", **options)
        assert_allclose(bounded.predict(table), model.predict(table), atol=1e-8)
        assert bounded.p == model.p


def test_descent_does_not_spread_a_balanced_factor_over_all_its_levels():
    rng = np.random.default_rng(0)
    table = pd.DataFrame(list(product("abcdef", "pqrs", "wxyz")) * 5, columns=list("ghk"))
    y = sum(rng.normal(size=6)[pd.factorize(table[name])[0]] for name in "ghk")
    table[list("ABCDEFGHIJKLMNOPQRSTUVWXYZ")] = rng.normal(size=(480, 26))
    y += rng.normal(size=480)
    exact, descent = (
        fs.lasso_path(table, y, n_alphas=30, solver=solver) for solver in ("homotopy", "descent")
    )
    assert [model.p for model in descent.models] == [model.p for model in exact.models]


@pytest.mark.parametrize("solver", ["descent", "qp"])
def test_tied_level_means_leave_no_slope_of_rounding_error(solver):
    table = pd.DataFrame({"g": list("abcd") * 6, "h": np.repeat(list("pqr"), 8)})
    for seed in range(40):
        y = np.random.default_rng(seed).integers(0, 4, 24)
        path = fs.lasso_path("y ~ g * h", table.assign(y=y), n_alphas=8, solver="descent")
        models = path.models
        if solver == "qp":
            models = [
                fs.lasso("y ~ g * h", table.assign(y=y), t=t, solver="qp") for t in path.norms
            ]
        assert all((model.params_by_level.abs() > 1e-11).all() for model in models)


@pytest.fixture
def first_differs():
    rng = np.random.default_rng(0)
    table = pd.DataFrame({"g": list("abcd") * 20, "x": rng.normal(size=80)})
    return table.assign(y=4.0 * (table.g == "a") + table.x + rng.normal(size=80))


def test_the_reference_level_can_enter_alone(first_differs):
    path = fs.lasso_path(first_differs, "y")
    assert (path.steps[0].term, path.steps[0].column) == ("g", "g[a]")
    model = path.models[2]
    assert list(model.params_by_level.index) == ["Intercept", "g[a]", "x"]
    assert (model.terms, model.p) == (("g", "x"), 3)
    assert_allclose(model.params[["g[T.b]", "g[T.c]", "g[T.d]"]], -model.params_by_level["g[a]"])
    assert_allclose(path.coefs[-1], fs.fit(first_differs, "y").coef)
    assert "g[a]" in [label.get_text() for label in path.plot().get_legend().get_texts()]
    assert "g[a]" in model.summary()
    assert_allclose(pickle.loads(pickle.dumps(path)).models[2].params, model.params)


def test_a_refit_is_least_squares_on_the_chosen_levels(first_differs):
    model = fs.lasso_path(first_differs, "y", refit=True).models[2]
    X = sm.add_constant(np.column_stack([first_differs.g == "a", first_differs.x]))
    expected = sm.OLS(first_differs.y, X).fit()
    contrasts = expected.t_test([[1, 1, 0], *[[0, -1, 0]] * 3, [0, 0, 1]])
    assert_allclose(model.params, contrasts.effect)
    assert_allclose(model.std_errors, contrasts.sd)
    assert_allclose(model.p_values, contrasts.pvalue)
    assert model.press == pytest.approx(np.sum(expected.get_influence().resid_press ** 2))
    assert_allclose(model.to_statsmodels().params, expected.params)
    assert_allclose(model.plot("residuals").lines[-1].get_ydata(), expected.resid)


def test_a_streamed_design_gives_the_same_path(first_differs):
    chunks = [first_differs[first_differs.g != "a"], first_differs[first_differs.g == "a"]]
    streamed = fs.lasso_path(fs.Design.from_chunks(chunks, "y"))
    assert_allclose(streamed.coefs, fs.lasso_path(first_differs, "y").coefs, atol=1e-10)


def test_an_interaction_brings_its_lower_terms_in(first_differs):
    table = first_differs.assign(y=first_differs.x * (first_differs.g == "c"))
    model = fs.lasso("y ~ x * g", table, alpha=0.01)
    assert list(model.params_by_level.index) == ["Intercept", "x:g[c]"]
    assert model.terms == ("x", "g", "x:g")


def test_penalty_factors_go_to_terms_levels_or_contrasts(first_differs):
    def alphas(factors, names=None):
        if names is None:
            return fs.lasso_path(first_differs, "y", penalty_factors=factors).alphas
        X = np.column_stack([column(first_differs, name) for name in names])
        return fs.lasso_path(X, first_differs.y, penalty_factors=factors).alphas

    names = ["g[a]", "g[b]", "g[c]", "g[d]", "x"]
    assert_allclose(alphas({"g[a]": 0.3}), alphas([0.3, 1, 1, 1, 1], names))
    assert_allclose(alphas({"g": 2, "g[b]": 0.7}), alphas([2, 0.7, 2, 2, 1], names))
    assert_allclose(alphas([2, 3]), alphas({"g": 2, "x": 3}))
    assert_allclose(alphas([1, 2, 3, 4]), alphas([1, 2, 3, 4], names[1:]))
    assert_allclose(alphas({"g[T.c]": 2}), alphas([1, 2, 1, 1], names[1:]))
