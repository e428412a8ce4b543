"""Refusals that need no model: too few people or clusters, or a group that saw only one arm."""

import numpy as np

from ivrules.errors import IVRulesError
from ivrules.tables.covariates import RARE_LEVEL, Covariate
from ivrules.tables.records import Records
from ivrules.tables.roles import Roles

LEAST_PER_FOLD = 10
LEAST_CLUSTERS = 10
FEW_CLUSTERS = 40
SURPRISE = 1e-7  # a group with only one arm is refused if chance alone would do that less often
FEW_GROUPS = 10  # a covariate with more values than this is taken as strata, which may have one arm


def least_clusters(folds: int) -> int:
    return max(LEAST_CLUSTERS, 2 * folds)


def enough_rows(rows: int, folds: int) -> None:
    if rows < LEAST_PER_FOLD * folds:
        raise IVRulesError(
            f"The data have {rows:,} usable rows; {folds} folds need at least {LEAST_PER_FOLD * folds}, and "
            "a useful rule needs many hundreds. Give more data."
        )


def check_design(
    records: Records,
    roles: Roles,
    covariates: tuple[Covariate, ...],
    values: dict[str, np.ndarray],
    folds: int,
) -> list[str]:
    """Refuse what can't be estimated, and return notes on what can."""
    name = roles.instrument or roles.treatment
    notes = []
    check_arms(records, roles, folds)
    _check_known(records, name)
    check_observed(records, roles)
    for covariate in covariates:
        column = values[covariate.name]
        if column.min() == column.max():
            notes.append(f"Covariate '{covariate.name}' does not vary, so it tells nothing.")
            continue
        if covariate.levels and (pooled := int((column == 0).sum())):
            notes.append(
                f"{pooled:,} people have levels of '{covariate.name}' that occur fewer than {RARE_LEVEL} "
                "times. They are pooled as one level."
            )
        if records.known_probability is None and not roles.strata:
            _check_groups(covariate, column, records, name)
    return notes


def check_arms(records: Records, roles: Roles, folds: int) -> None:
    name = roles.instrument or roles.treatment
    arms = [records.instrument == z for z in (0, 1)]
    if records.cluster is not None:
        counts = [len(np.unique(records.cluster[arm])) for arm in arms]
        if records.units < least_clusters(folds) or min(counts) < folds:
            raise IVRulesError(
                f"'{roles.cluster}' has {records.units} clusters: {counts[1]} with {name} = 1 and "
                f"{counts[0]} with {name} = 0. At least {least_clusters(folds)} are needed, and "
                f"{folds} in each arm. If people were assigned one by one within these groups, name the "
                "groups as strata (--strata) in place of cluster. If whole groups were assigned, more are "
                "needed: clustering at a finer level would understate the error."
            )
    counts = [int(arm.sum()) for arm in arms]
    if min(counts) < 2 * folds:
        raise IVRulesError(
            f"{counts[1]:,} people have {name} = 1 and {counts[0]:,} have {name} = 0. Each arm needs at "
            f"least {2 * folds}. Give more data."
        )


def _check_known(records: Records, name: str) -> None:
    if (known := records.known_probability) is not None:
        residual = records.weight * (records.instrument - known)
        totals = residual if records.cluster is None else np.bincount(records.cluster, residual)
        if abs(totals.sum()) > 5 * np.sqrt(np.square(totals).sum()):
            raise IVRulesError(
                f"instrument_probability averages {records.mean(known):.3f}, but {name} = 1 for a share of "
                f"{records.mean(records.instrument):.3f}: too far apart for chance. Correct it, or leave it "
                "out."
            )


def check_observed(records: Records, roles: Roles) -> None:
    if not (missing := np.isnan(records.outcome)).any():
        return
    cell = (2 * records.instrument + records.treatment).astype(int)
    for code in np.flatnonzero((np.bincount(cell) > 0) & (np.bincount(cell, ~missing) == 0)):
        raise IVRulesError(
            f"The outcome '{roles.outcome}' is missing for all {(cell == code).sum():,} people with "
            f"instrument {code // 2} and treatment {code % 2}, so no one can stand in for them. Recover "
            "some of their outcomes."
        )


def _check_groups(covariate: Covariate, column: np.ndarray, records: Records, name: str) -> None:
    """Refuse one of a few groups that saw only one arm: the covariate may well come after the instrument."""
    if not 0 < len(covariate.levels) <= FEW_GROUPS + 1:
        return
    for code, level in enumerate(covariate.levels):
        if fault := _one_armed(column == code, f"{covariate.name} = {level!r}", records, name):
            raise IVRulesError(
                f"{fault} If '{covariate.name}' was set after '{name}', or from it, it must not be a "
                "covariate. Otherwise name it in strata (--strata) too, to study only the other people."
            )


def _one_armed(members: np.ndarray, who: str, records: Records, name: str) -> str:
    arms = records.instrument[members]
    if not len(arms) or arms.min() < arms.max():
        return ""
    draws = len(arms) if records.cluster is None else len(np.unique(records.cluster[members]))
    if (records.instrument == arms[0]).mean() ** draws >= SURPRISE:
        return ""
    return (
        f"All {len(arms):,} people with {who} have {name} = {arms[0]:g}, and 0 have {name} = "
        f"{1 - arms[0]:g}, so the data say nothing of the effect among them."
    )
