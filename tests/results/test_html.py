from xml.etree import ElementTree

import pytest

import fastsel as fs

ODD = '<img src=x onerror="a()"> & $b$'
RESULTS = {
    "subsets": fs.best_subsets,
    "steps": lambda *data: fs.forward(*data, slentry=1),
    "model": fs.fit,
    "path": fs.lasso_path,
    "lasso": lambda *data: fs.lasso(*data, alpha=0.01).summary(),
    "summary": lambda *data: fs.fit(*data).summary(),
}


@pytest.mark.parametrize("make", RESULTS.values(), ids=RESULTS)
def test_a_notebook_shows_what_is_printed_with_names_as_text(frame, make):
    result = make(frame.rename(columns={"a": ODD, "y": "<b>y"}), "<b>y")
    page = ElementTree.fromstring(result._repr_html_())
    assert {node.tag for node in page.iter()} == {
        "div",
        "p",
        "table",
        "thead",
        "tbody",
        "tr",
        "th",
        "td",
    }
    assert " ".join(page.itertext()).split() == repr(result).split()
    assert any(ODD in (cell.text or "") for cell in page.iter("td"))
