import re
import sys
import tomllib
from pathlib import Path

import pytest

from fastsel.extras import PACKAGES, require


def test_each_message_names_an_extra_that_lists_the_package_and_is_part_of_all():
    project = tomllib.loads((Path(__file__).parents[1] / "pyproject.toml").read_text())
    extras = project["project"]["optional-dependencies"]
    for package, extra in PACKAGES.values():
        assert package in [re.split(r"[\[<>=]", listed)[0] for listed in extras[extra]]
        assert extra in re.split(r"\W", extras["all"][0])


def test_a_missing_extra_is_one_line_that_says_what_to_install(monkeypatch):
    monkeypatch.setitem(sys.modules, "sklearn.base", None)
    with pytest.raises(ImportError, match=r"^this needs .* extra: pip install scikit-learn$"):
        require("sklearn.base", "this")
