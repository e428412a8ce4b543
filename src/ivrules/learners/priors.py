"""Which groups of terms matter: the spike-and-slab prior, and the posterior that it gives.

Three beliefs shape it. Few covariates may matter, or many: the data decide. A covariate that matters in
one way is likely to matter in another. And what predicts a companion target is likely to matter too.
"""

from itertools import product

import numpy as np

from ivrules.learners.terms import Family, Terms

SLABS = np.array([2.0, 8.0, 32.0, 128.0, 1024.0, 16384.0])  # prior variances, in squared standard errors
SLAB_PRIOR = np.array([0.2, 0.3, 0.25, 0.15, 0.06, 0.04])
SLAB_MIXES = 0.75 * np.eye(len(SLABS)) + 0.25 * SLAB_PRIOR  # mostly one size, with room for the others
ELSEWHERE = 0.2  # the chance that a group gains when its covariate matters in another way
HINTED = 0.5  # and when the same group surely predicts the companion


def _either(*chances: np.ndarray | float) -> np.ndarray:
    neither = np.ones(())
    for chance in chances:
        neither = neither * (1 - chance)
    return 1 - neither


def product_chance(matters: np.ndarray, first: np.ndarray, second: np.ndarray) -> np.ndarray:
    """The prior chance of products of covariates, given the (models, covariates) chance that each matters.

    The expected number of products stays small however many covariates there are, or matter.
    """
    count, active = max(matters.shape[1], 4), matters.sum(axis=1, keepdims=True) + 2
    one, other = matters[:, first], matters[:, second]
    return 1.5 * one * other / active**2 + 0.5 * (one + other) / (active * count) + 0.5 / count**2


def by_covariate(included: np.ndarray, terms: Terms, products: bool = True) -> np.ndarray:
    """(models, covariates): the chance that any of a covariate's groups is included."""
    owner = (terms.parents[:, :, None] == np.arange(terms.covariates)).any(axis=1)
    if not products:
        owner &= (terms.family != Family.PRODUCT)[:, None]
    return -np.expm1(np.log1p(-0.999 * included) @ owner)


def posterior(evidence: np.ndarray, terms: Terms, included: np.ndarray, hint: np.ndarray) -> np.ndarray:
    """(slabs, models, groups): each slab's probability, from its log Bayes factor against no effect.

    `included` is the last such posterior, summed over slabs; `hint` is the companion's.
    """
    top = np.maximum(evidence.max(axis=0), 0)
    slab_likelihood, spike_likelihood = np.exp(evidence - top), np.exp(-top)
    first, second = terms.parents.T
    linear, count = terms.family == Family.LINEAR, terms.covariates
    elsewhere = np.maximum(1 - (1 - by_covariate(included, terms)[:, first]) / (1 - 0.999 * included), 0)
    alone, hinted = by_covariate(included, terms, products=False), by_covariate(hint, terms)

    rate, slabs = _linear_prior(
        slab_likelihood[..., linear], spike_likelihood[:, linear], hinted[:, first[linear]]
    )
    chance = np.where(
        terms.family == Family.PRODUCT,
        product_chance(alone, first, second),
        _either(np.where(terms.family == Family.LEVELS, 0.7, 0.3) / (count + 1), ELSEWHERE * elsewhere),
    )
    chance = _either(chance, HINTED * hint**2)
    chance[:, linear] = _either(rate, ELSEWHERE * elsewhere[:, linear])
    joint = slab_likelihood * np.where(linear, slabs, (slabs + SLAB_PRIOR[:, None, None]) / 2) * chance
    return joint / (joint.sum(axis=0) + spike_likelihood * (1 - chance))


def _linear_prior(
    slab_likelihood: np.ndarray, spike_likelihood: np.ndarray, hinted: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """The chance of each linear term and the slabs' weights, averaged over a grid of possibilities."""
    count = max(hinted.shape[1], 1)
    plain = np.minimum([0.2 / count, 1 / count, 4 / count, 0.95], [0.05, 0.2, 0.5, 0.95])
    extra = np.array([0.1, 0.4, 0.9]) if hinted.any() else np.zeros(1)
    rates = np.array([_either(low, more * hinted) for low, more in product(plain, extra)])
    belief = np.repeat([0.35, 0.3, 0.2, 0.15], len(extra))[:, None] * SLAB_PRIOR
    mixed = np.tensordot(SLAB_MIXES, slab_likelihood, 1)
    fit = np.log(spike_likelihood + rates[:, None] * (mixed - spike_likelihood)).sum(axis=-1)
    belief = belief[..., None] * np.exp(fit - fit.max(axis=(0, 1)))  # (rates, mixes, models)
    belief /= belief.sum(axis=(0, 1))
    return np.einsum("rm,rmg->mg", belief.sum(axis=1), rates), (SLAB_MIXES.T @ belief.sum(axis=0))[..., None]
