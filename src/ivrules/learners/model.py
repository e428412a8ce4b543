"""A delivered regression: what is kept of a fit in order to score new people."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from ivrules.learners import trees as boosted
from ivrules.learners.features import Basis, Features, as_factors
from ivrules.learners.terms import Terms
from ivrules.learners.trees import Tree
from ivrules.process import keeping_filters


@dataclass(frozen=True)
class Model:
    """A sum of parts. It is added up term by term, so a person's value never depends on the batch."""

    intercept: float = 0.0
    slopes: dict[int, float] = field(default_factory=dict)  # by linear column
    tables: dict[int, np.ndarray] = field(default_factory=dict)  # by covariate: a value for each bin
    products: dict[tuple[int, int], float] = field(default_factory=dict)  # by pair of linear columns
    grids: dict[tuple[int, int], np.ndarray] = field(default_factory=dict)  # by pair of covariates: by cells
    trees: tuple[tuple[float, tuple[Tree, ...]], ...] = ()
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

    @property
    def columns(self) -> set[int]:
        """The linear columns that it reads."""
        return {*self.slopes, *(i for pair in self.products for i in pair)}

    @property
    def binned(self) -> set[int]:
        """The covariates whose bins it reads."""
        asked = (fork.covariate for _, trees in self.trees for tree in trees for fork in boosted.forks(tree))
        return {*self.tables, *(j for pair in self.grids for j in pair), *asked}

    def renumbered(self, covariate: Mapping[int, int], column: Mapping[int, int]) -> "Model":
        """The same sum, for a basis with its covariates and columns at these new positions."""
        return Model(
            self.intercept,
            {column[i]: slope for i, slope in self.slopes.items()},
            {covariate[j]: table for j, table in self.tables.items()},
            {(column[i], column[j]): slope for (i, j), slope in self.products.items()},
            {(covariate[j], covariate[k]): grid for (j, k), grid in self.grids.items()},
            tuple(
                (w, tuple(boosted.renumbered(tree, covariate) for tree in trees)) for w, trees in self.trees
            ),
            self.estimators,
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
            total += weight * boosted.predict(trees, features.codes)
        for weight, estimator in self.estimators:
            with keeping_filters:
                total += weight * np.ravel(estimator.predict(features.plain))
        return total
