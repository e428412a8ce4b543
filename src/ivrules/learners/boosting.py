"""Gradient boosting, with each fold's number of trees chosen on the other folds."""

from functools import partial
from itertools import pairwise
from typing import Any

import lightgbm
import numpy as np
from scipy.special import expit

from ivrules.learners.linear import LinearFits, Start
from ivrules.learners.model import Model
from ivrules.learners.task import Candidate, Task
from ivrules.learners.trees import from_lightgbm

CHECKPOINTS = (4, 10, 22, 50, 110, 240)
WORTHWHILE = 0.03  # over the root of the rows: the share of the error that a refining tree must remove
MOST_COVARIATES = 20  # for trees that refine the linear learners
LEAST_COVARIATES, RELEVANT = 3, 0.15  # for trees that stand alone


def fit_boosting(task: Task, linear: LinearFits) -> Candidate | None:
    """Trees usually refine the linear learners' fit, and are dropped if a trial shows nothing to refine.

    For a faint target, which is too noisy for that, they stand alone: they then find
    jumps and subgroups, among the covariates that the linear learners found relevant.
    """
    alone = task.faint
    forest = _Forest(
        task, Start.from_mean(task) if alone else linear.start, _attention(linear.relevance, alone)
    )
    folds, start, latest = list(task.folds), forest.start.held_out, task.blank()
    models = [model for model, out in enumerate(task.left_out) if len(out) == 1 + task.paired]

    def predictions() -> np.ndarray:
        for k, fold in enumerate(folds if task.paired else []):  # a fold's own trees: its pairs' mean
            forest.added[k, fold] = 0
            forest.added[k, fold] = forest.added[:, fold].sum(axis=0) / (len(folds) - 1)
        np.add(start, forest.added, out=latest)
        return expit(latest, out=latest) if task.binary else latest

    held_out = predictions().copy()
    errors, worthwhile = _errors(task, held_out), 0 if alone else WORTHWHILE / np.sqrt(task.features.rows)
    if not alone:
        forest.advance(models[0], CHECKPOINTS[0])
        tried = models[0] == task.model_of.T
        if _errors(task, predictions())[tried].sum() >= errors[tried].sum() * (
            1 - worthwhile * CHECKPOINTS[0]
        ):
            return None

    tuned, best = held_out.copy() if task.paired else None, _elsewhere(task, errors)
    lengths, improving = np.zeros(len(folds), int), np.ones(len(folds), bool)
    for before, checkpoint in pairwise((0, *CHECKPOINTS)):
        task.threads.map(partial(forest.advance, trees=checkpoint), models)
        prediction = predictions()
        losses = _elsewhere(task, _errors(task, prediction))
        improving &= losses < best * (1 - worthwhile * (checkpoint - before))
        for k in np.flatnonzero(improving).tolist():
            best[k], lengths[k], held_out[:, folds[k]] = losses[k], checkpoint, prediction[:, folds[k]]
            if tuned is not None:
                tuned[k] = prediction[k]
        if not improving.any():
            break
    return Candidate(held_out, forest.deliver(round(lengths.mean())) if task.paired else None, tuned)


def _attention(relevance: np.ndarray, alone: bool) -> np.ndarray:
    """(models, covariates): the factor on the gain of a split on each covariate."""
    if not alone:
        relevance = np.broadcast_to(relevance.mean(axis=0), relevance.shape)
    rank = np.argsort(np.argsort(-relevance, axis=1, kind="stable"), axis=1, kind="stable")
    if not alone:
        return (rank < MOST_COVARIATES).astype(float)
    return np.where((rank < LEAST_COVARIATES) | (relevance > RELEVANT), np.maximum(relevance, 0.05) ** 0.6, 0)


class _Forest:
    """One booster a model, grown on demand, and what their trees add on held-out rows."""

    def __init__(self, task: Task, start: Start, attention: np.ndarray) -> None:
        self.task, self.start, self.added = task, start, task.blank()
        self._covariates = tuple(np.flatnonzero(attention.any(axis=0)).tolist())
        self._attention = attention[:, self._covariates].round(2)
        self._boosters: dict[int, lightgbm.Booster] = {}
        sample, levels = task.subsample, task.features.basis.levels
        self._settings: dict[str, Any] = {
            "objective": "binary" if task.binary else "l2",
            "metric": "none",
            "learning_rate": 0.25,
            "num_leaves": int(np.clip(np.sqrt(len(sample.rows)) / 16, 4, 12)) + 2 * (not task.paired),
            "min_data_in_leaf": int(max(10, np.sqrt(len(sample.rows)))),
            "lambda_l2": 1.0,
            "deterministic": True,
            "force_col_wise": True,
            "num_threads": 1,
            "seed": task.seed,
            "verbosity": -1,
        }
        # The inputs are bins already. A small table of every bin spares LightGBM the search for them.
        counts = np.array([task.features.basis.bins(j) for j in self._covariates])
        binning = {"max_bin": int(counts.max()) + 2, "min_data_in_bin": 1, "feature_pre_filter": False}
        shared: dict[str, Any] = {
            "categorical_feature": [i for i, j in enumerate(self._covariates) if levels[j]],
            "params": self._settings | binning | {"enable_bundle": False, "is_enable_sparse": False},
        }
        every_bin = lightgbm.Dataset((np.arange(counts.max())[:, None] % counts).astype(np.float32), **shared)
        inputs = sample.features.tree_input(self._covariates)
        self._binned = lightgbm.Dataset(inputs, sample.target, every_bin, sample.weight, **shared).construct()

    def _grow(self, model: int, trees: int) -> lightgbm.Booster:
        _silence()
        if model not in self._boosters:
            rows = np.flatnonzero(self.task.subsample.trains[model])
            subset = self._binned.subset(rows.tolist()).construct()
            subset.set_field("init_score", self.start.in_training[model, rows].astype(float))
            settings = self._settings | {"feature_contri": self._attention[model].tolist()}
            self._boosters[model] = lightgbm.Booster(settings, subset)
        booster = self._boosters[model]
        for _ in range(trees - booster.current_iteration()):
            if booster.update():  # true once no split is left
                break
        return booster

    def advance(self, model: int, trees: int) -> None:
        done = self._boosters[model].current_iteration() if model in self._boosters else 0
        booster, folds = self._grow(model, trees), list(self.task.folds)
        if booster.current_iteration() > done:
            for view, fold in np.argwhere(self.task.model_of == model):
                inputs = self.task.features.take(folds[fold]).tree_input(self._covariates)
                self.added[view, folds[fold]] += booster.predict(
                    inputs, start_iteration=done, raw_score=True, num_threads=1
                )

    def deliver(self, trees: int) -> Model:
        if not trees:
            return self.start.model
        text = self._grow(len(self.task.left_out) - 1, trees).model_to_string()
        return Model.mix(
            [self.start.model, Model(trees=((1.0, from_lightgbm(text, self._covariates)),))], [1, 1]
        )


def _silence() -> None:
    """LightGBM logs to standard output. Each thread has its own verbosity, set when parameters are parsed."""
    lightgbm.Dataset(np.zeros((1, 1)), params={"verbosity": -1, "num_threads": 1}).construct()


def _errors(task: Task, prediction: np.ndarray) -> np.ndarray:
    """(folds, views): squared error."""
    return np.array(
        [(prediction[:, fold] - task.target[fold]) ** 2 @ task.weight[fold] for fold in task.folds]
    )


def _elsewhere(task: Task, errors: np.ndarray) -> np.ndarray:
    """For each fold, the error on all the others."""
    return np.array([np.delete(errors[:, task.view(k)], k).sum() for k in range(len(errors))])
