"""The one path from influence functions to covariances: weights, clusters, folds and repeats."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from ivrules.tables.records import Records

FLOOR_DIVISOR = 6
LEAST_KEPT = 0.75  # of the splits' mean variance, however much averaging them seems to gain


@dataclass(frozen=True)
class Linearised:
    """An estimate from one split."""

    estimate: float
    influence: np.ndarray  # (rows,); need not be centred
    between_folds: float = 0.0  # Σ D[k,j]·D[j,k]/K², since each fold helps to learn the others' rules
    instability: float = 0.0  # Σ Q[k,j]/K², the sampling variance of those differences


@dataclass(frozen=True)
class Joint:
    estimates: np.ndarray  # (estimands,)
    covariance: np.ndarray  # (estimands, estimands)

    @property
    def std_errors(self) -> np.ndarray:
        return np.sqrt(np.diag(self.covariance))

    def scaled(self, factor: float | np.ndarray) -> "Joint":
        return Joint(self.estimates * factor, self.covariance * np.outer(factor, factor))


def covariance_of_means(values: np.ndarray, weight: np.ndarray, cluster: np.ndarray | None) -> np.ndarray:
    """For the weighted means of (estimands, rows) values, where each cluster's rows lie together."""
    share = weight / weight.sum()
    totals = (values - np.einsum("qn,n->q", values, share)[:, None]) * share
    if cluster is not None:
        totals = np.add.reduceat(totals, np.flatnonzero(np.diff(cluster, prepend=-1)), axis=1)
    units = totals.shape[1]
    return np.einsum("qn,rn->qr", totals, totals) * units / max(units - 1, 1)


def joint(records: Records, parts: Sequence[Linearised]) -> Joint:
    usual = covariance_of_means(np.array([part.influence for part in parts]), records.weight, records.cluster)
    between, instability = np.array([(part.between_folds, part.instability) for part in parts]).T
    variance = np.diag(usual) + np.minimum(np.maximum(between, instability / FLOOR_DIVISOR), np.diag(usual))
    return Joint(np.array([part.estimate for part in parts]), _with_diagonal(usual, variance))


def mean_of(records: Records, *scores: np.ndarray) -> Joint:
    return joint(records, [Linearised(records.mean(score), score) for score in scores])


def combine(splits: Sequence[Joint]) -> Joint:
    """Average over repeats. That removes most of the variance that is due to the split, up to a limit."""
    estimates = np.array([split.estimates for split in splits])
    covariance = np.mean([split.covariance for split in splits], axis=0)
    variance = np.maximum(np.diag(covariance) - estimates.var(axis=0), LEAST_KEPT * np.diag(covariance))
    return Joint(estimates.mean(axis=0), _with_diagonal(covariance, variance))


def _with_diagonal(covariance: np.ndarray, variance: np.ndarray) -> np.ndarray:
    """The same correlations with other variances."""
    old = np.diag(covariance)
    stretch = np.sqrt(np.divide(variance, old, out=np.zeros(len(old)), where=old > 0))
    stretched = covariance * np.outer(stretch, stretch)
    np.fill_diagonal(stretched, variance)
    return stretched
