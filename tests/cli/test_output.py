import csv

import pytest

import fastsel as fs

X, Y = fs.datasets.cement()


def test_the_table_is_the_librarys(command):
    assert command("best --example cement") == (0, f"{fs.best_subsets(X, Y)}\n", "")


def test_coef_adds_the_best_models_summary_to_the_table(command):
    assert fs.best_subsets(X, Y).best.summary() in command("best --example cement --coef")[1]


def test_json_gives_the_best_model_and_its_coefficients(command):
    found = command.json("best --example cement --criterion sbc --coef")
    best = found["best"]
    assert (best["terms"], found["proved"], found["notes"]) == (["x1", "x2"], True, [])
    assert (best["sse"], best["intercept"]) == pytest.approx((57.9045, 52.5773), abs=1e-4)
    assert list(best["coef"].values()) == pytest.approx([1.4683, 0.6623, 0, 0], abs=1e-4)
    assert found["models"][2]["coef"] == pytest.approx(best["coef"], rel=1e-12)


def test_json_has_null_for_an_infinite_criterion(command):
    best = command.json("best data.csv --response y", X.assign(y=X.x1).to_csv(index=False))["best"]
    assert (best["terms"], best["sse"], best["aic"]) == (["x1"], 0, None)


def test_a_search_cut_short_is_not_proved(command):
    found = command.json("top --example diabetes-quadratic --method enumerate --time-limit 0.01")
    assert not found["proved"]
    assert found["models"][0]["gap"] > 0


def test_csv_has_a_row_for_each_model_and_marks_the_best(command):
    rows = list(csv.DictReader(command("best --example cement --format csv")[1].splitlines()))
    assert [float(row["sse"]) for row in rows] == list(fs.best_subsets(X, Y).sse)
    assert [row["terms"] for row in rows if row["best"] == "True"] == ["x1, x2, x4"]


def test_a_long_list_is_not_ranked_again_for_each_row(command, monkeypatch):
    calls, best_by = [], fs.Subsets.best_by
    monkeypatch.setattr(fs.Subsets, "best_by", lambda *given: calls.append(1) or best_by(*given))
    assert len(command("top --example diabetes --top 500 --format csv")[1].splitlines()) == 501
    assert len(calls) == 1


def test_csv_never_holds_a_live_formula(command):
    table = X.set_axis(["=1+1", "@a", "b;=2", "-c"], axis=1).assign(y=Y)
    out = command("best data.csv --response y --format csv --coef", table.to_csv(index=False))[1]
    header, *rows = csv.reader(out.splitlines())
    assert header[-4:] == ["'=1+1", "'@a", "b;'=2", "'-c"]
    assert [row[1] for row in rows[1:3]] == ["'-c", "'=1+1, @a"]


def test_a_warning_is_one_plain_line(command):
    table = X.assign(y=Y.mask(Y < 73))
    status, _, err = command("best data.csv --response y", table.to_csv(index=False))
    assert (status, err) == (
        0,
        "fastsel: warning: dropped 1 of 13 rows for missing values in 'y'\n",
    )
