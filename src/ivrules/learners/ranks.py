"""A second column for each skewed covariate: the normal score of its rank.

Curves are flat within a bin, so in the widest bins only straight lines move. With the value alone, every
regression that follows its logarithm overshoots there, and all of them in the same direction.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
from scipy.special import ndtr, ndtri

from ivrules.learners.features import CELLS, Basis, Column

KNOTS = ndtr(np.linspace(-3.75, 3.75, 31))  # quantiles
NEARLY_NORMAL = 0.96  # the correlation of a value with its score; that of a uniform one is 0.98


@dataclass(frozen=True)
class Rank(Column):
    knots: tuple[float, ...] = ()
    scores: tuple[float, ...] = ()

    def raw(self, values: np.ndarray) -> np.ndarray:
        return np.nan_to_num(np.interp(values, self.knots, self.scores))


def with_ranks(basis: Basis, covariates: Sequence[np.ndarray]) -> Basis:
    """The basis itself, if no covariate is skewed."""
    ranks = []
    for column in basis.columns:
        if column.kind != "value" or len(basis.edges[column.covariate]) < CELLS:
            continue
        values = covariates[column.covariate]
        ordered = np.sort(values[~np.isnan(values)])
        if not len(ordered) or ordered[0] == ordered[-1]:
            continue
        knots = np.unique(ordered[(KNOTS * len(ordered)).astype(int)])
        middle = (np.searchsorted(ordered, knots) + np.searchsorted(ordered, knots, side="right")) / 2
        rank = Rank(
            column.covariate, "rank", 0, 1, knots=tuple(knots), scores=tuple(ndtri(middle / len(ordered)))
        )
        scores, raw = rank.raw(ordered), column.raw(ordered)
        if scores.std() * raw.std() > 0 and np.corrcoef(scores, raw)[0, 1] < NEARLY_NORMAL:
            ranks.append(replace(rank, centre=float(scores.mean()), scale=float(scores.std())))
    return replace(basis, columns=(*basis.columns, *ranks)) if ranks else basis
