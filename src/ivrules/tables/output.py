"""Writing files safely."""

import os
import secrets
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

import polars as pl

from ivrules.errors import IVRulesError

_FORMULA_START = r"^(\s*[=+\-@＝＋－＠]|[\t\r\n])"
_PLAIN_NUMBER = r"^[+-]?([0-9]+\.?[0-9]*|\.[0-9]+)([eE][+-]?[0-9]+)?$"


@contextmanager
def atomic_path(path: str | os.PathLike[str]) -> Iterator[Path]:
    """Yield a path beside `path` to write to, which replaces `path` only if the block succeeds."""
    target = Path(os.path.realpath(os.path.expanduser(path)))  # a link keeps pointing at the new file
    temporary = target.parent / f".ivrules-{secrets.token_hex(8)}{target.suffix}"
    try:
        if target.exists() and not target.is_file():
            raise IVRulesError(f"Could not write {path}: it is a folder or a device. Give a file name.")
        temporary.touch(exist_ok=False)
        yield temporary
        if target.exists():
            temporary.chmod(target.stat().st_mode)
        temporary.replace(target)
    except OSError as error:
        raise IVRulesError(
            f"Could not write {path}: {error.strerror or error}. Check that its folder exists, "
            "is writable and has room, and that no other program has the file open."
        ) from error
    finally:
        with suppress(OSError):
            temporary.unlink()


def spreadsheet_safe(column: pl.Series) -> pl.Series:
    """Put an apostrophe before any text that a spreadsheet would run as a formula."""
    if column.dtype not in (pl.String, pl.Categorical, pl.Enum):
        return column
    cell = pl.first().cast(pl.String)
    risky = cell.str.contains(_FORMULA_START) & ~cell.str.contains(_PLAIN_NUMBER)
    safe = pl.when(risky).then("'" + cell).otherwise(cell)
    return column.to_frame().select(safe).to_series().alias(column.name)
