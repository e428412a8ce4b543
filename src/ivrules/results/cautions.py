"""Warnings about a fit."""

import numpy as np
from scipy.special import logit

from ivrules.comparisons.omissions import UNDECIDE
from ivrules.comparisons.overlap import extreme_without_comparison
from ivrules.comparisons.settle import Comparisons
from ivrules.errors import IVRulesError
from ivrules.nuisance.odds import within_strata
from ivrules.results.diagnostics import clipping, inequalities, take_up
from ivrules.results.display import number
from ivrules.results.people import traits
from ivrules.scores.crossfit import CrossFit
from ivrules.tables.checks import FEW_CLUSTERS
from ivrules.tables.sample import Sample


def refuse_no_overlap(sample: Sample, fit: CrossFit) -> None:
    split = fit.splits[0]
    records, name = split.records, sample.roles.instrument or sample.roles.treatment
    if records.known_probability is not None:
        return
    chance = split.nuisances.instrument_probability
    if records.strata is not None:  # every stratum holds both arms
        chance = logit(chance) - logit(within_strata(records, 0.0))
    if (extreme := extreme_without_comparison(records, chance)) is not None:
        raise IVRulesError(
            f"The covariates all but decide '{name}' for at least {len(extreme):,} of {len(chance):,} "
            f"people, of whom {records.instrument[extreme].sum():,.0f} have {name} = 1, so they have no "
            f"comparison. {_how_they_differ(sample, split.rows[extreme])} {UNDECIDE}"
        )


def _how_they_differ(sample: Sample, rows: np.ndarray) -> str:
    found = []
    for name, values in traits(sample, sample.covariates):
        theirs, everyone = (each[~np.isnan(each)] for each in (values[rows], values))
        if len(theirs) < 2 or not (spread := everyone.std()):
            continue
        shift, stretch = (theirs.mean() - everyone.mean()) / spread, theirs.std() / spread - 1
        if name not in sample.roles.covariates:  # a level, or a gap
            found.append((shift, name))
        elif abs(shift) > abs(stretch) / 3:
            found.append((abs(shift), f"{name} is {'high' if shift > 0 else 'low'}"))
        else:
            found.append((abs(stretch), f"{name} is {'extreme' if stretch > 0 else 'middling'}"))
    clearest = [words for size, words in sorted(found, reverse=True)[:3] if size >= max(found)[0] / 3]
    return f"Typically for them, {' and '.join(clearest)}."


def warnings_for(comparisons: Comparisons, fit: CrossFit) -> list[str]:
    """What anyone should know before reading an estimate."""
    sample, rest = comparisons.sample, comparisons.with_compliers
    name, rows = sample.roles.instrument, len(sample.order)
    found = [omission.warning for omission in (rest or comparisons).omissions]
    found += [
        f"Rules don't read '{each}': its groups are too small, or too closely tied, for one part of a "
        "group to test what another part suggests."
        for each in comparisons.unseen
        if each in sample.roles.decide_on
    ]
    if sample.records.cluster is not None and sample.records.units < FEW_CLUSTERS:
        units = "clusters" if sample.records.units == comparisons.clusters else "independent groups"
        found.append(
            f"There are only {sample.records.units} {units}, so the standard errors are themselves uncertain."
        )
    if name and not fit.strength.alive:
        found.append(dead_instrument(sample, fit))
    elif name and fit.strength.f_statistic < 20 and fit.floor.sign:
        found.append(
            f"The instrument '{name}' is weak (F = {number(fit.strength.f_statistic)}), so intervals are "
            "wide."
        )
    if name and fit.strength.alive and fit.floor.sign <= 0:
        who = "overall" if fit.floor.sign else "for some people and raises it for others"
        found.append(f"The instrument '{name}' lowers take-up {who}. The estimates allow for that.")
    for what, count in clipping(fit).items():
        if what == "compliance" and (rest or not fit.strength.alive):
            continue
        if count > (0.1 if what == "compliance" else 0.02) * rows:
            found.append(
                f"The estimated {what} is extreme for {count:,} of {rows:,} people and was clipped. What is "
                "said of them leans on people like them."
            )
    if name and (p_value := inequalities(sample, fit)[1]) < 0.01:
        found.append(
            f"The data contradict '{name}' being a valid instrument (instrumental inequalities, p = "
            f"{number(p_value)}). Do not rely on treatment rules or bounds."
        )
    return found


def dead_instrument(sample: Sample, fit: CrossFit) -> str:
    without, given = (row["share_treated"] for row in take_up(sample).entries)
    return (
        f"The instrument '{sample.roles.instrument}' is too weak: take-up is {without:.3f} without it and "
        f"{given:.3f} with it (adjusted F = {number(fit.strength.f_statistic)}), and that it moves no one "
        f"can't be rejected at the 1% level (p = {number(fit.strength.p_value)})."
    )
