"""The outcome as numbers on which higher is better."""

import numpy as np
import polars as pl

from ivrules.errors import IVRulesError
from ivrules.tables.arms import Value, distinct_values, indicator, listed
from ivrules.tables.covariates import RARE_LEVEL, refuse_infinite
from ivrules.tables.meaning import Meaning
from ivrules.tables.records import Scale
from ivrules.tables.roles import Roles
from ivrules.tables.spelling import are_yes_and_no, denies, spelling, truth


def outcome_numbers(column: pl.Series, meaning: Meaning, higher_is_better: bool) -> tuple[pl.Series, str]:
    """The outcome in its own units, with yes as 1, and a sentence that says what is good."""
    name, values = column.name, distinct_values(column, meaning)
    direction = f"A {'higher' if higher_is_better else 'lower'} '{name}' is taken as better"
    if not values:
        return column.cast(pl.Float64), f"{direction}."
    if ones := yeses(values):
        numbers = indicator(column, values, ones)
        low, high = next(value for value in values if value not in ones), ones[0]
        counted = (
            "" if (low.cell, high.cell) == (0, 1) else f" {high.name!r} counts as 1, and {low.name!r} as 0."
        )
    else:
        numbers, counted = _as_scale(column, values), ""
        low, high = values[0], values[-1]
    good, bad = (high, low) if higher_is_better else (low, high)
    array = numbers.to_numpy()
    ends = [np.count_nonzero(array == end) for end in (np.nanmin(array), np.nanmax(array))]
    if not ones and min(ends) < RARE_LEVEL:  # to name an end would reveal someone's value
        return numbers, f"{direction}."
    if ones or len(values) == 2:
        return numbers, f"In '{name}', {good} is taken as the good outcome, and {bad} as the bad.{counted}"
    if good.label and bad.label and numbers.alias("").drop_nulls().n_unique() == len(values):
        return numbers, f"{direction}: {good} is best, and {bad} worst."
    return numbers, f"{direction}."


def yeses(values: list[Value]) -> list[Value]:
    """The values that say yes, if the others say no. Codes 0 and 1 yield only to a plain yes and no."""
    if are_yes_and_no([value.name for value in values]):
        return [value for value in values if truth(value.name)]
    if len(values) != 2 or [spelling(value.cell) for value in values] == ["0", "1"]:
        return []
    return [one for one, other in (values, values[::-1]) if denies(other.name, one.name)]


def _as_scale(column: pl.Series, values: list[Value]) -> pl.Series:
    answers = [truth(value.label) for value in values if value.label and not value.label.isdigit()]
    backwards = 0 in answers and 1 in answers and answers.index(1) < answers.index(0)
    if column.dtype.is_numeric() and not backwards:
        return column
    raise IVRulesError(
        f"The outcome column '{column.name}' holds {listed(values)}. Recode it as numbers, or as yes and no. "
        "Name any value that means missing in missing_values (--missing-values)."
    )


def rescaled(column: pl.Series, roles: Roles, rows: np.ndarray) -> tuple[np.ndarray, Scale]:
    refuse_infinite(column, rows)
    direction = 1.0 if roles.higher_is_better else -1.0
    values = direction * column.to_numpy()
    seen = values[~np.isnan(values)]
    if not len(seen) or seen.min() == seen.max():
        held = f"is {direction * seen[0]:g} for everyone" if len(seen) else "is missing for everyone"
        raise IVRulesError(f"The outcome '{column.name}' {held}. Name an outcome that varies.")
    low, high = float(seen.min()), float(seen.max())
    binary = bool(((seen == low) | (seen == high)).all())
    origin, unit = (low, high - low) if binary else (float(seen.mean()), float(seen.std()))
    limits = (0.0, 1.0) if binary else None
    if roles.outcome_range is not None:
        bottom, top = sorted(direction * end for end in roles.outcome_range)
        if low < bottom or high > top:
            raise IVRulesError(
                f"The outcome '{column.name}' runs from {column.min()!r} to {column.max()!r}, beyond "
                f"outcome_range={tuple(roles.outcome_range)}. Widen the range."
            )
        limits = ((bottom - origin) / unit, (top - origin) / unit)
    return (values - origin) / unit, Scale(direction * origin, unit, direction, binary, limits)
