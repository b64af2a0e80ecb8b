import math
import pickle
from itertools import combinations

import formulaic
import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
import statsmodels.formula.api as smf
from checks import assert_same_fit, refused
from numpy.testing import assert_allclose

import fastsel as fs


@pytest.fixture
def table():
    rng, n = np.random.default_rng(0), 120
    data = pd.DataFrame(
        {
            "a": rng.normal(size=n),
            "b": rng.uniform(1, 5, n),
            "k": rng.integers(1, 4, n),
            "g": rng.choice(["low", "mid", "top"], n),
            "h": rng.choice(["no", "yes"], n),
        }
    )
    return data.assign(y=20 + data.a * (data.g == "top") + data.b**2 + rng.normal(size=n))


def all_models(formula, table, **options):
    result = fs.best_models(formula, table, top=5000, criterion="aic", **options)
    return {model.terms: (model.p, model.sse) for model in result.models}


FORMULAS = [
    "y ~ a + C(k)",
    "np.log(y) ~ a * g + I(b**2)",
    "y ~ g * h * a",
    "y ~ g:h",
    "y ~ g:a",
    "y ~ g / a",
    "y ~ g + g:h",
    "y ~ a + g:h:a",
    "y ~ 0 + g + a:g",
    "y ~ (a + b + h)**2 - a:b",
    "y ~ bs(b, df=5) * h + center(a)",
    "y ~ cr(b, df=4) + standardize(a) + I(a > 0)",
    "y ~ C(g, Treatment('mid')) + Q('b')",
]


@pytest.mark.parametrize("formula", FORMULAS)
def test_a_formula_fits_and_predicts_as_patsy_and_statsmodels_do(table, formula):
    model = fs.fit(formula, table)
    peer = smf.ols(formula.replace("df=4", "df=3, constraints='center'"), table).fit()
    assert (model.sse, model.p) == (pytest.approx(peer.ssr), peer.df_model + 1)
    assert_allclose(model.predict(table), peer.fittedvalues)
    assert_allclose(pickle.loads(pickle.dumps(model)).predict(table[7:9]), peer.fittedvalues[7:9])
    assert model.predict(table[:0]).shape == (0,)


def test_coefficients_have_their_usual_names(table):
    formula = "y ~ C(g, Treatment('top')) * h + a + a:h"
    expected = smf.ols(formula, table).fit().params
    assert_allclose(fs.fit(formula, table).params[expected.index], expected)


@pytest.mark.parametrize("convert", [pl.from_pandas, pa.Table.from_pandas, dict])
def test_any_table_takes_a_formula(table, convert):
    formula = "log(y) ~ g * poly(b, 2) + C(k)"
    model = fs.fit(formula, convert(table))
    assert_same_fit(model, fs.fit(formula, table))
    assert_allclose(model.predict(convert(table[:5])), model.predict(table)[:5])


def test_a_dot_is_the_columns_with_no_other_role(table):
    assert_same_fit(fs.fit("y ~ .", table), fs.fit(table, "y"))
    assert fs.Design("I(y / b) ~ . - h", table, weights="k").terms == ("a", "g")
    assert fs.Design("y ~ .^2", table, predictors=["b", "g"]).terms == ("b", "g", "b:g")
    assert fs.Design("y ~ .", {"0": table.a, "1": table.b, "y": table.y}).terms == ("0", "1")


def test_each_factor_spline_and_interaction_is_one_term(table):
    design = fs.Design("y ~ bs(b, df=5) + poly(a, 3) + g * h + k", table, categorical="k")
    assert design.df == {"bs(b, df=5)": 5, "poly(a, 3)": 3, "g": 2, "h": 1, "k": 2, "g:h": 2}


@pytest.mark.parametrize("formula", ["y ~ g * h * a", "y ~ g + g:a + h:g", "y ~ a:b + g:a:b + b"])
@pytest.mark.parametrize("empty_cell", [False, True])
def test_the_reference_level_changes_no_model(table, formula, empty_cell):
    if empty_cell:
        table = table[(table.g != "low") | (table.h != "no")]
    turned = table.assign(
        g=pd.Categorical(table.g, ["top", "low", "mid"]), h=pd.Categorical(table.h, ["yes", "no"])
    )
    expected, found = all_models(formula, table), all_models(formula, turned)
    assert list(found) == list(expected)
    assert_allclose(list(found.values()), list(expected.values()))


@pytest.mark.parametrize(
    ("formula", "hierarchy", "needs"),
    [
        ("y ~ a * g + a:b + b", False, {"a:g": {"a", "g"}}),
        ("y ~ a * g + a:b + b", True, {"a:g": {"a", "g"}, "a:b": {"a", "b"}}),
        (
            "y ~ a + I(a**2) + np.power(a, 3) + log(b) + I(a * log(b)) + I(b**2)",
            True,
            {
                "I(a ** 2)": {"a"},
                "np.power(a, 3)": {"a", "I(a ** 2)"},
                "I(a * log(b))": {"a", "log(b)"},
            },
        ),
    ],
)
def test_a_term_comes_only_with_the_lower_terms_it_needs(table, formula, hierarchy, needs):
    terms = fs.Design(formula, table).terms
    subsets = (s for size in range(len(terms) + 1) for s in combinations(terms, size))
    allowed = {s for s in subsets if all(needs.get(term, set()) <= set(s) for term in s)}
    assert set(all_models(formula, table, hierarchy=hierarchy)) == allowed
    for method in fs.forward, fs.backward:
        path = method(formula, table, hierarchy=hierarchy, stop="never")
        assert {model.terms for model in path.models} <= allowed


def test_hierarchy_reads_the_names_of_a_table(table):
    named = table[["a", "b", "y"]].assign(**{"a^2": table.a**2, "a:b": table.a * table.b})
    assert fs.best_subsets(named, "y", hierarchy=True).n_subsets == 8
    assert "hierarchy has no effect" in fs.best_subsets(table, "y", hierarchy=True).notes[0]


def test_a_group_needs_what_its_members_need(table):
    found = all_models("y ~ a * g + b", table, groups={"both": ["g:a", "b"]})
    assert [terms for terms in found if "both" in terms] == [("a", "g", "both")]


def test_terms_may_be_typed_with_other_spacing_and_order(table):
    model = fs.fit("y ~ I(b**2) + a*b", table, terms=["b:a", "I(b**2)"])
    assert model.terms == ("I(b ** 2)", "a:b")


def test_incomplete_rows_are_dropped_before_any_transform_learns_from_them(table):
    formula = "y ~ bs(b, df=5) + scale(a) + I(k > 1) + C(g)"
    gappy = table.astype({"k": float})
    for row, name in enumerate(["y", "b", "a", "k", "g"]):
        gappy.loc[row, name] = None
    gappy.loc[0, "b"], gappy["h"] = 99.0, None
    with pytest.warns(fs.MissingRowsWarning, match="5 of 120"):
        model = fs.fit(formula, gappy)
    assert_same_fit(model, fs.fit(formula, table[5:]))
    assert np.isnan(model.predict(gappy[:7])).tolist() == [False, *[True] * 4, False, False]
    assert np.isnan(model.predict(gappy[1:2])).all()
    assert fs.fit("b ~ I(a.fillna(0))", gappy[2:]).n == 118


def test_predict_needs_only_the_columns_of_the_models_terms(table):
    model = fs.fit("y ~ bs(b, df=4) + log(k) + a * g", table, terms=["a", "g", "a:g"])
    assert_allclose(model.predict(table[["g", "a"]]), model.predict(table))
    with refused("level 'new'"):
        model.predict({"g": ["new"], "a": [1.0]})
    with refused("no column 'a'"):
        model.predict({"g": ["low"]})


def test_a_spline_extends_past_the_training_range(table):
    new = {"b": [0.0, 7.0]}
    cubic = fs.fit("y ~ poly(b, 3)", table).predict(new)
    assert_allclose(fs.fit("y ~ bs(b, df=3)", table).predict(new), cubic)


def test_errors_use_the_transformed_response(table):
    result = fs.best_subsets("log(y) ~ a + b", table)
    assert_allclose(result.errors(table), result.sse / 120)
    with refused("predicts 'log(y)', not 'y'"):
        result.errors(table, "y")


@pytest.mark.parametrize("term", ["I(a - a.mean())", "pd.qcut(a, 3)"])
def test_a_transform_that_cannot_be_repeated_is_not_repeated_wrongly(table, term):
    model = fs.fit(f"y ~ {term}", table)
    with refused("depends on the other rows"):
        model.predict(table[:50])


def test_a_formula_sees_the_callers_functions_and_settings(table):
    power, halve = 2, lambda x: x / 2
    model = fs.fit("y ~ halve(a) + I(math.pi * b**power)", table)
    assert_same_fit(model, fs.fit(np.c_[halve(table.a), math.pi * table.b**power], table.y))


def test_small_integers_do_not_wrap_around(table):
    table["k"] = (40 * table.k).astype("i1")
    expected = fs.fit((table.k * 1.0) ** 2, table.y)
    assert_same_fit(fs.fit("y ~ I(k**2)", table), expected)
    assert_same_fit(fs.fit("y ~ k:j", table.assign(j=table.k)), expected)


def test_column_names_are_never_evaluated(table, tmp_path):
    code = f"open({str(tmp_path / 'ran')!r}, 'w')"
    odd = table.rename(columns={"a": code, "b": "net b", "k": "C", "h": "S.L"})
    model = fs.best_models(
        "y ~ .^2 + log(`net b`) + C(C) + C(S.L)", odd, hierarchy=True, max_size=3
    )
    assert code in model.terms
    model.predict(odd)
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize(
    ("formula", "words"),
    [
        ("a + b", "form 'response ~ terms'"),
        ("y ~ a | b", "form 'response ~ terms'"),
        ("y + a ~ b", "one response"),
        ("y ~ a +", "cannot read"),
        ("y ~ log(a b)", "cannot read"),
        ("y ~ 1", "no terms"),
        ("y ~ A", "no column 'A'; did you mean 'a'?"),
        ("y ~ . - typo", "no column 'typo'"),
        ("y ~ log(typo)", "no column 'typo'"),
        ("y ~ ln(b)", "no function 'ln'"),
        ("y ~ a + a^2", "write I(a**2)"),
        ("y ~ I(a^2)", "write a power with **"),
        ("y ~ 2:a", "not a column"),
        ("y ~ a + y", "both the response and"),
        ("g ~ a", "'g' must be numeric"),
        ("y ~ log(g)", "'g' is not numeric"),
        ("y ~ log(k - 1)", "'log(k - 1)' is infinite"),
        ("y ~ I(a.mean())", "a value for each row"),
        ("y ~ C(g, Treatment('x'))", "no level 'x'"),
        ("y ~ C(g, Sum)", "only treatment contrasts"),
    ],
)
def test_a_bad_formula_is_refused(table, formula, words):
    with refused(words):
        fs.Design(formula, table)


@pytest.mark.parametrize(
    "terms", ["(a + b + c)**2", "(c + a + b:c)^3 - a", "(b + a)**9 * c", "(a + b)**1", "(b + a):c"]
)
def test_powers_expand_as_they_do_in_formulaic(terms):
    table = pd.DataFrame(np.random.default_rng(0).normal(size=(20, 4)), columns=list("abcy"))
    expected = [str(term) for term in formulaic.Formula(terms) if str(term) != "1"]
    assert list(fs.Design(f"y ~ {terms}", table).terms) == expected


def test_a_high_power_costs_only_its_terms_and_too_many_are_refused():
    table = pd.DataFrame(np.random.default_rng(0).normal(size=(20, 40))).add_prefix("x").assign(y=1)
    assert len(fs.Design("y ~ (.)**300000000000", table, predictors=range(8)).terms) == 255
    for terms in ("(.)**5", "(.)**2 * (.)**2"):
        with refused("more than the limit of 250,000 terms"):
            fs.Design(f"y ~ {terms}", table)
    with refused("a power must be one whole number"):
        fs.Design("y ~ (x0 + x1)**x2", table)
    with refused("a power must be one whole number"):
        fs.Design("y ~ (x0 + x1 + x2)**(1 + 2)", table)
