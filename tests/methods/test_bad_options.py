import numpy as np
import pytest
from checks import refused
from problems import gaussian

import fastsel as fs


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ({"include": "X1"}, "include: there is no term 'X1'; did you mean 'x1'?"),
        ({"exclude": ["heat"]}, "exclude: there is no term 'heat'"),
        ({"at_most_one": [["x1", "heat"]]}, "at_most_one: there is no term 'heat'"),
        ({"requires": {"x1": ["heat"]}}, "requires: there is no term 'heat'"),
        ({"include": [4]}, "no term at position 4"),
        ({"include": [True, False, True, False]}, "by name or position"),
        ({"include": ["x1", 0]}, "include repeats 'x1'"),
        ({"include": "x1", "exclude": "x1"}, "'x1' is in include, but is also in exclude"),
        ({"include": 0, "requires": {0: 1}, "exclude": 1}, "'x2' is required by a term in include"),
        ({"include": [0, 1], "at_most_one": [[0, 1]]}, "at_most_one keeps apart"),
        ({"include": 0, "requires": {0: [1, 2]}, "at_most_one": [[1, 2]]}, "keeps apart"),
        ({"include": [0, 1], "max_size": 1}, "include forces 2 terms"),
        ({"min_size": 3, "max_size": 2}, "more than max_size"),
        ({"min_size": 5}, "only 4 terms can be chosen"),
        ({"min_size": 2, "at_most_one": [[0, 1, 2, 3]]}, "meets all the constraints"),
        ({"max_size": -1}, "max_size must be a whole number"),
        ({"max_size": 2.5}, "max_size must be a whole number"),
        ({"at_most_one": ["x1", "x2"]}, "list of lists"),
        ({"requires": ["x1", "x2"]}, "requires must map"),
        ({"nbest": 0}, "nbest must be a whole number"),
        ({"criterion": "bic"}, "'sbc' for Schwarz's"),
        ({"criterion": "adjrsq"}, "no criterion 'adjrsq'"),
        ({"criterion": -1}, "a penalty of at least 0"),
        ({"sigma2": 0}, "sigma2 must be a positive number"),
        ({"method": "fast"}, "method must be one of"),
        ({"threads": 0}, "threads must be a whole number"),
        ({"time_limit": -1}, "time_limit must be a positive number"),
        ({"progress": "yes"}, "progress must be True, False or a function"),
    ],
)
def test_a_bad_option_is_named(hald, options, words, method):
    with refused(words):
        fs.best_subsets(hald, "y", **{"method": method, **options})


@pytest.mark.parametrize(
    "function", [fs.Design, fs.fit, fs.best_subsets, fs.best_models, fs.all_sse, fs.iter_sse]
)
def test_a_misspelt_option_gets_a_suggestion(hald, function):
    with pytest.raises(TypeError, match="no option 'weight'; did you mean 'weights'"):
        function(hald, "y", weight="x1")


def test_dependent_terms_cannot_be_forced(hald, method):
    with refused("'x5' is linearly dependent"):
        fs.best_subsets(hald.assign(x5=hald.x4), "y", include=["x4", "x5"], method=method)


def test_a_design_cannot_be_changed_by_options(hald):
    with refused("intercept cannot change a Design"):
        fs.best_subsets(fs.Design(hald, "y"), intercept=False)


@pytest.mark.parametrize(("k", "size"), [(40, "8.8 TB"), (70, "9.4e21 bytes")])
def test_all_sse_too_large_gives_its_size_and_the_alternative(k, size):
    with pytest.raises(fs.InputError, match=f"needs {size}.*use iter_sse"):
        fs.all_sse(*gaussian(0, 100, k))


@pytest.mark.parametrize("out", [np.empty(15), np.empty(16, "f4"), np.empty(32)[::2], [0.0] * 16])
def test_all_sse_refuses_an_unfit_output(hald, out):
    with refused("float64 array of 2^4"):
        fs.all_sse(hald, "y", out=out)


def test_an_enumeration_of_years_is_refused_at_the_call():
    X, y = gaussian(0, 200, 76)
    with pytest.raises(fs.InputError, match=r"7\.6e22 models.*years.*max_size"):
        fs.best_subsets(X, y, method="enumerate")
    with pytest.raises(fs.InputError, match=r"7\.6e22 models.*years"):
        fs.iter_sse(X, y)


def test_keeping_too_many_models_is_refused(method):
    with refused("top asks to keep 1,000,000,000 models"):
        fs.best_models(*gaussian(0, 100, 30), top=10**9, method=method)
