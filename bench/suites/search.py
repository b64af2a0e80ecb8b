"""Branch and bound beside lmSubsets and lmSelect."""

import math

import numpy as np

import fastsel as fs
from bench.measure import same_numbers, timed
from bench.peers import run_r, unpruned_rate
from bench.problems import GROWTH, load

EVERY_SIZE = ["iid-45", "iid-50", "ar-50", "ar-55", "equi-55", "equi-60", "null-50", "null-55"]
EVERY_SIZE += ["diabetes-50", *["fls"] * GROWTH.exists()]
BEST_SBC = ["ar-68", "ar-72", "equi-68", "equi-72", "null-68", "null-72"]
# Below these times of the peer, in seconds, there is no target: the call itself is most of ours.
EVERY_SIZE_FROM, BEST_SBC_FROM = 0.2, 2


def every_size(X, y, threads=1, **options):
    return fs.best_subsets(X, y, threads=threads, **options).sse[1:]


def best_columns(X, y, criterion=None):
    """The peers never choose the empty model."""
    return fs.best_models(X, y, criterion=criterion, min_size=1, threads=1).best.indices


def same_tail(ours, theirs):
    return same_numbers(ours[-len(theirs) :], theirs)


def run(report, seed):
    every_size(*load("ar-20"))
    _every_size(report, seed)
    _best_sbc(report, seed)
    report.heading("The best 3 of 2,000 columns")
    ours = timed(every_size, *load("null-2000", seed), max_size=3, budget=3)
    report.rate("null-2000", math.comb(2000, 3), ours, "lmSubsets", unpruned_rate(), 25)
    report.heading("The best of every size for all 64 diabetes columns")
    proof = timed(fs.best_subsets, *load("diabetes-64"), threads=1)
    report.figure("one thread", proof.seconds, "s", most=62)
    report.check("diabetes-64", proof.answer.proved)
    report.heading("Branch and bound on two threads")
    report.two_threads("diabetes-60", every_size, *load("diabetes-60"))
    report.two_threads("null-72", every_size, *load("null-72", seed))
    _dependent_columns(report, seed)


def _every_size(report, seed):
    report.heading("The best of every size")
    ratios, peers = [], {}
    for name in EVERY_SIZE:
        X, y = load(name, seed)
        peers[name] = peer = run_r("lmSubsets", "every_size", X, y)
        counts = peer is not None and peer.seconds >= EVERY_SIZE_FROM
        ours = timed(every_size, X, y)
        ratio = report.versus(name, ours, "lmSubsets", peer, 15 * counts, same_tail)
        ratios += [ratio] * counts
    report.geometric_mean(ratios, 50)

    report.heading("The best by adjusted R², beside lmSubsets for every size")
    for name, peer in peers.items():
        X, y = load(name, seed)

        def agree(columns, sse, X=X, y=y):
            sizes = np.arange(X.shape[1] - len(sse), X.shape[1]) + 1
            return len(columns) == sizes[np.argmin(sse / (len(y) - 1 - sizes))]

        least = 50 * (peer is not None and peer.seconds >= EVERY_SIZE_FROM)
        report.versus(name, timed(best_columns, X, y), "lmSubsets", peer, least, agree)


def _best_sbc(report, seed):
    def compare(name, least):
        X, y = load(name, seed)
        peer = run_r("lmSubsets", "best_sbc", X, y)
        counts = peer is not None and peer.seconds >= BEST_SBC_FROM
        ratio = report.versus(
            name, timed(best_columns, X, y, "sbc"), "lmSelect", peer, least * counts
        )
        return ratio if counts else None

    report.heading("The best by SBC")
    report.geometric_mean([compare(name, 50) for name in BEST_SBC], 200)
    compare("iid-200", 50)
    compare("diabetes-64", 300)


def _dependent_columns(report, seed):
    report.heading("The time with dependent columns, over the time without")
    for name in ("iid-45", "ar-45", "equi-45", "null-45"):
        X, y = load(name, seed)
        plain = timed(every_size, X, y).seconds
        dummies = np.eye(4)[np.arange(len(y)) % 4]
        for kind, more in (("a duplicate", X[:, 7]), ("all four dummies", dummies)):
            seconds = timed(every_size, np.column_stack([X, more]), y).seconds
            report.figure(f"{name} and {kind}", seconds / plain, most=10)
