"""Direct regressions of compliance and of the effect, on all covariates."""

from dataclasses import replace

import numpy as np

from ivrules.learners.catalogue import BUILT_IN
from ivrules.learners.fixed_effects import group_means
from ivrules.learners.inputs import Inputs
from ivrules.learners.super_learner import Regression, stack, super_learn
from ivrules.learners.task import Candidate
from ivrules.means import mean_of
from ivrules.nuisance import strata
from ivrules.nuisance.first_stage import FirstStage
from ivrules.nuisance.regressions import Regressions, Request, out_of_fold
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
    options = np.array(
        [task.folds.spread(task.means), out_of_fold(fits["compliance"], task.folds), difference]
    )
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
    push = first.instrument_residual * compliance
    moments = mean_of(records, push * first.outcome_residual, push * first.treatment_residual)
    (outcome, treatment), variance = moments.estimates, moments.covariance[1, 1]
    pooled = outcome * treatment / (treatment**2 + 4 * variance + 1e-300)  # the Wald ratio, tamed when weak
    residual = first.outcome_residual - pooled * first.treatment_residual
    weight = records.weight * push**2 * (1 if binary else precision(records, residual, inputs, regressions))
    companion = records.outcome - first.outcome_level
    return Request(
        "effect", inputs, pooled + residual / push, weight, paired=True, companion=companion, faint=True
    )


def precision(
    records: Records, residual: np.ndarray, inputs: Inputs, regressions: Regressions
) -> np.ndarray | float:
    """People whose outcomes scatter less tell more. Not for binary ones, whose effects lie in the scatter."""
    size = np.abs(residual)
    if not size.any():
        return 1.0
    task = regressions.task(
        Request("outcome", inputs, size / records.mean(size), records.weight), regressions.inner
    )
    return (
        np.maximum(super_learn(task, {"additive": BUILT_IN["additive"]}).held_out[0], LEAST_SCATTER) ** -2.0
    )
