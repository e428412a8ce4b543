"""Estimates that test the instrument."""

from collections.abc import Iterator
from itertools import product

import numpy as np

from ivrules.allocation.learned import Learned
from ivrules.inference.averages import means
from ivrules.means import Joint
from ivrules.scores.counting import ENDS_UP_TREATED
from ivrules.scores.criteria import ENCOURAGEMENT
from ivrules.scores.crossfit import CrossFit
from ivrules.scores.doubly_robust import arm_score, compliance_score
from ivrules.scores.problem import Budget, Problem

INEQUALITIES = list(product((0, 1), (0, 1)))  # the treatment, and the outcome if not encouraged


def feasible_shares_treated(fit: CrossFit) -> tuple[float, float]:
    """The least and the most that offers can bring about."""
    problem = Problem(ENCOURAGEMENT, (Budget(counts=ENDS_UP_TREATED),))
    least, most = np.clip(Learned(fit, problem, fit.rankers(problem.needs), {}).feasible, 0, 1).tolist()
    return least, most


def compliance_by_quarter(fit: CrossFit) -> Joint:
    """Among everyone, and then in each quarter of its held-out prediction."""

    def scores(i: int) -> Iterator[np.ndarray]:
        split = fit.splits[i]
        score, quarter = compliance_score(split.records, split.nuisances), np.empty(len(split.rows), int)
        for fold in split.folds:
            predicted = split.nuisances.compliance[fold]
            shuffled = np.random.default_rng(split.seed).permutation(len(predicted))  # breaks ties fairly
            quarter[fold.start + shuffled[np.argsort(predicted[shuffled], kind="stable")]] = (
                np.arange(len(predicted)) * 4 // len(predicted)
            )
        yield score
        for member in (quarter == each for each in range(4)):
            share = split.records.mean(member)
            mean = split.records.mean(member * score) / share
            yield mean + member * (score - mean) / share

    return means(fit, scores)


def inequality_sums(fit: CrossFit) -> Joint:
    """Pearl's P(Y = y, A = a | Z = 0) + P(Y ≠ y, A = a | Z = 1) ≤ 1, with the outcome cut at its median."""
    outcome = fit.plan.records.outcome
    middle = np.nanmedian(outcome)
    better = outcome >= middle if middle == np.nanmax(outcome) else outcome > middle
    classes = ~better & ~np.isnan(outcome), better  # a missing outcome is in neither, which is cautious

    def scores(i: int) -> Iterator[np.ndarray]:
        split, records = fit.splits[i], fit.splits[i].records
        for a, y in INEQUALITIES:
            total = np.zeros(len(outcome))
            for z, side in ((0, y), (1, 1 - y)):
                took = split.nuisances.uptake(z) if a else 1 - split.nuisances.uptake(z)
                seen, cell = classes[side][split.rows], (records.instrument == z) & (records.treatment == a)
                fitted = took * (seen[cell].mean() if cell.any() else 0.0)
                total += arm_score(records, split.nuisances, z, seen * (records.treatment == a), fitted)
            yield total

    return means(fit, scores)
