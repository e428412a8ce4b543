"""Covariates by name: what the study saw of each, and how anyone's values become numbers."""

from dataclasses import dataclass, replace
from functools import lru_cache

import numpy as np
import polars as pl

from ivrules.errors import IVRulesError
from ivrules.tables.anonymity import CROWD, public_range
from ivrules.tables.matching import MISSING, OTHER, Matcher

RARE_LEVEL = CROWD  # a level with fewer people is pooled, so a rule never names anyone's own value
MOST_LEVELS = 1500  # over all text covariates
AS_STRATA = (
    "If it is a group within which the instrument was assigned, such as a site or a lottery, name it in "
    "strata (--strata) and not among the covariates: to leave it out, or to merge its levels, would bias the "
    "results."
)

_matcher = lru_cache(maxsize=1024)(Matcher)


@dataclass(frozen=True)
class Covariate:
    """A number, or text with `levels`. Level 0 is `OTHER`: all that was rare or absent in the study."""

    name: str
    levels: tuple[str, ...] = ()
    low: float = 0.0  # low and high: the study's range, widened to round numbers
    high: float = 0.0
    fill: float | None = None  # the median, for a number that was never missing in the study
    codes: tuple[tuple[str, str], ...] = ()  # (level, code), where the study's file had value labels
    missing: tuple[str, ...] = ()  # the codes and labels that the study's user named as missing
    real: bool = False  # whether that user said that values which look like such codes are real

    @property
    def is_indicator(self) -> bool:
        """Whether it is a number that ran from 0 to 1."""
        return not self.levels and self.low == 0 and self.high == 1

    def matcher(self) -> Matcher:
        return _matcher(self.levels, tuple(map(tuple, self.codes)))

    def among(self, column: pl.Series) -> "Covariate":
        """The same covariate, as only these of the study's people show it."""
        if self.levels:
            counts = np.bincount(self.encode(column).astype(int), minlength=len(self.levels))
            kept = [
                level for level, count in zip(self.levels[1:], counts[1:], strict=True) if count >= RARE_LEVEL
            ]
            return replace(
                self, levels=(OTHER, *kept), codes=tuple(pair for pair in self.codes if pair[0] in kept)
            )
        if column.null_count() == len(column):
            return self
        low, high, middle = public_range(column.to_numpy())
        return replace(self, low=low, high=high, fill=None if column.null_count() else middle)

    def encode(self, column: pl.Series) -> np.ndarray:
        """Floats: the number (NaN if missing), or the level's position."""
        if self.levels:
            column = column.alias("").fill_null(MISSING)  # polars takes a name such as * for a pattern
            seen = column.unique()
            positions = list(map(float, map(self.matcher().position, seen)))
            return column.replace_strict(seen, positions, return_dtype=pl.Float64).to_numpy()
        refuse_infinite(column)
        values = column.to_numpy()
        return (
            np.nan_to_num(values, nan=self.fill) if self.fill is not None and column.has_nulls() else values
        )

    def unfamiliar(self, column: pl.Series) -> np.ndarray:
        """Who has a value of which the study saw too little to learn."""
        if self.levels:
            return self.encode(column) == 0
        values = column.to_numpy()
        return (values < self.low) | (values > self.high) | (np.isnan(values) & (self.fill is not None))


def describe(people: pl.DataFrame, names: list[str], rows: np.ndarray | None = None) -> tuple[Covariate, ...]:
    covariates = tuple(_describe(people[name], rows) for name in names)
    if (total := sum(len(covariate.levels) for covariate in covariates)) > MOST_LEVELS:
        widest = max(covariates, key=lambda covariate: len(covariate.levels))
        raise IVRulesError(
            f"The text covariates have {total:,} levels ('{widest.name}' has {len(widest.levels):,}); the "
            f"limit is {MOST_LEVELS:,}. {AS_STRATA} If it played no part in the assignment, group its "
            "levels or leave it out."
        )
    return covariates


def _describe(named: pl.Series, numbers: np.ndarray | None) -> Covariate:
    name, rows, column = named.name, len(named), named.alias("")
    if column.null_count() == rows:
        raise IVRulesError(f"Covariate '{name}' is missing for all {rows:,} people. Leave it out.")
    if column.dtype.is_temporal():
        raise IVRulesError(
            f"Covariate '{name}' holds dates, which would mean something else for next month's people. "
            f"Turn it into a number such as an age or a waiting time. {AS_STRATA}"
        )
    if column.dtype == pl.String:
        counts = column.fill_null(MISSING).alias("level").value_counts()
        common = counts.filter(pl.col("count") >= RARE_LEVEL)
        if len(counts) > 20 and common["count"].sum() < rows / 2:
            raise IVRulesError(
                f"Covariate '{name}' has {len(counts):,} different values among {rows:,} people, such as "
                f"{column.drop_nulls()[0]!r}: it looks like an id, a date or free text. {AS_STRATA} "
                "Otherwise make numbers or a few groups of it, or leave out an id."
            )
        return Covariate(name, (OTHER, *sorted(set(common["level"]) - {OTHER})))
    refuse_infinite(named, numbers)
    values = column.to_numpy()
    low, high = float(np.nanmin(values)), float(np.nanmax(values))
    if rows - 1 <= high - low < 1.2 * rows and (values % 1 == 0).all() and column.n_unique() == rows:
        raise IVRulesError(
            f"Covariate '{name}' numbers the rows, from {low:.0f} to {high:.0f}: it looks like an id. "
            "Leave it out."
        )
    low, high, middle = public_range(values)
    return Covariate(name, (), low, high, None if column.null_count() else middle)


def refuse_infinite(column: pl.Series, rows: np.ndarray | None = None) -> None:
    for at in np.flatnonzero(np.isinf(column.to_numpy()))[:1].tolist():
        raise IVRulesError(
            f"Column '{column.name}' holds {column[at]} in row {at + 1 if rows is None else rows[at]:,}. "
            "Give a finite number there."
        )
