"""From each split's influence functions to one covariance. The docs derive every term, in variance.md."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass

import numpy as np

from ivrules.learners.task import Folds
from ivrules.means import Joint, products, unit_errors
from ivrules.nuisance.folds import probe
from ivrules.scores.crossfit import CrossFit
from ivrules.tables.records import Records


@dataclass(frozen=True)
class Linearised:
    """An estimate from one split."""

    estimate: float
    influence: np.ndarray  # (people,); need not be centred
    rare_arms: float = 1.0  # ρ
    instability: float = 0.0  # Q
    drift: float = 0.0  # G


def combine(fit: CrossFit, in_split: Callable[[int], Iterable[Linearised]]) -> Joint:
    """Average estimates and influence functions over the splits, holding one column for each estimand."""
    records, repeats, folds = fit.records, len(fit.splits), len(fit.splits[0].folds)
    share = records.weight / records.weight.sum()
    errors: dict[int, np.ndarray] = {}
    terms = []
    for i in range(repeats):
        for j, part in enumerate(in_split(i)):
            own = unit_errors(fit.aligned(i, part.influence), share, records.cluster)
            errors[j] = errors[j] + own if i else own
            terms.append((part.estimate, part.rare_arms, part.instability, part.drift))
    estimates, rare_arms, unstable, drift = np.reshape(terms, (repeats, -1, 4)).mean(axis=0).T
    usual = products(list(errors.values())) / repeats**2
    parted = 1 - (1 - 1 / repeats) / folds  # two people whom one split parts may share a fold in another
    shared = shared_part(folds) * unstable * parted
    return Joint(estimates, _with_diagonal(usual, rare_arms * (np.diag(usual) + shared) + drift**2 / 3))


def instability(records: Records, folds: Folds, moves: np.ndarray | float) -> float:
    """Q: the variance of each fold's move when another fold is withheld from its rule, summed over pairs."""
    if not isinstance(moves, np.ndarray):
        return 0.0
    total, (rows, folds) = 0.0, probe(records, folds)
    weight, cluster = records.weight[rows], None if records.cluster is None else records.cluster[rows]
    for fold in folds:
        mass = weight[fold].sum()
        errors = unit_errors(moves[:, fold], weight[fold] / mass, None if cluster is None else cluster[fold])
        units = errors.shape[1]
        total += mass**2 * np.einsum("jn,jn", errors, errors) * units / max(units - 1, 1)
    total /= weight.sum() * len(records.weight)  # the variance among the probed, times their share
    return float(total)


def _turn(folds: int) -> float:
    """The angle between the errors of a ranking learned without one fold, and without two."""
    return float(np.arctan(1 / np.sqrt(folds - 2)))


def shared_part(folds: int) -> float:
    """The most covariance between folds for each unit of Q, if a ranking's errors are normal."""
    return float(1 / (2 * _turn(folds) * np.sqrt(2 * folds - 3)))


def seed_part(folds: int) -> float:
    """The variance between splits for each unit of Q, if those errors also run in many directions."""
    return float((np.arccos(1 - 1 / folds) + 1 / folds) / (2 * _turn(folds) * (folds - 1)))


def rare_arm_factor(records: Records, chance: np.ndarray, contrast: np.ndarray | float = 1.0) -> float:
    """How far the sample's sum of H² falls short of its expectation given W.

    Under poor overlap, a sample that happens to lack its few people in the unlikely arm has a small
    sample variance just when it is furthest off. The variance is multiplied by this.
    """
    stake = np.square(records.weight * contrast)
    seen = np.einsum("i,i", stake, 1 / np.square(records.instrument + chance - 1))
    return max(1.0, float(np.einsum("i,i", stake, 1 / (chance * (1 - chance))) / seen)) if seen else 1.0


def _with_diagonal(covariance: np.ndarray, variance: np.ndarray) -> np.ndarray:
    """The same correlations with other variances."""
    old = np.diag(covariance)
    stretch = np.sqrt(np.divide(variance, old, out=np.zeros(len(old)), where=old > 0))
    stretched = covariance * np.outer(stretch, stretch)
    np.fill_diagonal(stretched, variance)
    return stretched
