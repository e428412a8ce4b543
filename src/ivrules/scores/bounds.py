"""Covariate-assisted Balke-Pearl bounds on the effect, for an outcome within known limits.

An outcome in [0, 1] has the same mean as a coin that lands heads with that chance, so the bounds for a
binary outcome hold for it too.
"""

from dataclasses import dataclass

import numpy as np

from ivrules.nuisance.regressions import Request, out_of_fold
from ivrules.nuisance.split import Plan, Split
from ivrules.parallel import Threads
from ivrules.scores.doubly_robust import arm_score


def lower_terms(p: np.ndarray) -> np.ndarray:
    """Eight lower bounds on the effect, from p[y, a, z] = P(Y = y, A = a | Z = z). The largest is sharp."""
    terms = []
    for z, other in ((0, 1), (1, 0)):
        terms += [
            p[1, 1, z] + p[0, 0, z] - 1,
            p[1, 1, z] + p[0, 0, other] - 1,
            p[1, 1, z] - p[1, 1, other] - p[1, 0, other] - p[0, 1, z] - p[1, 0, z],
            p[0, 0, z] - p[0, 1, z] - p[1, 0, z] - p[0, 1, other] - p[0, 0, other],
        ]
    return np.array(terms)


def upper_terms(p: np.ndarray) -> np.ndarray:
    """Turning the outcome over turns the effect over."""
    return -lower_terms(p[::-1])


@dataclass(frozen=True)
class Bound:
    """Each person's bound on the effect, and its score."""

    fitted: np.ndarray
    score: np.ndarray


def _cells(treated: np.ndarray, good: np.ndarray, both: np.ndarray) -> np.ndarray:
    return np.array([[1 - treated - good + both, treated - both], [good - both, both]])


def fit_bounds(plan: Plan, split: Split, limits: tuple[float, float], threads: Threads) -> dict[str, Bound]:
    """The "lower" and the "upper". The active term is chosen out of fold."""
    records, nuisances, inputs = split.records, split.nuisances, plan.adjust_for.take(split.rows)
    low, span = limits[0], limits[1] - limits[0]
    good = (records.outcome - low) / span
    requests = {}
    for z in (0, 1):  # E[Y | A = 1, Z = z, W]; where no one is treated it doesn't matter
        weight = records.weight * (records.instrument == z) * records.treatment
        if weight.any():
            requests[str(z)] = Request(
                "outcome", inputs, good, weight, binary=bool(np.isin(good, (0, 1)).all())
            )
    fits = split.regressions(plan, threads).run(requests)

    seen, fitted, scored = _cells(records.treatment, good, good * records.treatment), [], []
    for z in (0, 1):
        treated, mean = nuisances.uptake(z), ((nuisances.outcome(z) - low) / span).clip(0, 1)
        both = treated * (out_of_fold(fits[str(z)], split.folds) if str(z) in fits else mean)
        fitted.append(
            _cells(treated, mean, both.clip(np.maximum(treated + mean - 1, 0), np.minimum(treated, mean)))
        )
        scored.append(arm_score(records, nuisances, z, seen, fitted[z]))
    law, score = np.stack(fitted, axis=2), np.stack(scored, axis=2)

    bounds = {}
    for name, terms, sign in (("lower", lower_terms, 1), ("upper", upper_terms, -1)):
        estimates = terms(law)
        active = (sign * estimates).argmax(axis=0), np.arange(len(good))
        bounds[name] = Bound(span * estimates[active], span * terms(score)[active])
    return bounds
