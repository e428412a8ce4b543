"""A rule applied out of fold: each fold is priced on its own held-out menu, at one refined capacity."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import cached_property, partial
from itertools import permutations

import numpy as np
from scipy.optimize import brentq

from ivrules.allocation.prices import Prices
from ivrules.allocation.solver import Solver
from ivrules.learners.super_learner import Regression
from ivrules.learners.task import Folds
from ivrules.nuisance.folds import probe
from ivrules.nuisance.split import Split
from ivrules.scores.counting import Predictions
from ivrules.scores.menu import Menu
from ivrules.scores.problem import Spending

MOST_ROUNDS = 20  # of refining each capacity in turn

# From held-out predictions, and the study's rows that they are for
MakeMenu = Callable[[Predictions, np.ndarray], Menu]


@dataclass(frozen=True, eq=False)
class HeldOut:
    """One split's menus, each from models that never saw its fold, ready for any budgets."""

    split: Split
    rankers: Mapping[str, Regression]
    make_menu: MakeMenu
    spending: Spending
    least: float = 0.0  # the benefit per cost below which no one is chosen

    def _solver(self, rows: np.ndarray | slice, also_left_out: int) -> Solver:
        predictions = {name: fit.held_out[also_left_out, rows] for name, fit in self.rankers.items()}
        return Solver(
            self.make_menu(predictions, self.split.rows[rows]), self.split.records.weight[rows], self.least
        )

    @cached_property
    def solvers(self) -> list[Solver]:
        return [self._solver(fold, k) for k, fold in enumerate(self.split.folds)]

    @cached_property
    def probed(self) -> tuple[np.ndarray | slice, Folds]:
        return probe(self.split.records, self.split.folds)

    @cached_property
    def pairs(self) -> dict[tuple[int, int], Solver]:
        """(k, j): fold k's probed people, under the models that also left out fold j."""
        rows, folds = np.arange(len(self.split.rows))[self.probed[0]], list(self.probed[1])
        return {(k, j): self._solver(rows[folds[k]], j) for k, j in permutations(range(len(folds)), 2)}

    @cached_property
    def menu(self) -> Menu:
        return Menu.joined([solver.menu for solver in self.solvers])

    @cached_property
    def anyway(self) -> np.ndarray:
        """By limit."""
        return np.array([self.split.records.mean(each) for each in self.spending.anyway.T])

    @cached_property
    def feasible(self) -> tuple[float, float]:
        """The least and the most that any rule could spend of the first limit."""
        cost, ends = self.menu.cost[:, :, 0], []
        for signed in (-cost, cost):
            extreme = (signed > 0) & (np.arange(cost.shape[1]) == signed.argmax(axis=1)[:, None])
            ends.append(self.split.records.mean(self.spending.under(extreme)))
        return ends[0], ends[1]

    @cached_property
    def _errors(self) -> dict[int, list[tuple[float, Callable[[np.ndarray], float]]]]:
        """By limit whose cost is estimated: each fold's share, and its mean(d·(C - c)) at any capacities."""
        error, weight = self.spending.cost - self.menu.cost, self.split.records.weight
        return {
            limit: [
                (weight[fold].sum() / weight.sum(), solver.mean_at(error[fold, :, limit]))
                for solver, fold in zip(self.solvers, self.split.folds, strict=True)
            ]
            for limit in np.flatnonzero(error.any(axis=(0, 1))).tolist()
        }

    def refined_capacity(self, bounds: np.ndarray) -> np.ndarray:
        """For each limit, the predicted spend at which mean(S + d·C) = κ. Unused capacity counts as spent."""
        room = bounds - self.anyway
        capacity = room.copy()

        def excess(limit: int, trial: float) -> float:
            capacity[limit] = trial
            return trial - room[limit] + sum(share * error(capacity) for share, error in self._errors[limit])

        estimated = [limit for limit in self._errors if np.isfinite(room[limit]) and room[limit]]
        for _ in range(MOST_ROUNDS if len(estimated) > 1 else 1):
            before = capacity.copy()
            for limit in estimated:
                capacity[limit] = _nearest_root(partial(excess, limit), room[limit])
            if np.allclose(capacity, before, rtol=1e-6, atol=0):
                break
        return capacity

    def allocate(self, bounds: np.ndarray) -> "Allocation":
        capacity = self.refined_capacity(bounds)
        prices = [solver.prices(capacity) for solver in self.solvers]
        chance = [solver.decide(each) for solver, each in zip(self.solvers, prices, strict=True)]
        return Allocation(self, bounds, capacity, prices, np.concatenate(chance))


def _nearest_root(function: Callable[[float], float], start: float) -> float:
    """Of a function that differs from x - start by a bounded amount, so that it has one."""
    at_start = function(start)
    reach = abs(at_start) / 8
    while abs(at_start) > 1e-14 * abs(start):
        for end in (start - np.sign(at_start) * reach, start + np.sign(at_start) * reach):
            if np.sign(function(end)) != np.sign(at_start):
                return float(brentq(function, start, end, xtol=1e-13 * (abs(start) + reach)))
        reach *= 2
    return start


@dataclass(frozen=True)
class Allocation:
    held_out: HeldOut
    bounds: np.ndarray  # κ, by limit
    capacity: np.ndarray
    prices: list[Prices]  # by fold
    chance: np.ndarray  # (people, options)

    @property
    def price(self) -> np.ndarray:
        """(folds, limits)"""
        return np.array([prices.price for prices in self.prices])

    @property
    def binds(self) -> np.ndarray:
        """(folds, limits)"""
        return self.price > self.held_out.least * (np.arange(len(self.bounds)) == 0)

    def changes(self) -> np.ndarray:
        """(folds, probed people, options): the chances, less those had this other fold not been seen."""
        chance, folds = self.chance[self.held_out.probed[0]], list(self.held_out.probed[1])
        changes = np.zeros((len(folds), *chance.shape))
        for (k, j), solver in self.held_out.pairs.items():
            changes[j, folds[k]] = chance[folds[k]] - solver.decide(solver.prices(self.capacity))
        return changes
