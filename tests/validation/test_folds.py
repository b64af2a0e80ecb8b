"""The ways to say which rows are held out, and the result."""

import pickle

import numpy as np
import pandas as pd
import pytest
from checks import refused
from numpy.testing import assert_allclose, assert_array_equal
from problems import gaussian
from sklearn.model_selection import GroupKFold, PredefinedSplit

import fastsel as fs

LABELS = np.arange(30) % 4
PAIRS = [(np.flatnonzero(fold != LABELS), np.flatnonzero(fold == LABELS)) for fold in range(4)]


def validate(*data, **options):
    return fs.cross_validate(fs.best_subsets, *data, **options)


@pytest.mark.parametrize(
    "make",
    [
        lambda: LABELS,
        lambda: [f"site {label}" for label in LABELS],
        lambda: pd.Series(LABELS * 0.5),
        lambda: PredefinedSplit(LABELS),
        lambda: PAIRS,
        lambda: iter(PAIRS),
        lambda: [(fold != LABELS, fold == LABELS) for fold in range(4)],
    ],
)
def test_folds_refer_to_the_tables_rows_even_if_some_are_dropped(frame, make):
    expected = validate(frame.assign(fold=LABELS).drop(index=[0, 9]), "y", folds="fold")
    frame.loc[[0, 9], "a"] = np.nan
    with pytest.warns(fs.MissingRowsWarning) as caught:
        found = validate(frame, "y", folds=make())
    assert_allclose(found.fold_errors, expected.fold_errors)
    assert (len(caught), found.dropped, expected.result.terms) == (1, 2, tuple("abcg"))
    assert "Rows dropped for missing values: 2." in str(found)


def test_random_folds_follow_the_seed(frame):
    first, again, other = (validate(frame, "y", seed=seed).errors for seed in (0, 0, 1))
    assert_array_equal(first, again)
    assert_allclose(first, validate(fs.Design(frame, "y")).errors)
    assert not np.allclose(first, other)


def test_the_one_standard_error_rule_takes_the_simplest_model_near_the_best():
    X, y = fs.datasets.diabetes()
    for select in (fs.best_subsets, fs.lasso_path):
        found = fs.cross_validate(select, X, y)
        best = found.errors.argmin()
        near = found.errors <= found.errors[best] + found.std_errors[best]
        assert (found.best_index, found.one_se_index) == (best, near.argmax())
        assert 0 < found.one_se.size < found.best.size


@pytest.mark.parametrize(("response", "terms"), [("a - 2 * b", ("a", "b")), ("0 * a + 5", ())])
def test_a_perfect_fit_is_not_enlarged_by_rounding(frame, response, terms):
    table = frame.assign(y=frame.eval(response))
    for select in (fs.best_subsets, fs.forward, fs.lasso_path):
        found = fs.cross_validate(select, table, "y")
        assert found.best.terms == found.one_se.terms == terms


def test_a_validation_set_may_be_marked_listed_or_separate(frame):
    train, test = frame[:20], frame[20:]
    squares = (fs.best_subsets(train, "y").predict(test) - test.y.to_numpy()[:, None]) ** 2
    calls = [
        (frame, frame.index >= 20, 30),
        (frame, list(range(20, 30)), 30),
        (train, test, 20),
        (train, (test.drop(columns="y"), test.y), 20),
    ]
    for table, validation, n in calls:
        found = validate(table, "y", validation=validation)
        assert_allclose(found.errors, squares.mean(axis=0))
        assert_allclose(found.std_errors, squares.std(axis=0, ddof=1) / 10**0.5)
        assert found.best.n == n
    assert "on 9 held-out rows" in str(validate(frame, "y", validation=0.3))


def test_frequencies_in_a_validation_set_are_repeated_rows(frame):
    table = frame.assign(count=np.arange(30) % 4)
    repeated = frame.loc[frame.index.repeat(table["count"])]
    expected = validate(repeated, "y", validation=repeated.index >= 20)
    for rows, validation in ((table, table.index >= 20), (table[:20], table[20:])):
        found = validate(rows, "y", validation=validation, frequencies="count")
        assert_allclose([found.errors, found.std_errors], [expected.errors, expected.std_errors])


@pytest.mark.parametrize("scale", [1e-140, 1e140])
@pytest.mark.parametrize("options", [{}, {"validation": 0.3}])
def test_standard_errors_take_any_units(frame, scale, options):
    found = validate(frame.assign(y=frame.y * scale), "y", **options)
    assert_allclose(found.std_errors / scale**2, validate(frame, "y", **options).std_errors)


def test_the_result_prints_tabulates_and_pickles(hald):
    found = validate(hald, "y", folds=13)
    lines = str(found).splitlines()
    assert lines[0] == "13-fold cross-validation of best_subsets for y: n = 13"
    assert lines[-2] == f"* Least error (size {found.best.size}): {', '.join(found.best.terms)}"
    table = found.to_frame(coef=True)
    assert list(table)[:6] == ["size", "terms", "sse", "error", "std_error", "Intercept"]
    assert_allclose(table.x1, found.result.coefs[:, 0])
    assert str(pickle.loads(pickle.dumps(found))) == str(found)
    assert "<table>" in found._repr_html_()
    assert_allclose(found.predict(hald), found.best.predict(hald))


def test_progress_rises_once_over_all_the_folds(frame):
    shares = []
    validate(frame, "y", progress=shares.append)
    assert shares == sorted(shares)
    assert (shares[0] <= 1 / 11, shares[-1]) == (True, 1)


def test_selections_that_were_cut_short_are_reported(frame):
    assert "CUT SHORT 4 of the 4" in str(
        fs.cross_validate(fs.forward, frame, "y", folds=3, max_steps=1)
    )


def test_rows_changed_since_the_design_was_made_are_refused():
    X, y = gaussian(0, 70_000, 4)
    design = fs.Design(X, y)
    validate(design, folds=2)
    y[:] = y[::-1]
    with refused("have been changed"):
        validate(design)


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ({"folds": 1}, "at least 2"),
        ({"folds": 2.5}, "whole number"),
        ({"folds": 31}, "only 30 rows"),
        ({"folds": None}, "folds must be a number"),
        ({"folds": "fold"}, "no column 'fold'"),
        ({"folds": [0, 1]}, "folds has 2"),
        ({"folds": [0] * 30}, "two different labels"),
        ({"folds": [np.nan, *range(29)]}, "no label for row 0"),
        ({"folds": [([0, 1], [1, 2])]}, "row 1 is in both"),
        ({"folds": [([0, 1], [30])]}, "positions counted from 0"),
        ({"folds": GroupKFold(3)}, "splitter.split(X, groups=groups)"),
        ({"seed": -1}, "seed must be"),
        ({"validation": 5}, "share between 0 and 1"),
        ({"validation": [True] * 30}, "no complete row to fit on"),
        ({"validation": [0, 1] * 15}, "use booleans"),
        ({"validation": 0.2, "folds": 5}, "only one of them"),
        ({"validation": 0.9, "criterion": "cp"}, "on the training rows of fold 1: cp needs"),
    ],
)
def test_bad_folds_are_refused(frame, options, words):
    with refused(words):
        validate(frame, "y", **options)


def test_what_is_no_selector_is_refused(hald):
    with refused("must be a selector"):
        fs.cross_validate(hald, "y")
    with refused("predicts nothing"):
        fs.cross_validate(fs.all_sse, hald, "y")
