"""Effects averaged over everyone."""

import numpy as np

from ivrules.estimation import scores
from ivrules.estimation.crossfit import CrossFit
from ivrules.estimation.split import Split
from ivrules.estimation.targeting import target_treatment
from ivrules.estimation.variance import Joint, Linearised, OneSplit, combine, joint, means, rare_arm_factor


def _rare_arms(split: Split) -> float:
    return rare_arm_factor(split.records, split.nuisances.instrument_probability)


def _means(split: Split, *values: np.ndarray) -> OneSplit:
    return means(split.records, *values, rare_arms=_rare_arms(split))


def average_effect(fit: CrossFit, tmle: bool) -> Joint:
    """E[Δ(W)]"""
    splits = []
    for split in fit.splits:
        records, score = split.records, scores.effect_score(split.records, split.nuisances)
        estimate = records.mean(score)
        if tmle:
            targeted = target_treatment(records, split.nuisances, np.ones(len(score)))
            estimate = records.mean(targeted.benefit) + targeted.unsolved
        splits.append(joint(records, [Linearised(estimate, score, _rare_arms(split))]))
    return combine(splits)


def reduced_form(fit: CrossFit) -> Joint:
    """E[ΔY] and E[ΔA]"""
    both = scores.encouragement_score, scores.compliance_score
    return combine([_means(s, *(score(s.records, s.nuisances) for score in both)) for s in fit.splits])


def effect_bounds(fit: CrossFit) -> Joint:
    pairs = zip(fit.splits, fit.bounds, strict=True)
    return combine([_means(split, bounds.lower.score, bounds.upper.score) for split, bounds in pairs])
