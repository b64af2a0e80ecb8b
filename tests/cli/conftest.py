import json
import shlex

import pytest

from fastsel.cli import main


class Command:
    """Runs a command line in this process, in a folder of its own."""

    def __init__(self, capsys, folder):
        self._capsys, self._folder = capsys, folder

    def __call__(self, line, content=None):
        """The exit status, output and errors. `content` is first saved as data.csv."""
        if content is not None:
            raw = content.encode() if isinstance(content, str) else content
            (self._folder / "data.csv").write_bytes(raw)
        return main(shlex.split(line)), *self._capsys.readouterr()

    def json(self, line, content=None):
        status, out, err = self(f"{line} --format json", content)
        assert status == 0, err
        return json.loads(out, parse_constant=pytest.fail)

    def refusal(self, line, content=None):
        status, out, err = self(line, content)
        assert (status, out, err.count("\n")) == (2, "", 1)
        return err


@pytest.fixture
def command(capsys, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    return Command(capsys, tmp_path)
