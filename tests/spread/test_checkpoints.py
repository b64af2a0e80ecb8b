"""A run that is stopped or killed goes on from its file, and no other run may use that file."""

import contextlib
import json
import shutil
import subprocess
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pytest
from checks import chosen, refused
from numpy.testing import assert_allclose, assert_array_equal
from problems import gaussian

import fastsel as fs
from fastsel import checkpoint

STORED = Path(__file__).with_name("version_1")
KILLED = """
import fastsel as fs, fastsel.checkpoint, problems
fastsel.checkpoint.INTERVAL = 0.02
fs.{name}(*problems.gaussian(1, 200, {k}, 0.35, 0), checkpoint={path!r}, threads=3)
"""


def nodes_left(path):
    with np.load(path) as arrays:
        return len(arrays["left"])


def test_a_run_in_many_parts_on_any_workers_gives_the_same_answer(job, tmp_path, monkeypatch):
    monkeypatch.setattr(checkpoint, "INTERVAL", 0.01)
    path, parts = tmp_path / "run", 0
    with ThreadPoolExecutor(2) as executor:
        workers = [{"threads": 1}, {"threads": 4}, {"executor": executor}]
        while parts < 6 and not (path.exists() and nodes_left(path) == 0):
            with contextlib.suppress(TimeoutError):
                job.run(checkpoint=path, time_limit=0.02 + parts / 50, **workers[parts % 3])
            parts += 1
    assert parts > 1
    job.check(job.run(checkpoint=path))
    job.check(job.run(checkpoint=path, time_limit=60))  # from a finished file
    assert list(tmp_path.iterdir()) == [path]


@pytest.mark.parametrize(
    ("name", "k", "values"),
    [("best_subsets", 68, "sse"), ("model_average", 29, "coef"), ("shapley_r2", 31, "by_size")],
)
def test_a_killed_process_is_resumed(name, k, values, python, tmp_path):
    path, data = tmp_path / "run", gaussian(1, 200, k, 0.35, 0)
    expected = getattr(fs, name)(*data)
    with subprocess.Popen([*python, KILLED.format(name=name, k=k, path=str(path))]) as process:
        while process.poll() is None and not (path.exists() and nodes_left(path) > 1):
            time.sleep(0.005)
        process.kill()
    assert nodes_left(path) > 1
    resumed = getattr(fs, name)(*data, checkpoint=path, threads=2)
    assert_array_equal(getattr(resumed, values), getattr(expected, values))


@pytest.fixture
def saved(tmp_path, hald):
    fs.best_subsets(hald, "y", checkpoint=tmp_path / "run")
    return tmp_path / "run"


@pytest.mark.parametrize(
    ("call", "words"),
    [
        (lambda t, **o: fs.best_subsets(t, "y", nbest=2, **o), "differs in 'nbest or top'"),
        (lambda t, **o: fs.best_models(t, "y", **o), "differs in 'method'"),
        (lambda t, **o: fs.shapley_r2(t, "y", **o), "differs in 'method'"),
        (lambda t, **o: fs.best_subsets(t, "y", exclude="x2", **o), "'constraints'"),
        (lambda t, **o: fs.best_subsets(t, "y", at_most_one=[[0, 1]], **o), "'constraints'"),
        (lambda t, **o: fs.best_subsets(t, "y", criterion="aic", **o), "other priors or penalties"),
        (lambda t, **o: fs.best_subsets(t, "y", intercept=False, **o), "other data"),
        (lambda t, **o: fs.best_subsets(t.replace(71, 71.0001), "y", **o), "other data"),
        (lambda t, **o: fs.best_subsets(t[1:], "y", **o), "other data"),
    ],
)
def test_another_runs_file_is_refused_and_left_as_it_is(saved, hald, call, words):
    before = saved.read_bytes()
    with refused(words):
        call(hald, checkpoint=saved)
    assert saved.read_bytes() == before


def test_an_average_is_tied_to_its_priors(tmp_path, hald):
    fs.model_average(hald, "y", checkpoint=tmp_path / "run")
    for other in ({"g": 14}, {"model_prior": 0.3}, {"criterion": "sbc"}):
        with refused("left as it is"):
            fs.model_average(hald, "y", checkpoint=tmp_path / "run", **other)


def test_a_damaged_file_is_refused_or_is_harmless(saved, hald):
    whole, expected, refusals = saved.read_bytes(), chosen(fs.best_subsets(hald, "y")), 0
    flipped = [whole[:i] + bytes([whole[i] ^ 4]) + whole[i + 1 :] for i in range(0, len(whole), 3)]
    for content in [b"", b"a,b\n1,2\n", whole[:-30], *flipped]:
        saved.write_bytes(content)
        try:
            assert chosen(fs.best_subsets(hald, "y", checkpoint=saved)) == expected
        except fs.InputError:
            refusals += 1
            assert saved.read_bytes() == content
    assert refusals > len(flipped) / 2


def test_a_later_version_and_a_missing_folder_are_named(saved, hald):
    with np.load(saved) as file:
        arrays = dict(file)
    header = json.loads(arrays["header"].item()) | {"version": 2}
    with saved.open("wb") as file:
        np.savez(file, **arrays | {"header": json.dumps(header).encode()})
    with refused("has version 2"):
        fs.best_subsets(hald, "y", checkpoint=saved)
    with refused("cannot be written"):
        fs.best_subsets(hald, "y", checkpoint=saved.parent / "absent" / "run")


@pytest.mark.parametrize(
    ("name", "k", "values"),
    [("best_subsets", 44, "sse"), ("model_average", 25, "coef_sd"), ("shapley_r2", 26, "by_size")],
)
def test_files_of_version_1_still_resume(name, k, values, tmp_path):
    X, y = fs.datasets.diabetes(quadratic=True)
    path = shutil.copy(STORED / f"{name}.npz", tmp_path)
    assert nodes_left(path) > 1
    resumed, fresh = (getattr(fs, name)(X.iloc[:, :k], y, checkpoint=p) for p in (path, None))
    assert_allclose(getattr(resumed, values), getattr(fresh, values), 1e-9, 1e-13)
