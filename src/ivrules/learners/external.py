"""Users' own learners, with scikit-learn's `fit` and `predict` or `predict_proba`."""

import copy
import inspect
from typing import Any

import numpy as np

from ivrules.errors import IVRulesError
from ivrules.learners.model import Model
from ivrules.learners.task import Candidate, Task
from ivrules.process import keeping_filters


def is_classifier(estimator: Any) -> bool:
    return hasattr(estimator, "predict_proba") or type(estimator).__name__.endswith(("Classifier", "SVC"))


def fit_external(task: Task, estimator: Any) -> Candidate:
    inputs, folds = task.features.plain, list(task.folds)
    assert inputs is not None
    fold_of = task.folds.spread(np.arange(len(folds)))
    held_out = task.blank()

    def run(model: int) -> Model:
        rows = np.flatnonzero(task.trains_on[model, fold_of] * task.weight)
        constant = not len(rows) or np.ptp(task.target[rows]) == 0
        fitted = None if constant else _fit(estimator, inputs[rows], task, rows)
        for view, k in np.argwhere(task.model_of == model):
            held_out[view, folds[k]] = task.means[model] if constant else _predict(fitted, inputs[folds[k]])
        return Model(task.means[model]) if constant else Model(estimators=((1.0, fitted),))

    name = type(estimator).__name__
    try:
        with keeping_filters:
            models = task.threads.map(run, range(len(task.left_out)))
    except Exception as error:
        raise IVRulesError(f"The learner {name} failed: {error}. Fix it, or leave it out.") from error
    if not np.isfinite(held_out).all():
        raise IVRulesError(f"The learner {name} predicted NaN or infinity. Fix it, or leave it out.")
    return Candidate(held_out, models[-1] if task.paired else None)


def _fit(template: Any, inputs: np.ndarray, task: Task, rows: np.ndarray) -> Any:
    estimator = copy.deepcopy(template)
    if hasattr(estimator, "get_params"):
        unseeded = [k for k, v in estimator.get_params().items() if k.endswith("random_state") and v is None]
        estimator.set_params(**dict.fromkeys(unseeded, task.seed))
        for part in (estimator, *estimator.get_params().values()):
            if _is_talkative_lightgbm(part):
                part.set_params(verbose=-1)
    target, weight = task.target[rows], task.weight[rows] / task.weight[rows].mean()
    step, last = estimator.steps[-1] if hasattr(estimator, "steps") else (None, estimator)
    if np.ptp(weight) < 1e-12:
        estimator.fit(inputs, target)
    elif "sample_weight" in inspect.signature(last.fit).parameters:
        estimator.fit(inputs, target, **{f"{step}__sample_weight" if step else "sample_weight": weight})
    else:  # draw rows in proportion to their weights instead
        drawn = np.random.default_rng(task.seed).choice(len(rows), len(rows), p=weight / weight.sum())
        estimator.fit(inputs[drawn], target[drawn])
    return estimator


def _is_talkative_lightgbm(part: Any) -> bool:
    """Whether it would log to standard output without having been asked to."""
    lightgbm = any(kind.__name__ == "LGBMModel" for kind in type(part).__mro__)
    return lightgbm and not {"verbose", "verbosity"} & part.get_params().keys()


def _predict(estimator: Any, inputs: np.ndarray) -> np.ndarray:
    if hasattr(estimator, "predict_proba"):
        return estimator.predict_proba(inputs)[:, 1]
    return np.ravel(estimator.predict(inputs))
