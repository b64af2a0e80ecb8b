"""Formulas, cross-validation and plots at the command line."""

import io

import numpy as np
import pandas as pd
import pytest

import fastsel as fs
from fastsel.cli.methods import METHODS


@pytest.fixture
def table(frame, command):
    rows = frame.rename(columns={"a": "Floor Area"}).assign(site=np.arange(30) % 3 + 1)
    rows.assign(id=[f"n{row}" for row in range(30)]).to_csv("data.csv", index=False)
    return rows


@pytest.mark.parametrize(
    ("flags", "formula", "options"),
    [
        ("'y ~ . - id'", "y ~ .", {}),
        ("'y ~ .' --ignore id,site", "y ~ . - site", {}),
        ("'Y ~ floor_area * G'", "y ~ `Floor Area` * g", {}),
        ("'I(2 * y) ~ b * c' --include 'c : b'", "I(2 * y) ~ b * c", {"include": "b:c"}),
        ("'y ~ b*c' --hierarchy --include b:c", "y ~ b*c", {"include": "b:c", "hierarchy": True}),
        ("'y ~ bs(B, df=4) + c' --include 'bs(B, df=4)'", "y ~ bs(b, df=4) + c", {"include": 0}),
        ("'y ~ b + c + g' --groups bc=b,c", "y ~ b + c + g", {"groups": {"bc": ["b", "c"]}}),
    ],
)
def test_a_formula_is_the_librarys(command, table, flags, formula, options):
    models = command.json(f"best data.csv --formula {flags}")["models"]
    assert [m["sse"] for m in models] == pytest.approx(
        fs.best_subsets(formula, table, **options).sse
    )


def test_only_the_columns_of_a_formula_are_checked_and_c_declares_a_factor(command, table):
    content = table.assign(b=["1", "2", "3+"] * 10).to_csv(index=False)
    assert command.json("best data.csv --formula 'y ~ c + C(b)'", content)["n"] == 30
    assert "'b' holds numbers, but also '3+'" in command.refusal("best data.csv --formula 'y ~ b'")


@pytest.mark.parametrize("name", [name for name in METHODS if METHODS[name].predicts])
def test_every_method_is_cross_validated_and_plotted(command, table, name, tmp_path):
    found = command.json(f"{name} data.csv --response y --ignore id --cv 5 --seed 3 --plot cv.png")
    expected = fs.cross_validate(METHODS[name].function, table, "y", folds=5, seed=3)
    assert [model["error"] for model in found["models"]] == pytest.approx(expected.errors)
    assert found["one_se"]["terms"] == list(expected.one_se.terms)
    assert list(found["best"]["coef"].values()) == pytest.approx(expected.best.coef)
    assert (tmp_path / "cv.png").read_bytes().startswith(b"\x89PNG")


@pytest.mark.parametrize("layout", ["table", "csv", "json"])
def test_a_validated_average_is_written_with_its_slopes(command, layout):
    status, printed, _ = command(f"average --example cement --cv 4 --coef --format {layout}")
    assert (status, "standard-error rule" in printed) == (0, False)
    assert f"{fs.model_average(*fs.datasets.cement()).coef[0]:.8f}"[:5] in printed


@pytest.mark.parametrize(
    ("line", "choices"),
    [
        ("best --plot-kind errors", "'criterion'"),
        ("best --cv --plot-kind map", "'errors'"),
        ("lasso --t 1 --plot-kind map", "'residuals'"),
        ("average --plot-kind map", "'inclusion'"),
    ],
)
def test_a_wrong_kind_of_plot_is_refused_before_the_file_is_read(command, line, choices):
    refusal = command.refusal(f"{line} absent.csv --response y --plot p.png")
    assert "--plot-kind must be one of" in refusal
    assert choices in refusal


@pytest.mark.parametrize(
    ("flags", "options"),
    [("--cv", {}), ("--cv SITE", {"folds": "site"}), ("--validation .3", {"validation": 0.3})],
)
def test_the_folds_may_be_a_column_or_one_share(command, table, flags, options):
    line = f"forward data.csv --response y --ignore id {flags}"
    expected = fs.cross_validate(fs.forward, table, "y", **options)
    assert command(line)[1] == f"{expected}\n"
    rows = pd.read_csv(io.StringIO(command(f"{line} --format csv --coef")[1]))
    assert rows.index[rows.best].tolist() == [expected.best_index]
    assert rows.index[rows.one_se].tolist() == [expected.one_se_index]


@pytest.mark.parametrize(
    ("flags", "title"),
    [
        ("best", "Adj R2 by size"),
        ("top --plot-kind cp", "Mallows"),
        ("lasso --t 9", "coefficients"),
    ],
)
def test_a_plot_is_saved_beside_the_printed_result(command, tmp_path, flags, title):
    line = f"{flags} --example cement"
    assert command(f"{line} --plot p.svg")[:2] == (
        0,
        command(line.replace("--plot-kind cp", ""))[1],
    )
    assert title in (tmp_path / "p.svg").read_text()


@pytest.mark.parametrize(
    ("flags", "cause"),
    [
        ("--formula 'y ~ x1' --response y", "cannot go with --response"),
        ("--formula 'y ~ x9'", "--formula: there is no column 'x9'"),
        ("--formula 'y ~ x1 +'", "--formula: cannot read"),
        ("--formula 'y ~ x1' --include x2", "--include: there is no term 'x2'"),
        ("--cv 1", "--cv must be a whole number of at least 2"),
        ("--cv 14", "--cv is 14, but there are only 13 rows"),
        ("--cv ten", "--cv: there is no column 'ten'"),
        ("--cv --validation 0.2", "cannot go with --cv"),
        ("--validation 2", "--validation must be a share"),
        ("--seed 1", "--seed needs --cv"),
        ("--plot p.doc", "must end in one of '.png'"),
        ("--plot absent/p.png", "no folder 'absent'"),
        ("--plot-kind map", "needs --plot"),
    ],
)
def test_bad_options_are_refused(command, flags, cause):
    assert cause in command.refusal(f"best --example cement {flags}")


def test_hitters_from_the_raw_file_to_a_plot(command, shared, tmp_path):
    file = shared / "reference" / "hitters.csv"
    found = command.json(f"best {file} --response Salary --cv --plot hitters.pdf")
    assert (found["n"], found["dropped"], (tmp_path / "hitters.pdf").exists()) == (263, 59, True)
    six = ["AtBat", "Hits", "Walks", "CRBI", "Division", "PutOuts"]
    assert found["models"][6]["terms"] == six


def test_a_file_taken_for_the_folds_is_pointed_out(command):
    assert "put the file before --cv" in command.refusal("best --cv data.csv --response y")
