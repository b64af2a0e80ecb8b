"""Long runs: progress, time limits, Ctrl-C and memory."""

import io
import itertools
import re
import sys
import threading
import time

import numpy as np
import pytest
from checks import interruption_delays, peak_bytes
from problems import gaussian

import fastsel as fs
from fastsel.progress import Reporter


class Terminal(io.StringIO):
    def isatty(self):
        return True


@pytest.fixture(scope="module")
def endless():
    """Pure noise in 76 columns, which no method finishes. The kernels are compiled."""
    fs.best_subsets(*gaussian(0, 30, 5))
    return fs.Design(*gaussian(0, 200, 76, 0, 0))


@pytest.mark.parametrize("threads", [1, 2])
@pytest.mark.parametrize(("function", "k"), [(fs.best_subsets, 28), (fs.all_sse, 20)])
def test_callback_rises_to_one_on_the_callers_thread(function, k, threads):
    calls = []
    function(
        *gaussian(0, 100, k),
        threads=threads,
        progress=lambda share: calls.append((share, threading.current_thread())),
    )
    shares, callers = zip(*calls, strict=True)
    assert list(shares) == sorted(shares)
    assert 0 <= shares[0] <= shares[-1] == 1
    assert set(callers) == {threading.current_thread()}


def test_stream_reports_its_share_of_all_batches():
    shares = []
    next(fs.iter_sse(*gaussian(0, 100, 22), progress=shares.append))
    assert shares[-1] == 0.25


@pytest.mark.parametrize("threads", [1, 2])
def test_an_error_in_the_callback_stops_the_search(endless, threads, method):
    with pytest.raises(ZeroDivisionError):
        fs.best_subsets(
            endless, time_limit=60, threads=threads, progress=lambda _: 1 / 0, method=method
        )


def test_a_terminal_gets_a_bar_with_the_time_left_after_a_second(monkeypatch, endless):
    monkeypatch.setattr(sys, "stderr", terminal := Terminal())
    fs.best_subsets(endless, max_size=2)
    assert terminal.getvalue() == ""
    fs.best_subsets(*gaussian(0, 100, 42), time_limit=1.6, method="enumerate")
    assert re.search(r"\d% done .*\d\d:\d\d left", terminal.getvalue())


def test_the_bar_keeps_moving_after_a_large_step(capsys):
    reporter = Reporter(True)
    for share in (0.0, 0.8, 0.81):
        reporter.show(share)
        time.sleep(0.11)
    reporter.close()
    assert "81.0%" in capsys.readouterr().err


def test_nothing_is_written_when_nobody_watches(capfd, endless):
    fs.best_subsets(endless, time_limit=1.2)
    assert capfd.readouterr() == ("", "")


@pytest.mark.parametrize("threads", [1, 2])
def test_time_limit_returns_models_marked_as_unproved(endless, threads, method):
    start = time.monotonic()
    result = fs.best_subsets(endless, time_limit=0.2, threads=threads, method=method)
    assert time.monotonic() - start < 3
    assert not result.proved
    assert "NOT PROVED" in str(result)
    assert ((result.gaps >= 0) & (result.gaps <= 1)).all()
    assert result.to_frame()["gap"].max() > 0
    assert result.best.sse == pytest.approx(fs.fit(endless, terms=result.best.terms).sse)


def test_a_cut_search_has_a_model_of_every_size(endless, method):
    result = fs.best_subsets(endless, time_limit=0.2, method=method)
    assert result.sizes.tolist() == list(range(77))


def test_a_cut_search_finds_terms_that_stand_out(method):
    X, noise = gaussian(0, 200, 60, 0, 0)
    y = noise + 5 * X[:, [1, 30, 58]].sum(axis=1)
    best = fs.best_models(X, y, criterion="ebic", time_limit=0.2, method=method).best
    assert best.indices == (1, 30, 58)


def test_gaps_cover_the_true_optimum(method):
    design = fs.Design(*gaussian(1, 100, 28))
    exact = fs.best_subsets(design, nbest=2, method=method)
    cut = fs.best_subsets(design, nbest=2, max_nodes=200, method=method)
    assert not cut.proved
    for size, rows in itertools.groupby(range(len(cut)), cut.sizes.__getitem__):
        for row, best in zip(rows, exact.sse[exact.sizes == size], strict=False):
            assert cut.sse[row] * (1 - cut.gaps[row]) <= best * (1 + 1e-9) <= cut.sse[row] * 1.001


def test_the_only_model_of_its_size_has_no_gap(endless, method):
    result = fs.best_subsets(endless, time_limit=0.05, method=method)
    assert result.gaps[np.isin(result.sizes, [0, 76])].tolist() == [0, 0]


def test_a_limit_that_is_not_reached_leaves_the_result_proved(hald, method):
    assert fs.best_subsets(hald, "y", time_limit=60, method=method).proved


def test_all_sse_never_returns_a_partial_array():
    with pytest.raises(TimeoutError, match="time_limit"):
        fs.all_sse(*gaussian(0, 100, 23), time_limit=1e-6)


INTERRUPTED = """
import signal, time, fastsel as fs, problems
signal.signal(signal.SIGINT, signal.default_int_handler)
fs.best_subsets(*problems.gaussian(0, 30, 5), method={method!r})
X, y = problems.gaussian(0, 200, 76, 0, 0)
for columns, threads in (X, 1), (X, 2), (X[:, :1] + 1e-7 * X, 2):
    try:
        print("searching", flush=True)
        fs.best_subsets(columns, y, threads=threads, time_limit=20, method={method!r})
    except KeyboardInterrupt:
        print(time.monotonic(), flush=True)
"""


@pytest.mark.skipif(sys.platform == "win32", reason="sends a POSIX signal")
def test_ctrl_c_is_answered_promptly(python, method):
    delays = interruption_delays([*python, INTERRUPTED.format(method=method)])
    assert len(delays) == 3
    assert np.median(delays) < 0.2  # one may meet a busy machine
    assert max(delays) < 2


def test_memory_does_not_grow_with_the_number_of_subsets(endless, method):
    X, y = gaussian(0, 100, 28)
    few, many = (
        peak_bytes(lambda k=k: fs.best_models(X[:, :k], y, top=10, threads=1, method=method))
        for k in (20, 28)
    )
    assert many < 4 * few  # for 256 times the subsets


def test_stream_holds_a_bounded_number_of_values(endless):
    stream = fs.iter_sse(*gaussian(0, 100, 40))
    assert peak_bytes(lambda: sum(len(sse) for _, sse in itertools.islice(stream, 12))) < 80e6
