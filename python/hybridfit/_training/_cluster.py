"""Spreads starts over the workers of a Dask client or a concurrent.futures executor."""

import sys
import uuid
from collections import Counter, deque
from collections.abc import Callable, Iterator
from concurrent.futures import FIRST_COMPLETED, BrokenExecutor, Executor, Future, ThreadPoolExecutor, wait
from concurrent.futures.process import ProcessPoolExecutor
from contextlib import contextmanager, suppress
from dataclasses import replace
from typing import Any

from hybridfit import _core
from hybridfit._data import Run
from hybridfit._errors import HybridFitError, StudyError, TrainingError
from hybridfit._notices import Progress, warn
from hybridfit._structs import Start, StartId
from hybridfit._study._identity import first_change
from hybridfit._study._process import plugins_for
from hybridfit._training import _worker
from hybridfit._training._problem import Problem

_TASK_SECONDS = 0.5  # far above the cost of sending a task, and little to lose with a worker
_ATTEMPTS = 3
_ASSUMED_WORKERS = 32  # of an executor that does not tell

Task = Future[_worker.Answer | None]


class Cluster:
    """Any executor. It cannot address a worker, so one that lacks the data says so and is sent it."""

    def __init__(self, executor: Executor, runs: list[Run], threads: int) -> None:
        self._executor = executor
        self._campaign = uuid.uuid4().hex
        self._shipment = _worker.Shipment(runs)
        told = getattr(executor, "_max_workers", None) or getattr(executor, "num_workers", None)
        self._workers: int = told or _ASSUMED_WORKERS
        on_this_machine = isinstance(executor, ThreadPoolExecutor | ProcessPoolExecutor)
        self._threads = threads or (max(_core.usable_threads() // self._workers, 1) if on_this_machine else 1)
        self._running: dict[Task, _worker.Batch] = {}

    def run(
        self, problem: Problem, starts: list[StartId], finished: Callable[[Start], None], progress: Progress
    ) -> None:
        """Raises BrokenExecutor if the executor takes no more work."""
        process, settings = problem.process, problem.settings
        empty = _worker.Batch(self._campaign, process, settings, plugins_for(process), [], self._threads)
        waiting, failures = deque(starts), Counter[StartId]()
        done, seconds = 0, 0.0
        while waiting or self._running:
            slots = self._slots() if waiting else 0
            while waiting and len(self._running) < slots:
                # Tasks shrink towards the end, so that all workers finish together.
                size = min(int(_TASK_SECONDS * done / seconds) if seconds else 0, len(waiting) // (2 * slots))
                size = min(max(size, self._threads), len(waiting))
                self._start(replace(empty, starts=[waiting.popleft() for _ in range(size)]), with_data=False)
            ended = wait(self._running, timeout=0.2, return_when=FIRST_COMPLETED).done
            for task in sorted(ended, key=_failed):  # keep what is finished before anything is raised
                batch = self._running.pop(task)
                if _failed(task):
                    failures.update(batch.starts)
                    _raise_if_hopeless(task, failures[batch.starts[0]])
                    waiting.extendleft(batch.starts)
                elif (answer := task.result()) is None:
                    self._start(batch, with_data=True)
                else:
                    _require_same_code(problem, answer)
                    for start in answer[0]:
                        finished(start)
                    done, seconds = done + len(batch.starts), seconds + answer[1]
            progress(done * problem.overview.budget)

    def close(self) -> None:
        for task in self._running:
            task.cancel()
        _worker.forget(self._campaign)

    def _slots(self) -> int:
        """With no task waiting in a queue, the idle worker that is sent the data is the one that asked."""
        return self._workers

    def _submit(self, batch: _worker.Batch, with_data: bool) -> Task:
        return self._executor.submit(_worker.train, batch, self._shipment if with_data else None)

    def _start(self, batch: _worker.Batch, with_data: bool) -> None:
        try:
            self._running[self._submit(batch, with_data)] = batch
        except Exception as error:  # each executor has its own way to say that it is closed
            raise BrokenExecutor(error) from error


class DaskCluster(Cluster):
    """Each thread of a worker takes single-threaded tasks. They release the GIL, so they fill its cores."""

    def __init__(self, client: Any, runs: list[Run]) -> None:
        if client.status != "running":
            raise StudyError("The Dask client is not connected to a scheduler.")
        super().__init__(client.get_executor(pure=False), runs, threads=1)
        self._client = client
        # Unlike scattered data, a task's result comes back after the workers that held it are lost.
        with sys.modules["dask"].config.set({"distributed.admin.large-graph-warning-threshold": "1 PB"}):
            self._data = client.submit(_worker.receive, self._shipment, pure=False)
        if not client.nthreads():
            warn(["The Dask cluster has no workers yet. Training begins when one arrives."])

    def close(self) -> None:
        with suppress(Exception):  # a cluster that has gone has nothing left to stop
            self._client.cancel(self._data)  # and with it every task that needs it
            self._client.run(_worker.forget, self._campaign, on_error="ignore", callback_timeout=1)

    def _slots(self) -> int:
        """Twice the threads, so that no worker waits for its next task and an adaptive cluster grows."""
        with suppress(Exception):  # submitting will tell what is wrong
            self._workers = max(sum(self._client.nthreads().values()), 1)
        return 2 * self._workers

    def _submit(self, batch: _worker.Batch, with_data: bool) -> Task:
        return self._executor.submit(_worker.train, batch, self._data)


@contextmanager
def cluster_on(executor: Any, runs: list[Run], threads: int) -> Iterator[Cluster]:
    distributed = sys.modules.get("distributed")  # whoever has a client has imported it
    if distributed and isinstance(executor, distributed.Client):
        cluster: Cluster = DaskCluster(executor, runs)
    elif isinstance(executor, Executor):
        cluster = Cluster(executor, runs, threads)
    else:
        kind = type(executor).__name__
        raise StudyError(f"'executor' should be a Dask client or a concurrent.futures executor, not {kind}.")
    try:
        yield cluster
    finally:
        cluster.close()


def _require_same_code(problem: Problem, answer: _worker.Answer) -> None:
    """A worker imports hybridfit and the plugins by their names. Judged here, as its own code may be any."""
    _, _, *told = answer
    if changed := first_change(told[0] if told else {}, problem.code):
        raise TrainingError(
            f"On a worker, {changed} is not the same as here, so its starts are not used. "
            "Install the same hybridfit and plugins on all workers, and restart them."
        )


def _failed(task: Task) -> bool:
    return task.cancelled() or task.exception() is not None


def _raise_if_hopeless(task: Task, attempts: int) -> None:
    error = None if task.cancelled() else task.exception()
    if isinstance(error, HybridFitError | BrokenExecutor | KeyboardInterrupt):
        raise error
    if attempts >= _ATTEMPTS:
        raise TrainingError(
            f"A task failed {attempts} times on the executor: {error or 'it was cancelled'}. "
            "Workers need enough memory, and the same hybridfit and plugins. Finished starts are kept."
        ) from error
