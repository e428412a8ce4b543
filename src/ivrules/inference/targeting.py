"""The fluctuations of targeted minimum-loss estimation."""

from dataclasses import dataclass

import numpy as np

from ivrules.nuisance.fits import Nuisances
from ivrules.scores.doubly_robust import arm_contrast, outcome_residual
from ivrules.tables.records import Records

LEAST_COMPLIANCE_KEPT = 0.5  # a fluctuation stops before it halves anyone's compliance


def linear_step(weight: np.ndarray, residual: np.ndarray, covariate: np.ndarray) -> float:
    weighted = weight * covariate
    size = np.einsum("i,i", weighted, covariate)
    return float(np.einsum("i,i", weighted, residual) / size) if size > 0 else 0.0


def tilt(probability: np.ndarray, shift: np.ndarray) -> np.ndarray:
    """Add `shift` to the log odds. Probabilities of 0 and 1 stay as they are."""
    raised = probability * np.exp(shift.clip(-30, 30))
    return raised / (1 - probability + raised)


def logistic_step(
    weight: np.ndarray, seen: np.ndarray, probability: np.ndarray, covariate: np.ndarray
) -> float:
    """The ε that solves mean(covariate·(seen - tilt(probability, ε·covariate))) = 0, by Newton's method."""
    weighted = weight * covariate * ((probability > 0) & (probability < 1))
    step, current, longest = 0.0, probability, 2 / max(np.abs(covariate).max(), 1e-300)
    for _ in range(25):
        score = np.einsum("i,i", weighted, seen - current)
        information = np.einsum("i,i", weighted * covariate, current * (1 - current))
        if score**2 <= 1e-14 * information or information <= 0:
            break
        step += np.clip(score / information, -longest, longest)
        current = tilt(probability, step * covariate)
    return float(step)


def target_reference(
    weight: np.ndarray, seen: np.ndarray, probability: np.ndarray, benefit: np.ndarray
) -> np.ndarray:
    """Current practice, g or π, fluctuated until mean(benefit·(seen - it)) = 0."""
    return tilt(probability, logistic_step(weight, seen, probability, benefit) * benefit)


@dataclass(frozen=True)
class Targeted:
    benefit: np.ndarray  # Δ or ΔY after targeting
    unsolved: float  # what remains of the estimating equation, to be added as a one-step correction


def target_encouragement(records: Records, nuisances: Nuisances, contrast: np.ndarray) -> Targeted:
    """A linear fluctuation of μY along contrast·H."""
    clever, chance = contrast * arm_contrast(records, nuisances), nuisances.instrument_probability
    residual = outcome_residual(records, nuisances)
    step = linear_step(records.weight, residual, clever)
    benefit = nuisances.encouragement_effect + step * contrast / (chance * (1 - chance))
    return Targeted(benefit, records.mean(clever * (residual - step * clever)))


def target_treatment(records: Records, nuisances: Nuisances, contrast: np.ndarray) -> Targeted:
    """That fluctuation along h = contrast·H/ΔA, and a logistic one of μA along h·Δ."""
    outcome = target_encouragement(records, nuisances, contrast / nuisances.compliance)
    chance, along = nuisances.instrument_probability, contrast * nuisances.effect / nuisances.compliance
    clever = along * arm_contrast(records, nuisances)
    seen = records.treatment - nuisances.treatment_level
    step = logistic_step(records.weight, seen, nuisances.uptake(records.instrument), clever)
    for shortened in (*(step / 2**halvings for halvings in range(8)), 0.0):
        without = tilt(nuisances.uptake(0), shortened * along / (chance - 1))
        given = tilt(nuisances.uptake(1), shortened * along / chance)
        if ((given - without) / nuisances.compliance).min() >= LEAST_COMPLIANCE_KEPT:
            break
    residual = seen - np.where(records.instrument == 1, given, without)
    return Targeted(outcome.benefit / (given - without), outcome.unsolved - records.mean(clever * residual))
