"""Stepwise selection beside leaps and R's step."""

import fastsel as fs
from bench.measure import timed
from bench.peers import run_r
from bench.problems import load

FAMILIES = ("iid", "ar", "equi")
# By the peer's adapter: the SSEs, in the order that it gives them.
OURS = {
    "forward": lambda X, y: fs.forward(X, y, slentry=1).sse,
    "backward": lambda X, y: fs.backward(X, y, slstay=0).sse[::-1],
    "step": lambda X, y: fs.backward(X, y, criterion="aic").sse,
}


def run(report, seed):
    def compare(adapter, rows, k, package, least):
        for family in FAMILIES:
            X, y = load(f"{family}-{k}", seed, rows)
            OURS[adapter](X, y)
            ours, peer = timed(OURS[adapter], X, y), run_r(package, adapter, X, y)
            report.versus(f"{family} {rows:,} x {k}", ours, package, peer, least)

    for adapter in ("forward", "backward"):
        report.heading(f"The whole {adapter} path")
        compare(adapter, 5_000, 500, "leaps", 10)
        compare(adapter, 200_000, 100, "leaps", 10)
    report.heading("Backward by AIC, beside R's step")
    compare("step", 1_000, 50, "stats", 300)
