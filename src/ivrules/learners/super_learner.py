"""The cross-fitted Super Learner: a convex mix of learners, weighted by their held-out squared error."""

from dataclasses import dataclass
from functools import cache, partial

import numpy as np
from scipy.optimize import nnls

from ivrules.learners.catalogue import BUILT_IN, Library
from ivrules.learners.linear import fit_linear
from ivrules.learners.model import Model
from ivrules.learners.task import Candidate, Task

WEIGHT_SPREAD = 0.4  # the prior standard deviation of a weight
KEPT = 0.05  # of its prior weight, by every learner of a paired task
LEAST_ROWS = 20  # for a model; with fewer, the mean is all that can be learned


@dataclass(frozen=True)
class Regression:
    held_out: np.ndarray  # (views, rows), as in `Candidate`
    weights: dict[str, float]
    delivered: Model | None


def super_learn(task: Task, library: Library) -> Regression:
    seen = task.target[task.weight > 0]
    if seen.min() == seen.max():
        return Regression(task.blank() + np.float32(seen[0]), {"mean": 1.0}, Model(float(seen[0])))
    candidates = {"mean": task.mean_candidate}
    if len(task.terms.sizes) and task.subsample.trains.sum(axis=1).min() >= LEAST_ROWS:
        linear = cache(partial(fit_linear, task, library))
        for name in dict.fromkeys([*filter(library.get, BUILT_IN), *library]):  # in an order of their own
            if (candidate := library[name].fit(task, linear)) is not None:
                candidates[name] = candidate

    prior = np.array([0.0, *(library[name].prior for name in list(candidates)[1:])])
    weights = np.ones((len(task.folds), 1))
    if len(candidates) > 1:
        weights = stack(task, list(candidates.values()), prior / prior.sum())
    held_out = task.blank()
    for fold, mix in zip(task.folds, weights.astype(np.float32), strict=True):
        for weight, candidate in zip(mix, candidates.values(), strict=True):
            held_out[:, fold] += weight * candidate.held_out[:, fold]
    overall = weights.mean(axis=0)
    models = [candidate.delivered or Model() for candidate in candidates.values()]
    return Regression(
        held_out.clip(0, 1) if task.binary else held_out,
        dict.fromkeys(["mean", *library], 0.0) | dict(zip(candidates, overall.tolist(), strict=True)),
        Model.mix(models, overall) if task.paired else None,
    )


def stack(task: Task, candidates: list[Candidate], prior: np.ndarray) -> np.ndarray:
    """(folds, candidates): each fold's weights, judged on the other folds and drawn towards `prior`."""
    judged = [c.held_out if c.tuned_for_fold is None else c.tuned_for_fold for c in candidates]
    count, views = len(candidates), len(task.model_of)
    errors = np.zeros((len(task.folds), views, count, count))  # cross-products of the candidates' errors
    for fold, rows in task.folds.blocks():
        error = np.stack([values[:, rows] for values in judged], axis=1) - task.target[rows]
        errors[fold] += (error * task.weight[rows]) @ error.swapaxes(1, 2)
    counts = np.array([np.count_nonzero(task.weight[fold]) for fold in task.folds])

    weights = []
    for k in range(len(task.folds)):
        loss = np.delete(errors[:, task.view(k)], k, axis=0).sum(axis=0)
        least = np.diag(loss).min()
        noise = least / np.delete(counts, k).sum() + 1e-9 * loss.max() + 1e-300
        # With weights that sum to 1, both the loss and the prior's penalty are quadratic forms.
        away = np.eye(count) - prior[:, None]
        values, vectors = np.linalg.eigh(loss / noise + away.T @ away / WEIGHT_SPREAD**2)
        root = (vectors * np.sqrt(np.maximum(values, 0) / values.max())).T
        mix = nnls(np.vstack([root, np.ones(count)]), np.r_[np.zeros(count), 1])[0]
        weights.append(mix / mix.sum())
    return (1 - KEPT) * np.array(weights) + KEPT * prior if task.paired else np.array(weights)
