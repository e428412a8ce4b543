"""A table, checked and turned into the arrays that estimation needs."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import polars as pl

from ivrules.errors import IVRulesError
from ivrules.tables import checks
from ivrules.tables.arms import arm, refuse_missing
from ivrules.tables.cells import tidy
from ivrules.tables.copies import refuse_copy
from ivrules.tables.covariates import Covariate, describe, refuse_infinite
from ivrules.tables.meaning import Meaning
from ivrules.tables.oddities import check_columns
from ivrules.tables.order import canonical_order
from ivrules.tables.outcomes import outcome_numbers, rescaled
from ivrules.tables.read import ROW, TableReader
from ivrules.tables.records import Records, Scale
from ivrules.tables.roles import Roles


@dataclass(frozen=True)
class Sample:
    roles: Roles
    records: Records
    scale: Scale
    people: pl.DataFrame  # the covariates
    covariates: tuple[Covariate, ...]
    order: np.ndarray  # the rows in an order that depends only on what they hold
    notes: tuple[str, ...]
    outcome: np.ndarray  # in its own units
    strata: tuple[pl.Series, ...] = ()  # each strata column's labels, none of them missing
    meanings: tuple[str, ...] = ()  # sentences on which labels were taken as treated, encouraged and good


def read_sample(data: Any, roles: Roles, folds: int) -> Sample:
    reader = _reader(roles)
    table, notes = _with_weight(reader.whole(data), roles)
    meanings = reader.meanings
    notes += check_columns(table, meanings, roles)
    table, about_outcome = _with_outcome(table, roles)
    notes += about_outcome
    checks.enough_rows(table.height, folds)
    records, scale, outcome, sentences = _records(table, meanings, roles)
    if roles.instrument is not None and len(np.unique(records.instrument == records.treatment)) == 1:
        notes.append(
            f"The instrument '{roles.instrument}' is identical to the treatment '{roles.treatment}'"
            f"{'' if records.instrument[0] == records.treatment[0] else ', reversed'}. Unless everyone "
            "complied with a random assignment, this is no longer an instrumental analysis: it assumes that "
            "nothing unmeasured confounds the treatment."
        )

    rows = table[ROW].to_numpy()
    covariates = tuple(
        meanings[covariate.name].recorded_in(covariate)
        for covariate in describe(table, roles.covariates, rows)
    )
    values = {covariate.name: covariate.encode(table[covariate.name]) for covariate in covariates}
    for covariate in covariates:
        refuse_copy(covariate, values[covariate.name], records, roles)
    strata = tuple(tidy(table[name]).alias(name) for name in roles.strata or ())
    for column in strata:
        refuse_missing(column, "strata", rows)
    notes += checks.check_design(records, roles, covariates, values, folds)
    people = pl.DataFrame(
        {name: table[name] for name in roles.covariates} or {"": pl.repeat(None, table.height, eager=True)}
    )
    order = canonical_order(records, values)
    return Sample(roles, records, scale, people, covariates, order, tuple(notes), outcome, strata, sentences)


def _reader(roles: Roles) -> TableReader:
    measures = [name for name in (roles.outcome, roles.treatment, roles.instrument) if name is not None]
    return TableReader(
        list(dict.fromkeys(roles.columns)),
        text=[name for name in roles.groups if name not in (*roles.covariates, *measures)],
        categories=roles.categories or (),
        numeric=[name for name in (roles.weights, roles.instrument_probability) if isinstance(name, str)],
        measures=measures,
        labelled=roles.covariates,
        missing_values=roles.missing_codes,
        encoding=roles.encoding,
        decimal=roles.decimal,
        numbered=True,
        limited=True,
    )


def _with_weight(table: pl.DataFrame, roles: Roles) -> tuple[pl.DataFrame, list[str]]:
    if roles.weights is None:
        return table, []
    weight, rows = table[roles.weights], table[ROW].to_numpy()
    refuse_missing(weight, "weights", rows)
    refuse_infinite(weight, rows)
    if (weight < 0).any():
        raise IVRulesError(
            f"The weights column '{weight.name}' holds {weight.min()!r}. Give weights of 0 or more."
        )
    if zero := (weight == 0).sum():
        note = f"{zero:,} rows have weight 0 in '{weight.name}' and play no part."
        return table.filter(weight.to_numpy() > 0), [note]
    return table, []


def _with_outcome(table: pl.DataFrame, roles: Roles) -> tuple[pl.DataFrame, list[str]]:
    if not (missing := table[roles.outcome].null_count()):
        return table, []
    count = f"The outcome '{roles.outcome}' is missing for {missing:,} of {table.height:,} people"
    if roles.missing_outcome is None:
        raise IVRulesError(
            f'{count}. Give missing_outcome="weight" (--missing-outcome weight) to model who is observed. '
            "That assumes that outcomes are missing at random, given the covariates, instrument and "
            'treatment, so it is not for times that were censored. "drop" studies only the others, and is '
            "biased if the instrument or the treatment affects who is observed."
        )
    if roles.missing_outcome == "drop":
        note = (
            f"{count}, who are left out as asked. The results describe the others, and are biased if the "
            "instrument or the treatment affects who is observed."
        )
        return table.filter(table[roles.outcome].is_not_null().to_numpy()), [note]
    return table, [
        f"{count}. They are taken to be missing at random: like observed people with the same covariates, "
        "instrument and treatment. That does not hold for times that were censored."
    ]


def _records(
    table: pl.DataFrame, meanings: dict[str, Meaning], roles: Roles
) -> tuple[Records, Scale, np.ndarray, tuple[str, ...]]:
    """The arrays, the outcome's scale and own values, and what each label was taken to mean."""
    rows = table[ROW].to_numpy()
    name = roles.treatment
    treatment, said = arm(table[name], meanings[name], rows, "treatment", "treated", roles.treated)
    instrument, sentences = treatment, [said]
    if roles.instrument is not None:
        name = roles.instrument
        instrument, said = arm(
            table[name], meanings[name], rows, "instrument", "encouraged", roles.encouraged
        )
        sentences.append(said)
    numbers, said = outcome_numbers(table[roles.outcome], meanings[roles.outcome], roles.higher_is_better)
    outcome, scale = rescaled(numbers, roles, rows)
    weight = np.ones(table.height) if roles.weights is None else table[roles.weights].to_numpy()
    cluster = None
    if roles.cluster is not None:
        refuse_missing(table[roles.cluster], "cluster", rows)
        cluster = table[roles.cluster].alias("").rank("dense").to_numpy().astype(np.int64) - 1
    known = _known(table, roles.instrument_probability, rows)
    records = Records(instrument, treatment, outcome, weight / weight.mean(), cluster, known)
    return records, scale, numbers.to_numpy(), (*sentences, said)


def _known(table: pl.DataFrame, known: float | str | None, rows: np.ndarray) -> np.ndarray | None:
    if not isinstance(known, str):
        return None if known is None else np.full(table.height, float(known))
    refuse_missing(table[known], "instrument_probability", rows)
    values = table[known].to_numpy()
    if len(outside := values[(values <= 0) | (values >= 1)]):
        raise IVRulesError(
            f"The instrument_probability column '{known}' holds {outside[0]:g}; {len(outside):,} of its "
            "values are not strictly between 0 and 1. Correct them. People who by design had no chance of "
            "one arm tell nothing of the effect: leave them out, and don't apply the rule to their like."
        )
    return values
