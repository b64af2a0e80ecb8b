import pickle

import numpy as np
import pytest
from checks import refused
from numpy.testing import assert_allclose, assert_array_equal
from problems import gaussian

import fastsel as fs

ARRAYS = ["coefs", "intercepts", "sizes", "sse", "support", "gaps"]


@pytest.fixture
def result(frame):
    return fs.best_subsets(frame, "y", nbest=2)


def test_arrays_models_and_frame_tell_the_same_story(result):
    table = result.to_frame(coef=True)
    assert len(table) == len(result.models) == 8
    for row, model in enumerate(result.models):
        assert (model.size, model.terms) == (result.sizes[row], table["terms"][row])
        assert_array_equal(model.coef, result.coefs[row])
        assert model.intercept == pytest.approx(result.intercepts[row], rel=1e-14)
        expected = {"sse": model.sse, **model.criteria, **model.params}
        assert table.loc[row, list(expected)].to_dict() == pytest.approx(expected)


def test_models_are_found_by_size_and_by_criterion(hald):
    result = fs.best_subsets(hald, "y", nbest=2)
    assert result.best.terms == ("x1", "x2", "x4")
    assert result.best_by("sbc").terms == result.at(size=2).terms == ("x1", "x2")
    assert result.best_by(0).size == result.models[-1].size == 4
    with refused("no model of size 7; sizes are [0, 1, 2, 3, 4]"):
        result.at(size=7)


def test_a_column_named_like_a_statistic_keeps_its_coefficient(hald):
    result = fs.best_subsets(hald.rename(columns={"x1": "size"}), "y")
    table = result.to_frame(coef=True)
    assert_array_equal(table["size"], result.sizes)
    assert_array_equal(table["coef_size"], result.coefs[:, 0])


def test_pickling_keeps_everything(result, frame):
    copy = pickle.loads(pickle.dumps(result))
    assert str(copy) == str(result)
    assert copy.best.summary() == result.best.summary()
    assert_array_equal(copy.predict(frame), result.predict(frame))
    design = pickle.loads(pickle.dumps(fs.Design(frame, "y")))
    assert str(fs.best_subsets(design, nbest=2)) == str(result)


@pytest.mark.parametrize("pickled", [False, True])
def test_results_cannot_be_changed(result, pickled):
    before = [getattr(result, name).copy() for name in ARRAYS], result.best.summary()
    if pickled:
        result = pickle.loads(pickle.dumps(result))
    for array in (*(getattr(result, name) for name in ARRAYS), result.best.coef):
        assert not array.flags.writeable
    for target in (result, result.best):
        with pytest.raises(AttributeError, match="immutable"):
            target.sse = 0
        with pytest.raises(AttributeError, match="immutable"):
            del target.sse
    params, table = result.best.params, result.to_frame(coef=True)
    params[:], table.loc[:, "sse"], result.best.criteria["r2"] = 0, 0, 0
    assert result.best.summary() == before[1]
    assert_array_equal(result.sse, before[0][ARRAYS.index("sse")])


def test_the_table_marks_each_criterions_winner(hald):
    lines = [" ".join(line.split()) for line in str(fs.best_subsets(hald, "y")).split("\n")]
    assert "n = 13, 4 terms, 16 subsets, proved optimal" in lines[0]
    assert lines[2] == "Size SSE R2 Adj R2 AIC AICC Sawa BIC Cp SBC Terms"
    assert lines[3].endswith("(intercept only)")
    assert lines[5] == "2 57.904 0.9787 0.9744 25.42 3.4938* 29.24* 2.68* 27.11* x1, x2"
    assert lines[6].startswith("3 47.973 0.9823 0.9764* 24.97* ")


def test_the_heading_counts_one_in_the_singular(hald):
    assert "1 term, 1 subset," in str(fs.best_subsets(hald, "y", predictors="x1", include="x1"))


def test_a_long_table_is_cut_but_keeps_its_winners():
    result = fs.best_subsets(*gaussian(0, 40, 10), nbest=300)
    text = str(result)
    assert len(text.split("\n")) < 120
    assert "not shown; to_frame() has them all" in text
    assert ", ".join(result.best.terms) + "\n" in text


def test_a_model_prints_its_terms_and_estimates(hald):
    lines = repr(fs.fit(hald.rename(columns={"x1": "two\nlines"}), "y", terms=[0])).split("\n")
    assert lines[0] == r"Model for y: two\nlines"
    assert lines[1].startswith("n = 13, SSE = 1265.687, R2 = 0.5339")
    assert lines[-1].split() == [r"two\nlines", "1.8687"]


def test_fit_of_all_terms_passes_over_a_constant_and_says_so(hald):
    model = fs.fit(hald.assign(one=1), "y")
    assert_allclose(model.coef, np.append(fs.fit(hald, "y").coef, 0))
    assert "(rank 0): 'one'" in model.summary()
