"""Gradient boosting from the linear learners' fit, with each fold's length chosen on the other folds."""

from typing import Any

import lightgbm
import numpy as np
from scipy.special import expit

from ivrules.learners.linear import LinearFits
from ivrules.learners.model import Model, Trees
from ivrules.learners.task import Candidate, Task

CHECKPOINTS = (3, 8, 18, 40, 90, 200)
SETTINGS = {"learning_rate": 0.15, "num_leaves": 6}


def _settings(task: Task) -> dict[str, Any]:
    rows = task.subsample.features.rows
    return {
        "objective": "binary" if task.binary else "l2",
        "metric": "none",
        "min_data_in_leaf": int(max(10, np.sqrt(rows))),
        "lambda_l2": 1.0,
        "min_data_in_bin": 1,
        "feature_pre_filter": False,
        "enable_bundle": False,
        "is_enable_sparse": False,
        "deterministic": True,
        "force_col_wise": True,
        "num_threads": 1,
        "seed": task.seed,
        "verbosity": -1,
        **SETTINGS,
    }


def fit_boosting(task: Task, linear: LinearFits) -> Candidate:
    sample, settings, folds = task.subsample, _settings(task), list(task.folds)
    text = [j for j, levels in enumerate(task.features.basis.levels) if levels]
    binned = lightgbm.Dataset(
        sample.features.tree_input,
        sample.target,
        weight=sample.weight,
        categorical_feature=text,
        params=settings,
    ).construct()

    def begin(model: int) -> lightgbm.Booster:
        rows = np.flatnonzero(sample.trains[model])
        subset = binned.subset(rows.tolist()).construct()
        return lightgbm.Booster(settings, subset.set_init_score(linear.start_in_training[model, rows]))

    size = 2 if task.paired else 1
    models = [model for model, out in enumerate(task.left_out) if len(out) == size]
    boosters = dict(zip(models, task.threads.map(begin, models), strict=True))
    added, inputs = task.blank(), task.features.tree_input

    def advance(model: int) -> None:
        booster, done = boosters[model], boosters[model].current_iteration()
        _grow(booster, checkpoint - done)
        if booster.current_iteration() > done:
            for view, fold in np.argwhere(task.model_of == model):
                added[view, folds[fold]] += booster.predict(
                    inputs[folds[fold]], start_iteration=done, raw_score=True, num_threads=1
                )

    held_out, tuned = task.blank(), task.blank() if task.paired else None
    best, rounds = np.full(len(folds), np.inf), np.zeros(len(folds), int)
    improving, current = np.ones(len(folds), bool), linear.start
    for checkpoint in (0, *CHECKPOINTS):
        if checkpoint:
            task.threads.map(advance, models)
            for k, fold in enumerate(folds if task.paired else []):
                added[k, fold] = np.delete(added[:, fold], k, axis=0).mean(axis=0)
            current = linear.start + added
        prediction = expit(current) if task.binary else current
        losses = _losses_elsewhere(task, prediction)
        improving &= losses < best
        for k in np.flatnonzero(improving):
            best[k], rounds[k], held_out[:, folds[k]] = losses[k], checkpoint, prediction[:, folds[k]]
            if tuned is not None:
                tuned[k] = prediction[k]
        if not improving.any():
            break

    delivered = linear.start_model
    if delivered is not None and (length := round(rounds.mean())):
        booster = begin(len(task.left_out) - 1)
        _grow(booster, length)
        delivered = Model.mix([delivered, Model(trees=((1.0, Trees(booster.model_to_string())),))], [1, 1])
    return Candidate(held_out, delivered, tuned)


def _grow(booster: lightgbm.Booster, trees: int) -> None:
    for _ in range(trees):
        if booster.update():  # true once no split is left
            break


def _losses_elsewhere(task: Task, prediction: np.ndarray) -> np.ndarray:
    """For each fold, the squared error on all the others."""
    errors = np.array([(prediction[:, f] - task.target[f]) ** 2 @ task.weight[f] for f in task.folds])
    return np.array([np.delete(errors[:, task.view(k)], k).sum() for k in range(len(errors))])
