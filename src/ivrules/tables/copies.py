"""Covariates that are the instrument, the treatment or the outcome in disguise."""

import numpy as np

from ivrules.errors import IVRulesError
from ivrules.tables.records import Records
from ivrules.tables.roles import Roles

LEAST_COMPARED = 10


def refuse_copy(name: str, column: np.ndarray, records: Records, roles: Roles) -> None:
    for role in ("instrument", "treatment", "outcome"):
        other = getattr(records, role)
        # The first rows rule nearly every column out; only the rest are compared in full.
        if not _correlation(column[:200], other[:200]) < 1 - 1e-9 and _correlation(column, other) > 1 - 1e-9:
            raise IVRulesError(
                f"Covariate '{name}' is a copy of the {role} '{getattr(roles, role) or roles.treatment}'. "
                "Leave it out."
            )


def _correlation(first: np.ndarray, second: np.ndarray) -> float:
    both = ~np.isnan(first + second)
    if both.sum() < LEAST_COMPARED:
        return np.nan
    first, second = first[both] - first[both].mean(), second[both] - second[both].mean()
    size = np.sqrt(first @ first) * np.sqrt(second @ second)
    return abs(first @ second) / size if size else np.nan
