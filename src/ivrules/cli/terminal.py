"""Results on standard output; messages, warnings and progress on standard error."""

import codecs
import io
import os
import sys
import warnings
from collections.abc import Callable, Iterator
from contextlib import contextmanager, redirect_stdout, suppress
from typing import Any, TextIO

from ivrules.errors import IVRulesError, IVRulesWarning

PLAIN = {"∞": "inf", "×": "x", "−": "-", "≤": "<=", "≥": ">=", "…": "..."}


def _spell_plainly(error: UnicodeError) -> tuple[str, int]:
    assert isinstance(error, UnicodeEncodeError)
    characters = error.object[error.start : error.end]
    return "".join(PLAIN.get(character, ascii(character)[1:-1]) for character in characters), error.end


def prepare_streams() -> None:
    """Let a terminal that is not UTF-8 show whatever is printed."""
    codecs.register_error("ivrules", _spell_plainly)
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(errors="ivrules")


def _abandon(stream: TextIO) -> None:
    """Python flushes once more on exit, which must not fail again."""
    with open(os.devnull, "w") as nowhere, suppress(OSError):
        os.dup2(nowhere.fileno(), stream.fileno())


def tell(message: str) -> None:
    try:
        if sys.stderr is not None:  # or `print` would fall back on standard output
            print(message, file=sys.stderr)
    except OSError:
        _abandon(sys.stderr)


class _Results:
    """Standard output, on which a failed write is a refusal at once."""

    def __init__(self, stream: TextIO | None) -> None:
        self._stream = stream

    def write(self, text: str) -> int:
        if self._stream is None:
            raise IVRulesError("Could not write the results: standard output is closed. Send it to a file.")
        try:
            self._stream.write(text)
            self._stream.flush()
        except OSError as error:
            _abandon(self._stream)
            if isinstance(error, BrokenPipeError):
                raise
            raise IVRulesError(
                f"Could not write the results to standard output: {error.strerror}. Send them elsewhere."
            ) from error
        return len(text)

    def flush(self) -> None:
        """Each write has done that."""

    def __getattr__(self, name: str) -> Any:
        return getattr(self._stream, name)


def checked_output() -> Any:
    return redirect_stdout(_Results(sys.stdout))


@contextmanager
def warnings_once() -> Iterator[None]:
    seen = set()

    def show(message: Warning | str, *_: Any, **__: Any) -> None:
        if str(message) not in seen:
            seen.add(str(message))
            tell(f"Warning: {message}")

    with warnings.catch_warnings():
        warnings.simplefilter("always", IVRulesWarning)
        warnings.showwarning = show
        yield


@contextmanager
def progress_bar(description: str) -> Iterator[Callable[[str, float | None], None]]:
    """Yield a function of what is being done and the share that is finished, or None if that is unknown."""
    if sys.stderr is None or not sys.stderr.isatty():
        yield lambda *_: None
        return
    from rich.console import Console
    from rich.progress import BarColumn, Progress, TaskProgressColumn, TextColumn, TimeElapsedColumn

    columns = (
        BarColumn(),
        TaskProgressColumn(),
        TimeElapsedColumn(),
        TextColumn("{task.description}", markup=False),
    )
    with Progress(*columns, console=Console(stderr=True), transient=True, redirect_stdout=False) as bar:
        task = bar.add_task(description, total=None)

        def advance(doing: str, share: float | None) -> None:
            bar.update(task, description=doing)
            bar.tasks[0].total, bar.tasks[0].completed = (None, 0) if share is None else (1, share)

        yield advance
