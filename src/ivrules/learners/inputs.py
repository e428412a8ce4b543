"""Covariates as they are kept between regressions. Features are made from them only while they are needed."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from ivrules.learners.features import Basis, Features, learn_basis
from ivrules.learners.model import Model
from ivrules.learners.ranks import with_ranks
from ivrules.learners.terms import Terms, additive_terms
from ivrules.parallel import Threads

SHAPING_ROWS = 100_000  # enough to shape the curves
PREDICTION_BLOCK = 32_768


@dataclass(frozen=True)
class Inputs:
    """Some rows, ready for the learners."""

    features: Features
    terms: Terms


@dataclass(frozen=True)
class Covariates:
    values: Sequence[np.ndarray]
    basis: Basis
    terms: Terms
    plain: bool  # whether users' own learners will read them

    @staticmethod
    def learn(
        values: Sequence[np.ndarray], levels: Sequence[int], order: np.ndarray, plain: bool
    ) -> "Covariates":
        return Covariates._shaped(values, learn_basis(values, levels), order, plain)

    @staticmethod
    def _shaped(values: Sequence[np.ndarray], basis: Basis, order: np.ndarray, plain: bool) -> "Covariates":
        rows = _shaping_rows(order)
        terms = additive_terms(basis.features([v[rows] for v in values], len(rows)))
        return Covariates(values, basis, terms, plain)

    def subset(self, positions: Sequence[int], order: np.ndarray) -> "Covariates":
        values, levels = [self.values[j] for j in positions], [self.basis.levels[j] for j in positions]
        return self.learn(values, levels, order, self.plain)

    def with_ranks(self, order: np.ndarray) -> "Covariates":
        """These, with a column of ranks for each one that is skewed."""
        basis = with_ranks(self.basis, [v[_shaping_rows(order)] for v in self.values])
        return self if basis is self.basis else self._shaped(self.values, basis, order, self.plain)

    def take(self, rows: np.ndarray) -> Inputs:
        values = self.basis.tamed([v[rows] for v in self.values])
        return Inputs(self.basis.features(values, len(rows), self.plain), self.terms)


def _shaping_rows(order: np.ndarray) -> np.ndarray:
    return order[:: 1 + len(order) // SHAPING_ROWS]


def predict(
    models: Mapping[str, Model], basis: Basis, values: Sequence[np.ndarray], rows: int, threads: Threads
) -> dict[str, np.ndarray]:
    plain = any(model.estimators for model in models.values())
    predictions = {name: np.empty(rows) for name in models}

    def fill(start: int) -> None:
        block = slice(start, min(start + PREDICTION_BLOCK, rows))
        features = basis.features([column[block] for column in values], block.stop - start, plain)
        for name, model in models.items():
            predictions[name][block] = model.predict(features)

    threads.map(fill, range(0, rows, PREDICTION_BLOCK))
    return predictions
