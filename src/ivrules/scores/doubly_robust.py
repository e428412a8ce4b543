"""Scores: each has the mean of a regression if either g or that regression is right."""

import numpy as np

from ivrules.nuisance.fits import Nuisances
from ivrules.tables.records import Records


def arm_contrast(records: Records, nuisances: Nuisances) -> np.ndarray:
    """H: 1/g for the encouraged, and -1/(1 - g) for the others."""
    return 1 / (records.instrument + nuisances.instrument_probability - 1)


def arm_score(
    records: Records, nuisances: Nuisances, arm: int, seen: np.ndarray, fitted: np.ndarray
) -> np.ndarray:
    """The score of E[seen | Z = arm, W], of which `fitted` is the estimate."""
    return fitted + (records.instrument == arm) * np.abs(arm_contrast(records, nuisances)) * (seen - fitted)


def uptake_score(records: Records, nuisances: Nuisances, arm: int) -> np.ndarray:
    """A0 or A1"""
    return arm_score(records, nuisances, arm, records.treatment, nuisances.uptake(arm))


def treatment_residual(records: Records, nuisances: Nuisances) -> np.ndarray:
    return records.treatment - nuisances.treatment_level - nuisances.uptake(records.instrument)


def outcome_residual(records: Records, nuisances: Nuisances) -> np.ndarray:
    return records.outcome - nuisances.outcome_level - nuisances.outcome(records.instrument)


def compliance_score(records: Records, nuisances: Nuisances) -> np.ndarray:
    """A1 - A0"""
    return nuisances.compliance + arm_contrast(records, nuisances) * treatment_residual(records, nuisances)


def encouragement_score(records: Records, nuisances: Nuisances) -> np.ndarray:
    residual = outcome_residual(records, nuisances)
    return nuisances.encouragement_effect + arm_contrast(records, nuisances) * residual


def effect_score(records: Records, nuisances: Nuisances) -> np.ndarray:
    residual = outcome_residual(records, nuisances) - nuisances.effect * treatment_residual(
        records, nuisances
    )
    return nuisances.effect + arm_contrast(records, nuisances) * residual / nuisances.compliance
