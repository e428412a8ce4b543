"""Covariates that are the instrument, the treatment or the outcome in disguise."""

from collections.abc import Callable
from functools import partial

import numpy as np

from ivrules.errors import IVRulesError
from ivrules.tables.covariates import Covariate
from ivrules.tables.records import Records
from ivrules.tables.roles import Roles

LEAST_COMPARED = 10  # people, apart from those with a column's commonest value
SCREENED = 1000  # so many rows rule nearly every column out; only the rest are compared in full
FEW_VALUES = 20
SLIPS = 0.02  # the share of the smaller arm for which a copy of the treatment may disagree with it

Test = Callable[[np.ndarray, np.ndarray], bool]


def refuse_copy(covariate: Covariate, column: np.ndarray, records: Records, roles: Roles) -> None:
    labels = bool(covariate.levels)
    tests: dict[str, Test] = {"instrument": _relabels, "outcome": partial(_follows, labels=labels)}
    # Groups that decide the instrument may be the design's doing, and the checks of overlap speak of those.
    tests["treatment"] = _relabels if _holds(_gives_away, column, records.instrument) else _gives_away
    gaps = np.isnan(column)
    for role, test in tests.items():
        other = getattr(records, role)
        if _holds(test, column, other) or (gaps.any() and _holds(_relabels, 1.0 * gaps, other)):
            named = getattr(roles, role)
            raise IVRulesError(
                f"Covariate '{covariate.name}' is a copy of the {role if named else 'treatment'} "
                f"'{named or roles.treatment}', or that column in disguise: one can be worked out from the "
                "other. Covariates must be known before the instrument is set, so leave it out."
            )


def _holds(test: Test, column: np.ndarray, other: np.ndarray) -> bool:
    for step in (1 + len(column) // SCREENED, 1):
        first, second = column[::step], other[::step]
        both = ~np.isnan(first + second)
        first, second = first[both], second[both]
        varied = min(_off_mode(first), _off_mode(second)) >= LEAST_COMPARED
        if varied and not test(first, second):
            return False
    return varied


def _off_mode(values: np.ndarray) -> int:
    return len(values) - int(np.unique(values, return_counts=True)[1].max(initial=0))


def _relabels(column: np.ndarray, other: np.ndarray) -> bool:
    """Whether both have two values, which go together."""
    first, second = column == column[0], other == other[0]
    return bool((first == second).all() and np.ptp(column[~first]) == 0 and np.ptp(other[~second]) == 0)


def _gives_away(column: np.ndarray, arm: np.ndarray) -> bool:
    """Whether a threshold, or a few values such as "enrolled" and "completed", tell the arms apart."""
    group = np.unique(column, return_inverse=True)[1]
    ones, zeros = np.bincount(group, arm), np.bincount(group, 1 - arm)
    if len(ones) <= min(FEW_VALUES, len(arm) / LEAST_COMPARED):
        errors = np.minimum(ones, zeros).sum()
    else:
        rising = np.cumsum(ones) + zeros.sum() - np.cumsum(zeros)
        errors = min(rising.min(), len(arm) - rising.max())
    return bool(errors <= SLIPS * min(ones.sum(), zeros.sum()))


def _follows(column: np.ndarray, outcome: np.ndarray, labels: bool) -> bool:
    """Whether one is a transform of the other, such as a logarithm, a square, a rank or a set of bands."""
    kinds, outcomes = len(np.unique(column)), len(np.unique(outcome))
    pairs = np.unique(outcome + 1j * column)  # sorted by the outcome, and then by the column
    steps = np.sign(np.diff(pairs.imag))
    steps = steps[steps != 0]
    if len(pairs) == kinds and kinds <= min(FEW_VALUES, len(column) / LEAST_COMPARED):
        return True  # each of its few values has one outcome
    if labels:
        return len(pairs) == outcomes and len(steps) == kinds - 1
    turns = np.count_nonzero(np.diff(steps))
    if min(kinds, outcomes) > FEW_VALUES:  # then ties from rounding can't make an order by chance
        return bool(turns <= (len(pairs) == outcomes)) or _is_ordered(-column, outcome)
    return len(pairs) == max(kinds, outcomes) and (not turns or _is_ordered(-column, outcome))


def _is_ordered(column: np.ndarray, outcome: np.ndarray) -> bool:
    return bool((np.diff(column[np.lexsort((column, outcome))]) >= 0).all())
