"""The one path from influence functions to covariances: weights, clusters, folds and repeats."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from itertools import combinations_with_replacement

import numpy as np

from ivrules.tables.records import Records

LEAST_KEPT = 0.7  # of one split's variance, however much averaging them seems to gain


@dataclass(frozen=True)
class Linearised:
    """An estimate from one split."""

    estimate: float
    influence: np.ndarray  # (rows,); need not be centred
    rare_arms: float = 1.0  # see `rare_arm_factor`
    between_folds: float = 0.0  # Σ D[k,j]·D[j,k]/K², since each fold helps to learn the others' rules
    instability: float = 0.0  # Σ Q[k,j]/K², the sampling variance of those differences
    drift: float = 0.0  # the mean effect, times the share the delivered rule chooses beyond the folds' rules


@dataclass(frozen=True)
class Joint:
    estimates: np.ndarray  # (estimands,)
    covariance: np.ndarray  # (estimands, estimands)
    reach: np.ndarray | float = np.inf  # the size that the outcome's range allows each; of a ratio, the first

    @property
    def std_errors(self) -> np.ndarray:
        return np.sqrt(np.maximum(np.diag(self.covariance), 0))

    def scaled(self, factor: float | np.ndarray) -> "Joint":
        return Joint(
            self.estimates * factor, self.covariance * np.outer(factor, factor), self.reach * np.abs(factor)
        )


def covariance_of_means(values: np.ndarray, weight: np.ndarray, cluster: np.ndarray | None) -> np.ndarray:
    """For the weighted means of (estimands, rows) values."""
    return _products(list(_totals(values, weight / weight.sum(), cluster)))


def _totals(values: np.ndarray, share: np.ndarray, cluster: np.ndarray | None) -> np.ndarray:
    """What each independent unit adds to the error of a mean over the last axis."""
    totals = values - np.einsum("...n,n->...", values, share)[..., None]
    totals *= share
    if cluster is None:
        return totals
    present = np.bincount(cluster) > 0
    return np.apply_along_axis(lambda row: np.bincount(cluster, row)[present], -1, totals)


def _products(totals: Sequence[np.ndarray]) -> np.ndarray:
    units, products = len(totals[0]), np.empty((len(totals), len(totals)))
    for i, j in combinations_with_replacement(range(len(totals)), 2):
        products[i, j] = products[j, i] = np.einsum("n,n", totals[i], totals[j])
    return products * units / max(units - 1, 1)


@dataclass(frozen=True)
class OneSplit:
    """Several estimates from one split, with their usual covariance and what `combine` adds to it."""

    usual: Joint
    between_folds: np.ndarray
    instability: np.ndarray
    drift: np.ndarray


def joint(records: Records, parts: Iterable[Linearised]) -> OneSplit:
    """Given the parts one at a time, it holds a single column for each."""
    share = records.weight / records.weight.sum()
    parts = [replace(part, influence=_totals(part.influence, share, records.cluster)) for part in parts]
    covariance = _products([part.influence for part in parts])
    estimates, factor, between, instability, drift = np.array(
        [(p.estimate, p.rare_arms, p.between_folds, p.instability, p.drift) for p in parts]
    ).T
    return OneSplit(
        Joint(estimates, covariance * np.sqrt(np.outer(factor, factor))),
        between * factor,
        instability * factor,
        drift,
    )


def means(records: Records, *scores: np.ndarray, rare_arms: float = 1.0) -> OneSplit:
    return joint(records, [Linearised(records.mean(score), score, rare_arms) for score in scores])


def mean_of(records: Records, *scores: np.ndarray) -> Joint:
    return means(records, *scores).usual


def rare_arm_factor(records: Records, chance: np.ndarray, contrast: np.ndarray | float = 1.0) -> float:
    """How far the sample's sum of H² falls short of its expectation given W.

    Under poor overlap, a sample that happens to lack its few people in the unlikely arm has a small
    sample variance just when it is furthest off. The variance is multiplied by this.
    """
    stake = np.square(records.weight * contrast)
    seen = np.einsum("i,i", stake, (records.instrument + chance - 1) ** -2.0)
    return max(1.0, float(np.einsum("i,i", stake, 1 / (chance * (1 - chance))) / seen)) if seen else 1.0


def combine(splits: Sequence[OneSplit]) -> Joint:
    """Average over repeats. That removes most of the variance that is due to the split, up to a limit."""
    estimates = np.array([split.usual.estimates for split in splits])
    covariance = np.mean([split.usual.covariance for split in splits], axis=0)
    between, instability = np.mean([(split.between_folds, split.instability) for split in splits], axis=0)
    one_split = np.diag(covariance) + np.maximum(between, _floor(np.diag(covariance), instability))
    variance = np.maximum(one_split - estimates.var(axis=0), LEAST_KEPT * one_split)
    # Those extra people's effect is taken as uniform between zero, as the rules believe, and the mean.
    variance += np.mean([split.drift for split in splits], axis=0) ** 2 / 3
    return Joint(estimates.mean(axis=0), _with_diagonal(covariance, variance))


def _floor(usual: np.ndarray, instability: np.ndarray) -> np.ndarray:
    """The estimate of `between_folds` is noisy. This floor under it was found by simulation.

    It is small for a stable ranking, and nears the usual variance for a ranking that is all noise.
    """
    unsure = instability**2 / (instability**2 + 2 * usual**2 + 1e-300)
    return np.maximum(instability / 6, 0.9 * usual * unsure)


def _with_diagonal(covariance: np.ndarray, variance: np.ndarray) -> np.ndarray:
    """The same correlations with other variances."""
    old = np.diag(covariance)
    stretch = np.sqrt(np.divide(variance, old, out=np.zeros(len(old)), where=old > 0))
    stretched = covariance * np.outer(stretch, stretch)
    np.fill_diagonal(stretched, variance)
    return stretched
