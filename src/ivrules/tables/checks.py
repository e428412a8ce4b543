"""Refusals that need no model: too few people or clusters, or a group that saw only one arm."""

import numpy as np

from ivrules.errors import IVRulesError
from ivrules.tables.covariates import MISSING, RARE_LEVEL, Covariate
from ivrules.tables.records import Records
from ivrules.tables.roles import Roles

LEAST_PER_FOLD = 10
LEAST_CLUSTERS = 10
FEW_CLUSTERS = 40
SURPRISE = 1e-7  # a group with only one arm is refused if chance alone would do that less often
GROUP_CODES = 100  # a whole-number covariate that spans no more than this may be a code for groups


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
    notes = _check_arms(records, roles, name, folds)
    _check_observed(records, roles)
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
        notes += _check_groups(covariate, column, records, name)
    return notes


def _check_arms(records: Records, roles: Roles, name: str, folds: int) -> list[str]:
    arms = [records.instrument == z for z in (0, 1)]
    if records.cluster is not None:
        counts = [len(np.unique(records.cluster[arm])) for arm in arms]
        if records.units < max(LEAST_CLUSTERS, 2 * folds) or min(counts) < folds:
            raise IVRulesError(
                f"'{roles.cluster}' has {records.units} clusters: {counts[1]} with {name} = 1 and "
                f"{counts[0]} with {name} = 0. At least {max(LEAST_CLUSTERS, 2 * folds)} are needed, and "
                f"{folds} in each arm. Cluster at a finer level if the design allows, or gather more "
                "clusters."
            )
    counts = [int(arm.sum()) for arm in arms]
    if min(counts) < 2 * folds:
        raise IVRulesError(
            f"{counts[1]:,} people have {name} = 1 and {counts[0]:,} have {name} = 0. Each arm needs at "
            f"least {2 * folds}. Give more data."
        )
    if (known := records.known_probability) is not None:
        residual = records.weight * (records.instrument - known)
        totals = residual if records.cluster is None else np.bincount(records.cluster, residual)
        if abs(totals.sum()) > 5 * np.sqrt(np.square(totals).sum()):
            raise IVRulesError(
                f"instrument_probability averages {records.mean(known):.3f}, but {name} = 1 for a share of "
                f"{records.mean(records.instrument):.3f}: too far apart for chance. Correct it, or leave it "
                "out."
            )
    if records.cluster is not None and records.units < FEW_CLUSTERS:
        return [f"There are only {records.units} clusters, so the standard errors are themselves uncertain."]
    return []


def _check_observed(records: Records, roles: Roles) -> None:
    if not (missing := np.isnan(records.outcome)).any():
        return
    cell = (2 * records.instrument + records.treatment).astype(int)
    for code in np.flatnonzero((np.bincount(cell) > 0) & (np.bincount(cell, ~missing) == 0)):
        raise IVRulesError(
            f"The outcome '{roles.outcome}' is missing for all {(cell == code).sum():,} people with "
            f"instrument {code // 2} and treatment {code % 2}, so no one can stand in for them. Recover "
            "some of their outcomes."
        )


def _check_groups(covariate: Covariate, column: np.ndarray, records: Records, name: str) -> list[str]:
    """Refuse a group that saw only one arm. If it is those who lack the covariate, return a note."""
    if records.known_probability is not None:
        return []
    gaps = column == covariate.levels.index(MISSING) if MISSING in covariate.levels else np.isnan(column)
    if covariate.levels or (
        covariate.high - covariate.low <= GROUP_CODES and not (column[:200] % 1 > 0).any()
    ):
        coded, first = (column % 1 == 0) & ~gaps, np.floor(covariate.low)
        group = (column[coded] - first).astype(int)
        size, encouraged = np.bincount(group), np.bincount(group, records.instrument[coded])
        for code in np.flatnonzero((size > 0) & ((encouraged == 0) | (encouraged == size))):
            level = repr(covariate.levels[code]) if covariate.levels else f"{code + first:g}"
            if fault := _one_armed(column == code + first, f"{covariate.name} = {level}", records, name):
                raise IVRulesError(f"{fault} Remove those rows, and don't apply the rule to that group.")
    fault = _one_armed(gaps, f"{covariate.name} missing", records, name)
    return [f"{fault} What is said of them is borrowed from other people."] if fault else []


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
