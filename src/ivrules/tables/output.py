"""Writing files safely."""

import os
import secrets
import shutil
import stat
import sys
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

import polars as pl

from ivrules.errors import IVRulesError
from ivrules.process import exiting_on_signals

_FORMULA_START = r"^(\s*[=+\-@＝＋－＠]|[\t\r\n])"
_PLAIN_NUMBER = r"^[+-]?([0-9]+\.?[0-9]*|\.[0-9]+)([eE][+-]?[0-9]+)?$"


@contextmanager
def atomic_path(path: str | os.PathLike[str]) -> Iterator[Path]:
    """Yield a private file to write to, which becomes `path` only if the block succeeds.

    If `path` is a stream that is open already, such as /dev/stdout, the file is added to that stream.
    """
    try:
        check_replaceable(path)
        stream = _stream(path)
        with exiting_on_signals(), _replacing(path) if stream is None else _adding(stream) as temporary:
            yield temporary
    except BrokenPipeError:
        raise
    except OSError as error:
        raise IVRulesError(
            f"Could not write {path}: {error.strerror or error}. Check that its folder exists, "
            "is writable and has room, and that no other program has the file open."
        ) from error


def check_replaceable(path: str | os.PathLike[str]) -> None:
    target = Path(os.path.expanduser(path))
    if not target.exists() or _stream(path) is not None:
        return
    if not target.is_file():
        raise IVRulesError(f"Could not write {path}: it is a folder or a device. Give a file name.")
    if not (os.access(target, os.W_OK) and target.stat().st_mode & 0o222):  # root has access to everything
        raise IVRulesError(
            f"Could not write {path}: it is read-only. Give another name, or make it writable."
        )


def _stream(path: str | os.PathLike[str]) -> int | None:
    """The descriptor of standard output or error, or of /dev/fd/N, if `path` is what it writes to."""
    target = Path(os.path.expanduser(path))
    numbered = target.name.isdecimal() and os.path.realpath(target.parent) == os.path.realpath("/dev/fd")
    for descriptor in [int(target.name)] if numbered else [1, 2]:
        with suppress(OSError):
            if os.path.samestat(target.stat(), os.fstat(descriptor)):
                return descriptor
    return None


@contextmanager
def _adding(descriptor: int) -> Iterator[Path]:
    with tempfile.TemporaryDirectory(prefix="ivrules-") as folder:
        temporary = Path(folder, "output")
        temporary.touch(0o600)
        yield temporary
        if sys.stdout is not None:
            sys.stdout.flush()
        with temporary.open("rb") as source, open(descriptor, "wb", closefd=False) as stream:
            shutil.copyfileobj(source, stream)


@contextmanager
def _replacing(path: str | os.PathLike[str]) -> Iterator[Path]:
    target = Path(os.path.realpath(os.path.expanduser(path)))  # a link keeps pointing at the new file
    temporary = target.parent / f".ivrules-{secrets.token_hex(8)}{target.suffix}"
    try:
        temporary.touch(exist_ok=False)  # shows what a new file's permissions are here
        like = (target if target.exists() else temporary).stat()
        temporary.unlink()  # anyone who opened it meanwhile could go on reading after a chmod
        temporary.touch(0o600, exist_ok=False)
        yield temporary
        with temporary.open("r+b") as file:
            os.fsync(file.fileno())
        temporary.chmod(_mode_like(like, temporary))
        temporary.replace(target)
    finally:
        with suppress(OSError):
            temporary.unlink()


def _mode_like(old: os.stat_result, file: Path) -> int:
    """The old file's permissions. Its group's pass to no other group."""
    if file.stat().st_gid != old.st_gid:
        try:
            os.chown(file, -1, old.st_gid)
        except OSError:
            return old.st_mode & ~stat.S_IRWXG
    return old.st_mode


def spreadsheet_safe(column: pl.Series) -> pl.Series:
    """Put an apostrophe before any text that a spreadsheet would run as a formula."""
    if column.dtype not in (pl.String, pl.Categorical, pl.Enum):
        return column
    cell = pl.first().cast(pl.String)
    risky = cell.str.contains(_FORMULA_START) & ~cell.str.contains(_PLAIN_NUMBER)
    safe = pl.when(risky).then("'" + cell).otherwise(cell)
    return column.to_frame().select(safe).to_series().alias(column.name)
