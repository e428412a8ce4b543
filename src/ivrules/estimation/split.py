"""One cross-fitting: the nuisance regressions, then the regressions that rank people."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from ivrules.estimation import scores
from ivrules.estimation.folds import draw_folds
from ivrules.estimation.missing import stand_in_outcome
from ivrules.estimation.regressions import Inputs, Regressions, Request, own
from ivrules.estimation.scores import Nuisances
from ivrules.estimation.strength import Guard, evidence, learn_guard
from ivrules.estimation.variance import Joint, mean_of
from ivrules.learners.super_learner import Library, Regression, stack
from ivrules.learners.task import Candidate, Folds
from ivrules.parallel import Threads
from ivrules.tables.records import Records


@dataclass(frozen=True)
class Plan:
    """What every split of a study shares."""

    records: Records
    order: np.ndarray
    adjust_for: Inputs
    decide_on: Inputs | None  # None if a rule may use every covariate
    binary_outcome: bool
    libraries: Mapping[str, Library]
    folds: int
    seed: int


@dataclass(frozen=True)
class Split:
    """Arrays are sorted by fold: position i holds the study's row `rows[i]`."""

    rows: np.ndarray
    folds: Folds
    records: Records
    nuisances: Nuisances
    rankers: dict[str, Regression]  # paired regressions on the covariates that a rule may use, by name
    guard: Guard
    evidence: Joint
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

    raw, uptake, outcomes = _fit_nuisances(records, inputs, regressions, binary)
    chance = raw if records.known_probability is not None else _clip_probability(records, raw)
    treatment_probability = uptake[0] + chance * (uptake[1] - uptake[0])
    outcome_mean = outcomes[0] + chance * (outcomes[1] - outcomes[0])
    surprise, took = records.instrument - chance, records.treatment - treatment_probability

    fits, predicted = _fit_compliance(
        records, inputs, regressions, surprise, took, uptake, plan.decide_on is None
    )
    guard = learn_guard(records, predicted, surprise * took, surprise**2)
    compliance = guard(predicted)
    clipped["instrument probability"] = int((chance != raw).sum())
    clipped["compliance"] = int((compliance != predicted.clip(-1, 1)).sum())

    request = _effect_request(records, inputs, surprise, took, records.outcome - outcome_mean, compliance)
    fits |= regressions.run({"effect": request})
    without = _uptake_without(treatment_probability - chance * compliance, compliance, uptake)
    nuisances = Nuisances(
        chance, treatment_probability, without, compliance, outcome_mean, own(fits["effect"], folds)
    )
    if plan.decide_on is not None:
        fits = _fit_on_subset(records, nuisances, plan.decide_on.take(rows), regressions)
    return Split(
        rows,
        folds,
        records,
        nuisances,
        fits,
        guard,
        evidence(records, predicted, surprise * took),
        regressions.weights,
        clipped,
        regressions.seed,
    )


def _fit_nuisances(
    records: Records, inputs: Inputs, regressions: Regressions, binary: bool
) -> tuple[np.ndarray, list[np.ndarray], list[np.ndarray]]:
    """g, then μA and μY by arm."""
    requests = {}
    if records.known_probability is None:
        requests["instrument"] = Request(
            "instrument", inputs, records.instrument, records.weight, binary=True
        )
    for z in (0, 1):
        weight = records.weight * (records.instrument == z)
        requests[f"treatment, Z={z}"] = Request("treatment", inputs, records.treatment, weight, binary=True)
        requests[f"outcome, Z={z}"] = Request("outcome", inputs, records.outcome, weight, binary)
    fitted = {name: own(fit, regressions.folds) for name, fit in regressions.run(requests).items()}
    return (
        fitted["instrument"] if records.known_probability is None else records.known_probability,
        [fitted[f"treatment, Z={z}"] for z in (0, 1)],
        [fitted[f"outcome, Z={z}"] for z in (0, 1)],
    )


def _clip_probability(records: Records, chance: np.ndarray) -> np.ndarray:
    """The bound 5/(√n log n), scaled to each arm's size so that a rare arm is not clipped wholesale."""
    bound = 2 * np.clip(5 / (np.sqrt(records.units) * np.log(records.units)), 0.002, 0.05)
    share = records.mean(records.instrument)
    return chance.clip(bound * share, 1 - bound * (1 - share))


def _fit_compliance(
    records: Records,
    inputs: Inputs,
    regressions: Regressions,
    surprise: np.ndarray,
    took: np.ndarray,
    uptake: list[np.ndarray],
    for_rules: bool,
) -> tuple[dict[str, Regression], np.ndarray]:
    """The regressions that price encouragement, and compliance shrunk as far as held-out data warrant."""
    difference = uptake[1] - uptake[0]
    perfect = (records.treatment == records.instrument).all()
    direct = Request(
        "effect",
        inputs,
        np.ones_like(took) if perfect else took / surprise,
        records.weight * surprise**2,
        paired=True,
    )
    requests = {"compliance": direct}
    if for_rules and uptake[0].any():
        requests["uptake"] = Request(
            "effect", inputs, records.treatment, records.weight * records.instrument, paired=True
        )
    fits = regressions.run(requests)
    fits.setdefault("uptake", fits["compliance"])  # the same, when no one is treated unencouraged
    task = regressions.task(replace(direct, paired=False), Threads())
    options = np.array(
        [regressions.folds.spread(task.means), own(fits["compliance"], task.folds), difference]
    )
    weights = stack(task, [Candidate(option[None]) for option in options], np.array([0.1, 0.45, 0.45]))
    return fits, np.concatenate(
        [mix @ options[:, fold] for mix, fold in zip(weights, task.folds, strict=True)]
    )


def _effect_request(
    records: Records,
    inputs: Inputs,
    surprise: np.ndarray,
    took: np.ndarray,
    fared: np.ndarray,
    compliance: np.ndarray,
) -> Request:
    """A pseudo-outcome whose weighted mean given W is Δ. Removing a pooled effect only lowers its noise."""
    lever = surprise * compliance
    moments = mean_of(records, lever * fared, lever * took)
    (outcome, treatment), doubt = moments.estimates, moments.covariance[1, 1]
    pooled = outcome * treatment / (treatment**2 + 4 * doubt + 1e-300)  # the Wald ratio, tamed when weak
    return Request(
        "effect", inputs, pooled + (fared - pooled * took) / lever, records.weight * lever**2, paired=True
    )


def _uptake_without(wanted: np.ndarray, compliance: np.ndarray, uptake: list[np.ndarray]) -> np.ndarray:
    """μA(0), such that both arms are probabilities and an arm in which all or none are treated stays so."""
    for z in (0, 1):
        if not uptake[z].any() or (uptake[z] == 1).all():
            wanted = uptake[z] - z * compliance
    return wanted.clip(np.maximum(0, -compliance), np.minimum(1, 1 - compliance))


def _fit_on_subset(
    records: Records, nuisances: Nuisances, inputs: Inputs, regressions: Regressions
) -> dict[str, Regression]:
    """Means given the covariates that a rule may use. Weights that varied with the others would bias them."""
    targets = {
        "effect": scores.effect_score(records, nuisances),
        "encouragement": scores.encouragement_score(records, nuisances),
        "compliance": scores.compliance_score(records, nuisances),
        "uptake": scores.uptake_score(records, nuisances, 1),
    }
    requests = {
        f"{name}, on decide_on": Request("effect", inputs, target, records.weight, paired=True)
        for name, target in targets.items()
    }
    return dict(zip(targets, regressions.run(requests).values(), strict=True))
