"""A file read in chunks gives the result of the whole."""

import io
import sys

import numpy as np
import pandas as pd
import pytest
from checks import peak_bytes
from problems import gaussian

from fastsel.cli import inputs


@pytest.fixture
def table():
    """Later rows bring new levels, and show that "code" and "dose" are text."""
    X, y = gaussian(0, 120, 2)
    rows = pd.DataFrame({"a": X[:, 0], "b": X[:, 1], "g": np.repeat(list("zyxw"), 30), "y": y})
    rows["code"] = ["01", "1", "10"] * 30 + ["K2", "2", "10"] * 10
    rows["dose"] = ["5 mg", "10 mg"] * 35 + ["placebo", "5 mg"] * 25
    rows.loc[:24, "g"], rows.loc[77, "a"] = None, np.nan
    return rows


def save(table, name):
    table.to_csv(name, index=False) if name.endswith("csv") else table.to_parquet(name)


@pytest.mark.parametrize("name", ["data.csv", "data.parquet"])
@pytest.mark.parametrize(
    "flags", ["--response y --categorical code", "--formula 'Y ~ a * G + C(code) + dose'"]
)
def test_levels_and_types_are_those_of_the_whole_file(command, table, name, flags):
    save(table, name)
    line = f"best {name} {flags} --min-size 4"
    whole, streamed = command.json(line), command.json(f"{line} --chunk-rows 20")
    assert list(streamed["best"]["coef"]) == list(whole["best"]["coef"])
    assert streamed["best"]["coef"] == pytest.approx(whole["best"]["coef"])
    assert (streamed["n"], streamed["notes"]) == (94, whole["notes"])
    assert command(f"{line} --chunk-rows 20")[2].count("dropped 26 of 120 rows") == 1


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        (lambda text: text + "oops,1,w,1\n", "'a' holds numbers, but also 'oops'"),
        (lambda text: text + "1,1,w,oops\n", "'oops'"),
        (lambda text: text + "1,1,W,1\n", "both 'w' and 'W'"),
        (lambda text: text + "1,1,w\n", "line 122 has 3 cells"),
        (
            lambda text: text + "Total,1,,1\n\n",
            "line 122 holds totals, not data; leave it out with",
        ),
    ],
)
def test_a_fault_in_the_last_row_is_refused(command, table, change, cause):
    content = change(table[["a", "b", "g", "y"]].to_csv(index=False))
    assert cause in command.refusal("best data.csv --response y --chunk-rows 50", content)


def test_standard_input_is_streamed_unless_it_would_have_to_be_read_twice(
    command, table, monkeypatch
):
    def pipe():
        monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(table.to_csv().encode())))

    pipe()
    assert command.json("best - --formula 'y ~ a + b' --chunk-rows 9")["n"] == 119
    pipe()
    line = "best - --formula 'y ~ C(code)' --chunk-rows 9 --row-names"
    assert "'code' starts as numbers and turns to text" in command.refusal(line)


@pytest.mark.parametrize("name", ["data.csv", "data.parquet"])
def test_a_large_file_is_streamed_unasked_unless_its_rows_are_needed(command, monkeypatch, name):
    X, y = gaussian(0, 40_000, 9)
    save(pd.DataFrame(X).add_prefix("x").assign(y=y), name)
    line = f"forward {name} --response y"
    whole = command.json(line)
    in_memory = peak_bytes(lambda: command(line))
    monkeypatch.setattr(inputs, "_LARGEST_READ_WHOLE", 100_000)
    monkeypatch.setattr(inputs, "_BYTES_A_CHUNK", 300_000)
    assert command.json(line)["best"]["coef"] == pytest.approx(whole["best"]["coef"])
    assert "PRESS needs the rows" in command(f"{line} --coef")[1]
    assert name != "data.csv" or peak_bytes(lambda: command(line)) < in_memory / 2
    assert command.json(f"{line} --cv")["n"] == 40_000
    assert "cannot go with --chunk-rows" in command.refusal(f"{line} --cv --chunk-rows 9")
    monkeypatch.setattr(inputs, "available_bytes", lambda: 1_000_000)
    assert "too many to read whole" in command.refusal(f"{line} --cv")
