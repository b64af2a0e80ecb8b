import sys

import numpy as np
import pytest
from checks import refused
from matplotlib import pyplot
from numpy.testing import assert_allclose, assert_array_equal
from problems import gaussian

import fastsel as fs

ODD = [r"_$\bad{$", "$a$ and $b$", "two\nlines"]
KINDS = ["criterion", "map", "cp", "coefs"]
SELECTORS = {
    "best": lambda *data: fs.best_subsets(*data, nbest=2),
    "top": lambda *data: fs.best_models(*data, top=5),
    "stepwise": fs.stepwise,
    "backward": lambda *data: fs.backward(*data, choose="press"),
    "minr": fs.minr,
    "lars": fs.lars,
    "grid": lambda *data: fs.lasso_path(*data, n_alphas=7),
}


@pytest.fixture(autouse=True)
def no_windows():
    pyplot.switch_backend("agg")


def line(ax, label):
    return next(line for line in ax.lines if line.get_label().startswith(label))


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("select", SELECTORS.values(), ids=SELECTORS)
def test_a_plot_draws_on_the_callers_axes_with_names_as_text(frame, select, kind):
    table = frame.rename(columns=dict(zip("yab", ODD, strict=True)))
    figure, ax = pyplot.subplots()
    assert select(table, ODD[0]).plot(kind, ax=ax) is ax
    figure.canvas.draw()  # raises if a name is read as mathematics
    assert pyplot.get_fignums() == [figure.number]
    assert ax.get_title("left").startswith(ODD[0])


def test_the_criterion_is_drawn_by_size_with_its_winner_marked(hald):
    result = fs.best_subsets(hald, "y")
    ax = result.plot(criterion="sbc")
    assert_allclose(ax.lines[0].get_xydata(), np.c_[result.sizes, result.values("sbc")])
    assert_allclose(line(ax, "chosen").get_xydata(), [[2, 27.1148]], atol=1e-4)
    assert_allclose(
        line(result.plot("cp", criterion="cp"), "chosen").get_xydata(), [[3, 2.6782]], atol=1e-4
    )


def test_the_map_has_each_term_in_its_own_row(hald):
    result = fs.stepwise(hald, "y")
    ax = result.plot("map")
    rows = [result.terms.index(label.get_text()) for label in ax.get_yticklabels()]
    assert_array_equal(ax.images[0].get_array() % 2, result.support[:, rows].T)
    assert np.flatnonzero((ax.images[0].get_array() >= 2).any(axis=0)).tolist() == [len(result) - 1]


def test_coefficient_paths_are_standardised_and_named(frame):
    table = frame.drop(columns="g").rename(columns={"a": "_a"})
    result = fs.forward(table, "y", slentry=1)
    ax = result.plot("coefs")
    for label, path in zip(ax.get_legend().get_texts(), ax.lines[1:4], strict=True):
        name = label.get_text()
        expected = result.coefs[:, result.columns.index(name)] * table[name].std(ddof=0)
        assert_allclose(path.get_ydata(), expected)


def test_a_lasso_path_is_exact_between_its_knots(hald):
    path = fs.lasso_path(hald, "y")
    ax = path.plot()
    name, (alpha, drawn) = ax.get_legend().get_texts()[0].get_text(), ax.lines[1].get_xydata()[150]
    assert drawn == pytest.approx(path.at(alpha=alpha).params[name] * hald[name].std(ddof=0))
    assert not path.best.plot().collections  # no intervals for shrunken slopes


def test_wide_data_shows_only_the_terms_that_were_used():
    X, y = gaussian(0, 40, 500)
    ax = fs.forward(X, y, max_size=6).plot("map")
    assert (len(ax.get_yticklabels()), ax.get_ylabel()) == (6, "6 of 500 shown")
    with refused("Cp needs sigma2"):
        fs.forward(X, y).plot("cp")


def test_a_model_shows_its_intervals_and_residuals(hald):
    model = fs.fit(hald, "y", terms=["x1", "x2"])
    expected = model.to_statsmodels().conf_int().loc["x2"] * hald.x2.std(ddof=0)
    assert_allclose(model.plot().collections[0].get_segments()[0][:, 0], expected)
    fitted = model.predict(hald)
    assert_allclose(model.plot("residuals").lines[1].get_xydata(), np.c_[fitted, hald.y - fitted])


def test_a_result_with_no_terms_can_be_drawn(hald):
    result = fs.forward(hald, "y", slentry=0)
    for ax in [*map(result.plot, KINDS), result.best.plot()]:
        ax.figure.canvas.draw()
        assert ax.get_xlabel()


def test_an_unknown_kind_and_a_missing_matplotlib_are_explained(hald, monkeypatch):
    with refused("kind must be one of 'criterion'"):
        fs.best_subsets(hald, "y").plot("pie")
    monkeypatch.setitem(sys.modules, "matplotlib.pyplot", None)
    with pytest.raises(ImportError, match="pip install matplotlib"):
        fs.best_subsets(hald, "y").plot()
