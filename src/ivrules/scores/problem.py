"""What a rule is asked to do: maximise one criterion within some budgets."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from ivrules.nuisance.split import Split
from ivrules.nuisance.strength import ComplianceFloor
from ivrules.scores.counting import CHOSEN, COUNTS, Counting, Predictions
from ivrules.scores.criteria import CRITERIA, ENCOURAGEMENT
from ivrules.scores.menu import Menu, per_person

CostColumns = Mapping[str, np.ndarray]  # the covariates that budgets name as costs


@dataclass(frozen=True)
class Budget:
    """A limit on the mean, over everyone, of what `counts` counts times a `cost`."""

    at_most: float | None = None
    counts: str = CHOSEN
    cost: str | float | None = None  # a covariate, or the same for all; None counts people

    @property
    def counting(self) -> Counting:
        return COUNTS[self.counts]

    @property
    def bound(self) -> float:
        """Infinite where it can't bind."""
        if self.at_most is None or isinstance(self.cost, str):
            return np.inf if self.at_most is None else self.at_most
        return np.inf if self.at_most >= (self.cost or 1) else self.at_most

    def each(self, columns: CostColumns, rows: np.ndarray | slice) -> np.ndarray | float:
        """What it pays for each of these people that it counts."""
        return columns[self.cost][rows] if isinstance(self.cost, str) else self.cost or 1.0


@dataclass(frozen=True)
class Spending:
    """Scores of what is spent."""

    cost: np.ndarray  # C: (people, options, limits)
    anyway: np.ndarray  # S: (people, limits)

    def under(self, chance: np.ndarray, limit: int = 0) -> np.ndarray:
        """S + d·C"""
        return self.anyway[:, limit] + per_person(chance, self.cost[:, :, limit])


@dataclass(frozen=True)
class Problem:
    criterion: str
    budgets: tuple[Budget, ...] = (Budget(),)  # a lottery matches the spend in the first
    min_benefit: float | None = None  # in the outcome's own units, per unit of the first budget's cost

    @property
    def budget(self) -> Budget:
        return self.budgets[0]

    @property
    def bounds(self) -> np.ndarray:
        return np.array([budget.bound for budget in self.budgets])

    @property
    def encourages(self) -> bool:
        return self.criterion == ENCOURAGEMENT

    @property
    def kind(self) -> str:
        return "encouragement" if self.encourages else "treatment"

    @property
    def budget_label(self) -> str:
        """What the first budget counts."""
        cost, who = self.budget.cost, self.budget.counting.who if self.encourages else "treated"
        if isinstance(cost, str):
            return f"mean {cost} per person, paid for those {who}"
        return f"share {who}" if cost is None else f"mean spend per person, at {cost:,g} for each one {who}"

    @property
    def arguments(self) -> dict[str, str | float | None]:
        """As a user gives them, but for the budget."""
        choice = {"counts": self.budget.counts} if self.encourages else {"criterion": self.criterion}
        return {**choice, "cost": self.budget.cost, "min_benefit": self.min_benefit}

    @property
    def needs(self) -> frozenset[str]:
        """The regressions that it may read."""
        return CRITERIA[self.criterion].needs.union(*(budget.counting.needs for budget in self.budgets))

    @property
    def cautious(self) -> bool:
        """Whether the rule ranks by bounds, and so needs only a valid instrument."""
        return "lower" in self.needs

    @property
    def cost_columns(self) -> list[str]:
        return [budget.cost for budget in self.budgets if isinstance(budget.cost, str)]

    def menu(
        self, predictions: Predictions, floor: ComplianceFloor, columns: CostColumns, rows: np.ndarray | slice
    ) -> Menu:
        """`predictions` are for these `rows` of the columns."""
        benefit = CRITERIA[self.criterion].benefit(predictions, floor)
        benefit = benefit.astype(float, copy=False).reshape(len(benefit), *benefit.shape[1:] or (1,))
        cost = np.empty((*benefit.shape, len(self.budgets)))
        for limit, budget in enumerate(self.budgets):
            cost.T[limit] = np.transpose(budget.counting.predicted(predictions, floor))
            cost.T[limit] *= budget.each(columns, rows)
        return Menu(benefit, cost)

    def spending(self, split: Split, columns: CostColumns) -> Spending:
        data, people = (split.records, split.nuisances), len(split.rows)
        cost = np.empty((people, split.nuisances.options, len(self.budgets)))
        anyway = np.zeros((people, len(self.budgets)))
        for limit, budget in enumerate(self.budgets):
            each = budget.each(columns, split.rows)
            cost.T[limit] = np.transpose(budget.counting.scored(*data)) * each
            if budget.counting.anyway is not None:
                anyway[:, limit] = budget.counting.anyway(*data) * each
        return Spending(cost, anyway)
