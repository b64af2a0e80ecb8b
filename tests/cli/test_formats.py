"""Workbooks and the binary formats give the result of the CSV file."""

import sys
from datetime import date

import openpyxl
import pandas as pd
import pyreadstat
import pytest

WRITERS = {
    "tsv": lambda table, name: table.to_csv(name, sep="\t", index=False),
    "xlsx": lambda table, name: table.to_excel(name, index=False),
    "PARQUET": pd.DataFrame.to_parquet,
    "feather": pd.DataFrame.to_feather,
    "dta": lambda table, name: table.to_stata(name, write_index=False),
    "xpt": pyreadstat.write_xport,
    "sas7bdat": getattr(pyreadstat, "write_sas7bdat", None),
    "sav": pyreadstat.write_sav,
}


@pytest.fixture
def table(frame):
    frame.loc[0, "a"], frame.loc[1, "g"], frame.loc[2:9, "b"] = None, None, 0.0
    return frame.round(5)


@pytest.fixture
def expected(command, table):
    return fit(command, "data.csv", table.to_csv(index=False))


def fit(command, arguments, content=None):
    found = command.json(f"best {arguments} --response Y", content)
    return found["n"], found["best"]["terms"], [round(m["sse"], 6) for m in found["models"]]


def grid(table):
    return [list(table), *table.astype(object).where(table.notna(), None).to_numpy().tolist()]


def save(**sheets):
    book = openpyxl.Workbook()
    book.remove(book.active)
    for name, rows in sheets.items():
        sheet = book.create_sheet(name)
        for row in rows:
            sheet.append(row)
    book.save("data.xlsx")


def as_text(rows, mark, step=1):
    return [
        [str(c).replace(".", mark) if isinstance(c, float) and not i % step else c for c in row]
        for i, row in enumerate(rows)
    ]


@pytest.mark.parametrize("suffix", [suffix for suffix, write in WRITERS.items() if write])
def test_every_format_gives_the_result_of_the_csv(command, table, expected, suffix):
    WRITERS[suffix](table, f"data.{suffix}")
    assert fit(command, f"data.{suffix}") == expected


@pytest.mark.parametrize("suffix", list(WRITERS)[1:])
def test_a_file_that_is_not_what_its_name_says_is_refused(command, tmp_path, suffix):
    (tmp_path / f"data.{suffix}").write_text("a,y\n1,2\n" * 200)
    assert "cannot read" in command.refusal(f"best data.{suffix} --response y")
    assert "No such file" in command.refusal(f"best absent.{suffix} --response y")


SHEETS = {
    "title and offset": lambda rows: [["Survey"], [], *([None, *row] for row in rows)],
    "empty rows": lambda rows: [*rows[:5], [], [" "], *rows[5:]],
    "numbers as text": lambda rows: as_text(rows, "."),
    "some numbers as text, with commas": lambda rows: as_text(rows, ",", 2),
    "marks of a missing value": lambda rows: [["." if c is None else c for c in r] for r in rows],
    "error cells": lambda rows: [["#DIV/0!" if c is None else c for c in r] for r in rows],
    "line break in a name": lambda rows: [[f"{name}\n" for name in rows[0]], *rows[1:]],
}


@pytest.mark.parametrize("change", SHEETS.values(), ids=SHEETS)
def test_a_sheet_as_people_keep_it_reads_like_the_clean_one(command, table, expected, change):
    notes = [["Read me"], ["Saved", date(2024, 1, 2)], ["Version", 3], ["y", "the response"]]
    save(notes=notes, data=change(grid(table)), empty=[])
    assert fit(command, "data.xlsx") == expected


def test_one_of_several_sheets_of_data_must_be_chosen(command, table, expected):
    save(Old=grid(table[:12]), New=grid(table))
    assert "'Old', 'New' all hold data; choose one with --sheet" in command.refusal(
        "best data.xlsx --response y"
    )
    assert fit(command, "data.xlsx --sheet new") == expected
    assert "no sheet 'x'" in command.refusal("best data.xlsx --response y --sheet x")


@pytest.mark.parametrize(
    ("change", "option"),
    [
        (lambda rows: [["Saved by", "me"], [], *rows], "--skip-rows 2"),
        (lambda rows: [list("ABCDE"), *rows], "--skip-rows 1"),
        (lambda rows: [rows[0], ["m", "kg", "-", None, "$"], *rows[1:]], "--label-rows 1"),
        (lambda rows: [*rows, [], ["Mean", 1, 2, None, 3]], "--skip-footer 1"),
    ],
)
def test_a_doubtful_sheet_names_the_option(command, table, expected, change, option):
    save(data=change(grid(table)))
    assert option.split()[0] in command.refusal("best data.xlsx --response y")
    assert fit(command, f"data.xlsx {option}") == expected


def test_text_that_may_hold_thousands_is_not_guessed_at(command):
    save(data=[["x", "y"], ["1.200", 1.5], ["2.500", 2], [900, 4.5], [800, 1]])
    assert "--thousands" in command.refusal("best data.xlsx --response y")
    assert fit(command, "data.xlsx --thousands .") == fit(
        command, "data.csv", "x,y\n1200,1.5\n2500,2\n900,4.5\n800,1"
    )


def test_value_labels_make_a_factor_only_if_every_value_has_one(command, table, expected):
    coded = table.assign(g=table.g.map({"low": 1, "mid": 2, "top": 3}), a=table.a.fillna(99))
    labels = {"g": {1: "low", 2: "mid", 3: "top"}, "a": {99: "refused"}}
    pyreadstat.write_dta(coded, "data.dta", variable_value_labels=labels)
    warnings = command("best data.dta --response y")[2]
    assert "99 is labelled 'refused'" in warnings
    assert "by their value labels: 'g'" in warnings
    assert fit(command, "data.dta --na-values refused") == expected
    assert fit(command, "data.dta --na-values 99") == expected
    plain = fit(command, "data.csv", coded.to_csv(index=False))
    assert fit(command, "data.dta --no-value-labels") == plain


def test_typed_columns_that_are_not_text_keep_their_meaning(command, table, expected):
    odd = table.assign(day=date(2024, 1, 2), c=table.c.astype(str), g=table.g.astype("category"))
    odd.to_parquet("data.parquet")
    assert "'day' is of type date" in command.refusal("best data.parquet --response y")
    assert fit(command, "data.parquet --ignore day") == expected


def test_an_option_for_another_kind_of_file_is_refused(command):
    assert "--sep does not apply" in command.refusal("best data.xlsx --response y --sep ,")


def test_a_missing_reader_is_one_line(command, table, monkeypatch):
    pyreadstat.write_xport(table, "data.xpt")
    monkeypatch.setitem(sys.modules, "pyreadstat", None)
    assert "pip install pyreadstat" in command.refusal("best data.xpt --response y")
