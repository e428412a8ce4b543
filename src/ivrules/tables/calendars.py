"""Dates that Stata, SPSS and SAS store as numbers, and mark by a display format."""

import re
from datetime import datetime

import polars as pl

SECOND, DAY = 1_000, 86_400_000
_SAS_DAYS = (
    "DATE|DAY|DDMMYY.?|MMDDYY.?|YYMMDD.?|MMYY.?|YYMM.?|YYMON|YYQR?.?|YYWEEK.|MONYY|MONTH|MONNAME|YEAR|QTRR?"
    "|DOWNAME|JULDAY|JULIAN|WEEK(DAT[EX]|DAY|[UVW])|WORDDAT[EX]|NLDATE[A-Z]*|EURDF(?!DT)[A-Z]+|(IS|[BE])8601DA"
    "|MINGUO|NENGO"
)
_SAS_SECONDS = "DATETIME|DATEAMPM|MDYAMPM|DT[A-Z]+|NLDATM[A-Z]*|EURDFDT|(IS|[BE])8601(D[NTXZ]|LX)"
# program, display format, milliseconds in a unit
LENGTHS = (
    ("Stata", "%-?(t[db]|d).*", DAY),
    ("Stata", "%-?t[cC].*", 1),
    ("SPSS", "(MOYR|QYR|WKYR|[AEJS]?DATE|DATETIME|YMDHMS)[0-9.]*", SECOND),
    ("SAS", f"(?i)({_SAS_DAYS})[0-9.]*", DAY),
    ("SAS", f"(?i)({_SAS_SECONDS})[0-9.]*", SECOND),
)
ORIGINS = {"Stata": datetime(1960, 1, 1), "SPSS": datetime(1582, 10, 14), "SAS": datetime(1960, 1, 1)}
PERIODS_A_YEAR = {"w": 52, "m": 12, "q": 4, "h": 2}  # Stata's %tw, %tm, %tq and %th


def as_dates(column: pl.Series, program: str, shown: str) -> pl.Series:
    """The column as dates if it is `shown` as dates, and otherwise as it is."""
    if not column.dtype.is_numeric():
        return column
    number = pl.first().cast(pl.Float64)
    if program == "Stata" and (period := re.match("%-?t([wmqh])", shown)):
        count, whole = PERIODS_A_YEAR[period[1]], number.cast(pl.Int32)
        year, part = 1960 + whole // count, whole % count
        weekly = pl.date(year, 1, 1) + pl.duration(weeks=part)
        dates = weekly if count == 52 else pl.date(year, 1 + part * (12 // count), 1)
        return column.to_frame("cells").select(dates).to_series()
    for owner, pattern, length in LENGTHS:
        if owner == program and re.fullmatch(pattern, shown):
            stamps = pl.lit(ORIGINS[program]) + pl.duration(milliseconds=(number * length).cast(pl.Int64))
            dates = (
                stamps.dt.date()
                if length == DAY or re.match("MOYR|QYR|WKYR|.?DATE(?![TA])", shown)
                else stamps
            )
            return column.to_frame("cells").select(dates).to_series()
    return column
