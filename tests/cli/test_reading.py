import re

import numpy as np
import pytest

from fastsel.cli.figures import read_figures
from fastsel.cli.reader import read_chunks

CLEAN = """\
zone,area,temp,price
North,1200,1.5,210.5
South,950,-2.25,150.25
West,1810,0.5,305.75
North,2400,,410.5
South,1320,3.75,220.5
West,800,-1.5,118.25
North,1500,2.5,280.75
South,2100,0.25,330.5
West,1650,4.5,301.25
"""
HEADER, *ROWS = CLEAN.splitlines()
EUROPEAN = CLEAN.replace(",", ";").replace(".", ",")
GROUPED = re.sub(r";(\d)(\d{3});", r";\1.\2;", EUROPEAN)
BEST = "best data.csv --response price"


def labelled(heading):
    return "\n".join([heading + HEADER, *(f"{i},{row}" for i, row in enumerate(ROWS))])


SAME = {
    "semicolons and decimal commas": EUROPEAN,
    "quoted decimal commas": re.sub(r"(-?\d+)\.(\d+)", r'"\1,\2"', CLEAN),
    "tabs": CLEAN.replace(",", "\t"),
    "byte-order mark": "\ufeff" + CLEAN,
    "CRLF": CLEAN.replace("\n", "\r\n"),
    "CR": CLEAN.replace("\n", "\r"),
    "empty rows": "\n" + CLEAN.replace("\n", "\n,,,\n\n"),
    "trailing empty columns": CLEAN.replace("\n", ",,\n"),
    "trailing commas below the header": HEADER + "\n" + ",\n".join(ROWS),
    "leading empty column": "".join(f",{line}\n" for line in CLEAN.splitlines()),
    "title": "House prices\n\n" + CLEAN,
    "padded title": "House prices,,,\n" + CLEAN,
    "Excel's separator line": "sep=;\n" + EUROPEAN,
    "spaces around cells": CLEAN.replace(",", " , "),
    "capitals in the response": CLEAN.replace("price", "PRICE"),
    "SAS's missing value": CLEAN.replace(",,", ",.,"),
    "SAS's missing value with decimal commas": EUROPEAN.replace(";;", ";.;"),
    "R's missing value": CLEAN.replace(",,", ",NA,"),
    "typeset minus": CLEAN.replace("-", "−"),
    "a sheet's error": CLEAN.replace(",,", ",#DIV/0!,"),
    "no-break spaces between thousands": GROUPED.replace(".", "\xa0"),
    "thousands commas and decimals": re.sub(r",(\d)(\d{3}),", r',"\1,\2.00",', CLEAN),
    "thousands points and decimals": re.sub(r";(\d)(\d{3});", r";\1.\2,00;", EUROPEAN),
    "dollars": re.sub(r"(\d{3}\.)", r"$\1", CLEAN),
    "euros": re.sub(r"(\d)\n", "\\1\xa0€\n", EUROPEAN),
    "full-width digits": CLEAN.replace("-2.25", "－２．２５"),
    "pandas index": labelled(","),
    "R row names": labelled('"",'),
    "pandas index saved twice": labelled("Unnamed: 0,"),
}

SETTLED = {
    "cp1252": (CLEAN.replace("South", "Süd").encode("cp1252"), "--encoding cp1252"),
    "utf-16": (CLEAN.encode("utf-16"), "--encoding utf-16"),
    "spaces between cells": (CLEAN.replace(",,", ",.,").replace(",", "  "), "--sep space"),
    "title with a comma": ("Prices, 2024\n" + CLEAN, "--skip-rows 1"),
    "title in two cells": ("Prices,2024,,\n" + CLEAN, "--skip-rows 1"),
    "row of units": (CLEAN.replace("price\n", "price\n,m2,C,$\n"), "--label-rows 1"),
    "note below": (CLEAN + "Source: a survey\n", "--skip-footer 1"),
    "totals": (CLEAN + "Total,13730,9.25,2328.25\n", "--skip-footer 1"),
    "short header": (labelled(""), "--row-names"),
    "thousands points": (GROUPED, "--thousands ."),
    "thousands commas": (re.sub(r",(\d)(\d{3}),", r',"\1,\2",', CLEAN), "--thousands ,"),
    "thousands spaces": (GROUPED.replace(".", " "), "--thousands space"),
    "own missing value": (CLEAN.replace(",,", ",?,"), "--na-values ?"),
}


def fit(found):
    return found["n"], [model["sse"] for model in found["models"]], found["best"]["terms"]


@pytest.mark.parametrize("content", SAME.values(), ids=SAME)
def test_a_file_as_people_save_it_reads_like_the_clean_one(command, content):
    assert command.json(BEST, content) == command.json(BEST, CLEAN)


@pytest.mark.parametrize(("content", "option"), SETTLED.values(), ids=SETTLED)
def test_a_doubtful_file_is_refused_with_the_option_that_settles_it(command, content, option):
    assert option.split()[0] in command.refusal(BEST, content)
    assert fit(command.json(f"{BEST} {option}")) == fit(command.json(BEST, CLEAN))


@pytest.mark.parametrize(
    ("content", "options", "cause"),
    [
        ("", "", "is empty"),
        (HEADER, "", "no rows"),
        (CLEAN.replace("temp", "area "), "", "more than one column is named 'area'"),
        (CLEAN.replace("temp", ""), "", "line 2 has 4 cells"),
        (CLEAN.replace("950,", "950,1,"), "", "line 3 has 5 cells"),
        (CLEAN.replace("950,", ""), "", "line 3 has 3 cells"),
        (CLEAN.replace("301.25", '"301.25'), "", "quote open"),
        (CLEAN.replace("950", "95O"), "", "'area' holds numbers, but also '95O'"),
        (CLEAN.replace("-2.25", "(2.25)"), "", "like '(2.25)'; save them as plain numbers"),
        (CLEAN.replace("1.5,", "$1.5,").replace("0.5,", "€0.5,"), "", "save them as plain numbers"),
        (CLEAN.replace("3.75", "3.75%"), "", "like '3.75%'"),
        (CLEAN.replace("North", "Nor\u200bth", 1), "", "spell them alike"),
        (re.sub(r",[-\d.]*(,[\d.]+\n)", r",\1", CLEAN), "", "no values in 'temp'"),
        (CLEAN.replace("950", "inf"), "", "'area'"),
        ("x,price\n" + "0,1\n1,2\n" + "?,3\n?,5\n?,4\n" * 3, "", "'x' holds numbers, but also '?'"),
        ("x;price\n1.200;1\n2.500;2\n3.100;4\n", "", "--decimal"),
        ("x,price\n" + "5 mg,1\n10 mg,3\n" * 4, "", "numbers with a unit"),
        (CLEAN.replace("North", "north", 1), "", "both 'north' and 'North'"),
        (EUROPEAN.replace("950", "9.5"), "--thousands .", "written like '9.5'"),
        (CLEAN, "--response zone", "--response 'zone' must be numeric"),
        (CLEAN, "--encoding klingon", "no text encoding"),
        (CLEAN, "--sep ';;'", "--sep must be"),
        (CLEAN, "--skip-rows -1", "--skip-rows must be"),
    ],
)
def test_a_broken_file_is_refused_with_its_cause(command, content, options, cause):
    assert cause in command.refusal(f"{BEST} {options}", content)


@pytest.mark.parametrize("rows", [1, 3])
@pytest.mark.parametrize("content", SAME.values(), ids=SAME)
def test_such_a_file_reads_the_same_in_chunks(command, content, rows):
    whole, streamed = (command.json(BEST + more, content) for more in ("", f" --chunk-rows {rows}"))
    assert streamed["best"]["coef"] == pytest.approx(whole["best"]["coef"])
    assert (streamed["n"], streamed["notes"]) == (whole["n"], whole["notes"])


def test_an_accent_composed_two_ways_is_one_level(command):
    content = CLEAN.replace("South", "Su\u0308d", 1).replace("South", "Süd")
    assert fit(command.json(BEST, content)) == fit(command.json(BEST, CLEAN))


@pytest.mark.parametrize(
    ("cells", "values"),
    [
        (["$1,234.50", "($24.40)", "$0.75"], [1234.5, -24.4, 0.75]),
        (["-$5", "$-6", "7"], [-5, -6, 7]),
        (["24.4-", "3.0"], [-24.4, 3]),
        (["12.5%", "-7 %"], [0.125, -0.07]),
        (["1,234,567", "1,234", "12,34,567"], [1234567, 1234, 1234567]),
        (["1'234", "5"], [1234, 5]),
        (["1,234", "5"], None),
        (["1,234.5", "1,23"], None),
        (["1,234.5", "0.123,456"], None),
        (["(1)", "(2)"], None),
        (["10-", "20"], None),
        (["1$2"], None),
        (["10²"], None),
    ],
)
def test_displayed_numbers_are_read_where_they_have_one_meaning(cells, values):
    assert read_figures(cells, ".", None) == values


def test_none_is_a_level(command):
    assert command.json(BEST, CLEAN.replace("North", "None"))["n"] == 8


def test_na_among_levels_is_whichever_the_user_says(command):
    assert "--na-values NA" in command.refusal(BEST, CLEAN.replace("North", "NA"))
    assert command.json(f"{BEST} --categorical zone")["n"] == 8
    assert command.json(f"{BEST} --na-values NA")["n"] == 6


def test_a_fault_in_an_unused_column_does_not_matter(command):
    assert command.json(f"{BEST} --ignore temp", CLEAN.replace(",,", ",oops,"))["n"] == 9


def test_leaving_out_an_unnamed_first_column_is_reported(command):
    assert "row labels" in command(BEST, labelled(","))[2]


@pytest.mark.parametrize(("sep", "decimal"), [(",", "."), (";", ",")])
def test_floats_are_correctly_rounded(tmp_path, sep, decimal):
    values = np.random.default_rng(0).lognormal(0, 20, 500).tolist()
    rows = "".join(f"{value!r}{sep}{value!r}\n" for value in values).replace(".", decimal)
    (tmp_path / "data.csv").write_text(f"a{sep}b\n{rows}1{sep}NA\n")
    table = next(read_chunks(str(tmp_path / "data.csv")))[:-1]
    assert table["a"].tolist() == table["b"].tolist() == values
