"""The nuisance regressions: of the instrument, and of treatment and outcome in each arm."""

from dataclasses import dataclass

import numpy as np

from ivrules.learners.fixed_effects import explained, group_means
from ivrules.learners.inputs import Inputs
from ivrules.nuisance import strata
from ivrules.nuisance.fits import Nuisances
from ivrules.nuisance.odds import balanced_chance, known_within_strata
from ivrules.nuisance.regressions import Regressions, Request, out_of_fold
from ivrules.tables.records import Records


@dataclass(frozen=True)
class FirstStage:
    """Held-out predictions given the covariates, and what each leaves unexplained."""

    instrument_probability: np.ndarray
    uptake: list[np.ndarray]  # by arm
    treatment_probability: np.ndarray
    outcome_mean: np.ndarray
    instrument_residual: np.ndarray
    treatment_residual: np.ndarray
    outcome_residual: np.ndarray
    clipped: np.ndarray  # whose instrument probability was
    treatment_level: np.ndarray | float  # of each person's stratum; the residuals are net of these
    outcome_level: np.ndarray | float

    def with_compliance(self, compliance: np.ndarray) -> Nuisances:
        """Nuisances with no effect yet.

        μA(0) is set so that both arms are probabilities, and an arm with all or none treated stays so.
        """
        without = self.treatment_probability - self.instrument_probability * compliance
        for z in (1, 0):
            if not self.uptake[z].any() or (self.uptake[z] == 1).all():
                without = self.uptake[z] - z * compliance
        without = without.clip(np.maximum(0, -compliance), np.minimum(1, 1 - compliance))
        return Nuisances(
            self.instrument_probability,
            self.treatment_probability,
            without,
            compliance,
            self.outcome_mean,
            np.zeros(len(compliance)),
            self.treatment_level,
            self.outcome_level,
        )


def fit_first_stage(records: Records, inputs: Inputs, regressions: Regressions, binary: bool) -> FirstStage:
    requests = {}
    if records.known_probability is None:
        requests["instrument"] = Request(
            "instrument", inputs, records.instrument, records.weight, binary=True
        )
    target = records.outcome if binary else _without_levels(records, inputs)
    for z in (0, 1):
        weight = records.weight * (records.instrument == z)
        requests[f"treatment, Z={z}"] = Request("treatment", inputs, records.treatment, weight, binary=True)
        requests[f"outcome, Z={z}"] = Request("outcome", inputs, target, weight, binary)
    fitted = {name: out_of_fold(fit, regressions.folds) for name, fit in regressions.run(requests).items()}

    uptake, outcome = ([fitted[f"{name}, Z={z}"] for z in (0, 1)] for name in ("treatment", "outcome"))
    arm, share = records.instrument, records.mean(records.instrument)
    if records.known_probability is None:
        prognosis = share * outcome[0] + (1 - share) * outcome[1]
        chance, clipped = balanced_chance(records, fitted["instrument"], inputs.features.linear, prognosis)
    else:
        chance, clipped = known_within_strata(records), np.zeros(len(arm), bool)
    treated, mean = (without + chance * (given - without) for without, given in (uptake, outcome))
    fold = regressions.folds.spread(np.arange(len(regressions.folds)))
    levels = [
        strata.level(records, fold, seen - np.where(arm == 1, given, without), chance)
        for seen, (without, given) in ((records.treatment, uptake), (records.outcome, outcome))
    ]
    residuals = arm - chance, records.treatment - treated - levels[0], records.outcome - mean - levels[1]
    return FirstStage(chance, uptake, treated, mean, *residuals, clipped, *levels)


def _without_levels(records: Records, inputs: Inputs) -> np.ndarray:
    """The outcome less its strata's levels, so that learners find what holds within strata."""
    if records.strata is None:
        return records.outcome
    stratum = records.groupings[0]
    columns = np.vstack([inputs.features.linear, 2 * records.instrument], dtype=np.float32)
    residual = records.outcome - explained(columns, records.outcome, records.weight, stratum)
    return records.outcome - group_means(residual - records.mean(residual), records.weight, stratum)[stratum]
