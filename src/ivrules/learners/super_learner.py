"""The cross-fitted Super Learner: a convex mix of learners, weighted by their held-out squared error."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy.optimize import nnls

from ivrules.learners.boosting import fit_boosting
from ivrules.learners.external import fit_external
from ivrules.learners.linear import fit_linear
from ivrules.learners.model import Model
from ivrules.learners.subgroups import fit_subgroups
from ivrules.learners.task import Candidate, Task

# The built-in learners, with the weights that they get until held-out data say otherwise.
BUILT_IN = {"linear": 0.05, "additive": 0.25, "interactions": 0.4, "subgroups": 0.4, "boosting": 0.15}
WEIGHT_DOUBT = 0.4  # the prior standard deviation of a weight
KEPT = 0.05  # of its prior weight, by every learner of a paired task
LEAST_ROWS = 20  # for a model; with fewer, the mean is all that can be learned

Library = Mapping[str, Any]  # name -> a user's estimator, or None for the built-in learner of that name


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
        if any(estimator is None for estimator in library.values()):
            linear = fit_linear(task, library)
            candidates |= linear.candidates
            # For a target with less noise than an effect, boosting finds subgroups well enough.
            if "subgroups" in library and (task.companion is not None or not linear.candidates):
                candidates["subgroups"] = fit_subgroups(task, linear)
            if "boosting" in library:
                boosted = fit_boosting(task, linear)
                if boosted or not linear.candidates:
                    candidates["boosting"] = boosted or linear.start.as_candidate(task)
        candidates |= {name: fit_external(task, own) for name, own in library.items() if own is not None}

    prior = np.array([0.0, *(BUILT_IN.get(name, 0.25) for name in list(candidates)[1:])])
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
        values, vectors = np.linalg.eigh(loss / noise + away.T @ away / WEIGHT_DOUBT**2)
        root = (vectors * np.sqrt(np.maximum(values, 0) / values.max())).T
        mix = nnls(np.vstack([root, np.ones(count)]), np.r_[np.zeros(count), 1])[0]
        weights.append(mix / mix.sum())
    return (1 - KEPT) * np.array(weights) + KEPT * prior if task.paired else np.array(weights)
