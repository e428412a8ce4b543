"""True gains, on fresh people whose conditional means are known."""

import numpy as np

from ivrules.allocation.frontier import Frontier
from ivrules.rule import Rule
from ivrules.scores.menu import Menu
from ivrules.scores.problem import Problem
from ivrules.simulation.design import Population
from ivrules.tables.read import read_table


class Truth:
    """One problem's true benefit, cost and spend in a population. They owe nothing to the scores."""

    def __init__(self, population: Population, problem: Problem) -> None:
        (without, given), budget = population.uptake, problem.budget
        columns = {name: population.covariates[name].to_numpy() for name in problem.cost_columns}
        each, nothing = budget.each(columns, slice(None)), np.zeros(len(given))
        unchosen, chosen = {
            "treated": (without, given),
            "encouraged": (nothing, nothing + 1),
            "encouraged_and_treated": (nothing, given),
        }[budget.counts]
        self.population, self.problem = population, problem
        self.benefit = population.encouragement_effect if problem.encourages else population.effect
        self.cost, self.anyway = (chosen - unchosen) * each, float(np.mean(unchosen * each))
        chance = population.instrument_probability
        self.references = {
            "nobody": nothing,
            "everyone": nothing + 1,
            "current": chance if problem.encourages else without + chance * (given - without),
            "unencouraged": nothing if problem.encourages else without,
        }

    def cut(self, benefit: np.ndarray, cost: np.ndarray, budget: float | None) -> np.ndarray:
        """Whom a ranking chooses when cut where it truly spends the budget, or at `min_benefit` if sooner."""
        menu = Menu(benefit.reshape(-1, 1), cost.reshape(-1, 1, 1))
        frontier = Frontier(menu, np.ones(len(cost)), (), self.problem.min_benefit or 0.0)
        spend = np.maximum.accumulate(self.anyway + frontier.path(self.cost[:, None]))
        capacity = np.inf if budget is None else float(np.interp(budget, spend, frontier.spend))
        return frontier.prices(capacity).decide(menu)[:, 0]

    def best(self) -> np.ndarray:
        return self.cut(self.benefit, self.cost, self.problem.budget.at_most)

    def delivered(self, rule: Rule) -> np.ndarray:
        menu = rule.policy.menu(read_table(self.population.covariates, **rule.policy.reading()))
        return self.cut(menu.benefit * rule.policy.unit, menu.cost, rule.budget)

    def reference(self, chosen: np.ndarray, versus: str) -> np.ndarray:
        if versus == "random":
            return np.clip(np.mean(chosen * self.cost) / np.mean(self.cost), 0, 1)
        return self.references[versus]

    def gain(self, chosen: np.ndarray, versus: str) -> float:
        return float(np.mean((chosen - self.reference(chosen, versus)) * self.benefit))


def delivered_gain(rule: Rule, population: Population, versus: str) -> float:
    """What `rule.gain(versus)` estimates."""
    truth = Truth(population, rule.policy.problem)
    return truth.gain(truth.delivered(rule), versus)
