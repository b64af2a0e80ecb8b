"""The average and shapley commands, and --checkpoint."""

import io

import pandas as pd
from numpy.testing import assert_allclose

import fastsel as fs


def test_average_gives_what_the_library_gives(command, hald):
    found = command.json("average --example cement --g 20 --model-prior beta-binomial,2,3 --top 3")
    expected = fs.model_average(hald, "y", g=20, model_prior=("beta-binomial", 2, 3), top=3)
    assert_allclose(list(found["inclusion"].values()), expected.inclusion)
    assert_allclose(list(found["coef_sd"].values()), expected.coef_sd)
    assert_allclose([model["probability"] for model in found["models"]], expected.probabilities)
    assert_allclose(found["best"]["sse"], expected.best.sse)
    sparse = command.json("average --example cement --model-prior 0.1 --criterion aic")
    expected = fs.model_average(hald, "y", model_prior=0.1, criterion="aic")
    assert_allclose(list(sparse["coef"].values()), expected.coef)


def test_shapley_splits_the_r2_of_the_full_model(command):
    found = command.json("shapley --example cement --include x1")
    assert_allclose(sum(found["values"].values()) + found["forced_r2"], found["best"]["r2"])
    assert_allclose(found["best"]["sse"], 47.8636, 1e-5)


def test_names_stay_text_in_a_csv_and_every_form_prints(command, hald, tmp_path):
    content = hald.rename(columns={"x1": "=1+1"}).to_csv(index=False)
    for method in ("average", "shapley"):
        _, out, _ = command(f"{method} data.csv --response y --format csv", content)
        assert pd.read_csv(io.StringIO(out))["term"].tolist() == ["'=1+1", "x2", "x3", "x4"]
        status, out, _ = command(f"{method} data.csv --response y --coef --plot {method}.png")
        assert (status, "Model for y" in out) == (0, True)
        assert (tmp_path / f"{method}.png").stat().st_size


def test_a_sum_that_runs_out_of_time_says_how_to_go_on(command):
    line = (
        "shapley --example diabetes-quadratic --time-limit 0.05 --checkpoint run.npz --predictors"
    )
    names = ",".join(fs.datasets.diabetes(quadratic=True)[0].columns[:40])
    status, out, err = command(f"{line} '{names}'")
    assert (status, out, err.count("\n")) == (1, "", 1)
    assert "checkpoint" in err
    assert "left as it is" in command.refusal("best --example cement --checkpoint run.npz")
