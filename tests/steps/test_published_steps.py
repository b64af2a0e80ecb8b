"""The steps of SAS listings, of textbook examples, and of R."""

import shutil
import subprocess

import numpy as np
import pandas as pd
import pytest
from checks import chosen, reference
from numpy.testing import assert_allclose
from problems import gaussian

import fastsel as fs

CRITERIA = {"r2": "r2", "adjr2": "adjrsq", "cp": "cp", "sawa_bic": "bic_sawa", "sbc": "sbc"}


@pytest.mark.parametrize("name", ["hald", "fitness"])
@pytest.mark.parametrize("key", ["forward_sle0.50", "backward_sls0.10", "stepwise_0.15_0.15"])
def test_the_default_steps_and_their_statistics(shared, name, key):
    table, response, values = reference(shared, name)
    result, expected = getattr(fs, key.partition("_")[0])(table, response), values[key]["value"]
    assert [(s.action, s.term) for s in result.steps] == [(e["action"], e["var"]) for e in expected]
    frame = result.to_frame().assign(press=result.press)[1:]
    names = {"f_value": "F", "p_value": "p", "sse": "sse", "aic": "aic", "press": "press"}
    for ours, theirs in (names | CRITERIA | {"aicc": "aicc_old"}).items():
        assert_allclose(frame[ours], [step[theirs] for step in expected], rtol=1e-8, err_msg=ours)


@pytest.mark.parametrize("name", ["hald", "fitness"])
@pytest.mark.parametrize("key", ["maxr", "minr"])
def test_the_swaps(shared, name, key):
    table, response, values = reference(shared, name)
    result, expected = getattr(fs, key)(table, response), values[key]["value"]
    assert [(s.term, s.replaced) for s in result.steps] == [
        (step["entered"], step["removed"]) for step in expected
    ]
    assert_allclose(result.values("cp")[1:], [step["cp"] for step in expected], rtol=1e-9)


@pytest.mark.parametrize("name", ["forward", "backward"])
def test_the_whole_paths_for_hitters(shared, name):
    table, response, values = reference(shared, "hitters")
    with pytest.warns(fs.MissingRowsWarning):
        result = getattr(fs, name)(table, response, stop="never")
    for expected in values[name]["value"]:
        model = result.at(size=len(expected["model"]))
        assert model.sse == pytest.approx(expected["sse"], rel=1e-10)
        dummies = {"LeagueN": "League", "DivisionW": "Division", "NewLeagueN": "NewLeague"}
        assert set(model.terms) == {dummies.get(term, term) for term in expected["model"]}
    printed = list(values[f"{name}7_coef"]["value"].values())
    assert_allclose(result.at(size=7).params, printed, rtol=0, atol=5.1e-8)


@pytest.mark.parametrize("response", ["mpg", "logmpg"])
def test_the_glmselect_listings_for_auto_mpg(shared, response):
    table, _, values = reference(shared, "auto_mpg")
    X = table.drop(columns="mpg").assign(
        inv_weight=10000 / table.weight,
        inv_horsepower=1000 / table.horsepower,
        inv_displacement=1000 / table.displacement,
    )
    y = table.mpg if response == "mpg" else np.log(table.mpg)
    classes = ["cylinders", "year", "origin"]
    result = fs.stepwise(X, y, categorical=classes, slentry=0.05, slstay=0.05)
    n, rejected = result.n, result.declined[0]
    assert [step.term for step in result.steps] == values[f"{response}_entry_order"]["value"]
    assert rejected.term == values[f"{response}_rejected_candidate"]["value"]
    found = {theirs: result.values(ours) for ours, theirs in CRITERIA.items()} | {
        "parms": [model.p for model in result.models],
        "aic_glmselect": result.values("aic") + n + 2,
        "aicc_glmselect": result.values("aicc_glmselect"),
        "press": result.press,
        "ase": result.sse / n,
        "F_steps_1_to_6": [step.f_value for step in result.steps],
        "rejected_p": rejected.p_value,
    }
    for name, numbers in found.items():
        printed = values[f"{response}_{name}"]
        assert np.all(np.abs(np.subtract(numbers, printed["value"])) <= printed["half_unit"]), name


def run_r(script, table, folder):
    """The lines that a script prints, given the table as `d`."""
    if not shutil.which("Rscript"):
        pytest.skip("R is not installed")
    table.to_csv(folder / "d.csv", index=False)
    command = ["Rscript", "-e", f'd <- read.csv("d.csv", stringsAsFactors = TRUE); {script}']
    run = subprocess.run(command, cwd=folder, capture_output=True, text=True)
    if "there is no package called" in run.stderr:
        pytest.skip("R's leaps package is not installed")
    assert run.returncode == 0, run.stderr
    return run.stdout.splitlines()


def as_table(X, y):
    return pd.DataFrame(X).add_prefix("x").assign(y=y)


@pytest.mark.parametrize("seed", range(3))
def test_equal_to_rs_step_with_factors_and_weights(seed, tmp_path):
    rng = np.random.default_rng(seed)
    table = as_table(*gaussian(seed, 90, 14, 0.85, 6))
    table["g"], table["h"] = rng.choice(list("abcd"), 90), rng.choice(list("uvw"), 90)
    table["y"] += 1.5 * (table.g == "b")
    table["w"] = rng.uniform(0.5, 2, 90)
    script = """full <- lm(y ~ . - w, d, weights = w); null <- lm(y ~ 1, d, weights = w)
        some <- lm(y ~ x0 + x3 + x7 + x8 + h, d, weights = w); all <- formula(full)
        show <- function(first, way, k) {
          a <- step(first, all, direction = way, k = k, trace = 0)$anova
          cat(gsub(" ", "", a$Step[-1]), sprintf("%.15g", a$AIC), "\\n") }
        for (k in c(2, log(90))) { show(null, "forward", k); show(full, "backward", k)
          show(null, "both", k); show(full, "both", k); show(some, "both", k) }"""
    lines, design = iter(run_r(script, table, tmp_path)), fs.Design(table, "y", weights="w")
    for criterion in ("aic", "sbc"):
        results = [method(design, criterion=criterion) for method in (fs.forward, fs.backward)]
        for start in (None, design.terms, ["x0", "x3", "x7", "x8", "h"]):
            results.append(fs.stepwise(design, criterion=criterion, competitive=True, start=start))
        for result in results:
            words, count = next(lines).split(), len(result.steps)
            assert words[:count] == ["-+"[s.action == "enter"] + s.term for s in result.steps]
            assert_allclose(result.values(criterion), list(map(float, words[count:])), rtol=1e-10)


def test_equal_to_leaps(tmp_path):
    X, y = gaussian(4, 150, 40, 0.8, 12)
    script = """for (way in c("forward", "backward")) {
        s <- summary(leaps::regsubsets(y ~ ., d, nvmax = 40, method = way))
        for (i in 1:40) cat(sprintf("%.15g", s$rss[i]), which(s$which[i, -1]) - 1, "\\n") }"""
    rows = [line.split() for line in run_r(script, as_table(X, y), tmp_path)]
    ahead, back = fs.forward(X, y, slentry=1), fs.backward(X, y, slstay=0)
    assert chosen(ahead)[1:] + chosen(back)[-2::-1] == [tuple(map(int, row[1:])) for row in rows]
    assert_allclose([*ahead.sse[1:], *back.sse[-2::-1]], [float(r[0]) for r in rows], rtol=1e-10)
