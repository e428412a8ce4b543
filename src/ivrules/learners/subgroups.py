"""A sum of a few subgroups' effects, each averaged over where its borders may lie.

A term is the product of two covariates' factors: a constant, the value, or being on one side of a cut.
A tree commits to one noisy cut; here every term is weighted by its posterior probability, as in the "sum
of single effects" of Wang, Sarkar, Carbonetto and Stephens. All terms are scored from two-way tables.
"""

from itertools import combinations

import numpy as np

from ivrules.learners.features import CELLS, Features
from ivrules.learners.linear import LinearFits
from ivrules.learners.model import Model
from ivrules.learners.task import Candidate, Task

COVARIATES, EFFECTS, SWEEPS = 4, 4, 2
SLAB = 25.0  # an effect's prior variance, in squared standard errors
ALONE, STRAIGHT = 0.6, 0.3  # the prior chance that a term has one covariate, and that a factor is a value
HINTED = 0.5  # the share of the prior that goes to the terms that predict the companion
LEAST_SPREAD = 0.01  # a term's variance; a smaller subgroup would be a few outliers


def fit_subgroups(task: Task, linear: LinearFits) -> Candidate:
    sample, held_out = task.subsample, task.blank()
    usable = np.flatnonzero(np.array(task.features.basis.levels) <= CELLS)
    if not len(usable):
        return task.mean_candidate
    ranked = usable[np.argsort(-linear.relevance[:, usable], axis=1, kind="stable")[:, :COVARIATES]]
    factors = {j: _factors(sample.features, j) for j in np.unique(ranked).tolist()}
    folds = list(task.folds)

    def run(model: int) -> Model:
        chosen = {j: factors[j] for j in sorted(ranked[model].tolist())}
        search = _Search(task, model, chosen, np.maximum(linear.relevance[model], 0.05))
        rows, prior = sample.rows[sample.trains[model]], search.prior
        if task.companion is not None:
            hint = search.fit(task.companion[rows], linear.noise[0, model], prior)[1]
            prior = (1 - HINTED) * prior + HINTED * hint / max(hint.sum(), 1)
        fitted = search.fit(task.target[rows], linear.noise[-1, model], prior)[0]
        for view, k in np.argwhere(task.model_of == model):
            held_out[view, folds[k]] = fitted.predict(task.features.take(folds[k]))
        return fitted

    models = task.threads.map(run, range(len(task.left_out)))
    return Candidate(held_out, models[-1])


def _factors(features: Features, covariate: int) -> tuple[np.ndarray, np.ndarray]:
    """(factors, cells): each one's value, the constant first. Also the others' prior chances."""
    cells = features.cells(covariate)
    counts, line = np.bincount(cells, minlength=CELLS + 1), np.zeros(CELLS + 1)
    sides = np.eye(CELLS + 1)[:CELLS]  # each level of a text covariate
    for column, values in zip(features.basis.columns, features.linear, strict=True):
        if (column.covariate, column.kind) == (covariate, "value"):
            line = np.bincount(cells, values, CELLS + 1) / np.maximum(counts, 1)
            sides = np.tri(CELLS, CELLS + 1)  # up to each cell; the last of these is "not missing"
    distinct = (counts[:CELLS] > 0) & (sides @ counts < len(cells))
    cuts = (1 - STRAIGHT) * distinct / max(2 * distinct.sum(), 1)
    return np.vstack([np.ones(CELLS + 1), line, sides, 1 - sides]), np.r_[STRAIGHT, cuts, cuts]


def _prior(chances: np.ndarray, relevance: np.ndarray) -> np.ndarray:
    """(pairs, factors, factors), from (2, pairs, factors - 1) chances and (2, pairs) relevance."""
    both, alone = relevance.prod(axis=0), ALONE * chances * relevance[..., None] / relevance.sum()
    prior = np.zeros((len(both), chances.shape[2] + 1, chances.shape[2] + 1))
    prior[:, 1:, 1:] = np.einsum("p,pa,pb->pab", (1 - ALONE) * both / both.sum(), *chances)
    prior[:, 1:, 0], prior[:, 0, 1:] = alone
    return prior


class _Search:
    """One model's terms, on its training rows."""

    def __init__(
        self, task: Task, model: int, factors: dict[int, tuple[np.ndarray, np.ndarray]], relevance: np.ndarray
    ) -> None:
        sample, rows = task.subsample, task.subsample.trains[model]
        self.pairs = list(combinations(factors, 2)) or [(j, j) for j in factors]
        ends = np.array(self.pairs).T
        cells = {j: sample.features.cells(j)[rows] for j in factors}
        self.keys = [cells[j] * (CELLS + 1) + cells[k] for j, k in self.pairs]
        self.weight = sample.weight[rows].astype(float)
        self.total = self.weight.sum()
        self.first, self.second = first, second = np.array([[factors[j][0] for j in end] for end in ends])
        shares = self._tabulate(self.weight) / self.total
        spread = first**2 @ shares @ second.mT**2 - (first @ shares @ second.mT) ** 2
        chances = np.array([[factors[j][1] for j in end] for end in ends])
        self.prior = _prior(chances, relevance[ends]) * (spread > LEAST_SPREAD)
        self.slope = SLAB / (1 + SLAB) / (self.total * np.maximum(spread, LEAST_SPREAD))  # per unit of score

    def _tabulate(self, values: np.ndarray) -> np.ndarray:
        sums = [np.bincount(key, values, (CELLS + 1) ** 2) for key in self.keys]
        return np.reshape(sums, (-1, CELLS + 1, CELLS + 1))

    def fit(self, target: np.ndarray, noise: np.ndarray, prior: np.ndarray) -> tuple[Model, np.ndarray]:
        """Refit each effect in turn to what the others leave. Also returns each term's posterior chance."""
        sharpness = (prior > 0) * self.slope / (2 * noise[self.pairs].max(axis=1)[:, None, None])
        residual, fitted = target.astype(float), np.zeros((EFFECTS, len(target)))
        tables, chances = (
            np.zeros((EFFECTS, len(prior), CELLS + 1, CELLS + 1)),
            np.zeros((EFFECTS, *prior.shape)),
        )
        for effect in list(range(EFFECTS)) * SWEEPS:
            residual += fitted[effect]
            weighted = self.weight * residual
            score = (
                self.first
                @ self._tabulate(weighted - self.weight * (weighted.sum() / self.total))
                @ self.second.mT
            )
            evidence = sharpness * score**2
            top = evidence.max()
            odds = prior * np.exp(np.maximum(evidence - top, -200))
            chances[effect] = odds / (odds.sum() + np.sqrt(1 + SLAB) * np.exp(-top))  # against no effect
            tables[effect] = self.first.mT @ (chances[effect] * self.slope * score) @ self.second
            fitted[effect] = sum(
                table.take(key) for table, key in zip(tables[effect], self.keys, strict=True)
            )
            residual -= fitted[effect]
        grids = dict(zip(self.pairs, tables.sum(axis=0), strict=True))
        return Model(float(np.average(residual, weights=self.weight)), grids=grids), chances.sum(axis=0)
