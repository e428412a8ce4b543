"""Turning a raw column, from any file or frame, into numbers, text or dates."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal, NoReturn

import numpy as np
import polars as pl

from ivrules.errors import IVRulesError
from ivrules.tables import notation

Role = Literal["inferred", "text", "numeric", "verbatim"]


@dataclass(frozen=True)
class Batch:
    """Consecutive rows of the wanted columns, as their source holds them."""

    columns: list[pl.Series]
    height: int
    decimal: str | None = None  # the decimal mark that the source as a whole suggests


def from_objects(values: Sequence[object]) -> pl.Series:
    """Return a raw column for Python values of any mixture of types. None and NaN are missing."""
    kinds = set(map(type, values)) - {type(None)}
    if kinds <= {float}:
        return pl.Series(values, dtype=pl.Float64)
    return pl.Series(values if kinds == {str} else list(map(_spell, values)), dtype=pl.String)


def _spell(value: object) -> str | None:
    if isinstance(value, float | np.floating):
        if np.isnan(value):
            return None
        return str(int(value) if value.is_integer() else value)
    return None if value is None else str(value)


@dataclass
class ColumnReader:
    """Types the successive batches of one column."""

    name: str
    role: Role
    decimal: str | None = None
    rows_read: int = 0

    def read(self, raw: pl.Series) -> pl.Series:
        typed = self._typed(from_objects(raw.to_list()) if raw.dtype == pl.Object else raw)
        self.rows_read += len(raw)
        return typed.alias(self.name)

    def _typed(self, raw: pl.Series) -> pl.Series:
        kind = raw.dtype
        if kind.is_nested() or kind in (pl.Binary, pl.Duration):
            raise IVRulesError(
                f"Column {self.name!r} holds values of type {kind}. Convert it to numbers, text or dates."
            )
        if isinstance(kind, pl.Datetime) and kind.time_zone:
            raw = raw.dt.convert_time_zone("UTC").dt.replace_time_zone(None)
        if self.role == "verbatim":
            return _without(_tidy(raw), [""])
        if self.role == "text" or (self.role == "inferred" and kind in (pl.Categorical, pl.Enum)):
            return self._labels(_without(_tidy(raw), notation.MISSING))
        if kind.is_numeric() or kind in (pl.Boolean, pl.Null):
            return _own_copy(raw) if kind == pl.Float64 else _nan_to_null(raw.cast(pl.Float64))
        if kind in (pl.Date, pl.Datetime) and self.role == "inferred":
            return _own_copy(raw)
        return self._from_text(raw.cast(pl.String))

    def _from_text(self, raw: pl.Series) -> pl.Series:
        if self.decimal in (None, "."):
            numbers = raw.cast(pl.Float64, strict=False)
            unread = raw.filter(numbers.is_null()).drop_nulls()
            if unread.is_empty() or unread.unique().str.to_lowercase().is_in(notation.MISSING).all():
                return _nan_to_null(numbers)

        cells = _without(_tidy(raw), notation.MISSING)
        values = _without(cells, notation.MISSING_AMONG_NUMBERS)
        if self.role == "inferred" and values.count() == 0 < cells.count():
            return cells
        marks = notation.decimal_marks(values)
        if len(marks) == 1:
            self.decimal = marks.pop()
        numbers = notation.parse_numbers(values, self.decimal)
        stray = numbers.is_null() & values.is_not_null()
        if not stray.any():
            return numbers
        if self.role == "inferred":
            if (dates := notation.parse_dates(values)) is not None:
                return dates
            if not _mostly_numbers(values):
                return self._labels(cells)
        self._refuse(values, stray)

    def _labels(self, cells: pl.Series) -> pl.Series:
        mark = "," if self.decimal == "," else "."
        return cells.str.replace(rf"^(-?[0-9]+)[{mark}]0+$", "${1}")

    def _refuse(self, values: pl.Series, stray: pl.Series) -> NoReturn:
        row = stray.arg_true()[0]
        value = values[row]
        seen = f"Column {self.name!r} has {value[:60]!r} in data row {self.rows_read + row + 1}"
        if values.slice(row, 1).str.contains(notation.AMBIGUOUS).item():
            whole, decimal = value.replace(",", "").replace(".", ""), value.replace(",", ".")
            raise IVRulesError(
                f"{seen}, which could mean {whole} or {decimal}. Save the numbers without thousands "
                "separators, with decimal points in a comma-separated file or as number cells in a workbook."
            )
        fix = "Write it as a plain number, or leave the cell empty if the value is missing."
        if self.role == "numeric":
            raise IVRulesError(f"{seen}, but must hold numbers. {fix}")
        raise IVRulesError(
            f"{seen}, but otherwise looks numeric. {fix} If the values are categories, "
            "start each with a letter, or give the column a categorical type in a data frame."
        )


def _mostly_numbers(values: pl.Series) -> bool:
    counts = []
    for mark in ".,":
        numeric = notation.parse_numbers(values, mark).is_not_null() & values.str.contains("[0-9]")
        counts.append(int((numeric | values.str.contains(notation.NUMBER_WITH_UNIT)).sum()))
    return 2 * max(counts) > values.count()


def _tidy(raw: pl.Series) -> pl.Series:
    """Spell any column as stripped NFC text, with whole numbers free of ".0"."""
    if raw.dtype.is_float():
        numbers = raw.cast(pl.Float64)
        whole = numbers.cast(pl.Int128, strict=False).cast(pl.String)
        is_whole = (whole.is_not_null() & (numbers == numbers.floor())).fill_null(False)
        return whole.zip_with(is_whole, raw.fill_nan(None).cast(pl.String))
    if raw.dtype == pl.Boolean:
        return raw.cast(pl.String).str.to_titlecase()
    return raw.cast(pl.String).str.strip_chars().str.normalize("NFC")


def _without(cells: pl.Series, spellings: list[str]) -> pl.Series:
    return cells.set(cells.str.to_lowercase().is_in(spellings).fill_null(False), None)


def _nan_to_null(numbers: pl.Series) -> pl.Series:
    return numbers.fill_nan(None) if numbers.is_nan().any() else numbers


def _own_copy(raw: pl.Series) -> pl.Series:
    """Copy through NumPy: a polars column may be a view of an array that its owner can still change."""
    return pl.Series(raw.to_numpy(writable=True), nan_to_null=True)
