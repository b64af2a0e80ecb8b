import csv

import pytest

import fastsel as fs

X, Y = fs.datasets.diabetes()


@pytest.mark.parametrize(
    ("line", "function", "options"),
    [
        ("lars", fs.lars, {}),
        ("lars --criterion cp --refit", fs.lars, {"criterion": "cp", "refit": True}),
        ("lasso", fs.lasso_path, {}),
        ("lasso --alphas 1,5 --alphas 2", fs.lasso_path, {"alphas": [5, 2, 1]}),
        (
            "lasso --n-alphas 5 --solver descent",
            fs.lasso_path,
            {"n_alphas": 5, "solver": "descent"},
        ),
        (
            "lasso --no-standardize --max-size 4",
            fs.lasso_path,
            {"standardize": False, "max_size": 4},
        ),
        (
            "lasso --include AGE --exclude ltg --penalty-factors BMI=3,map=0.5",
            fs.lasso_path,
            {"include": "age", "exclude": "ltg", "penalty_factors": {"bmi": 3, "map": 0.5}},
        ),
    ],
)
def test_a_path_is_the_librarys(command, line, function, options):
    path = function(X, Y, **options)
    assert command(f"{line} --example diabetes") == (0, f"{path}\n", "")
    found = command.json(f"{line} --example diabetes --coef")
    assert (tuple(found["best"]["terms"]), found["best"]["sse"]) == (path.best.terms, path.best.sse)
    assert [model["alpha"] for model in found["models"]] == path.alphas.tolist()
    assert [step["term"] for step in found["steps"]] == [step.term for step in path.steps]


@pytest.mark.parametrize(
    ("line", "options"), [("--alpha 5", {"alpha": 5}), ("--t 50 --solver qp", {"t": 50})]
)
def test_alpha_or_t_gives_one_model(command, line, options):
    model, line = fs.lasso(X, Y, **options), f"lasso --example diabetes {line}"
    best = command.json(line)["best"]
    assert tuple(best["terms"]) == model.terms
    assert (best["sse"], best["alpha"]) == pytest.approx((model.sse, model.alpha))
    assert list(best["coef"].values()) == pytest.approx(model.coef)
    assert "Duality gap" in command(line)[1]
    [row] = csv.DictReader(command(f"{line} --format csv --coef")[1].splitlines())
    assert (row["best"], float(row["bmi"])) == ("True", pytest.approx(model.params["bmi"]))


def test_csv_marks_one_knot_as_best_and_holds_no_live_formula(command):
    table = X.rename(columns={"hdl": "=a"}).assign(y=Y).to_csv(index=False)
    out = command("lasso data.csv --response y --format csv", table)[1]
    rows = list(csv.DictReader(out.splitlines()))
    assert (rows[10]["removed"], rows[11]["entered"]) == ("'=a", "'=a")
    assert [row["best"] for row in rows] == ["False"] * 11 + ["True", "False"]


@pytest.mark.parametrize(
    ("line", "words"),
    [
        ("lasso --alpha 1 --t 1", "--alpha gives one model, so it cannot go with --t"),
        ("lasso --t 1 --criterion aic", "--t gives one model, so it cannot go with --criterion"),
        ("lasso --alpha -1", "--alpha must be a number of at least 0"),
        ("lasso --alphas 1;2", "--alphas: '1;2' is not numbers between commas"),
        ("lasso --alphas 1,nan", "each of --alphas must be"),
        ("lasso --solver qp", "--solver 'qp' is for one bound, --t"),
        ("lasso --alpha 1 --solver qp", "give --t in place of --alpha"),
        ("lasso --penalty-factors 2", "--penalty-factors takes the form NAME=NUMBER"),
        ("lasso --penalty-factors bmj=2", "--penalty-factors: there is no term 'bmj'"),
        ("lars --alpha 1", "unrecognized arguments"),
    ],
)
def test_bad_options_are_named_as_flags(command, line, words):
    assert words in command.refusal(f"{line} --example diabetes")


def test_a_solver_that_does_not_converge_prints_no_model(command):
    status, out, err = command("lasso --example diabetes --max-iter 3")
    assert (status, out) == (1, "")
    assert err == "fastsel: error: the homotopy did not converge within --max-iter = 3\n"
