"""Other executors give the answer of one thread, even if a worker dies."""

import multiprocessing
import os
import pickle
import signal
from concurrent.futures import Executor, Future, ProcessPoolExecutor, ThreadPoolExecutor

import pytest
from checks import refused
from problems import gaussian

import fastsel as fs

# Dask's own clean-up is not under test.
pytestmark = pytest.mark.filterwarnings(
    "ignore::ResourceWarning", "ignore::pytest.PytestUnraisableExceptionWarning"
)


@pytest.fixture(scope="module")
def client():
    distributed = pytest.importorskip("distributed")
    local = {"host": "127.0.0.1", "dashboard_address": "127.0.0.1:0", "silence_logs": 50}
    with (
        distributed.LocalCluster(n_workers=2, threads_per_worker=1, **local) as cluster,
        distributed.Client(cluster, set_as_default=False) as client,
    ):
        yield client


@pytest.fixture(scope="module")
def processes():
    with ProcessPoolExecutor(2, multiprocessing.get_context("spawn")) as executor:
        yield executor


class Recording(ThreadPoolExecutor):
    def __init__(self, workers):
        super().__init__(workers)
        self.futures, self.most_in_flight, self.bounds, self.sizes = [], 0, [], []

    def submit(self, function, fixed, bounds, *rest):
        self.futures = [future for future in self.futures if not future.done()]
        self.futures.append(super().submit(function, fixed, bounds, *rest))
        self.most_in_flight = max(self.most_in_flight, len(self.futures))
        self.bounds.append(bounds)
        self.sizes.append(len(pickle.dumps((bounds, rest))))
        return self.futures[-1]


def test_a_process_pool_gives_the_same_answer(job, processes):
    job.check(job.run(executor=processes))


def test_tasks_are_small_and_few_and_carry_ever_better_bounds(job):
    with Recording(3) as executor:
        job.check(job.run(executor=executor))
    assert len(executor.sizes) > 3
    assert executor.most_in_flight <= 6
    assert sorted(executor.sizes)[len(executor.sizes) // 2] < 5000
    assert (executor.bounds[-1] <= executor.bounds[0]).all()


def test_dask_gives_the_same_answer(job, client):
    job.check(job.run(executor=client))


@pytest.mark.skipif(not hasattr(signal, "SIGKILL"), reason="needs SIGKILL")
def test_a_dask_worker_can_be_killed_midway(job, client):
    client.wait_for_workers(2)
    victims = list(client.run(os.getpid).values())[:1]

    def kill_once(share):
        if victims and any(client.processing().values()):
            os.kill(victims.pop(), signal.SIGKILL)

    for _ in range(20):  # until a report comes while tasks are out
        job.check(job.run(executor=client, progress=kill_once))
        if not victims:
            break
    assert not victims


def test_a_time_limit_holds_on_an_executor():
    design = fs.Design(*gaussian(0, 200, 110, 0, 0))
    with ThreadPoolExecutor(2) as executor:
        result = fs.best_subsets(design, executor=executor, time_limit=0.3)
    assert not result.proved
    assert result.gaps.max() > 0


def test_an_executor_that_never_answers_still_leaves_models():
    class Idle(Executor):
        def submit(self, *_):
            return Future()

    X, y = gaussian(0, 900, 700)
    result = fs.best_models(X, y, criterion="ebic", executor=Idle(), time_limit=0.05)
    assert not result.proved
    assert result.best.size > 0


def test_what_cannot_go_with_an_executor_is_refused(hald):
    with refused("executor must be a concurrent.futures.Executor"):
        fs.best_subsets(hald, "y", executor=4)
    with ThreadPoolExecutor(1) as executor, refused("max_nodes is a limit for one thread"):
        fs.best_subsets(hald, "y", executor=executor, max_nodes=5)
