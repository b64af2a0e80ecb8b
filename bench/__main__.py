"""Print fastsel beside the installed peers. Exits 1 if a target is missed or an answer differs."""

import argparse
import importlib
import pkgutil
import sys

from threadpoolctl import threadpool_limits

from bench import suites
from bench.measure import Report

NAMES = [module.name for module in pkgutil.iter_modules(suites.__path__)]


def main():
    parser = argparse.ArgumentParser("python -m bench", description=__doc__)
    parser.add_argument("suites", nargs="*", metavar="SUITE", help=f"of {', '.join(NAMES)}")
    parser.add_argument("--seed", type=int, default=0, help="of the simulated problems")
    arguments = parser.parse_args()
    if unknown := set(arguments.suites) - set(NAMES):
        parser.error(f"there is no suite {unknown.pop()!r}")
    sys.stdout.reconfigure(line_buffering=True)
    modules = [importlib.import_module(f"bench.suites.{n}") for n in arguments.suites or NAMES]
    report = Report()
    with threadpool_limits(1):
        for module in modules:
            module.run(report, arguments.seed)
    print("", *report.failures or ["No target was missed, and no answer differs."], sep="\n")
    return int(bool(report.failures))


if __name__ == "__main__":  # a Dask worker imports this file
    sys.exit(main())
