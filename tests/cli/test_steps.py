import csv

import pytest

import fastsel as fs

X, Y = fs.datasets.cement()


@pytest.mark.parametrize("name", ["forward", "backward", "stepwise", "maxr", "minr"])
def test_each_method_prints_the_librarys_result(command, name):
    result = getattr(fs, name)(X, Y)
    assert command(f"{name} --example cement") == (0, f"{result}\n", "")
    best = command.json(f"{name} --example cement --coef")["best"]
    assert (tuple(best["terms"]), best["sse"]) == (result.best.terms, result.best.sse)


@pytest.mark.parametrize(
    ("line", "terms", "reason"),
    [
        ("forward --slentry 0.01", ["x1", "x4"], "slentry"),
        ("backward --slstay 0.5", ["x1", "x2", "x4"], "slstay"),
        ("backward --stop never --choose press", ["x1", "x2", "x4"], "no candidates"),
        ("forward --criterion 10", ["x1", "x4"], "local optimum"),
        ("stepwise --criterion aic --competitive", ["x1", "x2", "x4"], "local optimum"),
        ("stepwise --start X3,x4 --include x3 --max-steps 1", ["x1", "x3", "x4"], "step limit"),
        ("maxr --criterion sbc --max-size 3", ["x1", "x2"], "max_size"),
    ],
)
def test_options_reach_the_method(command, line, terms, reason):
    found = command.json(f"{line} --example cement")
    assert (found["best"]["terms"], found["stop_reason"]) == (terms, reason)


def test_json_lists_the_steps(command):
    found = command.json("maxr --example cement")
    swap = found["steps"][2]
    assert (swap["action"], swap["term"], swap["replaced"]) == ("swap", "x2", "x4")
    assert (found["best_step"], found["finished"], found["models"][0]["f_value"]) == (4, True, None)


def test_csv_marks_one_row_as_best_and_holds_no_live_formula(command):
    table = X.rename(columns={"x4": "=a"}).assign(y=Y).to_csv(index=False)
    out = command("stepwise data.csv --response y --slentry 0.5 --slstay 0.1 --format csv", table)[
        1
    ]
    rows = list(csv.DictReader(out.splitlines()))
    assert [row["term"] for row in rows] == ["", "'=a", "x1", "x2", "'=a"]
    assert [row["best"] for row in rows] == ["False"] * 4 + ["True"]


@pytest.mark.parametrize(
    ("line", "words"),
    [
        ("forward --slentry 5", "--slentry must be a number from 0 to 1"),
        ("forward --slentry 0.1 --criterion aic", "cannot go with --criterion"),
        ("forward --slstay 0.1", "unrecognized arguments: --slstay"),
        ("stepwise --competitive", "--competitive needs a criterion"),
        ("stepwise --start x9", "--start: there is no term 'x9'"),
    ],
)
def test_bad_options_are_named_as_flags(command, line, words):
    assert words in command.refusal(f"{line} --example cement")
