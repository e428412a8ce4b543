"""The chance of encouragement, refitted so that it balances the arms and not only predicts them.

A score's bias is the product of the errors in g and in the outcome's mean. Learners shrink both towards
zero, so their errors agree. Here g gets back, unshrunk, each stratum's level and each straight line.
"""

import numpy as np
from scipy.special import logit

from ivrules.learners.fixed_effects import group_means, logistic
from ivrules.nuisance.strata import arm_draws
from ivrules.tables.records import Records

FEW_IN_AN_ARM = 10  # draws; a ratio of weights over fewer has a bias that doesn't average out
WEIGHTS_FOLLOW_ARM = 2.5  # standard errors


def draw_weights(records: Records) -> np.ndarray:
    """The weights under which a stratum's share encouraged is its g, scaled to count independent draws.

    Given its count, each draw of a stratum had the same chance whatever its weight, so a stratum with a
    small arm counts draws. A pair keeps its weights, as nothing else cancels its level and it is symmetric.
    So do all strata, if one arm's weights are the larger.
    """
    weight = records.weight
    if records.strata is not None:
        stratum, share = records.groupings[0], records.draw_share
        counts = arm_draws(records, stratum)
        by_count = ((counts.min(axis=0) < FEW_IN_AN_ARM) & (counts.sum(axis=0) > 2))[stratum]
        even = share * (np.bincount(stratum, weight) / counts.sum(axis=0))[stratum]
        excess = np.bincount(stratum, by_count * (weight - even) * records.instrument)
        if abs(excess.sum()) <= WEIGHTS_FOLLOW_ARM * np.sqrt(excess @ excess):
            weight = np.where(by_count, even, weight)
    totals = weight if records.draw is None else np.bincount(records.draw, weight)
    return weight * totals.sum() / (totals @ totals)


def within_strata(records: Records, index: np.ndarray | float) -> np.ndarray:
    """The chance under these log odds, once each stratum has the level that its count implies."""
    nothing = np.empty((0, len(records.weight)), np.float32)
    return logistic(records.instrument, draw_weights(records), nothing, records.groupings, index).chance


def known_within_strata(records: Records) -> np.ndarray:
    """A chance that the design fixed, given how many of each stratum it went on to encourage."""
    known = records.known_probability
    assert known is not None
    return known if records.strata is None else within_strata(records, logit(known))


def balanced_chance(
    records: Records, predicted: np.ndarray, columns: np.ndarray, outcome: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """g, and who had it clipped. `predicted` and `outcome` are held-out estimates of g and of E[Y | W]."""
    weight, groupings = draw_weights(records), records.groupings
    index = logit(predicted.clip(1e-4, 1 - 1e-4))
    if len(columns) and outcome.std() > 1e-6:
        columns = np.vstack([columns, (outcome - outcome.mean()) / outcome.std()], dtype=np.float32)
    if records.strata is None:
        chance = logistic(records.instrument, weight, columns, groupings, index).chance
    else:  # what the learners saw between strata may not hold within them
        extended = np.vstack([columns, index - index.mean()], dtype=np.float32)
        fitted = logistic(records.instrument, weight, extended, groupings, index)
        if fitted.slopes[-1] < -1:
            fitted = logistic(records.instrument, weight, columns, groupings)
        chance = fitted.chance
    clipped = _clip(records, chance, group_means(records.instrument, weight, groupings[0])[groupings[0]])
    return clipped, clipped != chance


def _clip(records: Records, chance: np.ndarray, share: np.ndarray) -> np.ndarray:
    """The bound 5/(√n log n), scaled to each arm's share of its stratum so that a rare arm stays whole."""
    bound = 2 * np.clip(5 / (np.sqrt(records.draws) * np.log(records.draws)), 0.002, 0.05)
    return chance.clip(bound * share, 1 - bound * (1 - share))
