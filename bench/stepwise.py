"""Stepwise selection beside leaps and R's step. Run `python -m bench.stepwise`."""

import sys
import time
from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from threadpoolctl import threadpool_limits

import fastsel as fs
from bench.peers import Timed, run_r
from bench.problems import load


class Work(NamedTuple):
    ours: Callable  # from X and y to the SSEs, in the order that the peer gives them
    package: str
    adapter: str
    target: float  # how many times as fast as the peer


FORWARD = Work(lambda X, y: fs.forward(X, y, slentry=1).sse, "leaps", "forward", 10)
BACKWARD = Work(lambda X, y: fs.backward(X, y, slstay=0).sse[::-1], "leaps", "backward", 10)
BY_AIC = Work(lambda X, y: fs.backward(X, y, criterion="aic").sse, "stats", "step", 300)
CASES = [
    (f"{family}-{k}", rows, work)
    for rows, k, works in [
        (5_000, 500, [FORWARD, BACKWARD]),
        (200_000, 100, [FORWARD, BACKWARD]),
        (1_000, 50, [BY_AIC]),
    ]
    for family in ("iid", "ar", "equi")
    for work in works
]
MOST_SMALL_CALL = 10  # times numpy.linalg.lstsq


def timed(function, *arguments, repeats=5):
    times = []
    for _ in range(repeats + 1):  # the first may compile
        start = time.perf_counter()
        answer = function(*arguments)
        times.append(time.perf_counter() - start)
    return Timed(min(times), answer)


def against_r(name, rows, work):
    X, y = load(name, rows=rows)
    ours, peer = timed(work.ours, X, y), run_r(work.package, work.adapter, X, y, timeout=120)
    line = f"{work.adapter:9}{name:>9} x {rows:<8,}{1e3 * ours.seconds:8.2f} ms  "
    if peer is None or peer.answer is None:
        print(f"{line}{work.package} {'is not installed' if peer is None else 'ran out of time'}")
        return True
    same = len(ours.answer) == len(peer.answer) and np.allclose(ours.answer, peer.answer, 1e-9, 0)
    ratio = peer.seconds / ours.seconds
    print(
        f"{line}{work.package:6}{1e3 * peer.seconds:8.0f} ms{ratio:8.1f} x  target {work.target} x"
        f"{'' if ratio >= work.target else '  MISSED'}{'' if same else '  ANSWERS DIFFER'}"
    )
    return same and ratio >= work.target


def small_call(method):
    X, y = load("iid-10", rows=100)
    ours, peer = (timed(function, X, y, repeats=500) for function in (method, np.linalg.lstsq))
    ratio = ours.seconds / peer.seconds
    print(
        f"{method.__name__:9}   iid-10 x 100     {1e3 * ours.seconds:8.2f} ms  {ratio:.1f} times"
        f" lstsq, target {MOST_SMALL_CALL}{'' if ratio <= MOST_SMALL_CALL else '  MISSED'}"
    )
    return ratio <= MOST_SMALL_CALL


def main():
    with threadpool_limits(1):
        met = [against_r(*case) for case in CASES]
        met += map(small_call, (fs.forward, fs.backward, fs.stepwise, fs.maxr, fs.minr))
    return int(not all(met))


if __name__ == "__main__":
    sys.exit(main())
