"""Enumerate all 2^30 models of 30 quadratic diabetes columns, and report the rate."""

import time

import fastsel as fs
from fastsel.runtime import usable_cores

TERMS = 30


def main() -> None:
    X, y = fs.datasets.diabetes(quadratic=True)
    design = fs.Design(X.iloc[:, :TERMS], y)

    print("Compiling, if this is the first run ...\n", flush=True)
    fs.best_subsets(design, method="enumerate", time_limit=0.01)

    start = time.perf_counter()
    result = fs.best_subsets(design, method="enumerate")
    seconds = time.perf_counter() - start

    print(result)
    print(
        f"\nEnumerated {result.n_subsets:,} models in {seconds:.2f} s, compile time excluded:"
        f" {result.n_subsets / seconds / 1e9:.2f} billion a second (threads: {usable_cores()})."
    )


if __name__ == "__main__":
    main()
