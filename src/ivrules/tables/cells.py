"""Turning a raw column, from any file or frame, into numbers, text or dates."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Literal, NoReturn

import numpy as np
import polars as pl

from ivrules.errors import IVRulesError
from ivrules.tables import notation
from ivrules.tables.spelling import ODD_SPACES

Role = Literal["inferred", "measure", "numeric", "text", "category", "level", "verbatim"]
Labels = Mapping[str, str]  # value labels, by the spelling of their codes

MANY_NUMBERS = 10  # so many different numbers are a quantity, even if each has a word beside it
FEW_WORDS = 3


@dataclass(frozen=True)
class Batch:
    """Consecutive rows of the wanted columns, as their source holds them."""

    columns: list[pl.Series]
    rows: np.ndarray  # each one's number, from 1 under the header; a blank row is left out, but counted
    decimal: str | None = None  # the decimal mark that the source as a whole suggests
    labels: Mapping[int, Labels] = field(default_factory=dict)  # by position in `columns`
    missing: Mapping[int, tuple[str, ...]] = field(default_factory=dict)  # codes that the file declares


def numbered(count: int, after: int = 0) -> np.ndarray:
    return np.arange(after + 1, after + count + 1)


def from_objects(values: Sequence[object], decimal: str | None = None) -> pl.Series:
    """Return a raw column for Python values of any mixture of types. None and NaN are missing.

    Numbers among text are spelled with the given `decimal` mark, or else with the text's own.
    """
    kinds = set(map(type, values)) - {type(None)}
    if kinds <= {float}:
        return pl.Series(values, dtype=pl.Float64)
    if kinds == {str}:
        return pl.Series(values, dtype=pl.String)
    words = pl.Series([value.strip() for value in values if isinstance(value, str)], dtype=pl.String)
    mark = decimal or ("," if notation.decimal_marks(words) == {","} else ".")
    return pl.Series([_spell(value, mark) for value in values], dtype=pl.String)


def _spell(value: object, mark: str) -> str | None:
    if isinstance(value, float | np.floating):
        if np.isnan(value):
            return None
        return str(int(value) if value.is_integer() else value).replace(".", mark)
    return None if value is None else str(value)


@dataclass
class ColumnReader:
    """Types the successive batches of one column."""

    name: str
    role: Role
    decimal: str | None = None
    settled: bool = False  # whether the user, or an earlier batch, has fixed the decimal mark
    zero_padded: bool = False  # whether leading zeros have made labels of its numbers

    def read(self, raw: pl.Series, rows: np.ndarray) -> pl.Series:
        kind = raw.dtype
        if self.role in ("text", "category", "level", "verbatim") and kind in (pl.Binary, pl.Duration):
            raw = raw.bin.encode("hex") if kind == pl.Binary else raw.dt.to_string("polars")
        elif kind.is_nested() or kind in (pl.Binary, pl.Duration):
            raise IVRulesError(
                f"Column {self.name!r} holds values of type {kind}. Convert it to numbers, text or dates."
            )
        if isinstance(kind, pl.Datetime) and kind.time_zone:
            raw = raw.dt.convert_time_zone("UTC").dt.replace_time_zone(None)
        if self.role == "verbatim":
            return _without(_spelled(raw), [""])
        categorical = kind in (pl.Categorical, pl.Enum) and self.role != "numeric"
        if categorical or self.role in ("text", "category", "level"):
            return self._labels(_without(tidy(raw), notation.MISSING), categorical or self.role == "category")
        if kind.is_numeric() or kind in (pl.Boolean, pl.Null):
            return _own_copy(raw) if kind == pl.Float64 else _nan_to_null(raw.cast(pl.Float64))
        if kind in (pl.Date, pl.Datetime) and self.role != "numeric":
            return _own_copy(raw)
        return self._from_text(raw.cast(pl.String), rows)

    def _from_text(self, raw: pl.Series, rows: np.ndarray) -> pl.Series:
        if self.role == "inferred" and _has_leading_zeros(raw):
            cells = _without(tidy(raw), [*notation.MISSING, *notation.MISSING_AMONG_NUMBERS])
            if _mostly_numbers(cells):
                self.zero_padded = True
                return self._labels(cells, apart=True)
        if self.decimal in (None, "."):
            numbers = raw.cast(pl.Float64, strict=False)
            unread = raw.filter(numbers.is_null()).drop_nulls()
            if unread.is_empty() or unread.unique().str.to_lowercase().is_in(notation.MISSING).all():
                self.settled = self.settled or _has_point(raw, numbers)
                return _nan_to_null(numbers)

        cells = _without(tidy(raw), notation.MISSING)
        values = _without(cells, notation.MISSING_AMONG_NUMBERS)
        if self.role != "numeric" and values.count() == 0 < cells.count():
            return cells
        marks = notation.decimal_marks(values)
        if len(marks) == 1 and not (self.settled and marks != {self.decimal or "."}):
            self.decimal = marks.pop()
        numbers = notation.parse_numbers(values, self.decimal)
        stray = numbers.is_null() & values.is_not_null()
        if not stray.any():
            self.settled = self.settled or values.str.contains("[.,]").any()
            return numbers
        if self.role != "numeric":
            if (dates := notation.parse_dates(values)) is not None:
                return dates
            if not _mostly_numbers(values) and not _is_quantity(values, stray):
                return self._labels(cells, apart=False)
        row = stray.arg_true()[0]
        self._refuse(values[row], rows[row])

    def _labels(self, cells: pl.Series, apart: bool) -> pl.Series:
        """Spell 3.0 as 3, unless labels are to be kept `apart` and that would merge two."""
        if self.role == "level":
            return cells
        mark = "," if self.decimal == "," else "."
        short = cells.str.replace(rf"^(-?[0-9]+)[{mark}]0+$", "${1}")
        return cells if apart and short.n_unique() < cells.n_unique() else short

    def _refuse(self, value: str, row: int) -> NoReturn:
        seen = f"Column {self.name!r} has {value[:60]!r} in data row {row}"
        cell = pl.Series([value])
        if cell.str.contains(notation.AMBIGUOUS).item():
            whole, decimal = value.replace(",", "").replace(".", ""), value.replace(",", ".")
            raise IVRulesError(
                f"{seen}, which could mean {whole} or {decimal}. Give the file's decimal mark, with "
                'decimal="." or decimal="," (--decimal).'
            )
        if marks := notation.decimal_marks(cell):
            raise IVRulesError(
                f"{seen}, but {marks.pop()!r} is not the decimal mark of its other cells, or the one given. "
                "Use one mark throughout, and name it with decimal= (--decimal)."
            )
        fix = (
            "Write it as a plain number or, if it means that the value is missing, name it in "
            "missing_values (--missing-values)."
        )
        if self.role != "inferred":
            raise IVRulesError(f"{seen}, but must hold numbers. {fix}")
        raise IVRulesError(
            f"{seen}, but otherwise looks numeric. {fix} If the values are labels, name the column in "
            "categories (--categories)."
        )


def _has_point(raw: pl.Series, numbers: pl.Series) -> bool:
    return (raw.str.contains(".", literal=True) & numbers.is_not_null()).any()


def _has_leading_zeros(raw: pl.Series) -> bool:
    likely = (raw.str.starts_with("0") & ~raw.str.starts_with("0.")) | raw.str.starts_with(" ")  # for speed
    return raw.filter(likely).str.contains(notation.LEADING_ZERO).any()


def _mostly_numbers(values: pl.Series) -> bool:
    counts = []
    for mark in ".,":
        numeric = notation.parse_numbers(values, mark).is_not_null() & values.str.contains("[0-9]")
        counts.append(int((numeric | values.str.contains(notation.NUMBER_WITH_UNIT)).sum()))
    return 2 * max(counts) > values.count()


def _is_quantity(values: pl.Series, stray: pl.Series) -> bool:
    """Whether there are many numbers and few words: "83 years", or ages among a majority of "not asked"."""
    others = values.filter(stray).unique()
    worded = others.str.contains(notation.NUMBER_WITH_WORD) & ~others.str.contains("^[0-9]+(st|nd|rd|th)")
    words = pl.concat([others.filter(worded).str.replace(r"^[-+0-9.,\s]*", ""), others.filter(~worded)])
    numbers = values.filter(~stray).drop_nulls().n_unique() + worded.sum()
    return numbers >= MANY_NUMBERS and words.n_unique() <= max(FEW_WORDS, numbers / MANY_NUMBERS)


def tidy(raw: pl.Series) -> pl.Series:
    """Spell any column as labels, in which every kind of space is the plain one."""
    cells = _spelled(raw.alias(""))
    if cells.str.contains(f"[{''.join(ODD_SPACES)}]").any():
        return cells.str.replace_many(ODD_SPACES).str.strip_chars()
    return cells


def _spelled(raw: pl.Series) -> pl.Series:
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
