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
    """The stratum's level of a residual, with a mean that doesn't depend on the person's own arm.

    That holds for an arm's mean without the person's own draw, if the arm has two draws. So a pair has none.
    Where a stratum spans folds, their whole fold is left out, or the folds' errors would oppose each other.
    Where both arms serve, the mix (1 - g)·m1 + g·m0 leaves the least noise in a score.
    """
    if records.strata is None:
        return 0.0
    stratum, rows = records.groupings[0], np.arange(len(fold))
    cell, draws = stratum * (fold.max() + 1) + fold, arm_draws(records, stratum)
    parts = [records.draw_share * (records.instrument == z) for z in (0, 1)]
    alone = [
        (count[stratum] > 1) & (_others(stratum, cell, part) < 0.5)
        for count, part in zip(draws, parts, strict=True)
    ]
    spans = np.bincount(stratum, alone[0] | alone[1]) == 0
    own = np.where(spans[stratum], len(rows) + cell, rows if records.draw is None else records.draw)
    total, mass = np.zeros((2, len(rows)))
    for count, part, share in zip(draws, parts, (chance, 1 - chance), strict=True):
        weight = (count[stratum] > 1) * share
        total += (
            weight * _others(stratum, own, part * residual) / np.maximum(_others(stratum, own, part), 0.5)
        )
        mass += weight
    return np.divide(total, mass, out=total, where=mass > 0)


def observed_level(records: Records, residual: np.ndarray) -> np.ndarray | float:
    """The mean of the stratum's other residuals that aren't NaN."""
    if records.strata is None:
        return 0.0
    stratum, seen = records.groupings[0], 1.0 - np.isnan(residual)
    count = _others(stratum, records.draw, seen)
    return (count > 0.5) * _others(stratum, records.draw, np.nan_to_num(residual)) / np.maximum(count, 1)


def slope(records: Records, lever: np.ndarray, residual: np.ndarray) -> np.ndarray | float:
    """A large stratum's own slope of a residual on a lever, from its other draws, by empirical Bayes."""
    if records.strata is None:
        return 0.0
    stratum, score = records.groupings[0], lever * residual
    large = arm_draws(records, stratum).sum(axis=0) > SMALL
    if not large.any():
        return 0.0
    others = _others(stratum, records.draw, score)
    sums, size = np.bincount(stratum, score), np.bincount(stratum, lever**2)
    noise = np.bincount(stratum, score * (sums[stratum] - others))
    sums, size, noise = sums[large], size[large], noise[large]
    spread = ((sums**2 - noise) / size).sum() / size.sum()
    if spread <= 0:
        return 0.0
    prior = noise.sum() / size.sum() / spread
    return large[stratum] * others / (_others(stratum, records.draw, lever**2) + prior + 1e-12)
