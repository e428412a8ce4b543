"""The nuisance regressions, at each person."""

from dataclasses import dataclass

import numpy as np


@dataclass(frozen=True)
class Nuisances:
    """Held-out estimates given all covariates, arranged so that they agree with one another."""

    instrument_probability: np.ndarray  # g
    treatment_probability: np.ndarray  # π
    uptake_without: np.ndarray  # μA(0)
    compliance: np.ndarray  # ΔA, kept away from zero
    outcome_mean: np.ndarray  # E[Y|W]
    effect: np.ndarray  # Δ
    treatment_level: np.ndarray | float = 0.0  # what the person's stratum adds to both arms' means
    outcome_level: np.ndarray | float = 0.0

    @property
    def options(self) -> int:
        """How many things a rule can give: the effect has a column for each, if there are several."""
        return self.effect[0].size

    @property
    def encouragement_effect(self) -> np.ndarray:
        return self.effect * self.compliance

    def uptake(self, arm: np.ndarray | int) -> np.ndarray:
        return self.uptake_without + arm * self.compliance

    def outcome(self, arm: np.ndarray | int) -> np.ndarray:
        return self.outcome_mean + (arm - self.instrument_probability) * self.encouragement_effect
