import numpy as np
import pytest
from checks import refused
from numpy.testing import assert_allclose
from problems import gaussian
from sklearn.exceptions import ConvergenceWarning
from sklearn.linear_model import Lasso, LinearRegression
from sklearn.model_selection import GridSearchCV, KFold
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import PolynomialFeatures, StandardScaler
from sklearn.utils.estimator_checks import parametrize_with_checks

import fastsel as fs
from fastsel.sklearn import BestSubsetRegressor, LassoRegressor, StepwiseRegressor

KINDS = [BestSubsetRegressor, StepwiseRegressor, LassoRegressor]


@pytest.mark.filterwarnings("ignore:No features were selected")
@parametrize_with_checks(
    [
        *(kind() for kind in KINDS),
        BestSubsetRegressor(size=1),
        StepwiseRegressor("forward", criterion="sbc"),
        LassoRegressor(alpha=0.01),
    ]
)
def test_scikit_learns_own_checks(estimator, check):
    check(estimator)


@pytest.mark.parametrize(
    ("estimator", "names"),
    [
        (BestSubsetRegressor(), ["x1", "x2", "x4"]),
        (BestSubsetRegressor(criterion="sbc"), ["x1", "x2"]),
        (BestSubsetRegressor(size=3, include=["x3", "x4"]), ["x1", "x3", "x4"]),
        (BestSubsetRegressor(size=1, groups={"g": ["x3", "x4"]}), ["x3", "x4"]),
        (StepwiseRegressor(), ["x1", "x2"]),
        (StepwiseRegressor("forward", max_size=2), ["x1", "x4"]),
        (LassoRegressor(max_size=1, refit=True), ["x4"]),
    ],
)
def test_an_estimator_selects_by_name_and_fits_least_squares(hald, estimator, names):
    X, y = hald.drop(columns="y"), hald.y
    estimator.fit(X, y)
    assert estimator.get_feature_names_out().tolist() == names
    assert X.columns[estimator.get_support()].tolist() == names
    assert_allclose(estimator.predict(X), LinearRegression().fit(X[names], y).predict(X[names]))


def test_the_unstandardised_lasso_is_scikit_learns():
    X, y = gaussian(0, 60, 6)
    weights = np.linspace(0.5, 3, 60)
    ours = LassoRegressor(0.2, standardize=False).fit(X, y, weights)
    assert_allclose(ours.coef_, Lasso(0.2, tol=1e-14).fit(X, y, weights).coef_, atol=1e-9)
    assert ours.alpha_ == 0.2


@pytest.mark.parametrize("kind", KINDS)
def test_weights_pass_through_a_pipeline_as_repeated_rows(kind):
    X, y = gaussian(1, 40, 6)
    counts = np.arange(40) % 3
    pipeline = make_pipeline(StandardScaler(), kind())
    weighted = pipeline.fit(X, y, **{f"{kind.__name__.lower()}__sample_weight": counts}).predict(X)
    assert_allclose(weighted, pipeline.fit(X.repeat(counts, 0), y.repeat(counts)).predict(X))


def test_a_selector_feeds_the_next_step_and_reads_the_names_of_products(hald):
    X = hald[["x1", "x2"]]
    select = BestSubsetRegressor(size=2, hierarchy=True, include=["x1^2"])
    pipeline = make_pipeline(PolynomialFeatures(include_bias=False), select, LinearRegression())
    pipeline.set_output(transform="pandas").fit(X, hald.y)
    assert pipeline[:-1].get_feature_names_out().tolist() == ["x1", "x1^2"]


def test_a_limit_that_cuts_the_search_short_warns():
    X, y = gaussian(0, 100, 45)
    with pytest.warns(ConvergenceWarning, match="cut the selection short"):
        BestSubsetRegressor(max_nodes=1).fit(X, np.roll(y, 1))


@pytest.mark.parametrize(
    ("estimator", "weight", "words"),
    [
        (BestSubsetRegressor(), 1 / 13, "sample_weight counts rows"),
        (BestSubsetRegressor(size=2, max_size=3), None, "size is exact"),
        (StepwiseRegressor("both"), None, "direction must be one of"),
        (StepwiseRegressor("forward", slstay=0.1), None, "slstay does not apply"),
        (LassoRegressor(1.0, criterion="aic"), None, "criterion chooses alpha"),
    ],
)
def test_bad_parameters_are_refused(hald, estimator, weight, words):
    with refused(words):
        estimator.fit(hald.drop(columns="y"), hald.y, weight)


def test_a_grid_search_over_sizes_agrees_with_cross_validate():
    X, y = gaussian(2, 60, 6)
    grid = {"size": range(7)}
    search = GridSearchCV(
        BestSubsetRegressor(), grid, cv=KFold(5), scoring="neg_mean_squared_error"
    )
    ours = fs.cross_validate(fs.best_subsets, X, y, folds=KFold(5))
    assert_allclose(-search.fit(X, y).cv_results_["mean_test_score"], ours.errors)
    assert_allclose(search.best_estimator_.coef_, ours.best.coef)
