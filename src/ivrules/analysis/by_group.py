"""Who gets places and who gains, by a covariate."""

from typing import Any

import numpy as np
from scipy.special import stdtrit

from ivrules.analysis.asked import Asked
from ivrules.inference.groups import gain_by_group, mean_by_group
from ivrules.inference.values import outcome_value
from ivrules.means import Joint
from ivrules.results.estimates import Table
from ivrules.scores.problem import Budget
from ivrules.tables.anonymity import CROWD
from ivrules.tables.bands import bands
from ivrules.tables.records import Records


def by_group(asked: Asked, by: str, count: int, level: float) -> Table:
    origin = asked.origin
    study, fit, encourages = origin.study, origin.study.fitted, origin.problem.encourages
    records, scale = study.sample.records, study.sample.scale
    group, names = bands(study.covariate("by", by), study.sample.people[by], count)
    units, arms = _units(records, group), [_units(records, group, records.instrument == z) for z in (0, 1)]
    # Too few independent units give no interval; and too few in an arm, no comparison.
    critical = np.where(units >= CROWD, stdtrit(np.maximum(units - 1, 1), (1 + level) / 2), np.nan)
    compared = np.where(np.minimum(*arms) >= CROWD, 1.0, np.nan)

    def columns(
        name: str, values: Joint, limits: tuple[float, float], known: Any = 1.0
    ) -> dict[str, list[Any]]:
        estimates = np.clip(values.estimates, *limits) * known + 0.0
        errors = values.std_errors * np.sqrt(units / np.maximum(units - 1, 1)) * known
        ends = np.clip([estimates - critical * errors, estimates + critical * errors], *limits)
        if limits == (0, 1):  # where all or none are counted, the exact binomial interval
            reach = np.where(errors == 0, 1 - ((1 - level) / 2) ** (1 / units), 0)
            ends += [-reach * (estimates == 1), reach * (estimates == 0)]
        return {name: estimates.tolist(), f"{name}_interval": list(map(tuple, ends.T.tolist()))}

    chosen = mean_by_group(fit, group, lambda i: origin.spent(i, Budget()))
    treated = mean_by_group(fit, group, lambda i: origin.spent(i, origin.treated)) if encourages else chosen
    effect = mean_by_group(fit, group, lambda i: outcome_value(fit.splits[i], encourages).score[:, 0])
    gains, span = gain_by_group(asked.comparison, group), (-scale.span, scale.span)
    if (same := asked.reference.chance) is not None:  # the folds' rules may differ where this one doesn't
        gains.estimates[np.bincount(group, origin.chosen != same) == 0] = 0
    table = {
        "group": names,
        "people": np.bincount(group).tolist(),
        "share_of_people": (np.bincount(group, records.weight) / len(group)).tolist(),
        **columns("share_chosen", chosen, (0, 1)),
        **columns("share_treated", treated, (0, 1), compared if encourages else 1.0),
        **columns("effect", effect.scaled(scale.direction * scale.unit), span, compared),
        **columns("gain", gains.scaled(scale.unit), span, compared),
    }
    title = (
        f"By {by}{study.leaving_out}: the effect of {'an offer' if encourages else 'treatment'} on "
        f"{study.sample.roles.outcome}, and the gain over {asked.name} per member "
        f"({level * 100:g}% intervals)"
    )
    return Table(
        title, tuple(dict(zip(table, row, strict=True)) for row in zip(*table.values(), strict=True))
    )


def _units(records: Records, group: np.ndarray, among: np.ndarray | slice = slice(None)) -> np.ndarray:
    """How many independent units each group has."""
    count, members = group.max() + 1, group[among]
    if records.cluster is not None:
        members = np.unique(records.cluster[among] * count + members) % count
    return np.bincount(members, minlength=count)
