"""Reading named columns from a file or a data frame, as Float64, String, Date or Datetime."""

import os
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl

from ivrules.errors import IVRulesError
from ivrules.options import check_notation
from ivrules.process import refuse_broken_fork
from ivrules.tables.cells import Batch, ColumnReader, Role
from ivrules.tables.covariates import Covariate
from ivrules.tables.files import File, Request, find_file
from ivrules.tables.frames import read_frame
from ivrules.tables.meaning import Meaning
from ivrules.tables.missing_codes import Declared
from ivrules.tables.names import nearest_name, tidy_name

__all__ = ["ID", "ROW", "TableReader", "nearest_name", "read_batches", "read_table"]

ID, ROW = "\tid", "\trow"  # columns that a reader can add; no name in a header keeps its padding


@dataclass
class TableReader:
    """Missing values are null. A column's type is inferred from its cells, unless it is listed here."""

    columns: Sequence[str]
    text: Collection[str] = ()  # String, with 3, 3.0 and "3" all spelled "3"
    categories: Collection[str] = ()  # the same, but "250" and "250.0" stay apart if both occur
    numeric: Collection[str] = ()  # Float64, or refused
    measures: Collection[str] = ()  # inferred, but "007" is a number
    verbatim: Collection[str] = ()  # String as typed, so that "007" and "NA" survive
    known: Mapping[str, Covariate] = field(default_factory=dict)  # read as the study read them
    labelled: Collection[str] = ()  # these take their value labels, if those name categories
    missing_values: Declared = field(default_factory=dict)
    encoding: str | None = None
    decimal: str | None = None
    id_column: str | None = None  # added verbatim as `ID`; it may be one of `columns` too
    numbered: bool = False  # whether to add `ROW`, each person's row from 1 under the header
    limited: bool = False  # whether the limits on the size of a study apply
    meanings: dict[str, Meaning] = field(default_factory=dict, init=False)  # what reading has settled

    def __post_init__(self) -> None:
        refuse_broken_fork()
        check_notation(self.encoding, self.decimal)
        names = [tidy_name(column) for column in self.columns]
        for name in names:
            if names.count(name) > 1:
                raise IVRulesError(f"Column {name!r} is named more than once. Name each column once.")
        self._wanted = {column: column for column in self.columns}  # the name in the source, by output name
        if self.id_column is not None:
            self._wanted[ID] = self.id_column
        self._sources = list(dict.fromkeys(map(tidy_name, self._wanted.values())))
        self._request = Request(self._sources, self.encoding, self.decimal, self.limited)

    def whole(self, source: object) -> pl.DataFrame:
        """The columns of a path or a frame. With no columns, one null column named "" counts the rows."""
        if not isinstance(source, str | os.PathLike):
            return next(self._settled([read_frame(source, self._request)]))
        batches: Iterable[Batch] = _file_batches(Path(source), self._request)
        if {"inferred", "measure", "category"} & set(map(self._role, self.columns)):
            batches = [_joined(list(batches))]  # these roles look at the whole column
        return pl.concat(self._settled(batches)).rechunk()  # so that numpy can share the columns

    def batches(self, path: str | os.PathLike[str]) -> Iterator[pl.DataFrame]:
        """The same rows in bounded memory. Every column but a date needs its type listed."""
        return self._settled(_file_batches(Path(path), self._request))

    def _role(self, name: str) -> Role:
        if name in self.known:
            return "level" if self.known[name].levels else "numeric"
        listed: dict[Role, Collection[str]] = {
            "verbatim": [*self.verbatim, ID],
            "numeric": self.numeric,
            "category": self.categories,
            "text": self.text,
            "measure": self.measures,
        }
        return next((role for role in listed if name in listed[role]), "inferred")

    def _meaning(self, name: str, position: int, batch: Batch) -> Meaning:
        reader = ColumnReader(
            self._wanted[name], self._role(name), self.decimal or batch.decimal, self.decimal is not None
        )
        known, declared = self.known.get(name), self.missing_values.get(name)
        return Meaning(
            reader,
            {} if reader.role == "verbatim" else batch.labels.get(position, {}),
            (*(declared or ()), *(known.missing if known else ()), *batch.missing.get(position, ())),
            declared == () or (known is not None and known.real),
            name in self.labelled or reader.role == "level",
            known,
        )

    def _settled(self, batches: Iterable[Batch]) -> Iterator[pl.DataFrame]:
        positions = {name: self._sources.index(tidy_name(column)) for name, column in self._wanted.items()}
        for batch in batches:
            self.meanings = self.meanings or {
                name: self._meaning(name, position, batch) for name, position in positions.items()
            }
            columns = {
                name: self.meanings[name].read(batch.columns[position], batch.rows)
                for name, position in positions.items()
            }
            if self.numbered:
                columns[ROW] = pl.Series(batch.rows)
            yield pl.DataFrame(
                columns or {"": pl.repeat(None, len(batch.rows), dtype=pl.Float64, eager=True)}
            )


def read_table(source: object, columns: Sequence[str], **options: Any) -> pl.DataFrame:
    return TableReader(columns, **options).whole(source)


def read_batches(
    path: str | os.PathLike[str], columns: Sequence[str], **options: Any
) -> Iterator[pl.DataFrame]:
    return TableReader(columns, **options).batches(path)


def _joined(batches: list[Batch]) -> Batch:
    columns = [
        pl.concat([piece.to_frame("cells") for piece in pieces], how="vertical_relaxed").to_series()
        for pieces in zip(*(batch.columns for batch in batches), strict=True)
    ]
    return replace(batches[0], columns=columns, rows=np.concatenate([batch.rows for batch in batches]))


def _file_batches(path: Path, request: Request) -> Iterator[Batch]:
    """Yield at least one batch, none of them empty, or refuse the file."""
    rows = 0
    try:
        path = path.expanduser()
        for batch in _format_batches(find_file(path), request):
            rows += len(batch.rows)
            request.admit(rows, so_far=True)
            if len(batch.rows):
                _refuse_repeated_header(batch, request.columns, path)
                yield batch
    except (IVRulesError, MemoryError, ImportError):
        raise
    except UnicodeError as error:
        raise IVRulesError(
            f"{path} has text that can't be decoded. Save it again in UTF-8, or name its encoding with "
            "encoding= (--encoding)."
        ) from error
    except (Exception, pl.exceptions.PanicException) as error:  # each library has errors of its own
        reason = str(error).partition("\n")[0].rstrip(".")
        raise IVRulesError(
            f"Could not read {path}: {reason}. Check that it is readable, whole, free of a password, "
            "and of the format that its extension says."
        ) from error
    if not rows:
        raise IVRulesError(f"{path} has column names but no rows. It needs a row for each person.")


def _refuse_repeated_header(batch: Batch, names: Sequence[str], path: Path) -> None:
    """Files that were joined end to end keep each one's header."""
    same = np.full(len(batch.rows), bool(names))
    for name, column in zip(names, batch.columns, strict=True):
        if column.dtype != pl.String or not same.any():
            return
        same &= column.eq_missing(name).to_numpy()
    if same.any():
        raise IVRulesError(
            f"Data row {batch.rows[same.argmax()]:,} of {path} repeats the column names. Delete the extra "
            "header rows."
        )


def _format_batches(file: File, request: Request) -> Iterator[Batch]:
    match file.suffix:
        case ".xlsx" | ".xlsm" | ".xlsb" | ".xls" | ".ods":
            from ivrules.tables.workbooks import read_workbook

            return read_workbook(file, request)
        case ".parquet" | ".pq":
            from ivrules.tables.parquet import read_parquet

            return read_parquet(file, request)
        case ".dta" | ".sav" | ".zsav" | ".sas7bdat" | ".xpt":
            from ivrules.tables.statistical import read_statistical

            return read_statistical(file, request)
        case ".rds":
            from ivrules.tables.rds import read_rds

            return read_rds(file, request)
        case _:
            from ivrules.tables.delimited import read_delimited

            return read_delimited(file, request)
