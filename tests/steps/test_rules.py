"""How selection starts, ranks and stops, on inputs that trip other tools."""

import math

import numpy as np
import pytest
from checks import peak_bytes, refused
from numpy.testing import assert_allclose
from problems import gaussian
from scipy.linalg import hadamard
from scipy.special import fdtrc

import fastsel as fs
from fastsel.kernels.significance import log_p_value
from fastsel.methods.stepping import StepJob

W = hadamard(8).astype(float).T
METHODS = [fs.forward, fs.backward, fs.stepwise, fs.maxr, fs.minr]


def moves(result):
    return " ".join(
        {"enter": "+", "remove": "-", "swap": "~"}[s.action] + s.term for s in result.steps
    )


def test_forward_visits_only_its_own_models_and_maxr_does_better(hald):
    result = fs.forward(hald, "y", slentry=1)
    assert (moves(result), result.stop_reason) == ("+x4 +x1 +x2 +x3", "no candidates")
    assert result.at(size=2).sse == pytest.approx(74.7621, abs=1e-4)
    assert fs.maxr(hald, "y").at(size=2).terms == ("x1", "x2")


def test_a_copied_column_never_enters(hald):
    result = fs.forward(hald.assign(x5=hald.x4), "y", slentry=1)
    assert moves(result) == "+x4 +x1 +x2 +x3"
    assert_allclose(result.sse, fs.forward(hald, "y", slentry=1).sse, rtol=1e-12)


def test_backward_says_which_dependent_terms_it_left_out(hald):
    result = fs.backward(hald.assign(x5=hald.x4, x6=hald.x1 - hald.x2), "y")
    assert (result.models[0].terms, moves(result)) == (("x1", "x2", "x3", "x4"), "-x3 -x4")
    assert "linearly dependent" in result.notes[0]
    assert "'x5', 'x6'" in str(result)


def test_backward_keeps_the_stronger_of_two_rivals(hald):
    result = fs.backward(hald, "y", at_most_one=[["x3", "x1"], ["x4", "x2"]])
    assert result.models[0].terms == ("x1", "x2")
    assert "at_most_one: 'x3', 'x4'" in result.notes[0]


def test_more_columns_than_rows():
    rng = np.random.default_rng(0)
    X = rng.normal(size=(10, 20))
    y = 3 * X[:, 0] + 0.1 * rng.normal(size=10)
    result = fs.forward(X, y)
    assert (result.steps[0].term, result.best.size, result.stop_reason) == ("x0", 4, "max_size")
    assert np.isnan(result.values("cp")).all()
    assert fs.forward(X, y, max_size=20, slentry=1).stop_reason == "no degrees of freedom"
    assert fs.backward(X, y, start=range(6), slstay=1e-4).best.terms == ("x0",)
    with refused("no residual degrees of freedom; use forward"):
        fs.backward(X, y)
    with refused("give sigma2"):
        fs.forward(X, y, choose="cp")


def test_fifty_thousand_columns_need_no_square_matrix():
    rng = np.random.default_rng(1)
    X = rng.normal(size=(200, 50_000))
    y = X[:, [7, 20_000, 49_999]] @ [3, -3, 3] + rng.normal(size=200)
    design, results = fs.Design(X, y), []
    fs.stepwise(X[:, :3], y)
    assert peak_bytes(lambda: results.append(fs.stepwise(design, criterion="ebic"))) < X.nbytes / 4
    results.append(fs.forward(design, choose="ebic"))
    assert [result.best.indices for result in results] == [(7, 20_000, 49_999)] * 2


@pytest.mark.parametrize("method", [fs.forward, fs.stepwise, fs.maxr])
def test_a_perfect_fit_ends_the_path(method):
    result = method(W[1:5].T, 3 * W[1] + W[2])
    assert (moves(result), result.stop_reason) == ("+x0 +x1", "perfect fit")
    assert_allclose(result.sse, [80, 8, 0], rtol=1e-14, atol=0)
    assert (result.steps[-1].f_value, result.steps[-1].p_value) == (math.inf, 0)


def test_backward_from_a_perfect_fit_sheds_what_it_does_not_need():
    result = fs.backward(W[1:5].T, 3 * W[1] + W[2])
    assert (moves(result), result.stop_reason, result.best.sse) == ("-x3 -x2", "perfect fit", 0)


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize("level", [0.0, 5.0])
def test_a_constant_response_gives_the_empty_model(hald, method, level):
    result = method(hald.assign(y=level), "y")
    assert (result.best.terms, result.best.intercept) == ((), level)
    assert "perfect fit" in str(result)


def test_terms_are_ranked_where_p_values_underflow():
    w = np.tile(W, 1250)
    first, second = fs.forward(w[1:3].T, 2 * w[1] + 3 * w[2] + w[3]).steps
    assert (first.term, first.p_value, second.p_value) == ("x1", 0, 0)
    assert first.f_value == pytest.approx(17996.4)
    # The pair has the smaller F and the smaller p-value.
    y = 3 * w[1] + 2.5 * (w[2] + w[3]) + w[4]
    assert moves(fs.forward(w[1:4].T, y, groups={"pair": [1, 2]})) == "+pair +x0"


@pytest.mark.parametrize("df", [1, 2, 7, 300])
@pytest.mark.parametrize("error_df", [0.5, 1, 11, 1999, 2001, 1e6])
def test_log_p_values_agree_with_scipy(df, error_df):
    for f in (1e-6, 0.3, 1.0, 1.2, 3.0, 4.5):
        expected = math.log(fdtrc(df, error_df, f))
        assert log_p_value(f * df, error_df, df, error_df) == pytest.approx(expected, 1e-9, 1e-12)


def test_log_p_values_hold_far_below_the_smallest_float():
    assert log_p_value(9.0, 1.0, 2, 1e5) == pytest.approx(-5e4 * math.log(10), rel=1e-12)


def test_backward_can_remove_everything():
    X = W[1:4].T
    result = fs.backward(X, W[7] + X @ [0.1, 0.2, 0.3])
    assert moves(result) == "-x0 -x1 -x2"
    assert_allclose([step.p_value for step in result.steps], [0.851, 0.675, 0.500], atol=5e-4)
    assert result.best.sse == pytest.approx(9.12)
    assert_allclose(result.best.predict(X), 0, atol=1e-15)


def test_missing_rows_are_dropped_once_for_every_step(hald):
    hald.loc[:1, "x3"] = np.nan
    with pytest.warns(fs.MissingRowsWarning):
        result = fs.backward(hald, "y")
    assert {model.n for model in result.models} == {11}
    assert_allclose(result.sse, fs.backward(hald[2:], "y").sse)


def test_a_cycle_ends_on_a_model_whose_terms_may_all_stay(hald):
    result = fs.stepwise(hald, "y", slentry=0.5, slstay=0.1)
    assert (moves(result), result.stop_reason) == ("+x4 +x1 +x2 -x4", "cycle")


def test_stop_replaces_the_default_level_but_not_one_that_was_given(hald):
    assert moves(fs.forward(hald, "y", stop="never")) == "+x4 +x1 +x2 +x3"
    assert moves(fs.forward(hald, "y", stop="r2")) == "+x4 +x1 +x2 +x3"
    assert moves(fs.forward(hald, "y", stop="r2", slentry=0.5)) == "+x4 +x1 +x2"
    result = fs.backward(hald, "y", stop="aic")
    assert (moves(result), result.stop_reason) == ("-x3", "stop criterion")
    assert moves(fs.maxr(hald, "y", stop="sbc")) == "+x4 +x1 ~x2 +x4"


def test_size_limits_overrule_the_tests_and_bind_the_choice(hald):
    assert fs.forward(hald, "y", slentry=0, min_size=3, choose=50).best.size == 3
    result = fs.backward(hald, "y", max_size=1)
    assert (result.best.terms, result.best_by("r2").terms) == (("x2",), ("x2",))
    assert fs.backward(hald, "y", min_size=3).stop_reason == "min_size"


def test_terms_that_need_each_other_move_together(hald):
    result = fs.forward(hald, "y", requires={"x1": ["x2"], "x2": ["x1"]})
    assert (result.steps[0].term, result.steps[0].df, result.sizes[1]) == ("x1 + x2", 2, 2)


def test_a_limit_leaves_the_steps_made_so_far():
    design = fs.Design(*gaussian(0, 600, 300, 0.3, 100))
    timed, counted = fs.minr(design, time_limit=0.02), fs.minr(design, max_steps=70)
    assert (timed.stop_reason, timed.finished) == ("time limit", False)
    assert (counted.stop_reason, len(counted.steps)) == ("step limit", 70)
    assert counted.steps[: len(timed.steps)] == timed.steps[:70]
    assert "CUT SHORT" in str(timed)


def test_progress_is_reported_and_an_interrupt_is_heard_between_slices():
    design, shares = fs.Design(*gaussian(0, 600, 300, 0.3, 100)), []
    fs.backward(design, progress=shares.append)
    assert (shares == sorted(shares), shares[-1]) == (True, 1)

    def interrupt(share):
        assert share < 1
        raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        fs.minr(design, progress=interrupt)


def test_a_search_for_a_swap_can_pause_after_each_term(monkeypatch):
    X, y = gaussian(0, 200, 94, 0.9, 24)
    design = fs.Design(X, y, groups={"too wide to screen": range(24, 94)})
    whole, advance, slices = fs.maxr(design, start=range(22)), StepJob.advance, []

    def briefly(job, tasks, seconds):
        slices.append(job.models)
        return advance(job, tasks, 1e-9)

    monkeypatch.setattr(StepJob, "advance", briefly)
    assert fs.maxr(design, start=range(22)).steps == whole.steps
    assert np.bincount(slices)[1:].max() > 20


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ({"slentry": 5}, "slentry must be a number from 0 to 1, not 5"),
        ({"slstay": math.nan}, "slstay must be a number from 0 to 1"),
        ({"slstay": None}, "slstay must be a number from 0 to 1"),
        ({"slentry": 0.15, "criterion": "aic"}, "cannot go with criterion"),
        ({"slentry": 0.2, "stop": "never"}, "cannot go with stop='never'"),
        ({"competitive": True}, "competitive needs a criterion"),
        ({"choose": "bic"}, "choose 'bic' is ambiguous"),
        ({"stop": "nevr"}, "there is no stop 'nevr'"),
        ({"criterion": "press"}, "'press' can only choose among the steps"),
        ({"max_steps": -1}, "max_steps must be a whole number"),
        ({"start": ["x9"]}, "start: there is no term 'x9'"),
        ({"start": ["x1"], "exclude": ["x1"]}, "start has 'x1', which the constraints rule out"),
        ({"start": ["x1"], "requires": {"x1": ["x2"]}}, "start has 'x1' without 'x2'"),
        ({"start": [0, 1], "at_most_one": [[0, 1]]}, "which at_most_one keeps apart"),
        ({"start": [0, 1], "max_size": 1}, "max_size is 1, but the first model has 2 terms"),
        ({"start": ["x4", "x5"]}, "start: 'x5' is linearly dependent"),
        (
            {"min_size": 3, "at_most_one": [[0, 1, 2]]},
            "min_size is 3, but stepwise stopped at size 2",
        ),
    ],
)
def test_bad_options_are_refused(hald, options, words):
    with refused(words):
        fs.stepwise(hald.assign(x5=hald.x4), "y", **options)


def test_an_option_of_another_method_is_refused(hald):
    with pytest.raises(TypeError, match="there is no option 'slstay'"):
        fs.forward(hald, "y", slstay=0.1)
