"""Empirical-Bayes ridge regression from cross-products, for many training sets at once.

Each term has its own prior variance. `common_variance` gives all straight-line terms the same one.
`sparse_fit` re-estimates them, so that each term is shrunk as a spike-and-slab posterior mean would
shrink it: noise vanishes, and a clear signal keeps its size, which a lasso's does not.
"""

from dataclasses import dataclass

import numpy as np

from ivrules.learners.priors import SLABS, posterior
from ivrules.learners.terms import Family, Terms

FLAT = 1e4  # the widest prior, likewise; wider ones would expose the rounding of single-precision sums
NEGLIGIBLE = 0.02  # a term with a narrower prior is left out
LEAST_COMMON = 0.15  # so that shrinkage never erases a ranking


@dataclass(frozen=True)
class Moments:
    """Weighted sums over each model's training rows. Column 0 is the intercept; the target is centred."""

    gram: np.ndarray  # (models, columns, columns)
    cross: np.ndarray  # (models, columns)
    total: np.ndarray  # (models,): the target's sum of squares
    noise: np.ndarray  # (models, columns): a cross-product's variance per unit of the Gram diagonal
    count: np.ndarray  # (models,): rows

    @property
    def diagonal(self) -> np.ndarray:
        return np.einsum("mii->mi", self.gram) + 1e-9


@dataclass(frozen=True)
class Fit:
    coefficients: np.ndarray  # (models, columns)
    variance: np.ndarray  # (models, columns): prior variance over noise; 0 where a term is left out
    precision: np.ndarray  # (models, columns): of each term's own estimate, given the other terms
    score: np.ndarray  # (models, columns): that estimate times its precision
    unexplained: np.ndarray  # (models, 1): the share of the target's variance


def solve(moments: Moments, variance: np.ndarray) -> Fit:
    diagonal = moments.diagonal
    width = np.minimum(variance * diagonal, FLAT)
    width[:, 0] = FLAT
    width[width < NEGLIGIBLE] = 0
    variance = width / diagonal
    models = np.arange(len(width))[:, None]
    active = np.argsort(width == 0, axis=1, kind="stable")[:, : np.count_nonzero(width, axis=1).max()]
    root = np.sqrt(variance[models, active])
    rows = moments.gram[models, active] * root[:, :, None]
    inverse = np.linalg.inv(
        np.take_along_axis(rows, active[:, None, :], 2) * root[:, None, :] + np.eye(active.shape[1])
    )
    whitened = np.einsum("mab,mb->ma", inverse, root * moments.cross[models, active])
    coefficients = np.zeros_like(variance)
    coefficients[models, active] = whitened * root

    score = moments.cross - np.einsum("ma,map->mp", whitened, rows)
    residual = moments.total - np.einsum("mp,mp->m", coefficients, moments.cross + score)
    precision = diagonal - np.einsum("map,map->mp", inverse @ rows, rows)
    left = np.ones_like(variance)  # undoes a term's part in explaining itself
    left[models, active] = np.einsum("maa->ma", inverse)
    freedom = np.maximum(1 - (1 - left).sum(axis=1) / np.maximum(moments.count, 1), 0.1)
    unexplained = np.clip(residual / (moments.total + 1e-30) / freedom, 1e-4, 1)[:, None]
    return Fit(
        coefficients, variance, np.maximum(precision / left, 1e-6 * diagonal), score / left, unexplained
    )


def common_variance(moments: Moments, terms: Terms) -> np.ndarray:
    """One prior variance for the linear terms and one for each text covariate, by the method of moments."""
    family = np.repeat(terms.family, terms.sizes)
    group = np.repeat(np.arange(len(terms.sizes)), terms.sizes)
    sets = [family == Family.LINEAR, *(group == g for g in np.flatnonzero(terms.family == Family.LEVELS))]
    variance = np.zeros_like(moments.cross)
    for columns in (1 + np.flatnonzero(members) for members in sets if members.any()):
        span = slice(columns[0], columns[-1] + 1)
        noise, diagonal, gram = moments.noise[:, span], moments.diagonal[:, span], moments.gram[:, span, span]
        excess = (moments.cross[:, span] ** 2 / noise - diagonal).sum(axis=1)
        estimate = excess / (np.einsum("mij,mij->m", gram, gram) + 1e-30)
        variance[:, span] = np.maximum(estimate, LEAST_COMMON / diagonal.mean(axis=1))[:, None]
    return variance


def sparse_fit(
    moments: Moments,
    terms: Terms,
    fit: Fit,
    included: np.ndarray,
    hint: np.ndarray,
    allowed: np.ndarray | float,
    rounds: int,
) -> tuple[Fit, np.ndarray]:
    """Alternate between judging each group given the others, and solving.

    Also returns each group's chance of being included. That, `hint` and `allowed` are (models, groups).
    """
    starts = np.cumsum(terms.sizes) - terms.sizes
    unit = terms.spread / np.repeat(np.maximum.reduceat(moments.diagonal[:, 1:], starts, 1), terms.sizes, 1)
    for step in range(rounds):
        precision = fit.precision[:, 1:]
        signal = SLABS[:, None, None] * (unit * precision)  # (slabs, models, columns)
        kept = signal / (1 + signal)
        z_squared = fit.score[:, 1:] ** 2 / (precision * moments.noise[:, 1:] * fit.unexplained)
        evidence = np.add.reduceat(kept * z_squared - np.log1p(signal), starts, axis=2) / 2
        slabs = posterior(evidence, terms, included, hint) * allowed
        included = slabs.sum(axis=0)
        shrink = (np.repeat(slabs, terms.sizes, axis=2) * kept).sum(axis=0)
        variance = np.zeros_like(fit.variance)
        variance[:, 1:] = shrink / (1 - shrink) / precision
        fit = solve(moments, variance if step == 0 else (variance + 0.5 * fit.variance) / 1.5)
    return fit, included
