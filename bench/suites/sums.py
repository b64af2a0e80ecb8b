"""Model averaging beside BMS, the Shapley split, and many responses beside a loop."""

import numpy as np

import fastsel as fs
from bench.measure import same_numbers, timed
from bench.peers import run_r, unpruned_rate
from bench.problems import load

K, PEERS_K = 30, 16  # BMS would need seven hours for 2^30 models
FAMILIES = ("ar", "equi", "null", "diabetes")  # in iid, most models are proved negligible


def run(report, seed):
    report.heading(f"The average of 2^{K} models")
    X, y = load(f"ar-{PEERS_K}", seed)
    ours, peer = fs.model_average(X, y), run_r("BMS", "average", X, y)
    if peer is not None:
        estimates = np.concatenate([ours.inclusion, ours.coef, ours.coef_sd])
        report.check(f"ar-{PEERS_K}", same_numbers(estimates, peer.answer))
    for family in FAMILIES:
        ours = timed(fs.model_average, *load(f"{family}-{K}", seed), threads=1, budget=2)
        report.rate(f"{family}-{K}", 2**K, ours, "BMS", peer and 2**PEERS_K / peer.seconds, 10_000)
    report.two_threads(f"two threads, ar-{K}", fs.model_average, *load(f"ar-{K}", seed))

    report.heading(f"The Shapley split over 2^{K} models")
    fs.shapley_r2(X, y)
    for family in FAMILIES:
        ours = timed(fs.shapley_r2, *load(f"{family}-{K}", seed), threads=1)
        report.rate(f"{family}-{K}", 2**K, ours, "lmSubsets", unpruned_rate(), 25)
    report.two_threads("two threads, ar-33", fs.shapley_r2, *load("ar-33", seed))

    report.heading("The best model for each of 10,000 responses, k = 15")
    for family in ("ar", "null", "iid"):
        X, y = load(f"{family}-15", seed)
        Y = y[:, None] + np.random.default_rng(seed).normal(size=(len(y), 10_000))
        together(X, Y[:, :2])
        ours, loop = timed(together, X, Y), timed(in_a_loop, X, Y)
        report.versus(f"{family} {len(y):,} x 15", ours, "a loop", loop, 5, np.array_equal)


def together(X, Y):
    return fs.best_models_many(X, Y, threads=1).support


def in_a_loop(X, Y):
    return [fs.best_models(X, y, threads=1).support for y in Y.T]
