"""Do the odds of encouragement differ between groups, and would it matter?"""

from dataclasses import dataclass

import numpy as np
from scipy.special import ndtr

from ivrules.comparisons.groups import crossed
from ivrules.comparisons.pilot import Pilot
from ivrules.learners.fixed_effects import group_means


@dataclass(frozen=True)
class Imbalance:
    """Normal scores, each large where the groups differ."""

    odds: float
    along_outcome: float  # the odds differ in step with the outcome's level

    @property
    def score(self) -> float:
        return max(self.odds, self.along_outcome)

    @property
    def p_value(self) -> float:
        """Against equal odds, by either test."""
        return float(min(1, 3 * ndtr(-self.score)))


def imbalance(pilot: Pilot, group: np.ndarray, fitted: int = 0, among: np.ndarray | None = None) -> Imbalance:
    """`fitted` levels of these groups are in the pilot already. `among` picks the groups to test."""
    residual, variance, outcome = pilot.residual, pilot.variance, pilot.outcome_residual
    if (draw := pilot.records.draw) is not None:  # one row for each draw in each group
        cell, ones = crossed(draw, group), np.ones(len(draw))
        residual, variance, outcome = (group_means(v, ones, cell) for v in (residual, variance, outcome))
        group = group_means(group, ones, cell).round().astype(np.intp)
    sums = [
        np.bincount(group, each)
        for each in (None, residual, variance, outcome, outcome**2, residual * outcome)
    ]
    size = sums[0]
    used = (size > 1) if among is None else (size > 1) & among
    fitted -= min(fitted, int((size == 1).sum()))
    if used.sum() - fitted < 1:
        return Imbalance(0.0, 0.0)
    size, excess, spread, level, squares, own = (values[used] for values in sums)
    # Each one's excess times the others' outcomes; or times all, where the pilot left the groups no excess.
    together = min(abs(((excess * level - each) / size).sum()) for each in (own, 0))
    error = np.sqrt((spread * ((size - 2) * level**2 + squares) / size**3).sum())
    odds = _odds_score(excess**2 / spread, size, np.minimum(spread / size, 0.25), fitted)
    return Imbalance(odds, float(together / (error + 1e-300)))


def hidden_bias(residual: np.ndarray, group: np.ndarray) -> float:
    """In standard errors, the bias that these groups could cause with odds too alike to tell apart.

    Among K groups, the test of odds passes an excess of about 3√(2K) in its chi-square. The bias is then at
    most the root of that times the groups' R² in the outcome's `residual`, which is taken at its lower bound.
    """
    size, level, squares = (np.bincount(group, values) for values in (None, residual, residual**2))
    excess = ((level**2 - squares) / size).sum()
    if excess <= 0:
        return 0.0
    error = np.sqrt(2 * ((squares**2 - np.bincount(group, np.square(residual**2))) / size**2).sum())
    return float(np.sqrt(3 * np.sqrt(2 * len(size)) * max(excess - 3 * error, 0) / squares.sum()))


def _odds_score(squares: np.ndarray, size: np.ndarray, variance: np.ndarray, fitted: int) -> float:
    """Pearson's statistic, against the chi-square that has its first three cumulants.

    Those allow for small groups and a rare arm, where the plain chi-square would reject far too often.
    """
    count, expected = len(size), size * variance
    skew, fourth = (1 - 4 * variance) / expected, (1 - 6 * variance) / expected
    sixth = (1 - 30 * variance + 120 * variance**2) / expected**2
    second = max((2 + fourth).sum(), 0.5 * count) * (1 - fitted / count)
    third = (8 + 12 * fourth + 10 * skew + sixth).sum() * (1 - fitted / count)
    freedom = 8 * second**3 / max(third, np.sqrt(second)) ** 2
    return _normal_score(freedom + (squares.sum() - count + fitted) * np.sqrt(2 * freedom / second), freedom)


def _normal_score(statistic: float, freedom: float) -> float:
    """Wilson and Hilferty's, of a chi-square."""
    spread = 2 / (9 * max(freedom, 0.5))
    return float((np.cbrt(statistic / max(freedom, 0.5)) - 1 + spread) / np.sqrt(spread))
