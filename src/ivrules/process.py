"""Living in someone else's process: its settings, its other threads, its signals and its forks."""

import multiprocessing
import os
import signal
import threading
import time
import warnings
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, ExitStack, contextmanager
from functools import cache
from typing import Any

from ivrules.errors import IVRulesError

STOPPING = [getattr(signal, name) for name in ("SIGTERM", "SIGHUP") if hasattr(signal, name)]
POLARS_PATIENCE = 2.0  # seconds, for what takes a millisecond
_IMPORTED_IN = os.getpid()


class Shared:
    """A context for a setting of the whole process. The first thread in makes it; the last out undoes it."""

    def __init__(self, setting: Callable[[], AbstractContextManager[Any]]) -> None:
        self._setting, self._undo, self._inside, self._lock = setting, ExitStack(), 0, threading.Lock()

    def __enter__(self) -> None:
        with self._lock:
            if not self._inside:
                self._undo.enter_context(self._setting())
            self._inside += 1

    def __exit__(self, *_: object) -> None:
        with self._lock:
            self._inside -= 1
            if not self._inside:
                self._undo.close()


# For code that calls `catch_warnings` on several threads, which then restore each other's filters.
keeping_filters = Shared(warnings.catch_warnings)


@contextmanager
def ignoring(category: type[Warning], message: str = "") -> Iterator[None]:
    """Ignore these warnings in this thread only, and leave every other filter alone."""
    thread = threading.get_ident()

    class InThisThread(type):
        def __subclasscheck__(cls, raised: type) -> bool:
            return threading.get_ident() == thread and issubclass(raised, category)

    ignored: Any = InThisThread("Ignored", (Warning,), {})
    with keeping_filters:
        warnings.filterwarnings("ignore", message, ignored)
        try:
            yield
        finally:
            for entry in [entry for entry in list(warnings.filters) if entry[2] is ignored]:
                warnings.filters.remove(entry)  # type: ignore[attr-defined]


@contextmanager
def exiting_on_signals() -> Iterator[None]:
    """Let a request to stop raise SystemExit, so that cleaning up happens. A program's own handler stays."""
    main = threading.current_thread() is threading.main_thread()
    taken = [number for number in STOPPING if main and signal.getsignal(number) == signal.SIG_DFL]

    def stop(number: int, _: object) -> None:
        for each in taken:  # a second request must not cut the cleaning short
            signal.signal(each, signal.SIG_IGN)
        raise SystemExit(128 + number)

    try:
        for number in taken:
            signal.signal(number, stop)
        yield
    finally:
        for number in taken:
            signal.signal(number, signal.SIG_DFL)


def end_with(parent: int) -> None:
    """Make this worker end soon after the process that started it, however that ends."""

    def watch() -> None:
        while os.getppid() == parent:
            time.sleep(0.2)
        os._exit(1)

    if os.name == "posix":  # elsewhere, an orphan keeps its parent's number
        threading.Thread(target=watch, daemon=True).start()


def refuse_broken_fork() -> None:
    """A fork copies none of the threads that polars has started, and polars then waits for them for ever."""
    by_multiprocessing = multiprocessing.parent_process() and multiprocessing.get_start_method(True) == "fork"
    if os.getpid() == _IMPORTED_IN and not by_multiprocessing:
        return
    trial, deadline = _try_polars(os.getpid())
    trial.join(deadline - time.monotonic())
    if trial.is_alive():
        raise IVRulesError(
            "This process was forked from one that had already used polars, which reads ivrules' tables "
            'and hangs after a fork. Start workers with multiprocessing.get_context("spawn"), or use threads.'
        )


@cache
def _try_polars(process: int) -> tuple[threading.Thread, float]:
    import polars as pl

    trial = threading.Thread(target=lambda: pl.select(a=1, b=2), daemon=True)
    trial.start()
    return trial, time.monotonic() + POLARS_PATIENCE
