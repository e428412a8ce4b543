"""Effects averaged over everyone."""

from collections.abc import Callable, Iterable

import numpy as np

from ivrules.inference.decisions import Decisions
from ivrules.inference.gain import gain
from ivrules.inference.values import outcome_value
from ivrules.inference.variance import Linearised, combine, rare_arm_factor
from ivrules.means import Joint
from ivrules.scores.crossfit import CrossFit
from ivrules.scores.doubly_robust import compliance_score, encouragement_score


def means(fit: CrossFit, scores: Callable[[int], Iterable[np.ndarray]]) -> Joint:
    """Of scores that each split gives."""

    def in_split(i: int) -> list[Linearised]:
        records = fit.splits[i].records
        rare_arms = rare_arm_factor(records, fit.splits[i].nuisances.instrument_probability)
        return [Linearised(records.mean(score), score, rare_arms) for score in scores(i)]

    return combine(fit, in_split)


def average_effect(fit: CrossFit, tmle: bool) -> Joint:
    """E[Δ(W)]: the gain of treating everyone over treating nobody."""
    everyone, nobody = (Decisions(np.full((len(fit.plan.order), 1), chance)) for chance in (1.0, 0.0))
    return combine(
        fit, lambda i: [gain(fit.splits[i], outcome_value(fit.splits[i], False), everyone, nobody, tmle)]
    )


def reduced_form(fit: CrossFit) -> Joint:
    """E[ΔY] and E[ΔA]"""
    both = encouragement_score, compliance_score
    return means(fit, lambda i: (score(fit.splits[i].records, fit.splits[i].nuisances) for score in both))


def effect_bounds(fit: CrossFit) -> Joint:
    return means(fit, lambda i: (bound.score for bound in fit.bounds[i].values()))
