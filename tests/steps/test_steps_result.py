import pickle

import numpy as np
import pytest
from numpy.testing import assert_allclose
from problems import gaussian, random_problem

import fastsel as fs

HALD_TABLE = """\
Stepwise selection for y, slentry = 0.15, slstay = 0.15: n = 13, 4 terms

Step  Entered  Removed  Size  F value  Pr > F  Partial R2  Model R2   Adj R2       Cp     AIC
   0                       0                                 0.0000   0.0000   442.92   71.44
   1  x4                   1    22.80  0.0006      0.6745    0.6745   0.6450   138.73   58.85
   2  x1                   2   108.22  <.0001      0.2979    0.9725   0.9670     5.50   28.74
   3  x2                   3     5.03  0.0517      0.0099    0.9823*  0.9764*    3.02   24.97*
   4           x4          2     1.86  0.2054      0.0037    0.9787   0.9744     2.68*  25.42

Stopped (slentry): no other term is significant enough to enter.
Next to enter: x4, F = 1.86, Pr > F = 0.2054
Next to leave: x1, F = 146.52, Pr > F <.0001
Selected (step 4): x1, x2"""


def test_the_step_table(hald):
    printed = str(fs.stepwise(hald, "y")).splitlines()
    for line, expected in zip(printed[:-1], HALD_TABLE.splitlines(), strict=True):
        assert line.startswith(expected)


def test_a_long_table_shows_its_ends_and_the_winners():
    result = fs.minr(*gaussian(0, 100, 25))
    steps = [
        int(line.split()[0]) for line in str(result).splitlines() if line[:4].strip().isdigit()
    ]
    assert {0, result.best_step, len(result) - 1} <= set(steps)
    assert len(steps) < 110 < len(result) < len(result.to_string().splitlines())


def test_a_factor_is_one_step_with_its_own_degrees_of_freedom(frame):
    result = fs.forward(frame, "y")
    assert (result.steps[0].term, result.steps[0].df) == ("g", 2)
    assert "Parms" in str(result)


def test_best_is_the_last_model_unless_one_is_chosen(hald):
    assert fs.forward(hald, "y", slentry=1).best.size == 4
    result = fs.stepwise(hald, "y", choose="aic")
    assert (result.best_step, result.best.terms) == (3, ("x1", "x2", "x4"))
    result = fs.backward(hald, "y", slstay=0, choose="press")
    assert result.best is result.best_by("press") is result.models[1]
    assert result.best.press == pytest.approx(85.35112)
    assert "PRESS" in str(result)


def test_a_model_visited_twice_is_chosen_at_its_first_visit(hald):
    result = fs.stepwise(hald, "y", start=["x1", "x2"], slentry=0.9, choose="sbc")
    assert (result.sizes.tolist(), result.best_step) == ([2, 3, 2], 0)


def test_the_arrays_agree_with_each_models_own_fit():
    for seed in range(120):
        X, y, options, _, _ = random_problem(seed)
        try:
            result = [fs.minr, fs.backward, fs.stepwise][seed % 3](X, y, **options)
        except fs.InputError:
            continue
        models = list(result.models)
        assert_allclose(result.sse, [model.sse for model in models], rtol=1e-7)
        assert_allclose(result.coefs, [model.coef for model in models], rtol=1e-7, atol=1e-10)
        assert_allclose(result.predict(X).T, [model.predict(X) for model in models], atol=1e-8)
        assert_allclose(result.press, [model.press for model in models], rtol=1e-4)


@pytest.mark.parametrize("gap", [1.0, 1e-8])
def test_press_along_a_long_path(gap):
    X, y = gaussian(1, 90, 24)
    X[:, 1] = X[:, 0] + gap * X[:, 1]
    result = fs.minr(X, y)
    assert len(result) > 256
    assert_allclose(result.press, [model.press for model in result.models], rtol=1e-10)


def test_a_result_is_immutable_and_survives_pickling(hald):
    result = fs.maxr(hald, "y")
    result.coefs.sum()
    copy = pickle.loads(pickle.dumps(result))
    assert (copy.steps, str(copy)) == (result.steps, str(result))
    assert not any(array.flags.writeable for array in (copy.coefs, copy.sse, copy.press))
    with pytest.raises(AttributeError):
        result.stop_reason = ""


def test_the_frame_has_a_row_for_each_model(hald):
    frame = fs.maxr(hald, "y").to_frame(coef=True)
    assert frame.action.tolist() == ["start", "enter", "enter", "swap", "enter", "enter"]
    assert (frame.term[3], frame.replaced[3], frame.terms[3]) == ("x2", "x4", ("x1", "x2"))
    assert_allclose(frame.partial_r2[1:], np.diff(frame.r2))
    assert frame.x1[3] == pytest.approx(1.468306)
