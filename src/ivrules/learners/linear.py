"""The learners that are linear in their terms: straight lines, an additive model, and one with products.

Cross-products are summed once a fold. Every training set's are then a sum of folds'.
"""

from collections.abc import Collection
from dataclasses import dataclass, replace

import numpy as np
from scipy.special import expit

from ivrules.learners.logistic import refit_logistic
from ivrules.learners.model import Model
from ivrules.learners.shrinkage import Fit, Moments, common_variance, product_prior, solve, sparse_fit
from ivrules.learners.task import Candidate, Task
from ivrules.learners.terms import Terms

PRODUCTS_TRIED = 10  # by each model


@dataclass(frozen=True)
class LinearFits:
    """The candidates by name, and the richest one's index (log odds, if binary) for boosting to start from."""

    candidates: dict[str, Candidate]
    start: np.ndarray  # (views, rows), held out
    start_in_training: np.ndarray  # (models, subsample rows)
    start_model: Model | None


def fit_linear(task: Task, names: Collection[str]) -> LinearFits:
    terms, centre = task.terms, float(task.means.mean())
    moments = _moments(task, terms, centre)
    fits = {"linear": solve(moments, common_variance(moments, terms))}
    fits["additive"] = sparse_fit(moments, terms, fits["linear"], 1.0, rounds=3)
    if "interactions" in names and len(task.features.codes) > 1:
        products, tried = _screen_products(task, fits["additive"], centre)
        allowed = np.column_stack([np.ones((len(tried), len(terms.sizes))), tried])
        terms = terms.with_products(products)
        moments = _moments(task, terms, centre, known=moments)
        start = solve(moments, _padded(fits["additive"].variance, terms))
        fits["interactions"] = sparse_fit(moments, terms, start, allowed, rounds=2)

    coefficients = np.array([_padded(fit.coefficients, terms) for fit in fits.values()])
    coefficients[:, :, 0] += centre
    if task.binary:
        variance = np.array([_padded(fit.variance, terms) for fit in fits.values()])
        coefficients = refit_logistic(task, terms, moments.gram, variance)
    index = _held_out(task, terms, coefficients.astype(np.float32))
    models = [
        Model.linear_in(terms, task.features.basis, c[-1]) if task.paired else None for c in coefficients
    ]
    candidates = {
        name: Candidate(expit(index[i]) if task.binary else index[i], models[i])
        for i, name in enumerate(fits)
        if name in names
    }
    return LinearFits(candidates, index[-1], _in_training(task, terms, coefficients[-1]), models[-1])


def _padded(values: np.ndarray, terms: Terms) -> np.ndarray:
    return np.column_stack([values, np.zeros((len(values), 1 + len(terms.spread) - values.shape[1]))])


def _moments(task: Task, terms: Terms, centre: float, known: Moments | None = None) -> Moments:
    """Each model's cross-products. The Gram matrix of the first columns may be `known` already."""
    old, columns = 0 if known is None else known.cross.shape[1], 1 + len(terms.spread)
    blocks, clusters = task.folds.blocks(), task.folds.clusters

    def sums(fold: int) -> tuple[np.ndarray, ...]:
        gram, cross, meat, totals = np.zeros((columns - old, columns)), *np.zeros((2, columns)), np.zeros(2)
        for block in (block for k, block in blocks if k == fold):
            used = np.flatnonzero(task.weight[block])
            rows = block if len(used) == block.stop - block.start else block.start + used
            if not len(used):
                continue
            root = np.sqrt(task.weight[rows]).astype(np.float32)
            target = (task.target[rows] - centre).astype(np.float32) * root
            design = terms.design(task.features.take(rows))
            design *= root
            gram += design[old:] @ design.T
            cross += design @ target
            design *= target
            if clusters is not None:
                design = np.add.reduceat(design, np.flatnonzero(np.diff(clusters[rows], prepend=-1)), axis=1)
            meat += np.einsum("pn,pn->p", design, design)
            totals += target @ target, len(used)
        return gram, cross, meat, totals

    by_fold = zip(*task.threads.map(sums, range(len(task.folds))), strict=True)
    gram, cross, meat, totals = (np.tensordot(task.trains_on, np.array(part), 1) for part in by_fold)
    if known is not None:
        above = np.concatenate([known.gram, gram[:, :, :old].transpose(0, 2, 1)], axis=2)
        gram = np.concatenate([above, gram], axis=1)
    moments = Moments(gram, cross, totals[:, 0], meat, totals[:, 1])
    # Each term's own noise allows for clusters and unequal variances; a rare term borrows the typical one.
    noise = meat / moments.diagonal
    return replace(moments, noise=np.maximum(noise, 0.7 * np.median(noise, axis=1, keepdims=True)) + 1e-30)


def _screen_products(task: Task, additive: Fit, centre: float) -> tuple[np.ndarray, np.ndarray]:
    """The products that some model should try, and which model tries which, each by its own residuals."""
    sample, owner = task.subsample, task.terms.parents[: len(task.features.linear), 0]
    factors = sample.features.factors
    residuals = (
        sample.target - centre - _in_training(task, task.terms, additive.coefficients)
    ) * sample.weight
    residuals *= sample.trains
    first, second = np.nonzero(owner[:, None] < owner)
    squares = factors**2
    size = ((squares * sample.weight) @ squares.T)[first, second] / sample.weight.sum() + 1e-9
    width = (additive.variance * additive.precision)[:, 1 : 1 + len(owner)]
    matters = width / (1 + width)
    merit = 2 * np.log(product_prior(matters[:, first], matters[:, second], len(task.features.codes)))
    for model, residual in enumerate(residuals):
        cross = ((factors * residual) @ factors.T)[first, second]
        merit[model] += cross**2 / (size * (residual @ residual) + 1e-30)
    best = np.argsort(-merit, axis=1)[:, :PRODUCTS_TRIED]
    chosen = np.unique(best)
    return np.column_stack([first[chosen], second[chosen]]), (best[:, :, None] == chosen).any(axis=1)


def _in_training(task: Task, terms: Terms, coefficients: np.ndarray) -> np.ndarray:
    sample, single = task.subsample, coefficients.astype(np.float32)
    return np.concatenate(
        [single @ terms.design(sample.features.take(rows)) for _, rows in sample.folds.blocks()], axis=1
    )


def _held_out(task: Task, terms: Terms, coefficients: np.ndarray) -> np.ndarray:
    """(learners, views, rows), from coefficients of shape (learners, models, columns)."""
    index = np.empty((len(coefficients), len(task.model_of), task.features.rows), np.float32)

    def predict(block: tuple[int, slice]) -> None:
        fold, rows = block
        index[:, :, rows] = coefficients[:, task.model_of[:, fold]] @ terms.design(task.features.take(rows))

    task.threads.map(predict, task.folds.blocks())
    return index
