"""A table's file, which may lie inside an archive, and what is asked of it."""

import bz2
import gzip
import io
import lzma
import zipfile
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path, PurePosixPath
from typing import IO, Any

from ivrules.errors import IVRulesError
from ivrules.tables.limits import refuse_packing, refuse_size
from ivrules.tables.names import nearest_name

CHUNK = 1 << 20
UNPACKERS: dict[str, Callable[..., Any]] = {".gz": gzip.open, ".bz2": bz2.open, ".xz": lzma.open}
NOT_TABLES = (".md", ".pdf", ".doc", ".docx", ".html", ".do", ".r")


@dataclass(frozen=True)
class Request:
    columns: Sequence[str]
    encoding: str | None = None
    decimal: str | None = None
    limited: bool = False  # whether the limits on the size of a study apply

    def admit(self, rows: int, *, so_far: bool = False) -> None:
        """Each reader calls this as soon as it knows how many rows there are."""
        if self.limited:
            refuse_size(rows, len(self.columns), so_far=so_far)


@dataclass(frozen=True)
class File:
    path: Path
    suffix: str  # of the table itself, in lower case
    unpack: Callable[[], IO[bytes]] | None = None

    def __str__(self) -> str:
        return str(self.path)

    def open(self) -> IO[bytes]:
        return self.unpack() if self.unpack else self.path.open("rb")

    def chunks(self) -> Iterator[bytes]:
        """The table's bytes, refused once they are out of all proportion to their archive."""
        packed, unpacked = self.path.stat().st_size, 0
        with self.open() as stream:
            while chunk := stream.read(CHUNK):
                unpacked += len(chunk)
                refuse_packing(unpacked, packed, str(self))
                yield chunk

    def seekable(self) -> Callable[[], str | io.BytesIO]:
        """For libraries that jump about in a file: gives its path or, from an archive, its bytes."""
        if self.unpack is None:
            return self.path.__str__
        size = sum(map(len, self.chunks()))
        with self.open() as stream:
            return partial(io.BytesIO, stream.read(size))


def find_file(path: Path) -> File:
    if path.is_dir():
        raise IVRulesError(f"{path} is a folder. Give the path of one file.")
    if not path.exists():
        advice = nearest_name(path.name, (other.name for other in path.parent.glob("*")))
        raise IVRulesError(f"There is no file {path}.{advice or ' Check the path.'}")
    if not path.is_file():
        raise IVRulesError(f"{path} is a pipe or a device. Save the table as a file, and give its path.")
    suffix = path.suffix.lower()
    if suffix in UNPACKERS:
        return File(path, Path(path.stem).suffix.lower(), partial(UNPACKERS[suffix], path))
    if suffix == ".zip":
        member = _only_table(path)
        return File(path, PurePosixPath(member).suffix.lower(), partial(_open_member, path, member))
    return File(path, suffix)


def _only_table(path: Path) -> str:
    with zipfile.ZipFile(path) as archive:
        tables = [each for each in archive.infolist() if not each.is_dir() and _may_be_table(each.filename)]
    if len(tables) != 1:
        shown = ", ".join(repr(each.filename) for each in tables[:5]) or "none"
        raise IVRulesError(
            f"{path} must hold one table, but holds {len(tables):,} ({shown}). Unpack it, and give the "
            "table's own file."
        )
    refuse_packing(tables[0].file_size, path.stat().st_size, str(path))
    return tables[0].filename


def _may_be_table(member: str) -> bool:
    name = PurePosixPath(member.lower())
    return not (name.name.startswith((".", "readme", "licen")) or name.suffix in NOT_TABLES)


def _open_member(path: Path, member: str) -> IO[bytes]:
    with zipfile.ZipFile(path) as archive:
        return archive.open(member)  # which keeps the archive's file open until it is closed itself
