"""Strata that nobody named: text covariates, codes, crossings of them, and the clusters."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from ivrules.comparisons.groups import Columns, Grouping, constant_within, crossed
from ivrules.comparisons.imbalance import Imbalance, hidden_bias, imbalance
from ivrules.comparisons.pilot import Pilot
from ivrules.errors import IVRulesError
from ivrules.learners.fixed_effects import group_means
from ivrules.tables.roles import Roles

# A sound study loses rows, or is refused, only if a test at one of the first two levels is wrong.
CLUSTER_LEVEL = 0.002
SHARED_LEVEL = 0.003  # over all other candidates
LOOSE_LEVEL = 0.05  # for adjusting where that costs no row
LEAST_TWO_ARMED = (
    0.9  # the share of people whose group holds both arms, for adjusting to cost next to nothing
)
TOLERABLE_BIAS = 0.7  # standard errors


def next_grouping(
    pilot: Pilot, columns: Columns, chosen: Sequence[Grouping], roles: Roles
) -> Grouping | None:
    """The grouping that most needs levels of its own, given those that have them."""
    known = pilot.records.known_probability is not None
    candidates = [
        each for each in columns.candidates(chosen) if not (known and roles.cluster in each.columns)
    ]
    counts = {old: int(columns.groups(old).max()) + 1 for old in chosen}
    found: list[tuple[bool, float, Grouping]] = []
    for grouping in candidates:
        group = columns.groups(grouping)
        if any(constant_within(group, old).all() for old in pilot.records.groupings):
            continue
        test = imbalance(pilot, group, sum(count for old, count in counts.items() if grouping.within(old)))
        is_cluster = grouping.columns == (roles.cluster,)
        differs = test.p_value < (CLUSTER_LEVEL if is_cluster else SHARED_LEVEL / len(candidates))
        if differs or (not known and _prudent(pilot, columns, grouping, test) and _cheap(pilot, group)):
            found.append((differs, test.score if differs else -len(grouping.columns), grouping))
    if not found:
        return None
    differs, _, grouping = max(found, key=lambda each: each[:2])
    if known:
        raise IVRulesError(
            f"The share with {roles.instrument or roles.treatment} = 1 differs by {grouping} far more than "
            "instrument_probability allows. Correct it, or leave it out. If people were assigned together in "
            "those groups, name the groups as cluster (--cluster)."
        )
    # Odds that follow a number smoothly are met by its bands, after which the number no longer stands out.
    if differs and not any(old.within(columns.banded(grouping)) for old in chosen):
        grouping = columns.banded(grouping)
    return replace(grouping, whole=differs and _one_armed_differ(pilot, columns, grouping))


def _prudent(pilot: Pilot, columns: Columns, grouping: Grouping, test: Imbalance) -> bool:
    """Whether to adjust though the odds aren't shown to differ.

    The learners find the outcome's level for each label of text, and for bands of numbers. They don't for
    each code or each crossed cell.
    """
    if len(grouping.columns) == 1 and (name := grouping.columns[0]) in columns.labels:
        if test.p_value < LOOSE_LEVEL:
            return True
        if name in columns.text:
            return False
    seen = [Grouping((name,)) for name in grouping.columns if len(grouping.columns) > 1]
    if (banded := columns.banded(grouping)).banded:
        seen.append(banded)
    group, residual = columns.groups(grouping), pilot.outcome_residual
    for each in seen:
        if hidden_bias(residual, group) < TOLERABLE_BIAS:
            return False
        coarser = columns.groups(each)
        residual = residual - group_means(residual, pilot.weight, coarser)[coarser]
    return hidden_bias(residual, group) >= TOLERABLE_BIAS


def _cheap(pilot: Pilot, group: np.ndarray) -> bool:
    return constant_within(pilot.records.instrument, group)[group].mean() <= 1 - LEAST_TWO_ARMED


def _one_armed_differ(pilot: Pilot, columns: Columns, grouping: Grouping) -> bool:
    """Whether groups with one arm may have it through odds of their own, and so can't be pooled."""
    group = columns.groups(grouping)
    alone, size = constant_within(pilot.records.instrument, group), np.bincount(group)
    if not alone.any() or (set(grouping.columns) <= columns.labels and alone[group].mean() > 0.01):
        return True
    return imbalance(pilot, group, among=size <= 2 * size[alone].max()).p_value < LOOSE_LEVEL


def find_draws(instrument: np.ndarray, columns: Columns, roles: Roles) -> np.ndarray | None:
    """Those who were assigned together: the clusters or, within them, groups that never hold both arms."""
    if roles.cluster is None:
        return None
    cluster = columns.codes[roles.cluster]
    if constant_within(instrument, cluster).all():
        return cluster
    share, best = instrument.mean(), None
    for names in filter(None, [roles.strata, *([name] for name in sorted(columns.codes))]):
        cell = crossed(cluster, *(columns.codes[name] for name in names))
        repeats = len(cell) - cell.max() - 1
        by_chance = (share**2 + (1 - share) ** 2) ** repeats
        fewer = best is None or cell.max() < best.max()
        if fewer and by_chance < 1e-9 and repeats > len(cell) / 4 and constant_within(instrument, cell).all():
            best = cell
    return best
