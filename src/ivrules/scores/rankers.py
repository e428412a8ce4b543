"""The regressions by which rules rank people, given only the covariates that a rule may use."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass

import numpy as np

from ivrules.learners.inputs import Covariates
from ivrules.learners.model import Model
from ivrules.learners.super_learner import Regression
from ivrules.nuisance.effects import precision
from ivrules.nuisance.regressions import Regressions, Request
from ivrules.nuisance.split import Plan, Split
from ivrules.scores.bounds import Bound
from ivrules.scores.doubly_robust import compliance_score, effect_score, encouragement_score, uptake_score

BENEFITS = {"effect": effect_score, "encouragement": encouragement_score}
COSTS = {"compliance": compliance_score, "uptake": lambda records, fits: uptake_score(records, fits, 1)}


@dataclass(frozen=True)
class Ranker:
    """One regression, over all of a study's splits."""

    by_split: list[Regression]
    model: Model  # their average, which is delivered
    delivered: np.ndarray  # its predictions for the study's own people


@dataclass(frozen=True)
class Rankers:
    covariates: Covariates
    by_name: dict[str, Ranker]

    @property
    def delivered(self) -> dict[str, np.ndarray]:
        return {name: ranker.delivered for name, ranker in self.by_name.items()}

    def of_split(self, split: int) -> dict[str, Regression]:
        return {name: ranker.by_split[split] for name, ranker in self.by_name.items()}


def project(
    plan: Plan,
    split: Split,
    covariates: Covariates,
    regressions: Regressions,
    names: Collection[str],
    bounds: Mapping[str, Bound],
) -> dict[str, Regression]:
    """Regress scores on some covariates. Weights that varied with the others would bias the means."""
    records, nuisances, inputs = split.records, split.nuisances, covariates.take(split.rows)
    requests = {}
    for name in names:
        weight, companion = records.weight, None
        if name in BENEFITS:
            target, companion = BENEFITS[name](records, nuisances), records.outcome - nuisances.outcome_level
            if not plan.binary_outcome:
                weight = weight * precision(records, target - records.mean(target), inputs, regressions)
        elif name in COSTS:
            target = COSTS[name](records, nuisances)
        else:
            target, chance = bounds[name].score, nuisances.instrument_probability
            if covariates is plan.rank_on:
                weight = weight * (chance * (1 - chance))
        requests[f"{name}, on decide_on"] = Request(
            "effect", inputs, target, weight, paired=True, companion=companion, faint=name in BENEFITS
        )
    return dict(zip(names, regressions.run(requests).values(), strict=True))
