"""A rule applied out of fold: each fold is cut on its own held-out ranking, at one refined capacity."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from ivrules.estimation.knapsack import Cut, Knapsack
from ivrules.estimation.problems import Known, Problem, Spend
from ivrules.estimation.split import Split

PAIR_ROWS = 20_000  # enough to place the cut of a ranking that only serves the variance

# (held-out regressions, the study's rows that they are for) -> those people's benefit and cost
Appraise = Callable[[Known, np.ndarray], Spend]


class Ranking:
    """One split's held-out benefits and costs for a problem, ready to be cut at any budget."""

    def __init__(self, split: Split, problem: Problem, appraise: Appraise, price: np.ndarray | None) -> None:
        self.split, self.problem, self.appraise, self.folds = split, problem, appraise, list(split.folds)
        self.cost_score, self.anyway_score = problem.spend_scores(
            split.records, split.nuisances, 1.0 if price is None else price[split.rows]
        )
        own = [self._view(k, k) for k in range(len(self.folds))]
        self.benefit, self.cost = (np.concatenate(parts) for parts in zip(*own, strict=True))
        weight = split.records.weight
        self.knapsacks = [Knapsack(self.benefit[f], self.cost[f], weight[f]) for f in self.folds]
        self.fold_shares = np.array([weight[fold].sum() for fold in self.folds]) / weight.sum()
        self.anyway = split.records.mean(self.anyway_score)

    def _view(self, fold: int, also_left_out: int) -> Spend:
        rows = self.folds[fold]
        known = {name: fit.held_out[also_left_out, rows] for name, fit in self.split.rankers.items()}
        return self.appraise(known, self.split.rows[rows])

    @cached_property
    def pairs(self) -> dict[tuple[int, int], tuple[np.ndarray, np.ndarray, Knapsack]]:
        """(k, j): fold k's benefit, cost and knapsack under the models that also left out fold j."""
        pairs = {}
        for k, j in np.argwhere(~np.eye(len(self.folds), dtype=bool)).tolist():
            benefit, cost = self._view(k, j)
            some = slice(None, None, 1 + len(benefit) // PAIR_ROWS)
            weight = self.split.records.weight[self.folds[k]]
            pairs[k, j] = benefit, cost, Knapsack(benefit[some], cost[some], weight[some])
        return pairs

    @cached_property
    def _error_paths(self) -> list[np.ndarray]:
        error = self.cost_score - self.cost
        return [sack.path(error[fold]) for sack, fold in zip(self.knapsacks, self.folds, strict=True)]

    def _underprediction(self, capacities: np.ndarray) -> np.ndarray:
        """mean(d·(C - c)), where the folds' predicted costs fill each capacity."""
        paths = zip(self.fold_shares, self.knapsacks, self._error_paths, strict=True)
        return np.sum(
            [share * np.interp(capacities, sack.spend, path) for share, sack, path in paths], axis=0
        )

    @property
    def feasible(self) -> tuple[float, float]:
        """The least and the most that any rule could spend."""
        mean = self.split.records.mean
        return self.anyway + mean(self.cost_score * (self.cost < 0)), self.anyway + mean(
            self.cost_score * (self.cost > 0)
        )

    def refined_capacity(self, budget: float) -> float:
        """The slides' k_n, less what is spent anyway: of the roots of mean(S + d·C) = κ, the nearest to κ."""
        start = budget - self.anyway
        if self.problem.counts == "encouraged" or np.isinf(budget) or start == 0:
            return start
        reach = 2 * max(np.abs(path).max() for path in self._error_paths) + 1e-9 * abs(start)
        low, high = start - reach, start + reach
        for _ in range(4):
            grid = np.linspace(low, high, 257)
            excess = grid + self._underprediction(grid) - start
            crossings = np.flatnonzero(np.diff(excess > 0))
            if not len(crossings):  # the bracket has shrunk to rounding
                return float(low)
            nearest = crossings[np.abs(grid[crossings] - start).argmin()]
            low, high = grid[nearest : nearest + 2]
        return float(low + (high - low) * excess[nearest] / (excess[nearest] - excess[nearest + 1]))

    def allocate(self, budget: float) -> "Allocation":
        capacity = self.refined_capacity(budget)
        cuts = [sack.cut(capacity) for sack in self.knapsacks]
        chosen = [cut.decide(self.benefit[f], self.cost[f]) for cut, f in zip(cuts, self.folds, strict=True)]
        return Allocation(self, budget, capacity, cuts, np.concatenate(chosen))


@dataclass(frozen=True)
class Allocation:
    ranking: Ranking
    budget: float
    capacity: float
    cuts: list[Cut]
    chosen: np.ndarray

    @property
    def binds(self) -> np.ndarray:
        """By fold."""
        return np.array([cut.threshold > 0 for cut in self.cuts])

    def without(self, fold: int, also_left_out: int) -> Spend:
        """Whom this fold would choose, and at what cost, had another fold's data not been seen."""
        benefit, cost, knapsack = self.ranking.pairs[fold, also_left_out]
        return knapsack.cut(self.capacity).decide(benefit, cost), cost
