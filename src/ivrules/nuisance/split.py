"""One cross-fitting: the nuisance regressions, then the regressions that rank people."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from ivrules.learners.catalogue import Library
from ivrules.learners.inputs import Covariates
from ivrules.learners.super_learner import Regression
from ivrules.learners.task import Folds
from ivrules.nuisance import effects, strata
from ivrules.nuisance.first_stage import fit_first_stage
from ivrules.nuisance.fits import Nuisances
from ivrules.nuisance.folds import draw_folds
from ivrules.nuisance.outcomes import TRANSFORMS
from ivrules.nuisance.regressions import Regressions, out_of_fold
from ivrules.nuisance.strength import ComplianceFloor, learn_floor
from ivrules.parallel import Threads
from ivrules.tables.records import Records


@dataclass(frozen=True)
class Plan:
    """What every split of a study shares."""

    records: Records
    order: np.ndarray
    adjust_for: Covariates  # for the nuisance regressions
    rank_on: Covariates  # the same covariates, in the basis that a rule file can store
    decide_on: Covariates | None  # None if a rule may use every covariate
    binary_outcome: bool
    libraries: Mapping[str, Library]
    folds: int
    seed: int

    @property
    def for_rules(self) -> Covariates:
        return self.decide_on or self.rank_on


@dataclass(frozen=True)
class Split:
    """Arrays are sorted by fold: position i holds the study's row `rows[i]`."""

    rows: np.ndarray
    folds: Folds
    records: Records
    nuisances: Nuisances
    rankers: dict[str, Regression]  # paired regressions by which rules rank people, by name
    floor: ComplianceFloor
    evidence: tuple[np.ndarray, np.ndarray]  # the scores that `strength` tests
    learner_weights: dict[str, dict[str, float]]
    clipped: dict[str, int]
    seed: int

    def regressions(self, plan: Plan, threads: Threads) -> Regressions:
        """For more regressions on the same folds."""
        return Regressions(self.folds, plan.libraries, self.seed, threads)


def fit_split(
    plan: Plan, repeat: int, threads: Threads, on_done: Callable[[str], Any] | None = None
) -> Split:
    rng = np.random.default_rng([plan.seed, repeat])
    rows, folds = draw_folds(plan.records, plan.order, plan.folds, rng)
    records, inputs = plan.records.take(rows), plan.adjust_for.take(rows)
    regressions = Regressions(folds, plan.libraries, int(rng.integers(2**31)), threads, on_done)
    binary = plan.binary_outcome
    clipped: dict[str, int] = {}
    for transform in TRANSFORMS:
        if (transformed := transform(records, inputs, regressions, binary)) is not None:
            records, binary = replace(records, outcome=transformed[0]), False
            clipped |= transformed[1]

    first = fit_first_stage(records, inputs, regressions, binary)
    if plan.rank_on is not plan.adjust_for:
        del inputs
        inputs = plan.rank_on.take(rows)
    fits, predicted = effects.fit_compliance(
        records, first, inputs, regressions, for_rules=plan.decide_on is None
    )
    moved = first.instrument_residual * first.treatment_residual
    floor = learn_floor(records, predicted, moved, first.instrument_residual**2)
    compliance = floor(predicted)
    clipped["instrument probability"] = int(first.clipped.sum())
    clipped["compliance"] = int((compliance != predicted.clip(-1, 1)).sum())
    evidence, nuisances = (moved, moved * predicted), first.with_compliance(compliance)

    request = effects.effect_request(records, first, compliance, inputs, regressions, plan.binary_outcome)
    del first, predicted, moved  # memory peaks in the next regression
    fits |= regressions.run({"effect": request})
    effect = out_of_fold(fits["effect"], folds)
    if records.strata is not None:  # where a stratum's compliance is misjudged, its effect matters
        push = (records.instrument - nuisances.instrument_probability) * compliance
        effect += strata.slope(records, push, push * (request.target - effect))
    nuisances = replace(nuisances, effect=effect)
    return Split(
        rows, folds, records, nuisances, fits, floor, evidence, regressions.weights, clipped, regressions.seed
    )
