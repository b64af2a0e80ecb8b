"""20 million rows by 50 columns, a chunk at a time: memory, accuracy and time."""

import re
import time
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from pathlib import Path

import numpy as np

import fastsel as fs
from bench.problems import load

CHUNK, FEW, MANY = 100_000, 20, 200


def chunks(count, seed):
    """One block of rows, drifting far from zero, with fresh noise: quick to make."""
    X, y = load("ar-50", seed, CHUNK)
    rng = np.random.default_rng(seed)
    for _ in range(count):
        yield X + (1e6 + rng.normal(size=50)), y + rng.normal(size=CHUNK)


def stream(count, seed):
    """In a process of its own, so that the peak is this run's."""
    fs.Design.from_chunks(chunks(1, seed))
    start = time.perf_counter()
    design = fs.Design.from_chunks(chunks(count, seed))
    seconds = time.perf_counter() - start
    sse = fs.forward(design, slentry=1).sse
    # getrusage would give the parent's peak, if that were higher.
    peak = re.search(r"VmHWM:\s*(\d+) kB", Path("/proc/self/status").read_text())
    return seconds, sse, 1024 * int(peak[1])


def run(report, seed):
    report.heading(f"Streaming 50 columns in chunks of {CHUNK:,} rows")
    fs.forward(fs.Design.from_chunks(chunks(2, seed)))  # compiling has a peak of its own
    with ProcessPoolExecutor(1, get_context("spawn"), max_tasks_per_child=1) as pool:
        (short, sse, _), (long, _, peak) = pool.map(stream, (FEW, MANY), (seed, seed))
    report.figure(f"peak memory, {MANY * CHUNK:,} rows", peak / 1e6, "MB", most=1000)
    detail = f"{long:9.2f} s, a tenth of the rows {short:.2f} s"
    report.figure(
        "time a row, against a tenth", long / MANY / (short / FEW), most=1.2, detail=detail
    )
    X, y = map(np.concatenate, zip(*chunks(FEW, seed), strict=True))
    error = np.abs(sse / fs.forward(X, y, slentry=1).sse - 1).max()
    report.figure("SSE, against that in memory", error, "", most=1e-10)
