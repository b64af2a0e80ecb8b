"""Every SSE, beside lmSubsets without its pruning."""

import numpy as np

import fastsel as fs
from bench.measure import same_numbers, timed
from bench.peers import run_r, unpruned_rate
from bench.problems import load

K = 30


def enumerate_all(*data, threads=1, **options):
    return fs.best_subsets(*data, method="enumerate", threads=threads, **options)


def variants(seed):
    """By name: the data and options of an enumeration that the plain kernel cannot do alone."""
    X, y = load(f"ar-{K}", seed)
    wider, response = load(f"ar-{K + 10}", seed)
    factors = {f"f{i}": [3 * i, 3 * i + 1, 3 * i + 2] for i in range(5)}
    rules = {"at_most_one": [[0, 1, 2], [3, 4]], "requires": {5: [6, 7], 8: [9]}}
    return {
        "five terms of three columns": (wider, response, {"groups": factors}),
        "at_most_one and requires": (wider[:, : K + 3], response, rules),
        "one duplicated column": (np.column_stack([X, X[:, 7]]), y, {}),
    }


def run(report, seed):
    report.heading(f"Enumeration of 2^{K} models")
    X, y = load("ar-24", seed)
    ours, peer = enumerate_all(X, y).sse[1:], run_r("lmSubsets", "unpruned", X, y)
    report.check("ar-24", peer is None or same_numbers(ours[-len(peer.answer) :], peer.answer))
    plain = {}
    for family in ("iid", "ar", "equi", "null", "diabetes"):
        plain[family] = timed(enumerate_all, *load(f"{family}-{K}", seed))
        report.rate(f"{family}-{K}", 2**K, plain[family], "lmSubsets", unpruned_rate(), 50)
    ill = timed(enumerate_all, *load(f"ill-{K}", seed))
    report.rate("every step orthogonal", 2**K, ill, "lmSubsets", unpruned_rate(), 3)
    report.two_threads("two threads, ar-34", enumerate_all, *load("ar-34", seed))

    report.heading("The time for each model, over that of plain enumeration")
    for name, (X, y, options) in variants(seed).items():
        ours = timed(enumerate_all, X, y, **options)
        each = ours.seconds / ours.answer.n_subsets
        report.figure(name, each / (plain["ar"].seconds / 2**K), most=4)
