"""Dask workers beside threads, and what one task costs."""

import importlib.util
import time

import numpy as np

import fastsel as fs
from bench.measure import timed
from bench.problems import load

SECONDS = 30


def enumerate_all(X, y, **options):
    return fs.best_subsets(X, y, method="enumerate", **options).sse


def run(report, seed):
    report.heading(
        f"An enumeration of about {SECONDS} s: the time on two Dask workers, over two threads"
    )
    if importlib.util.find_spec("distributed") is None:
        print("  Dask is not installed")
        return
    from distributed import Client

    X, y = load("ar-32", seed)
    k = 32 + round(np.log2(SECONDS / timed(enumerate_all, X, y, threads=2).seconds))
    local = {"host": "127.0.0.1", "dashboard_address": "127.0.0.1:0"}
    threads = timed(enumerate_all, *load(f"ar-{k}", seed), threads=2)
    with Client(n_workers=2, threads_per_worker=1, **local) as client:
        enumerate_all(X, y, executor=client)

        def tasks_and_cpu():
            count = client.run_on_scheduler(lambda dask_scheduler: dask_scheduler.n_tasks)
            return np.array([count, time.process_time()])  # the scheduler is in this process

        before = tasks_and_cpu()
        dask = timed(enumerate_all, *load(f"ar-{k}", seed), executor=client)
        tasks, cpu = tasks_and_cpu() - before
    detail = f"{dask.seconds:7.1f} s  threads {threads.seconds:.1f} s"
    report.figure(f"ar-{k}", dask.seconds / threads.seconds, most=1.15, detail=detail)
    report.check(f"ar-{k}", np.array_equal(dask.answer, threads.answer))
    detail = f"{tasks:7.0f} tasks, with idle upkeep"
    report.figure("caller and scheduler, each task", 1e3 * cpu / tasks, "ms", detail=detail)
