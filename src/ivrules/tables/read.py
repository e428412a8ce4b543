"""Reading named columns from a file or a data frame, as Float64, String, Date or Datetime.

Missing values are null. A column's type is inferred from its cells unless it is listed in

- `text`: String, with 3, 3.0 and "3" all spelled "3";
- `numeric`: Float64, or refused;
- `verbatim`: String as typed, so that "007" and "NA" survive.

Columns in `labelled` take their Stata or SPSS value labels, if every value present has one.
"""

import os
from collections.abc import Collection, Iterable, Iterator, Sequence
from pathlib import Path

import polars as pl

from ivrules.errors import IVRulesError
from ivrules.tables.cells import Batch, ColumnReader, Role
from ivrules.tables.frames import read_frame
from ivrules.tables.names import nearest_name, tidy_name

__all__ = ["nearest_name", "read_batches", "read_table"]


def read_table(
    source: object,
    columns: Sequence[str],
    *,
    text: Collection[str] = (),
    numeric: Collection[str] = (),
    verbatim: Collection[str] = (),
    labelled: Collection[str] = (),
) -> pl.DataFrame:
    """Return `columns` of a path or a frame. With no columns, one null column named "" counts the rows."""
    roles = _roles(columns, text, numeric, verbatim)
    if not isinstance(source, str | os.PathLike):
        return next(_typed([read_frame(source, columns)], roles))
    batches: Iterable[Batch] = _file_batches(Path(source), roles, labelled)
    if "inferred" in roles.values():  # a type is inferred from the whole column
        batches = [_joined(list(batches))]
    return pl.concat(_typed(batches, roles)).rechunk()  # so that numpy can share the columns


def read_batches(
    path: str | os.PathLike[str],
    columns: Sequence[str],
    *,
    text: Collection[str] = (),
    numeric: Collection[str] = (),
    verbatim: Collection[str] = (),
    labelled: Collection[str] = (),
) -> Iterator[pl.DataFrame]:
    """Yield the rows of `read_table` in bounded memory. Every column but a date needs its type listed."""
    roles = _roles(columns, text, numeric, verbatim)
    return _typed(_file_batches(Path(path), roles, labelled), roles)


def _roles(
    columns: Sequence[str], text: Collection[str], numeric: Collection[str], verbatim: Collection[str]
) -> dict[str, Role]:
    names = [tidy_name(column) for column in columns]
    for name in names:
        if names.count(name) > 1:
            raise IVRulesError(f"Column {name!r} is named more than once. Name each column once.")
    listed: dict[Role, Collection[str]] = {"verbatim": verbatim, "numeric": numeric, "text": text}
    return {
        column: next((role for role in listed if column in listed[role]), "inferred") for column in columns
    }


def _typed(batches: Iterable[Batch], roles: dict[str, Role]) -> Iterator[pl.DataFrame]:
    readers: list[ColumnReader] = []
    for batch in batches:
        readers = readers or [ColumnReader(name, role, batch.decimal) for name, role in roles.items()]
        typed = {reader.name: reader.read(raw) for reader, raw in zip(readers, batch.columns, strict=True)}
        yield pl.DataFrame(typed or {"": pl.repeat(None, batch.height, dtype=pl.Float64, eager=True)})


def _joined(batches: list[Batch]) -> Batch:
    columns = [
        pl.concat([piece.to_frame("cells") for piece in pieces], how="vertical_relaxed").to_series()
        for pieces in zip(*(batch.columns for batch in batches), strict=True)
    ]
    return Batch(columns, sum(batch.height for batch in batches), batches[0].decimal)


def _file_batches(path: Path, roles: dict[str, Role], labelled: Collection[str]) -> Iterator[Batch]:
    """Yield at least one batch, none of them empty, or refuse the file."""
    path = path.expanduser()
    labelled = [name for name in labelled if roles.get(name) in ("inferred", "text")]
    rows = 0
    try:
        if path.is_dir():
            raise IVRulesError(f"{path} is a folder. Give the path of one file.")
        if not path.exists():
            advice = nearest_name(path.name, (other.name for other in path.parent.glob("*")))
            raise IVRulesError(f"There is no file {path}.{advice or ' Check the path.'}")
        for batch in _format_batches(path, list(roles), labelled):
            rows += batch.height
            if batch.height:
                yield batch
    except (IVRulesError, MemoryError, ImportError):
        raise
    except UnicodeError as error:
        raise IVRulesError(f"{path} has text that can't be decoded. Save it again in UTF-8.") from error
    except (Exception, pl.exceptions.PanicException) as error:  # each library has errors of its own
        reason = str(error).partition("\n")[0].rstrip(".")
        raise IVRulesError(
            f"Could not read {path}: {reason}. Check that it is readable, whole, free of a password, "
            "and of the format that its extension says."
        ) from error
    if not rows:
        raise IVRulesError(f"{path} has column names but no rows. It needs a row for each person.")


def _format_batches(path: Path, columns: list[str], labelled: Collection[str]) -> Iterator[Batch]:
    match path.suffix.lower():
        case ".xlsx" | ".xlsm" | ".xlsb" | ".xls" | ".ods":
            from ivrules.tables.workbooks import read_workbook

            return read_workbook(path, columns)
        case ".parquet" | ".pq":
            from ivrules.tables.parquet import read_parquet

            return read_parquet(path, columns)
        case ".dta" | ".sav" | ".zsav" | ".sas7bdat" | ".xpt":
            from ivrules.tables.statistical import read_statistical

            return read_statistical(path, columns, labelled)
        case _:
            from ivrules.tables.delimited import read_delimited

            return read_delimited(path, columns)
