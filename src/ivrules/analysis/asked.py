"""A rule and a reference, from the arguments of one call."""

import numpy as np

from ivrules.analysis.origin import Origin
from ivrules.analysis.versus import Versus, reference
from ivrules.inference.gain import Comparison
from ivrules.inference.intervals import critical_value
from ivrules.inference.references import REFERENCES, Reference
from ivrules.options import is_tmle
from ivrules.scores.problem import Budget


class Asked:
    def __init__(self, origin: Origin, versus: Versus, level: float, estimator: str = "tmle") -> None:
        study = origin.study
        self.origin, self.scale, self.outcome = origin, study.sample.scale, study.sample.roles.outcome
        self.critical = critical_value(study.sample.records, level)
        self.reference, self.name = reference(origin, versus)
        self.comparison = Comparison(
            study.fitted,
            origin.problem.encourages,
            origin.decisions,
            self.reference.decide,
            is_tmle(estimator),
        )

    def reach(self, budget: Budget | None = None) -> float:
        """The outcome's span, times the greatest share of people on whom the two could differ."""
        budget = budget or self.origin.problem.budget
        if self.origin.learned is None or not budget.counting.exact or isinstance(budget.cost, str):
            return self.scale.span
        differ = _most_differing(min(budget.bound / (budget.cost or 1), 1), self.reference)
        return self.scale.span * differ if np.isfinite(self.scale.span) else np.inf


def _most_differing(share: float, other: Reference) -> float:
    if other is REFERENCES["random"]:
        return 2 * min(share, 0.5) * (1 - min(share, 0.5))
    return 1 if other.chance is None else other.chance + share * max(1 - 2 * other.chance, 0)
