"""Runs one split's regressions, and remembers the learners' weights."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from ivrules.learners.catalogue import Library
from ivrules.learners.inputs import Inputs
from ivrules.learners.super_learner import Regression, super_learn
from ivrules.learners.task import Folds, Task
from ivrules.parallel import Threads

SHARE_FOLDS_FROM = 100_000  # rows; below it, threads take whole regressions, which costs less to arrange


@dataclass(frozen=True)
class Request:
    library: str
    inputs: Inputs
    target: np.ndarray
    weight: np.ndarray
    binary: bool = False
    paired: bool = False
    companion: np.ndarray | None = None
    faint: bool = False


@dataclass
class Regressions:
    folds: Folds
    libraries: Mapping[str, Library]
    seed: int
    threads: Threads
    on_done: Callable[[str], Any] | None = None
    weights: dict[str, dict[str, float]] = field(default_factory=dict)

    def task(self, request: Request, threads: Threads) -> Task:
        inputs, weight = request.inputs, request.weight / request.weight[request.weight > 0].mean()
        return Task(
            inputs.features, inputs.terms, self.folds, request.target, weight, request.binary, request.paired,
            self.seed, threads, request.companion, request.faint,
        )  # fmt: skip

    @property
    def inner(self) -> Threads:
        """The threads that share one regression's folds."""
        return self.threads if self.folds.edges[-1] >= SHARE_FOLDS_FROM else Threads()

    def run(self, requests: Mapping[str, Request]) -> dict[str, Regression]:
        inner = self.inner
        outer = self.threads if inner.count == 1 else Threads()

        def fit(name: str) -> Regression:
            regression = super_learn(self.task(requests[name], inner), self.libraries[requests[name].library])
            if self.on_done:
                self.on_done(name)
            return regression

        fitted = dict(zip(requests, outer.map(fit, list(requests)), strict=True))
        self.weights |= {name: regression.weights for name, regression in fitted.items()}
        return fitted


def out_of_fold(regression: Regression, folds: Folds) -> np.ndarray:
    """Each person's prediction from the model that left out only their fold."""
    views = regression.held_out
    return np.concatenate([views[min(k, len(views) - 1), fold] for k, fold in enumerate(folds)], dtype=float)
