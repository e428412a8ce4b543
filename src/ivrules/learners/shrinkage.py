"""Empirical-Bayes ridge regression from cross-products, for many training sets at once.

Each term has its own prior variance. `common_variance` gives all straight-line terms the same one.
`sparse_fit` re-estimates them, so that each term is shrunk as a spike-and-slab posterior mean would
shrink it: noise vanishes, and a clear signal keeps its size, which a lasso's does not.
"""

from dataclasses import dataclass

import numpy as np

from ivrules.learners.terms import Family, Terms

SLABS = np.array([2.0, 8.0, 32.0, 128.0, 1024.0, 16384.0])  # prior variances, in squared standard errors
SLAB_PRIOR = np.array([0.2, 0.3, 0.25, 0.15, 0.06, 0.04])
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


def sparse_fit(moments: Moments, terms: Terms, fit: Fit, allowed: np.ndarray | float, rounds: int) -> Fit:
    """Alternate between judging each group given the others, and solving. `allowed` is (models, groups)."""
    starts = np.cumsum(terms.sizes) - terms.sizes
    unit = terms.spread / np.repeat(np.maximum.reduceat(moments.diagonal[:, 1:], starts, 1), terms.sizes, 1)
    for step in range(rounds):
        precision = fit.precision[:, 1:]
        signal = SLABS[:, None, None] * (unit * precision)  # (slabs, models, columns)
        kept = signal / (1 + signal)
        z_squared = fit.score[:, 1:] ** 2 / (precision * moments.noise[:, 1:] * fit.unexplained)
        evidence = np.add.reduceat(kept * z_squared - np.log1p(signal), starts, axis=2) / 2
        posterior = _posterior(evidence, terms) * allowed
        shrink = (np.repeat(posterior, terms.sizes, axis=2) * kept).sum(axis=0)
        variance = np.insert(shrink / (1 - shrink) / precision, 0, 0.0, axis=1)
        fit = solve(moments, variance if step == 0 else (variance + fit.variance) / 2)
    return fit


def product_prior(first: np.ndarray, second: np.ndarray, covariates: int) -> np.ndarray:
    """The chance of a product, given the chance that each of its covariates matters alone."""
    return 0.2 * first * second + 0.4 * (first + second) / max(covariates, 4) + 1 / max(covariates, 4) ** 2


def _posterior(evidence: np.ndarray, terms: Terms) -> np.ndarray:
    """(slabs, models, groups): each slab's probability, from its log Bayes factor against no effect.

    How many groups of a family matter, and how much, is learned by EM. A covariate that matters in one
    group is more likely to matter in another.
    """
    top = np.maximum(evidence.max(axis=0), 0)
    slab_likelihood, spike_likelihood = np.exp(evidence - top), np.exp(-top)
    product = terms.family == Family.PRODUCT
    covariates = terms.parents.max() + 1
    first, second = terms.parents.T
    family = (terms.family[:, None] == np.arange(len(Family))).astype(float)
    owner = ((first[:, None] == np.arange(covariates)) & ~product[:, None]).astype(float)
    expected = np.array([1.5, 0.5, 0.7, 0.0])  # groups of each family, before seeing the data
    size = family.sum(axis=0)
    chance = np.minimum(expected / (size + 1), 0.4) @ family.T + product * 0.01
    slabs = SLAB_PRIOR[:, None, None]
    for _ in range(4):
        joint = slab_likelihood * slabs * chance
        posterior = joint / (joint.sum(axis=0) + spike_likelihood * (1 - chance))
        included = posterior.sum(axis=0)
        counts = posterior.sum(axis=2, keepdims=True) + 2 * SLAB_PRIOR[:, None, None]
        slabs = counts / counts.sum(axis=0)
        rate = ((included @ family + expected) / (2 * size + 2)) @ family.T
        absent = np.log1p(-0.999 * included)
        matters = absent @ owner
        elsewhere = -np.expm1(matters[:, first] - absent * ~product)
        chance = np.where(
            product,
            product_prior(elsewhere, -np.expm1(matters[:, second]), covariates),
            rate + np.maximum(0.4 - rate, 0) * elsewhere,
        )
    return posterior
