"""One cross-fitting: the nuisance regressions, then the regressions that rank people."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from ivrules.estimation import rankers
from ivrules.estimation.first_stage import fit_first_stage
from ivrules.estimation.folds import draw_folds
from ivrules.estimation.missing import stand_in_outcome
from ivrules.estimation.regressions import Regressions, own
from ivrules.estimation.scores import Nuisances
from ivrules.estimation.strength import Guard, evidence, learn_guard
from ivrules.estimation.variance import OneSplit
from ivrules.learners.inputs import Covariates
from ivrules.learners.super_learner import Library, Regression
from ivrules.learners.task import Folds
from ivrules.nuisance import strata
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
    rankers: dict[str, Regression]  # paired regressions on the covariates that a rule may use, by name
    guard: Guard
    evidence: OneSplit
    learner_weights: dict[str, dict[str, float]]
    clipped: dict[str, int]
    seed: int


def fit_split(
    plan: Plan, repeat: int, threads: Threads, on_done: Callable[[str], Any] | None = None
) -> Split:
    rng = np.random.default_rng([plan.seed, repeat])
    rows, folds = draw_folds(plan.records, plan.order, plan.folds, rng)
    records, inputs = plan.records.take(rows), plan.adjust_for.take(rows)
    regressions = Regressions(folds, plan.libraries, int(rng.integers(2**31)), threads, on_done)
    binary, clipped = plan.binary_outcome, {}
    if np.isnan(records.outcome).any():
        outcome, clipped["chance of an observed outcome"] = stand_in_outcome(
            records, inputs, regressions, binary
        )
        records, binary = replace(records, outcome=outcome), False

    first = fit_first_stage(records, inputs, regressions, binary)
    if plan.rank_on is not plan.adjust_for:
        del inputs
        inputs = plan.rank_on.take(rows)
    fits, predicted = rankers.fit_compliance(
        records, first, inputs, regressions, for_rules=plan.decide_on is None
    )
    moved = first.instrument_residual * first.treatment_residual
    guard = learn_guard(records, predicted, moved, first.instrument_residual**2)
    compliance = guard(predicted)
    clipped["instrument probability"] = int(first.clipped.sum())
    clipped["compliance"] = int((compliance != predicted.clip(-1, 1)).sum())
    strength, nuisances = evidence(records, predicted, moved), first.with_compliance(compliance)

    request = rankers.effect_request(records, first, compliance, inputs, regressions, plan.binary_outcome)
    del first, predicted, moved  # memory peaks in the next regression
    fits |= regressions.run({"effect": request})
    effect = own(fits["effect"], folds)
    if records.strata is not None:  # where a stratum's compliance is misjudged, its effect matters
        lever = (records.instrument - nuisances.instrument_probability) * compliance
        effect += strata.slope(records, lever, lever * (request.target - effect))
    nuisances = replace(nuisances, effect=effect)
    if plan.decide_on is not None:
        subset = plan.decide_on.take(rows)
        fits = rankers.fit_on_subset(records, nuisances, subset, regressions, plan.binary_outcome)
    return Split(
        rows, folds, records, nuisances, fits, guard, strength, regressions.weights, clipped, regressions.seed
    )
