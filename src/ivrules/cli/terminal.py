"""Messages, warnings and progress, all on standard error."""

import codecs
import io
import sys
import warnings
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

from ivrules.errors import IVRulesWarning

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


def tell(message: str) -> None:
    print(message, file=sys.stderr)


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
    if not sys.stderr.isatty():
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
