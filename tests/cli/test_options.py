import io
import os
import subprocess
import sys

import pytest

import fastsel as fs
from fastsel.cli import main
from fastsel.cli.methods import METHODS

X, Y = fs.datasets.cement()
CEMENT = X.assign(y=Y)


@pytest.mark.parametrize(
    ("flags", "keywords"),
    [
        ("", {}),
        ("--nbest 2 --method enumerate", {"nbest": 2, "method": "enumerate"}),
        ("--criterion sbc", {"criterion": "sbc"}),
        ("--criterion 30", {"criterion": 30}),
        ("--criterion cp --sigma2 900", {"criterion": "cp", "sigma2": 900}),
        ("--predictors x1,x3 --predictors x4", {"predictors": ["x1", "x3", "x4"]}),
        ("--ignore x2", {"predictors": ["x1", "x3", "x4"]}),
        ("--categorical x1", {"categorical": "x1"}),
        ("--groups g=x1,x3 --include g", {"groups": {"g": ["x1", "x3"]}, "include": "g"}),
        ("--no-intercept", {"intercept": False}),
        ("--weights x3", {"weights": "x3"}),
        ("--frequencies x3", {"frequencies": "x3"}),
        ("--include 'X3, x4' --exclude x1", {"include": ["x3", "x4"], "exclude": "x1"}),
        ("--min-size 1 --max-size 2", {"min_size": 1, "max_size": 2}),
        ("--at-most-one x1,x2 --at-most-one x3,x4", {"at_most_one": [[0, 1], [2, 3]]}),
        ("--requires x1=x3 --requires X1=x4", {"requires": {"x1": ["x3", "x4"]}}),
        ("--threads 1 --time-limit 60 --no-progress", {}),
    ],
)
def test_options_mean_what_the_keywords_mean(command, flags, keywords):
    found = command.json(f"best --example cement {flags}")
    expected = fs.best_subsets(CEMENT, "y", **keywords)
    assert tuple(found["best"]["terms"]) == expected.best.terms
    assert [model["sse"] for model in found["models"]] == pytest.approx(expected.sse)


def test_top_lists_the_best_first(command):
    models = command.json("top --example hald --top 2 --criterion sbc")["models"]
    assert [model["terms"] for model in models] == [["x1", "x2"], ["x1", "x2", "x4"]]


@pytest.mark.parametrize("name", ["diabetes", "diabetes-quadratic", "diabetes_quadratic"])
def test_diabetes_examples_start_with_bmi_and_ltg(command, name):
    assert command.json(f"top --example {name} --max-size 2")["best"]["terms"] == ["bmi", "ltg"]


def test_only_given_options_reach_the_library(command, monkeypatch):
    seen = {}

    def spy(table, response, **options):
        seen.update(options)
        return fs.best_subsets(table, response)

    monkeypatch.setitem(METHODS, "best", METHODS["best"]._replace(function=spy))
    command("best --example cement --max-nodes 5 --method any --progress")
    assert seen == {"max_nodes": 5, "method": "any", "progress": True, "predictors": list(X)}


@pytest.mark.parametrize(
    ("flags", "terms"),
    [
        ("--include 'size, net'", ["size, net"]),
        ("""--include '"size, net",a=b'""", ["size, net", "a=b"]),
        ("--include a=b --requires 'a=b=size, net'", ["size, net", "a=b"]),
        ("--include AGE", ["AGE"]),
        ("--include age", ["age"]),
    ],
)
def test_awkward_names_are_reachable(command, flags, terms):
    table = CEMENT.set_axis(["size, net", "a=b", "age", "AGE", "Heat Out"], axis=1)
    found = command.json(f"best data.csv --response 'heat out' {flags}", table.to_csv(index=False))
    assert found["models"][0]["terms"] == terms


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("", "METHOD"),
        ("bset", "invalid choice"),
        ("best", "either a FILE or --example"),
        ("best absent.csv --response y", "cannot read 'absent.csv'"),
        ("best . --response y", "cannot read '.'"),
        ("best data.csv", "--response is required"),
        ("best data.csv --example cement", "either a FILE or --example"),
        ("best --example cment", "did you mean 'cement'"),
        ("best --example cement --sep ';'", "--sep is for a file"),
        ("best --example cement --top 3", "--top"),
        ("best --example cement --nbest two", "--nbest"),
        ("best --example cement --nbest 0", "--nbest must be"),
        ("best --example cement --method guess", "--method must be"),
        ("best --example cement --criterion bic", "'sbc'"),
        ("best --example cement --response z", "--response: there is no column 'z'"),
        ("best --example cement --include max_size", "--include: there is no term 'max_size'"),
        ("best --example cement --requires x1", "--requires takes the form"),
        ("best --example cement --include x1,x2 --max-size 1", "--max-size is 1, but --include"),
        ("best data.csv --response y --missing raise", "--missing is raise"),
    ],
)
def test_bad_input_exits_2_with_one_line(command, line, cause):
    assert cause in command.refusal(line, CEMENT.mask(CEMENT == 7).to_csv(index=False))


@pytest.mark.parametrize("method", METHODS)
def test_help_lists_the_options(capsys, method):
    with pytest.raises(SystemExit, match="0"):
        main([method, "--help"])
    assert "--include NAMES" in capsys.readouterr().out


def test_a_dash_reads_standard_input(command, monkeypatch):
    piped = io.TextIOWrapper(io.BytesIO(CEMENT.to_csv(index=False).encode()))
    monkeypatch.setattr(sys, "stdin", piped)
    assert command.json("best - --response y") == command.json("best --example cement")


def test_ctrl_c_exits_130_quietly(command, monkeypatch):
    def interrupt(*_, **__):
        raise KeyboardInterrupt

    monkeypatch.setitem(METHODS, "best", METHODS["best"]._replace(function=interrupt))
    assert command("best --example cement") == (130, "", "")


def test_a_closed_pipe_is_quiet():
    reader, writer = os.pipe()
    os.close(reader)
    line = [sys.executable, "-m", "fastsel", "best", "--example", "cement"]
    with os.fdopen(writer) as pipe:
        done = subprocess.run(line, stdout=pipe, stderr=subprocess.PIPE, text=True)
    assert (done.returncode, done.stderr) == (141, "")
