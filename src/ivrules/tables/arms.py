"""Two-valued columns: which label means 1."""

from dataclasses import dataclass

import numpy as np
import polars as pl

from ivrules.errors import IVRulesError
from ivrules.tables.meaning import Meaning
from ivrules.tables.missing_codes import refuse_suspects, shown
from ivrules.tables.spelling import are_yes_and_no, means_without, spelling, truth

MOST_LISTED = 50
IF_MISSING = {
    "treatment": (
        "Recover it from the records. Leaving those people out biases the effect, unless whether it is "
        "recorded has nothing to do with the instrument, the treatment or the outcome."
    ),
    "instrument": (
        "Recover it from the records of assignment. Leave out only people who never took part in the "
        "assignment."
    ),
}
IF_MANY = {
    "treatment": (
        "Correct any that are misspelled, and name any that means missing in missing_values. "
        "Don't merge doses or kinds of treatment: the instrument could then "
        "change the outcome of people whose merged treatment stays the same. Nor keep only the people with "
        "two of them, which selects on the treatment. To learn whom to encourage, which needs neither, name "
        "the instrument as the treatment, with instrument=None (--no-instrument)."
    ),
    "instrument": "Keep the people of two of its arms, or split its values into two groups.",
}


@dataclass(frozen=True)
class Value:
    """One of a column's distinct values."""

    cell: object
    label: str | None

    @property
    def name(self) -> str:
        return self.label or (shown(self.cell) if isinstance(self.cell, float) else str(self.cell))

    def __str__(self) -> str:
        code = shown(self.cell) if isinstance(self.cell, float) else repr(str(self.cell))
        return code if self.label is None else f"{self.label!r} (code {code})"


def distinct_values(column: pl.Series, meaning: Meaning) -> list[Value]:
    cells = column.alias("").drop_nulls().unique().sort().head(MOST_LISTED)
    return [Value(cell, meaning.labels.get(spelling(cell))) for cell in cells]


def listed(values: list[Value]) -> str:
    return ", ".join(map(str, values[:6])) + (", ..." if len(values) > 6 else "")


def indicator(column: pl.Series, values: list[Value], ones: list[Value]) -> pl.Series:
    cells, numbers = [value.cell for value in values], [float(value in ones) for value in values]
    return column.alias("").replace_strict(cells, numbers, return_dtype=pl.Float64).alias(column.name)


def refuse_missing(column: pl.Series, role: str, rows: np.ndarray) -> None:
    if count := column.null_count():
        advice = IF_MISSING.get(
            role, "Fill it in: leaving those people out would change whom the study is of."
        )
        raise IVRulesError(
            f"The {role} column '{column.name}' is missing for {count:,} of {len(column):,} people, first in "
            f"row {rows[column.is_null().to_numpy().argmax()]:,}. {advice}"
        )


def arm(
    column: pl.Series, meaning: Meaning, rows: np.ndarray, role: str, option: str, given: object
) -> tuple[np.ndarray, str]:
    """The treatment or the instrument as 0 and 1, and a sentence that says which is which.

    `given` is the label that the user passed as `option`.
    """
    refuse_missing(column, role, rows)
    values = distinct_values(column, meaning)
    answers = are_yes_and_no([value.name for value in values])
    groups: dict[object, list[Value]] = {}
    for value in values:
        groups.setdefault(truth(value.name) if answers else spelling(value.name), []).append(value)
    holds = f"The {role} column '{column.name}'"
    if len(groups) > 2:
        _refuse_third_code(column, meaning)
    if len(groups) != 2:
        advice = IF_MANY[role] if len(groups) > 2 else "Both groups must be in the data."
        raise IVRulesError(f"{holds} must have exactly two values, but holds {listed(values)}. {advice}")
    yes = groups[1] if answers else coded_one(values)
    ones = yes if given is None else _named(given, list(groups.values()), yes)
    if not ones and given is None:
        raise IVRulesError(
            f"{holds} holds {listed(values)}. Which label means {option}? "
            f"Say so with {option}=... (--{option} on the command line)."
        )
    if not ones:
        raise IVRulesError(
            f"{option}={given!r} is not in the {role} column '{column.name}', which holds {listed(values)}. "
            "Give one of those."
        )
    numbers = indicator(column, values, ones)
    other = next(value for value in values if value not in ones)
    return numbers.to_numpy(), f"In '{column.name}', {ones[0]} is taken as {option}, and {other} as not."


def _refuse_third_code(column: pl.Series, meaning: Meaning) -> None:
    meaning.refuse_no_answers(column)
    if column.dtype.is_numeric() and not meaning.real:
        refuse_suspects(column.name, *np.unique(column.to_numpy(), return_counts=True), lone=True)


def coded_one(values: list[Value]) -> list[Value]:
    """The value coded 1 beside one coded 0, unless its label, such as "Control", says otherwise."""
    if [spelling(value.cell) for value in values] != ["0", "1"]:
        return []
    zero, one = values
    contrary = (means_without(one.name) and not means_without(zero.name)) or truth(zero.name) == 1
    return [] if contrary else [one]


def _named(given: object, groups: list[list[Value]], yes: list[Value]) -> list[Value]:
    """The group with this label; or else with this code; or else the one that this yes or no stands for."""
    for part in ("name", "cell"):
        for group in groups:
            if any(spelling(getattr(value, part)) == spelling(given) for value in group):
                return group
    if not yes or truth(given) is None:
        return []
    return yes if truth(given) else next(group for group in groups if group != yes)
