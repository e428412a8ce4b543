"""A table, checked and turned into the arrays that estimation needs."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import polars as pl

from ivrules.errors import IVRulesError
from ivrules.tables import checks
from ivrules.tables.arms import arm, outcome_numbers, refuse_missing
from ivrules.tables.copies import refuse_copy
from ivrules.tables.covariates import Covariate, describe, refuse_infinite
from ivrules.tables.order import canonical_order
from ivrules.tables.read import read_table
from ivrules.tables.records import Records, Scale
from ivrules.tables.roles import Roles

MOST_ROWS = 50_000_000
MOST_CELLS = 1_000_000_000


@dataclass(frozen=True)
class Sample:
    roles: Roles
    records: Records
    scale: Scale
    people: pl.DataFrame  # the covariates
    covariates: tuple[Covariate, ...]
    order: np.ndarray  # the rows in an order that depends only on what they hold
    notes: tuple[str, ...]
    strata: tuple[pl.Series, ...] = ()  # each strata column's labels, none of them missing
    meanings: tuple[str, ...] = ()  # sentences on which labels were taken as treated, encouraged and good


def read_sample(data: Any, roles: Roles, folds: int) -> Sample:
    known = roles.instrument_probability
    table = read_table(
        data,
        list(dict.fromkeys(roles.columns)),
        text=[
            *(roles.categories or ()),
            *(
                name
                for name in (roles.cluster, *(roles.strata or ()))
                if name and name not in roles.covariates
            ),
        ],
        numeric=[name for name in (roles.weights, known) if isinstance(name, str)],
        labelled=roles.covariates,
    )
    if table.height > MOST_ROWS or table.height * table.width > MOST_CELLS:
        raise IVRulesError(
            f"The data have {table.height:,} rows of {table.width:,} columns; the limits are {MOST_ROWS:,} "
            f"rows and {MOST_CELLS:,} cells. Fit on a random sample."
        )
    table, notes = _rows_that_count(table, roles)
    checks.enough_rows(table.height, folds)
    treatment = arm(table[roles.treatment], "treatment", "treated", roles.treated)
    instrument = treatment
    if roles.instrument is not None:
        instrument = arm(table[roles.instrument], "instrument", "encouraged", roles.encouraged)
    outcome, scale = _outcome(table[roles.outcome], roles)
    weight = np.ones(table.height) if roles.weights is None else table[roles.weights].to_numpy()
    cluster = None
    if roles.cluster is not None:
        refuse_missing(table[roles.cluster], "cluster")
        cluster = table[roles.cluster].rank("dense").to_numpy().astype(np.int64) - 1
    records = Records(instrument, treatment, outcome, weight / weight.mean(), cluster, _known(table, known))

    covariates = describe(table, roles.covariates)
    values = {covariate.name: covariate.encode(table[covariate.name]) for covariate in covariates}
    for covariate in covariates:
        if not covariate.levels:
            refuse_copy(covariate.name, values[covariate.name], records, roles)
    strata = tuple(table[name] for name in roles.strata or ())
    for column in strata:
        refuse_missing(column, "strata")
    notes += checks.check_design(records, roles, covariates, values, folds)
    people = (
        table.select(roles.covariates)
        if covariates
        else table.select(pl.repeat(None, table.height).alias(""))
    )
    return Sample(
        roles, records, scale, people, covariates, canonical_order(records, values), tuple(notes), strata
    )


def _rows_that_count(table: pl.DataFrame, roles: Roles) -> tuple[pl.DataFrame, list[str]]:
    notes = []
    if roles.weights is not None:
        weight = table[roles.weights]
        refuse_missing(weight, "weights")
        refuse_infinite(weight)
        if (weight < 0).any():
            raise IVRulesError(
                f"The weights column '{weight.name}' holds {weight.min()!r}. Give weights of 0 or more."
            )
        if zero := (weight == 0).sum():
            notes.append(f"{zero:,} rows have weight 0 in '{weight.name}' and play no part.")
            table = table.filter(weight > 0)
    if missing := table[roles.outcome].null_count():
        count = f"The outcome '{roles.outcome}' is missing for {missing:,} of {table.height:,} people"
        if roles.missing_outcome is None:
            raise IVRulesError(
                f'{count}. Give missing_outcome="weight" (--missing-outcome weight) to model who is '
                'observed, or "drop" to study only the others.'
            )
        if roles.missing_outcome == "drop":
            notes.append(f"{count}, who are left out as asked. The results describe the others.")
            table = table.drop_nulls(roles.outcome)
        else:
            notes.append(
                f"{count}. They are taken to be like observed people with the same covariates, instrument "
                "and treatment."
            )
    return table, notes


def _outcome(column: pl.Series, roles: Roles) -> tuple[np.ndarray, Scale]:
    column = outcome_numbers(column)
    refuse_infinite(column)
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


def _known(table: pl.DataFrame, known: float | str | None) -> np.ndarray | None:
    if not isinstance(known, str):
        return None if known is None else np.full(table.height, float(known))
    refuse_missing(table[known], "instrument_probability")
    values = table[known].to_numpy()
    if len(outside := values[(values <= 0) | (values >= 1)]):
        raise IVRulesError(
            f"The instrument_probability column '{known}' holds {outside[0]:g}; {len(outside):,} of its "
            "values are not strictly between 0 and 1. Correct them, or remove people who had no chance of "
            "one arm."
        )
    return values
