"""Covariates by name: what the study saw of each, and how anyone's values become numbers."""

from dataclasses import dataclass, replace

import numpy as np
import polars as pl

from ivrules.errors import IVRulesError
from ivrules.tables.anonymity import public_range

RARE_LEVEL = 5  # a level with fewer people is pooled, so a rule never names an individual's value
MOST_LEVELS = 1500  # over all text covariates
OTHER, MISSING = "(other)", "(missing)"


@dataclass(frozen=True)
class Covariate:
    """A number, or text with `levels`. Level 0 is `OTHER`: all that was rare or absent in the study."""

    name: str
    levels: tuple[str, ...] = ()
    low: float = 0.0  # low and high: the study's range, widened to round numbers
    high: float = 0.0
    fill: float | None = None  # the median, for a number that was never missing in the study
    codes: tuple[tuple[str, str], ...] = ()  # (level, code), where the study's file had value labels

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
            column = column.fill_null(MISSING)
            exact = {level: float(i) for i, level in enumerate(self.levels)}
            any_case = {level.casefold(): position for level, position in reversed(exact.items())}
            seen = column.unique()
            positions = [exact.get(value, any_case.get(value.casefold(), 0.0)) for value in seen]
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


def describe(people: pl.DataFrame, names: list[str]) -> tuple[Covariate, ...]:
    covariates = tuple(_describe(people[name]) for name in names)
    if (total := sum(len(covariate.levels) for covariate in covariates)) > MOST_LEVELS:
        widest = max(covariates, key=lambda covariate: len(covariate.levels))
        raise IVRulesError(
            f"The text covariates have {total:,} levels ('{widest.name}' has {len(widest.levels):,}); the "
            f"limit is {MOST_LEVELS:,}. Group the levels, or pass the column as `cluster` instead."
        )
    return covariates


def _describe(column: pl.Series) -> Covariate:
    name, rows = column.name, len(column)
    if column.null_count() == rows:
        raise IVRulesError(f"Covariate '{name}' is missing for all {rows:,} people. Leave it out.")
    if column.dtype.is_temporal():
        raise IVRulesError(
            f"Covariate '{name}' holds dates, which would mean something else for next month's people. "
            "Turn it into a number such as an age or a waiting time, or leave it out."
        )
    if column.dtype == pl.String:
        counts = column.fill_null(MISSING).alias("level").value_counts()
        common = counts.filter(pl.col("count") >= RARE_LEVEL)
        if len(counts) > 20 and common["count"].sum() < rows / 2:
            raise IVRulesError(
                f"Covariate '{name}' has {len(counts):,} different values among {rows:,} people, such as "
                f"{column.drop_nulls()[0]!r}: it looks like an id, a date or free text. Leave it out, or "
                "group its values."
            )
        return Covariate(name, (OTHER, *sorted(set(common["level"]) - {OTHER})))
    refuse_infinite(column)
    values = column.to_numpy()
    low, high = float(np.nanmin(values)), float(np.nanmax(values))
    if rows - 1 <= high - low < 1.2 * rows and (values % 1 == 0).all() and column.n_unique() == rows:
        raise IVRulesError(
            f"Covariate '{name}' numbers the rows, from {low:.0f} to {high:.0f}: it looks like an id. "
            "Leave it out."
        )
    low, high, middle = public_range(values)
    return Covariate(name, (), low, high, None if column.null_count() else middle)


def refuse_infinite(column: pl.Series) -> None:
    for row in np.flatnonzero(np.isinf(column.to_numpy()))[:1].tolist():
        raise IVRulesError(
            f"Column '{column.name}' holds {column[row]} in row {row + 1:,}. Give a finite number there."
        )
