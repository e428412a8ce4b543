"""The regressions by which rules rank people: the effect, and what encouragement costs."""

from dataclasses import replace

import numpy as np

from ivrules.estimation import scores
from ivrules.estimation.first_stage import FirstStage
from ivrules.estimation.regressions import Regressions, Request, own
from ivrules.estimation.scores import Nuisances
from ivrules.estimation.variance import mean_of
from ivrules.learners.fixed_effects import group_means
from ivrules.learners.inputs import Inputs
from ivrules.learners.super_learner import Regression, stack, super_learn
from ivrules.learners.task import Candidate
from ivrules.nuisance import strata
from ivrules.parallel import Threads
from ivrules.tables.records import Records

LEAST_SCATTER = 0.4  # relative to the mean, so that no few people dominate a regression


def fit_compliance(
    records: Records, first: FirstStage, inputs: Inputs, regressions: Regressions, for_rules: bool
) -> tuple[dict[str, Regression], np.ndarray]:
    """Regressions of ΔA and μA(1), and each person's ΔA shrunk as far as held-out data warrant."""
    perfect = (records.treatment == records.instrument).all()
    target = np.ones(len(records.weight)) if perfect else first.treatment_residual / first.instrument_residual
    direct = Request("effect", inputs, target, records.weight * first.instrument_residual**2, paired=True)
    requests = {"compliance": direct}
    if for_rules and first.uptake[0].any():
        weight = records.weight * records.instrument
        requests["uptake"] = Request("effect", inputs, records.treatment, weight, paired=True)
    fits = regressions.run(requests)
    fits.setdefault("uptake", fits["compliance"])  # the same, when no one is treated unencouraged

    task = regressions.task(replace(direct, paired=False), Threads())
    difference = first.uptake[1] - first.uptake[0]
    options = np.array([task.folds.spread(task.means), own(fits["compliance"], task.folds), difference])
    prior = np.array([0.1, 0.45, 0.45])
    if records.reluctant is not None:  # the learners blur a step, just where the effect is least known
        step = group_means(target, direct.weight, 1 * records.reluctant)[1 * records.reluctant]
        options, prior = np.vstack([options, step]), np.r_[prior, 1] / 2
    weights = stack(task, [Candidate(option[None]) for option in options], prior)
    mixed = np.concatenate([mix @ options[:, fold] for mix, fold in zip(weights, task.folds, strict=True)])
    return fits, mixed + strata.slope(
        records, first.instrument_residual, (target - mixed) * first.instrument_residual
    )


def effect_request(
    records: Records,
    first: FirstStage,
    compliance: np.ndarray,
    inputs: Inputs,
    regressions: Regressions,
    binary: bool,
) -> Request:
    """A pseudo-outcome whose weighted mean given W is Δ. Removing a pooled effect lowers noise."""
    lever = first.instrument_residual * compliance
    moments = mean_of(records, lever * first.outcome_residual, lever * first.treatment_residual)
    (outcome, treatment), doubt = moments.estimates, moments.covariance[1, 1]
    pooled = outcome * treatment / (treatment**2 + 4 * doubt + 1e-300)  # the Wald ratio, tamed when weak
    residual = first.outcome_residual - pooled * first.treatment_residual
    weight = records.weight * lever**2 * (1 if binary else _precision(records, residual, inputs, regressions))
    companion = records.outcome - first.outcome_level
    return Request("effect", inputs, pooled + residual / lever, weight, paired=True, companion=companion)


def fit_on_subset(
    records: Records, nuisances: Nuisances, inputs: Inputs, regressions: Regressions, binary: bool
) -> dict[str, Regression]:
    """Means given the covariates that a rule may use. Weights that varied with the others would bias them."""
    requests, companion = {}, records.outcome - nuisances.outcome_level
    for name, score in (("effect", scores.effect_score), ("encouragement", scores.encouragement_score)):
        target = score(records, nuisances)
        precision = 1 if binary else _precision(records, target - records.mean(target), inputs, regressions)
        requests[name] = Request(
            "effect", inputs, target, records.weight * precision, paired=True, companion=companion
        )
    costs = {
        "compliance": scores.compliance_score(records, nuisances),
        "uptake": scores.uptake_score(records, nuisances, 1),
    }
    requests |= {
        name: Request("effect", inputs, target, records.weight, paired=True) for name, target in costs.items()
    }
    fits = regressions.run({f"{name}, on decide_on": request for name, request in requests.items()})
    return dict(zip(requests, fits.values(), strict=True))


def _precision(
    records: Records, residual: np.ndarray, inputs: Inputs, regressions: Regressions
) -> np.ndarray | float:
    """People whose outcomes scatter less tell more. Not for binary ones, whose effects lie in the scatter."""
    size = np.abs(residual)
    if not size.any():
        return 1.0
    task = regressions.task(
        Request("outcome", inputs, size / records.mean(size), records.weight), regressions.inner
    )
    return np.maximum(super_learn(task, {"additive": None}).held_out[0], LEAST_SCATTER) ** -2.0
