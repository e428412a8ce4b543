"""What the other people of a stratum say about each of its members."""

import numpy as np

from ivrules.tables.records import Records

SMALL = 20  # draws; a stratum of no more is one unit of the variance, and stays whole in a fold


def arm_draws(records: Records, group: np.ndarray) -> np.ndarray:
    """(2, groups): the draws in each arm."""
    share = records.draw_share
    counts = np.array([np.bincount(group, share * (records.instrument == z)) for z in (0, 1)])
    return counts.round(6)


def _others(stratum: np.ndarray, own: np.ndarray | None, values: np.ndarray) -> np.ndarray:
    """The sum over the stratum, less that over the person's `own` part of it."""
    return np.bincount(stratum, values)[stratum] - (values if own is None else np.bincount(own, values)[own])


def level(records: Records, fold: np.ndarray, residual: np.ndarray, chance: np.ndarray) -> np.ndarray | float:
    """The sum of a person's strata's levels of a residual."""
    if records.strata is None:
        return 0.0
    groupings = records.groupings
    levels = np.zeros((len(groupings), len(fold)))
    for i in [*range(len(levels)), 0] if len(levels) > 1 else [0]:  # the finest again, net of the others
        levels[i] = 0
        levels[i] = _level(records, groupings[i], fold, residual - levels.sum(axis=0), chance)
    return levels.sum(axis=0)


def _level(
    records: Records, stratum: np.ndarray, fold: np.ndarray, residual: np.ndarray, chance: np.ndarray
) -> np.ndarray:
    """The stratum's level of a residual, with a mean that doesn't depend on the person's own arm.

    That holds for an arm's mean without the person's own draw, if the arm has two draws. So a pair has none.
    Where a stratum spans folds, their whole fold is left out, or the folds' errors would oppose each other.
    Where both arms serve, the mix (1 - g)·m1 + g·m0 leaves the least noise in a score.
    """
    rows = draw = np.arange(len(fold))
    if records.draw is not None:
        draw = np.unique(stratum * len(rows) + records.draw, return_inverse=True)[1]
    cell, draws = stratum * (fold.max() + 1) + fold, arm_draws(records, stratum)
    parts = [records.draw_share * (records.instrument == z) for z in (0, 1)]
    alone = [
        (count[stratum] > 1) & (_others(stratum, cell, part) < 0.5)
        for count, part in zip(draws, parts, strict=True)
    ]
    spans = np.bincount(stratum, alone[0] | alone[1]) == 0
    own = np.where(spans[stratum], len(rows) + cell, draw)
    total, mass = np.zeros((2, len(rows)))
    for count, part, share in zip(draws, parts, (chance, 1 - chance), strict=True):
        weight = (count[stratum] > 1) * share
        total += (
            weight * _others(stratum, own, part * residual) / np.maximum(_others(stratum, own, part), 0.5)
        )
        mass += weight
    return np.divide(total, mass, out=total, where=mass > 0)


def observed_level(records: Records, residual: np.ndarray) -> np.ndarray:
    """The mean of the other residuals that aren't NaN: in the stratum's same arm, or else in the stratum."""
    stratum, seen, mean = records.groupings[0], 1.0 - np.isnan(residual), np.zeros(len(residual))
    for group in (stratum, 2 * stratum + (records.instrument == 1)):
        count, total = (_others(group, records.draw, each) for each in (seen, np.nan_to_num(residual)))
        np.divide(total, count, out=mean, where=count > 0.5)
    return mean


def slope(records: Records, regressor: np.ndarray, residual: np.ndarray) -> np.ndarray | float:
    """A large stratum's own slope of a residual on a regressor, from its other draws, by empirical Bayes."""
    if records.strata is None:
        return 0.0
    stratum, score = records.groupings[0], regressor * residual
    large = arm_draws(records, stratum).sum(axis=0) > SMALL
    if not large.any():
        return 0.0
    others = _others(stratum, records.draw, score)
    sums, size = np.bincount(stratum, score), np.bincount(stratum, regressor**2)
    noise = np.bincount(stratum, score * (sums[stratum] - others))
    sums, size, noise = sums[large], size[large], noise[large]
    spread = ((sums**2 - noise) / size).sum() / size.sum()
    if spread <= 0:
        return 0.0
    prior = noise.sum() / size.sum() / spread
    return large[stratum] * others / (_others(stratum, records.draw, regressor**2) + prior + 1e-12)
