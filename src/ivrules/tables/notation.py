"""How numbers, dates and missing values are spelled in text cells."""

import polars as pl

from ivrules.tables.spelling import BOOLEANS

MISSING = [
    *("", ".", "na", "n/a", "n.a.", "nan", "nat", "null", "<na>", "\\n"),
    *("#n/a", "#na", "#null!", "#div/0!", "#value!", "#ref!", "#num!", "#name?"),
]
# Among words, these may be real categories.
MISSING_AMONG_NUMBERS = [
    *("none", "nil", "missing", "-", "--", "–", "—", "?", ".."),
    *(f".{letter}" for letter in "abcdefghijklmnopqrstuvwxyz_"),  # Stata's and SAS's kinds of missing
]

# 1,234 and 1.234: the mark may be decimal, or may group thousands.
AMBIGUOUS = r"^[+-]?[1-9][0-9]{0,2}[.,][0-9]{3}$"
UNDECIDED = "?"  # in place of a decimal mark, where even the point of 1.234 is in doubt
NUMBER_WITH_UNIT = r"^[-+(]?\p{Sc}\s?-?[0-9][0-9.,\s]*\)?$|^[-+]?[0-9][0-9.,\s]*[%\p{Sc}]$"
NUMBER_WITH_WORD = r"^[-+]?[0-9][0-9.,]*(\s+\p{L}.*|\p{L}{2}.*|[kKmy])$"  # 83 years, 70kg; not 7B
LEADING_ZERO = r"^\s*0[0-9]+(\.[0-9]+)?\s*$"

_GROUP_MARKS = {".": r"[,'’\s]", ",": r"[.'’\s]"}
_ISO_DATE = r"^[0-9]{4}-[0-9]{2}-[0-9]{2}"


def _number_pattern(decimal: str) -> str:
    grouped = rf"[1-9][0-9]{{0,2}}({_GROUP_MARKS[decimal]}[0-9]{{2,3}})*{_GROUP_MARKS[decimal]}[0-9]{{3}}"
    return rf"^[+−-]?([0-9]*|{grouped})([{decimal}][0-9]*)?([eE][+-]?[0-9]+)?$"


def decimal_marks(cells: pl.Series) -> set[str]:
    """Return the decimal marks that some cell proves: "1,5" proves the comma, and "1,234" nothing."""
    point, comma = (cells.str.contains(_number_pattern(mark)) for mark in ".,")
    digits = cells.str.contains("[0-9]")
    return {mark for mark, only in ((".", point & ~comma), (",", comma & ~point)) if (only & digits).any()}


def parse_numbers(cells: pl.Series, decimal: str | None) -> pl.Series:
    """Return Float64, with null for each cell that is not a number under this decimal mark."""
    mark = "," if decimal == "," else "."
    plain = cells.str.replace_all(_GROUP_MARKS[mark], "").str.replace_many([",", "−"], [".", "-"])
    cell = pl.col("cell")
    readable = cell.str.contains(_number_pattern(mark)) | cell.str.contains("(?i)^[+-]?inf(inity)?$")
    if decimal == UNDECIDED:
        readable &= ~cell.str.contains(AMBIGUOUS)
    elif decimal is None:
        readable &= ~(cell.str.contains(AMBIGUOUS) & cell.str.contains(","))
    truth = cell.str.to_lowercase().replace_strict(BOOLEANS, default=None, return_dtype=pl.Float64)
    number = pl.when(readable).then(pl.col("plain").cast(pl.Float64, strict=False)).otherwise(truth)
    return pl.DataFrame({"cell": cells, "plain": plain}).select(number.alias(cells.name)).to_series()


def parse_dates(cells: pl.Series) -> pl.Series | None:
    """Return Date or Datetime (in UTC, where an offset is given), or None unless every cell is ISO."""
    if not cells.str.contains(_ISO_DATE).all():
        return None
    if (cells.str.len_bytes() == len("2000-01-01")).all():
        dates = cells.str.to_date("%Y-%m-%d", strict=False)
    else:
        stamp = pl.first().str.replace("T", " ").str.replace(r" ?(Z|UTC)$", "")
        layouts = ("%F %T%.f", "%F %R", "%F", "%F %T%.f%#z", "%F %R%#z")
        readings = (
            stamp.str.to_datetime(layout, time_unit="us", strict=False).dt.replace_time_zone(None)
            for layout in layouts
        )
        dates = cells.to_frame().select(pl.coalesce(readings)).to_series()
    return dates if dates.null_count() == cells.null_count() else None
