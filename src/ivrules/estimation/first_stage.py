"""The nuisance regressions: of the instrument, and of treatment and outcome in each arm."""

from dataclasses import dataclass

import numpy as np

from ivrules.estimation.regressions import Regressions, Request, own
from ivrules.estimation.scores import Nuisances
from ivrules.learners.inputs import Inputs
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
    clipped: int  # people whose instrument probability was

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
        )


def fit_first_stage(records: Records, inputs: Inputs, regressions: Regressions, binary: bool) -> FirstStage:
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

    chance, clipped = records.known_probability, 0
    if chance is None:
        chance = _clip_probability(records, fitted["instrument"])
        clipped = int((chance != fitted["instrument"]).sum())
    uptake, outcome = ([fitted[f"{name}, Z={z}"] for z in (0, 1)] for name in ("treatment", "outcome"))
    treated, mean = (without + chance * (given - without) for without, given in (uptake, outcome))
    residuals = records.instrument - chance, records.treatment - treated, records.outcome - mean
    return FirstStage(chance, uptake, treated, mean, *residuals, clipped)


def _clip_probability(records: Records, chance: np.ndarray) -> np.ndarray:
    """The bound 5/(√n log n), scaled to each arm's size so that a rare arm is not clipped wholesale."""
    bound = 2 * np.clip(5 / (np.sqrt(records.units) * np.log(records.units)), 0.002, 0.05)
    share = records.mean(records.instrument)
    return chance.clip(bound * share, 1 - bound * (1 - share))
