"""One regression to cross-fit, and the shape in which every learner answers it."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from itertools import combinations, pairwise

import numpy as np

from ivrules.learners.features import Features
from ivrules.learners.model import Model
from ivrules.learners.terms import Terms
from ivrules.parallel import Threads

BLOCK = 8192  # rows whose design matrix is held at once
ALL_ROWS_UP_TO = 40_000  # beyond it, iterative learners train on sqrt(this * rows) rows


@dataclass(frozen=True)
class Folds:
    """Rows are sorted by fold and, within a fold, by cluster."""

    edges: np.ndarray  # (folds + 1,)
    clusters: np.ndarray | None = None

    def __len__(self) -> int:
        return len(self.edges) - 1

    def __iter__(self) -> Iterator[slice]:
        return (slice(start, stop) for start, stop in pairwise(self.edges.tolist()))

    def blocks(self) -> list[tuple[int, slice]]:
        return [
            (k, slice(start, min(start + BLOCK, fold.stop)))
            for k, fold in enumerate(self)
            for start in range(fold.start, fold.stop, BLOCK)
        ]

    def spread(self, by_fold: np.ndarray) -> np.ndarray:
        """One value a fold, as one value a row."""
        return np.repeat(by_fold, np.diff(self.edges))


@dataclass(frozen=True)
class Task:
    """Regress `target` on `features`. Rows of weight 0 are predicted but not learned from.

    A plain task fits a model without each fold. A `paired` task also fits one without each pair of
    folds, and one on all rows to deliver. A `companion` is a related target with less noise: the terms
    that predict it are given a better chance. A `faint` target has little signal beside its noise, as an
    effect has.
    """

    features: Features
    terms: Terms
    folds: Folds
    target: np.ndarray
    weight: np.ndarray
    binary: bool
    paired: bool
    seed: int
    threads: Threads
    companion: np.ndarray | None = None
    faint: bool = False

    @cached_property
    def left_out(self) -> list[tuple[int, ...]]:
        folds = range(len(self.folds))
        return [(k,) for k in folds] + ([*combinations(folds, 2), ()] if self.paired else [])

    @cached_property
    def trains_on(self) -> np.ndarray:
        """(models, folds): 1 where the model learns from the fold."""
        return np.array([[k not in out for k in range(len(self.folds))] for out in self.left_out], float)

    @cached_property
    def model_of(self) -> np.ndarray:
        """(views, folds): the model whose predictions fill each part of a held-out array."""
        folds = range(len(self.folds))
        if not self.paired:
            return np.array([folds])
        return np.array([[self.left_out.index(tuple(sorted({j, k}))) for k in folds] for j in folds])

    def view(self, fold: int) -> int:
        """The view in which the other folds judge the learners on behalf of `fold`."""
        return fold if self.paired else 0

    @cached_property
    def means(self) -> np.ndarray:
        """(models,): the target's mean over each model's training rows."""
        total, weight = (
            self.trains_on @ np.array([values[fold].sum() for fold in self.folds])
            for values in (self.weight * self.target, self.weight)
        )
        return np.divide(total, weight, out=np.zeros(len(total)), where=weight > 0)

    @cached_property
    def mean_candidate(self) -> "Candidate":
        held_out = np.array([self.folds.spread(self.means[models]) for models in self.model_of], np.float32)
        return Candidate(held_out, Model(float(self.means[-1])))

    @cached_property
    def subsample(self) -> "Subsample":
        rows = np.flatnonzero(self.weight)
        if len(rows) > ALL_ROWS_UP_TO:
            share = np.sqrt(ALL_ROWS_UP_TO / len(rows))
            rows = rows[np.random.default_rng(self.seed).random(len(rows)) < share]
        folds = Folds(np.searchsorted(rows, self.folds.edges))
        trains = (self.trains_on > 0)[:, folds.spread(np.arange(len(folds)))]
        target, weight = (values[rows].astype(np.float32) for values in (self.target, self.weight))
        return Subsample(rows, self.features.take(rows), folds, target, weight, trains)

    def blank(self) -> np.ndarray:
        return np.zeros((len(self.model_of), self.features.rows), np.float32)


@dataclass(frozen=True)
class Subsample:
    """The rows on which iterative learners train."""

    rows: np.ndarray
    features: Features
    folds: Folds
    target: np.ndarray
    weight: np.ndarray
    trains: np.ndarray  # (models, rows), boolean


@dataclass(frozen=True)
class Candidate:
    """A learner's predictions, of shape (views, rows). No row's fold was in its model's training.

    A plain task has one view. In a paired task's view j, fold j is left out as well.
    """

    held_out: np.ndarray
    delivered: Model | None = None
    # Where a learner tunes itself by fold, `view(k)` of this holds the other folds under k's setting.
    tuned_for_fold: np.ndarray | None = None
