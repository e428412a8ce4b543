"""Weighted means and their covariance. Every standard error meets the weights and the clusters here."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import combinations_with_replacement

import numpy as np

from ivrules.tables.records import Records


@dataclass(frozen=True)
class Joint:
    """Several estimates, with their covariance."""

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


def mean_of(records: Records, *scores: np.ndarray) -> Joint:
    estimates = np.array([records.mean(score) for score in scores])
    return Joint(estimates, covariance_of_means(scores, records.weight, records.cluster))


def covariance_of_means(
    values: Sequence[np.ndarray] | np.ndarray, weight: np.ndarray, cluster: np.ndarray | None
) -> np.ndarray:
    """For the weighted means of (estimands, rows) values."""
    share = weight / weight.sum()
    return products([unit_errors(each, share, cluster) for each in values])


def unit_errors(values: np.ndarray, share: np.ndarray, cluster: np.ndarray | None) -> np.ndarray:
    """What each independent unit adds to the error of a mean over the last axis. `share` sums to 1."""
    errors = values - np.einsum("...n,n->...", values, share)[..., None]
    errors *= share
    if cluster is None:
        return errors
    present = np.bincount(cluster) > 0
    return np.apply_along_axis(lambda row: np.bincount(cluster, row)[present], -1, errors)


def products(errors: Sequence[np.ndarray]) -> np.ndarray:
    """The covariance of means, from their `unit_errors`."""
    units, sums = len(errors[0]), np.empty((len(errors), len(errors)))
    for i, j in combinations_with_replacement(range(len(errors)), 2):
        sums[i, j] = sums[j, i] = np.einsum("n,n", errors[i], errors[j])
    return sums * units / max(units - 1, 1)
