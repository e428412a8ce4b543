"""Covariate-assisted Balke-Pearl bounds on the effect, for an outcome within known limits.

An outcome in [0, 1] has the same mean as a coin that lands heads with that chance, so the bounds for a
binary outcome hold for it too.
"""

from dataclasses import dataclass, replace

import numpy as np

from ivrules.estimation.gain import Value
from ivrules.estimation.regressions import Regressions, Request, own
from ivrules.estimation.scores import arm_score
from ivrules.estimation.split import Plan, Split
from ivrules.parallel import Threads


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
class BoundValues:
    lower: Value
    upper: Value


def _cells(treated: np.ndarray, good: np.ndarray, both: np.ndarray) -> np.ndarray:
    return np.array([[1 - treated - good + both, treated - both], [good - both, both]])


def _regressions(plan: Plan, split: Split, threads: Threads) -> Regressions:
    return Regressions(split.folds, plan.libraries, split.seed, threads)


def bound_values(plan: Plan, split: Split, limits: tuple[float, float], threads: Threads) -> BoundValues:
    """Each person's bounds and their scores. The active term is chosen out of fold."""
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
    fits = _regressions(plan, split, threads).run(requests)

    seen, fitted, scored = _cells(records.treatment, good, good * records.treatment), [], []
    for z in (0, 1):
        treated, mean = nuisances.uptake(z), ((nuisances.outcome(z) - low) / span).clip(0, 1)
        both = treated * (own(fits[str(z)], split.folds) if str(z) in fits else mean)
        fitted.append(
            _cells(treated, mean, both.clip(np.maximum(treated + mean - 1, 0), np.minimum(treated, mean)))
        )
        scored.append(arm_score(records, nuisances, z, seen, fitted[z]))
    law, score = np.stack(fitted, axis=2), np.stack(scored, axis=2)

    values = []
    for terms, sign in ((lower_terms, 1), (upper_terms, -1)):
        estimates = terms(law)
        active = (sign * estimates).argmax(axis=0), np.arange(len(good))
        values.append(Value(span * estimates[active], span * terms(score)[active]))
    return BoundValues(*values)


def with_bound_rankings(plan: Plan, split: Split, values: BoundValues, threads: Threads) -> Split:
    """The split, with both bounds regressed on the covariates that a rule may use."""
    inputs = plan.for_rules.take(split.rows)
    chance = split.nuisances.instrument_probability
    weight = split.records.weight * (1 if plan.decide_on else chance * (1 - chance))
    fits = _regressions(plan, split, threads).run(
        {
            name: Request("effect", inputs, value.score, weight, paired=True)
            for name, value in vars(values).items()
        }
    )
    return replace(split, rankers=split.rankers | fits)
