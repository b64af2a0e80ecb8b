"""Timing, and one line of the report: fastsel beside a peer, against a target."""

import math
import time
from typing import NamedTuple

import numpy as np


class Timed(NamedTuple):
    seconds: float
    answer: object  # None if the time ran out


def timed(function, *arguments, budget=1.0, **options):
    """The least time of as many warm calls as fit in the budget; a long call is made once."""
    times = []
    while sum(times) < budget:
        start = time.perf_counter()
        answer = function(*arguments, **options)
        times.append(time.perf_counter() - start)
    return Timed(min(times), answer)


def same_numbers(ours, theirs, tolerance=1e-8):
    return np.shape(ours) == np.shape(theirs) and np.allclose(ours, theirs, tolerance, 0)


def _duration(seconds):
    return f"{seconds:.3g} s" if seconds >= 1 else f"{1e3 * seconds:.3g} ms"


def _rate(rate):
    size, prefix = next(
        (s, p) for s, p in ((1e9, "G"), (1e6, "M"), (1e3, "k")) if rate > s or p == "k"
    )
    return f"{rate / size:.3g} {prefix}/s"


class Report:
    """Prints lines as they are measured, and remembers what failed."""

    def __init__(self):
        self.failures = []

    def heading(self, text):
        print(f"\n{text}", flush=True)

    def figure(self, name, value, unit="x", least=None, most=None, detail=""):
        target = f"target ≥ {least:,}" if least else f"target ≤ {most:,}" if most else ""
        missed = (least and value < least) or (most and value > most)
        shown = f"{value:,.0f}" if value >= 100 else f"{value:.3g}"
        print(f"  {name:34}{detail:44}{shown:>8} {unit:4}{target}{'  MISSED' * bool(missed)}")
        if missed:
            self.failures.append(f"{name}: target missed")

    def versus(self, name, ours, peer_name, peer, least=None, agree=same_numbers):
        """Give how many times as fast as the peer fastsel is; None if the peer is not installed."""
        if peer is None:
            print(f"  {name:34}{_duration(ours.seconds):>9}  {peer_name} is not installed")
            return None
        cut = "over " if peer.answer is None else ""
        detail = f"{_duration(ours.seconds):>9}  {peer_name} {cut}{_duration(peer.seconds)}"
        self.figure(name, peer.seconds / ours.seconds, least=least, detail=detail)
        if peer.answer is not None:
            self.check(name, agree(ours.answer, peer.answer))
        return peer.seconds / ours.seconds

    def rate(self, name, models, ours, peer_name, peer_rate, least=None):
        """The same for models a second, where the peer is timed on a smaller problem."""
        detail = f"{_rate(models / ours.seconds):>9}  {peer_name} "
        if peer_rate is None:
            print(f"  {name:34}{detail}is not installed")
        else:
            ratio = models / ours.seconds / peer_rate
            self.figure(name, ratio, least=least, detail=detail + _rate(peer_rate))

    def check(self, name, answers_agree):
        if not answers_agree:
            print(f"  {name}: ANSWERS DIFFER")
            self.failures.append(f"{name}: answers differ")

    def two_threads(self, name, function, *arguments, **options):
        one, two = (timed(function, *arguments, budget=3, threads=t, **options) for t in (1, 2))
        detail = f"{_duration(two.seconds):>9}  one thread {_duration(one.seconds)}"
        self.figure(name, one.seconds / two.seconds, least=1.7, detail=detail)

    def geometric_mean(self, ratios, least):
        if ratios := [ratio for ratio in ratios if ratio is not None]:
            mean = math.exp(np.log(ratios).mean())
            self.figure(f"geometric mean of {len(ratios)}", mean, least=least)

    def time(self, name, result, note=""):
        """One time, with no target."""
        if result is None:
            print(f"  {name:34}is not installed")
        else:
            shown = "over " * (result.answer is None) + _duration(result.seconds)
            print(f"  {name:34}{shown:>9}  {note}".rstrip())
