"""Where work runs. Every task computes on one thread, so no result depends on the number of workers."""

import copy
import os
import threading
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cache
from typing import Any, TypeVar

import joblib
import threadpoolctl

from ivrules.errors import IVRulesError
from ivrules.process import Shared, end_with

Item = TypeVar("Item")
Result = TypeVar("Result")


@cache
def _libraries() -> threadpoolctl.ThreadpoolController:
    import scipy.linalg  # noqa: F401  (SciPy's own BLAS must be loaded to be found)

    return threadpoolctl.ThreadpoolController()


@contextmanager
def _keeping_limit() -> Iterator[None]:
    """Hold the limit on a thread of its own: threadpoolctl lets only the thread that set a limit lift it."""
    libraries, limited, done = _libraries(), threading.Event(), threading.Event()

    def keep() -> None:
        with libraries.limit(limits=1, user_api="blas"):
            limited.set()
            done.wait()

    keeper = threading.Thread(target=keep, daemon=True)
    keeper.start()
    try:
        while keeper.is_alive() and not limited.wait(0.1):
            pass
        yield
    finally:
        done.set()
        keeper.join()


_PROCESS_LIMIT = Shared(_keeping_limit)


@contextmanager
def one_thread() -> Iterator[None]:
    """A context, or a decorator, in which BLAS uses one thread: its sums round differently on more."""
    with _PROCESS_LIMIT, _libraries().limit(limits=1, user_api="blas"):  # some builds have a limit by thread
        yield


@dataclass(frozen=True)
class Threads:
    """A number of local threads. NumPy and LightGBM release the interpreter while they compute."""

    count: int = 1

    def map(self, task: Callable[[Item], Result], items: Sequence[Item]) -> list[Result]:
        if self.count == 1 or len(items) < 2:
            return [task(item) for item in items]
        run = joblib.Parallel(min(self.count, len(items)), backend="threading")
        return run(joblib.delayed(_alone)(task, item) for item in items)


def worker_count(n_jobs: int | None) -> int:
    if n_jobs is not None and (not isinstance(n_jobs, int) or n_jobs == 0):
        raise IVRulesError(f"n_jobs is {n_jobs!r}. Give a whole number of cores, or -1 for all of them.")
    cores = joblib.cpu_count()
    return cores if n_jobs is None else n_jobs if n_jobs > 0 else max(1, cores + 1 + n_jobs)


def _alone(task: Callable[..., Result], *arguments: Any) -> Result:
    with one_thread():
        return task(*arguments)


def _on_cluster(task: Callable[..., Result], *arguments: Any) -> Result:
    return _alone(task, *copy.deepcopy(arguments))


@dataclass(frozen=True)
class Pool:
    """Runs coarse tasks (repeats, replicates)."""

    count: int
    backend: str

    def stream(
        self, task: Callable[..., Result], calls: Iterable[tuple[Any, ...]], ordered: bool = True
    ) -> Iterator[Result]:
        cluster = self.backend == "dask"
        watch = {"initializer": end_with, "initargs": (os.getpid(),)} if self.backend == "loky" else {}
        with joblib.parallel_config(backend=self.backend, **watch):
            order = "generator" if ordered else "generator_unordered"
            run = joblib.Parallel(-1 if cluster else self.count, return_as=order, batch_size=1)
        results = run(joblib.delayed(_on_cluster if cluster else _alone)(task, *call) for call in calls)
        # Arrays arrive from Dask unaligned, which changes the last bits of sums. Copies are aligned.
        return map(copy.deepcopy, results) if cluster else results


@contextmanager
def pool(n_jobs: int | None, scheduler: str | None, local_backend: str) -> Iterator[Pool]:
    """Local workers or, given a scheduler's address, those of a Dask cluster."""
    if scheduler is None:
        with one_thread():
            yield Pool(worker_count(n_jobs), local_backend)
        return
    try:
        from dask.distributed import Client
    except ImportError as error:
        raise IVRulesError("A scheduler needs Dask. Install this package with its 'dask' extra.") from error
    try:
        client = Client(scheduler, timeout=10)
    except (OSError, ValueError) as error:
        raise IVRulesError(
            f"No Dask scheduler answers at {scheduler!r} ({error}). Check the address, or leave it out."
        ) from error
    with client, one_thread():
        yield Pool(max(1, sum(client.nthreads().values())), "dask")
