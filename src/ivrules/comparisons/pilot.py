"""A quick fit of the instrument and the outcome, against which the design is checked. It needs no seed."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from ivrules.learners.features import Features, as_factors
from ivrules.learners.fixed_effects import Logistic, explained, group_means, logistic
from ivrules.nuisance.odds import known_within_strata
from ivrules.tables.records import Records


@dataclass(frozen=True)
class Pilot:
    """Rows are in the sample's own order. Survey weights play no part in who was assigned what."""

    records: Records
    features: Features
    curved: tuple[int, ...]  # the covariates that also get a square

    @cached_property
    def _columns(self) -> np.ndarray:
        columns, linear = self.features.basis.columns, self.features.linear
        rows = [i for i, each in enumerate(columns) if each.kind == "value" and each.covariate in self.curved]
        return np.vstack([linear, (as_factors(linear[rows]) ** 2 - 1) / 2]) if rows else linear

    @cached_property
    def weight(self) -> np.ndarray:
        return self.records.draw_share

    @cached_property
    def fit(self) -> Logistic:
        return logistic(self.records.instrument, self.weight, self._columns, self.records.groupings)

    @cached_property
    def chance(self) -> np.ndarray:
        if self.records.known_probability is None:
            return self.fit.chance
        return known_within_strata(replace(self.records, weight=self.weight))

    @cached_property
    def residual(self) -> np.ndarray:
        return self.records.instrument - self.chance

    @cached_property
    def variance(self) -> np.ndarray:
        """Of each person's instrument, allowing for the level that their stratum was given."""
        stratum = self.records.groupings[0]
        draws = np.bincount(stratum, self.weight)
        return self.chance * (1 - self.chance) * (draws / np.maximum(draws - 1, 1))[stratum]

    @cached_property
    def outcome_residual(self) -> np.ndarray:
        """What the covariates, the strata and the instrument leave of the outcome; 0 where it is missing."""
        records, seen = self.records, ~np.isnan(self.records.outcome)
        outcome = np.where(seen, records.outcome, np.nanmean(records.outcome))
        stratum, columns = (
            records.groupings[0],
            np.vstack([self._columns, 2 * records.instrument], dtype="f4"),
        )
        residual = outcome - explained(columns, outcome, records.weight, stratum)
        for group in records.groupings:
            residual -= group_means(residual, records.weight, group)[group]
        return residual * seen
