"""The learners that are linear in their terms: straight lines, an additive model, and one with products.

Cross-products are summed once a fold. Every training set's are then a sum of folds'.
"""

from collections.abc import Collection
from dataclasses import dataclass

import numpy as np
from scipy.special import expit

from ivrules.learners.features import as_factors
from ivrules.learners.logistic import refit_logistic
from ivrules.learners.model import Model
from ivrules.learners.priors import by_covariate, product_chance
from ivrules.learners.shrinkage import Fit, Moments, common_variance, solve, sparse_fit
from ivrules.learners.task import Candidate, Task
from ivrules.learners.terms import Terms

PRODUCTS_TRIED = 10  # at most, by each model
LEAST_MERIT = -0.5  # z² plus twice the log prior chance; below it a product would get almost no weight


@dataclass(frozen=True)
class Start:
    """An index (log odds, for a binary target) to which boosting adds its trees."""

    held_out: np.ndarray  # (views, rows)
    in_training: np.ndarray  # (models, subsample rows)
    model: Model

    @staticmethod
    def from_mean(task: Task) -> "Start":
        mean = task.mean_candidate
        in_training = np.broadcast_to(task.means[:, None], task.subsample.trains.shape)
        return Start(mean.held_out, in_training, Model(float(task.means[-1])))

    def as_candidate(self, task: Task) -> Candidate:
        return Candidate(expit(self.held_out) if task.binary else self.held_out, self.model)


@dataclass(frozen=True)
class LinearFits:
    candidates: dict[str, Candidate]
    start: Start  # the richest candidate
    relevance: np.ndarray  # (models, covariates): the chance that each matters
    noise: np.ndarray  # (targets, models, covariates): as in `Moments`, by covariate; a companion is first


def fit_linear(task: Task, names: Collection[str]) -> LinearFits:
    terms, centre = task.terms, float(task.means.mean())
    targets = [(task.target - centre).astype(np.float32)]
    if task.companion is not None:  # fitted first, so that it can hint at the target's terms
        targets.insert(
            0, (task.companion - np.average(task.companion, weights=task.weight)).astype(np.float32)
        )
    sums = _moments(task, terms, targets)
    nothing = np.zeros((len(task.left_out), len(terms.sizes)))
    additive, hint, included = [], nothing, nothing
    for moments in sums:
        fits, hint = {"linear": solve(moments, common_variance(moments, terms))}, included
        fits["additive"], included = sparse_fit(moments, terms, fits["linear"], nothing, hint, 1.0, rounds=3)
        additive.append((fits["additive"], included))
    if "interactions" in names:
        fits["interactions"] = fits["additive"]
    if (
        "interactions" in names
        and terms.covariates > 1
        and (screened := _screen_products(task, targets, additive))
    ):
        products, tried = screened
        allowed = np.column_stack([nothing + 1, tried])
        terms, included = terms.with_products(products), 0 * allowed
        sums = _moments(task, terms, targets, known=sums[0].gram)
        for moments, (fit, before) in zip(sums, additive, strict=True):
            so_far, hint = solve(moments, _padded(fit.variance, terms)), included
            before = np.column_stack([before, 0 * tried])
            fits["interactions"], included = sparse_fit(
                moments, terms, so_far, before, hint, allowed, rounds=2
            )

    coefficients = np.array([_padded(fit.coefficients, terms) for fit in fits.values()])
    coefficients[:, :, 0] += centre
    if task.binary:
        variance = np.array([_padded(fit.variance, terms) for fit in fits.values()])
        coefficients = refit_logistic(task, terms, moments.gram, variance)
    index = _held_out(task, terms, coefficients.astype(np.float32))
    models = [
        Model.linear_in(terms, task.features.basis, c[-1]) if task.paired else Model() for c in coefficients
    ]
    candidates = {
        name: Candidate(expit(index[i]) if task.binary else index[i], models[i])
        for i, name in enumerate(fits)
        if name in names
    }
    start = Start(index[-1], _in_training(task, terms, coefficients[-1]), models[-1])
    relevance = np.maximum(by_covariate(included, terms), 0.1 * by_covariate(hint, terms))
    owns = np.repeat(task.terms.parents[:, 0], task.terms.sizes)[:, None] == np.arange(terms.covariates)
    noise = (
        np.array([each.noise[:, 1 : 1 + len(owns)] for each in sums]) @ owns / np.maximum(owns.sum(axis=0), 1)
        + 1e-30
    )
    return LinearFits(candidates, start, relevance, noise)


def _padded(values: np.ndarray, terms: Terms) -> np.ndarray:
    return np.column_stack([values, np.zeros((len(values), 1 + len(terms.spread) - values.shape[1]))])


def _moments(
    task: Task, terms: Terms, targets: list[np.ndarray], known: np.ndarray | None = None
) -> list[Moments]:
    """Each model's cross-products, by target. The Gram matrix of the first columns may be `known` already."""
    old, columns = 0 if known is None else known.shape[1], 1 + len(terms.spread)
    blocks, clusters = task.folds.blocks(), task.folds.clusters

    def sums(fold: int) -> tuple[np.ndarray, ...]:
        gram, totals, count = np.zeros((columns - old, columns)), np.zeros(len(targets)), np.zeros(())
        cross, meat = np.zeros((2, len(targets), columns))
        for block in (block for k, block in blocks if k == fold):
            used = np.flatnonzero(task.weight[block])
            rows = block if len(used) == block.stop - block.start else block.start + used
            if not len(used):
                continue
            root = np.sqrt(task.weight[rows]).astype(np.float32)
            values = np.array([target[rows] for target in targets]) * root
            design = terms.design(task.features.take(rows))
            design *= root
            gram += design[old:] @ design.T
            cross += values @ design.T
            if clusters is None:
                meat += values**2 @ np.square(design, out=design).T
            else:
                starts = np.flatnonzero(np.diff(clusters[rows], prepend=-1))
                meat += np.square(np.add.reduceat(design * values[:, None], starts, axis=2)).sum(axis=2)
            totals += np.square(values).sum(axis=1)
            count += len(used)
        return gram, cross, meat, totals, count

    by_fold = zip(*task.threads.map(sums, range(len(task.folds))), strict=True)
    gram, cross, meat, totals, count = (np.tensordot(task.trains_on, np.array(part), 1) for part in by_fold)
    if known is not None:
        above = np.concatenate([known, gram[:, :, :old].transpose(0, 2, 1)], axis=2)
        gram = np.concatenate([above, gram], axis=1)
    # Each term's own noise allows for clusters and unequal variances; a rare term borrows the typical one.
    noise = meat / (np.einsum("mii->mi", gram)[:, None] + 1e-9)
    noise = np.maximum(noise, 0.7 * np.median(noise, axis=2, keepdims=True)) + 1e-30
    return [Moments(gram, cross[:, t], totals[:, t], noise[:, t], count) for t in range(len(targets))]


def _screen_products(
    task: Task, targets: list[np.ndarray], additive: list[tuple[Fit, np.ndarray]]
) -> tuple[np.ndarray, np.ndarray] | None:
    """The products that some model should try, and which model tries which, each by its own residuals."""
    sample, terms = task.subsample, task.terms
    owner = terms.parents[: len(task.features.linear), 0]
    first, second = np.nonzero(owner[:, None] < owner)
    factors = as_factors(sample.features.linear)
    size = ((factors**2 * sample.weight) @ factors.T**2)[first, second] / sample.weight.sum() + 1e-9
    merit = 2 * np.log(product_chance(by_covariate(additive[-1][1], terms), owner[first], owner[second]))
    for target, (fit, _) in zip(targets, additive, strict=True):
        seen = target[sample.rows]
        for model, fitted in enumerate(_in_training(task, terms, fit.coefficients)):
            residual = (seen - fitted) * sample.weight * sample.trains[model]
            cross = ((factors * residual) @ factors.T)[first, second]
            merit[model] += cross**2 / (size * (residual @ residual) + 1e-30)
    best = np.argsort(-merit, axis=1)[:, :PRODUCTS_TRIED]
    best[np.take_along_axis(merit, best, axis=1) < LEAST_MERIT] = -1
    chosen = np.unique(best[best >= 0])
    if not len(chosen):
        return None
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
