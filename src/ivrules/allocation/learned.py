"""A rule learned from a fit: the version to deliver, and the held-out versions that estimate its gain."""

from dataclasses import dataclass, replace
from functools import cached_property, partial

import numpy as np

from ivrules.allocation.held_out import Allocation, HeldOut, MakeMenu
from ivrules.allocation.prices import Prices
from ivrules.allocation.solver import Solver
from ivrules.allocation.thresholds import public_threshold
from ivrules.allocation.tree import Node, grow
from ivrules.nuisance.strength import ComplianceFloor
from ivrules.scores.counting import Predictions
from ivrules.scores.crossfit import CrossFit
from ivrules.scores.menu import Menu, per_person
from ivrules.scores.problem import CostColumns, Problem
from ivrules.scores.rankers import Rankers

EVERYONE = slice(None)


@dataclass(frozen=True)
class Delivered:
    prices: Prices
    chance: np.ndarray  # (the study's people, options)
    spend: float  # of the first budget


@dataclass(frozen=True, eq=False)
class Learned:
    fit: CrossFit
    problem: Problem
    rankers: Rankers
    costs: CostColumns
    least: float = 0.0  # the problem's min_benefit, in the rescaled outcome's units
    depth: int | None = None  # of a tree

    # Out of fold

    @cached_property
    def held_out(self) -> list[HeldOut]:
        """By split. A fold's tree imitates the fold's own menu, so it too never saw the fold's outcomes."""
        found = []
        for i, split in enumerate(self.fit.splits):
            flexible, spending = (
                partial(self._flexible, split.floor),
                self.problem.spending(split, self.costs),
            )
            each = HeldOut(split, self.rankers.of_split(i), flexible, spending, self.least)
            if self.depth is not None:
                capacity = each.refined_capacity(self.problem.bounds)
                each = replace(each, make_menu=partial(self._leaves, flexible, capacity))
            found.append(each)
        return found

    @cached_property
    def allocations(self) -> list[Allocation]:
        return [each.allocate(self.problem.bounds) for each in self.held_out]

    @property
    def feasible(self) -> tuple[float, float]:
        """The least and the most of the first budget that a rule could spend."""
        least, most = np.mean([each.feasible for each in self.held_out], axis=0)
        return float(least), float(most)

    # As delivered

    @property
    def tree(self) -> Node | None:
        return self._as_delivered[0]

    @property
    def solver(self) -> Solver:
        """Of the delivered menu, for the study's own people."""
        return self._as_delivered[1]

    def deliver(self) -> Delivered:
        """Price the delivered menu on itself, at the capacity that the held-out scores refined."""
        prices, menu = self.solver.prices(self._capacity), self.solver.menu
        if self.tree is None and prices.price[0] > self.least:
            prices = public_threshold(prices, menu, self.rankers.covariates.basis)
        chance = self.solver.decide(prices)
        spend = self.fit.plan.records.mean(per_person(chance, menu.cost[:, :, 0]))
        if not self.problem.budget.counting.exact:
            spend += float(np.mean([_unpredicted_spend(each) for each in self.allocations]))
        return Delivered(prices, chance, spend)

    @cached_property
    def _capacity(self) -> np.ndarray:
        if all(budget.counting.exact for budget in self.problem.budgets):
            return self.problem.bounds
        return np.mean([each.capacity for each in self.allocations], axis=0)

    @cached_property
    def _as_delivered(self) -> tuple[Node | None, Solver]:
        tree, menu = None, self._flexible(self.fit.floor, self.rankers.delivered, EVERYONE)
        if self.depth is not None:
            tree, menu = self._tree(menu, EVERYONE, self._capacity)
        return tree, Solver(menu, self.fit.plan.records.weight, self.least)

    # Menus

    def _flexible(self, floor: ComplianceFloor, predictions: Predictions, rows: np.ndarray | slice) -> Menu:
        return self.problem.menu(predictions, floor, self.costs, rows)

    def _leaves(
        self, flexible: MakeMenu, capacity: np.ndarray, predictions: Predictions, rows: np.ndarray
    ) -> Menu:
        return self._tree(flexible(predictions, rows), rows, capacity)[1]

    def _tree(self, menu: Menu, rows: np.ndarray | slice, capacity: np.ndarray) -> tuple[Node, Menu]:
        covariates, weight = self.rankers.covariates, self.fit.plan.records.weight[rows]
        values = [column[rows] for column in covariates.values]
        net = Solver(menu, weight, self.least).prices(capacity).net_benefit(menu)
        tree = grow(
            covariates.basis.features(values, len(weight)), values, menu, net, weight, self.depth or 0
        )
        return tree, tree.menu(values, len(weight))


def _unpredicted_spend(allocation: Allocation) -> float:
    held_out = allocation.held_out
    error = held_out.spending.cost[:, :, 0] - held_out.menu.cost[:, :, 0]
    return held_out.anyway[0] + held_out.split.records.mean(per_person(allocation.chance, error))
