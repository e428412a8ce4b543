"""A covariate that says whom some rule chooses."""

import numpy as np
import polars as pl

from ivrules.errors import IVRulesError
from ivrules.tables.arms import MOST_LISTED, Value, coded_one
from ivrules.tables.covariates import Covariate
from ivrules.tables.outcomes import yeses
from ivrules.tables.spelling import truth

FIX = "Give 1 and 0, yes and no, or chances from 0 to 1."


def decisions(covariate: Covariate, column: pl.Series) -> np.ndarray:
    """Each person's chance."""
    name, column = covariate.name, column.alias("")
    if column.has_nulls():
        raise IVRulesError(
            f"'{name}' is missing for {column.null_count():,} people, so it doesn't say whether they are "
            "chosen. Fill in what the rule would do for them."
        )
    if not covariate.levels:
        if not 0 <= column.to_numpy().min() <= column.to_numpy().max() <= 1:
            raise IVRulesError(f"'{name}' holds numbers beyond 0 and 1, which are not decisions. {FIX}")
        return column.to_numpy()
    codes, labels = dict(covariate.codes), column.unique().sort().head(MOST_LISTED)
    values = sorted(
        (Value(codes.get(label, label), label) for label in labels), key=lambda each: str(each.cell)
    )
    ones = yeses(values) or coded_one(values)
    if not ones and any(truth(label) is None for label in labels):
        raise IVRulesError(f"'{name}' holds labels such as {labels[-1]!r}, which are not decisions. {FIX}")
    chosen = [each.label for each in values if each in ones or (not ones and truth(each.label))]
    return column.is_in(pl.Series(chosen, dtype=pl.String).implode()).to_numpy().astype(float)
