"""A delivered regression: what is kept of a fit in order to score new people."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np

from ivrules.learners.features import Basis, Features, as_factors
from ivrules.learners.terms import Terms


@dataclass(frozen=True)
class Trees:
    """Boosted trees in LightGBM's text format."""

    covariates: tuple[int, ...]  # whose bins they split
    text: str

    @cached_property
    def _booster(self) -> Any:
        import lightgbm

        return lightgbm.Booster(model_str=self.text)

    def predict(self, features: Features) -> np.ndarray:
        return self._booster.predict(features.tree_input(self.covariates), raw_score=True, num_threads=1)

    def __reduce__(self) -> tuple[Any, ...]:
        return Trees, (self.covariates, self.text)


@dataclass(frozen=True)
class Model:
    """A sum of parts. It is added up term by term, so a person's value never depends on the batch."""

    intercept: float = 0.0
    slopes: dict[int, float] = field(default_factory=dict)  # by linear column
    tables: dict[int, np.ndarray] = field(default_factory=dict)  # by covariate: a value for each bin
    products: dict[tuple[int, int], float] = field(default_factory=dict)  # by pair of linear columns
    grids: dict[tuple[int, int], np.ndarray] = field(default_factory=dict)  # by pair of covariates: by cells
    trees: tuple[tuple[float, Trees], ...] = ()
    estimators: tuple[tuple[float, Any], ...] = ()  # users' own

    @staticmethod
    def linear_in(terms: Terms, basis: Basis, coefficients: np.ndarray) -> "Model":
        sizes = [1, len(basis.columns), *(len(table) for table in terms.tables.values())]
        intercept, slopes, *curves, products = np.split(coefficients, np.cumsum(sizes))
        return Model(
            float(intercept[0]),
            {i: float(slope) for i, slope in enumerate(slopes) if slope},
            {j: c @ table for (j, table), c in zip(terms.tables.items(), curves, strict=True) if c.any()},
            {(i, j): float(c) for (i, j), c in zip(terms.products.tolist(), products, strict=True) if c},
        )

    @staticmethod
    def mix(models: Sequence["Model"], weights: Sequence[float] | np.ndarray) -> "Model":
        parts = [(float(weight), model) for weight, model in zip(weights, models, strict=True) if weight]

        def added(name: str) -> dict[Any, Any]:
            total: dict[Any, Any] = {}
            for weight, model in parts:
                for key, value in getattr(model, name).items():
                    total[key] = total.get(key, 0.0) + weight * value
            return total

        return Model(
            sum(weight * model.intercept for weight, model in parts),
            added("slopes"),
            added("tables"),
            added("products"),
            added("grids"),
            tuple((weight * w, trees) for weight, model in parts for w, trees in model.trees),
            tuple((weight * w, estimator) for weight, model in parts for w, estimator in model.estimators),
        )

    def predict(self, features: Features) -> np.ndarray:
        total = np.full(features.rows, float(self.intercept))
        for i, slope in self.slopes.items():
            total += slope * features.linear[i]
        for j, table in self.tables.items():
            total += table.take(features.codes[j])
        for (i, j), slope in self.products.items():
            total += slope * as_factors(features.linear[i]) * as_factors(features.linear[j])
        cells = {j: features.cells(j) for j in {j for pair in self.grids for j in pair}}
        for (j, k), grid in self.grids.items():
            total += grid.take(cells[j] * len(grid) + cells[k])
        for weight, trees in self.trees:
            total += weight * trees.predict(features)
        for weight, estimator in self.estimators:
            total += weight * np.ravel(estimator.predict(features.plain))
        return total
