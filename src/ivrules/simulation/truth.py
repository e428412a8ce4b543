"""True gains, on fresh people whose conditional means are known."""

import numpy as np

from ivrules.estimation.knapsack import Knapsack
from ivrules.estimation.problems import Problem, Spend
from ivrules.rule import Rule
from ivrules.simulation.design import Population
from ivrules.tables.read import read_table


class Truth:
    """One problem's true benefit, cost and spend in a population."""

    def __init__(self, population: Population, problem: Problem, cost: str | None = None) -> None:
        without, given = population.uptake
        ones = np.ones(len(given))
        price = 1.0 if cost is None else population.covariates[cost].to_numpy()
        costs = {"treated": given - without, "encouraged": ones, "encouraged_and_treated": given}
        self.population = population
        self.benefit = population.encouragement_effect if problem.encourages else population.effect
        self.cost = costs[problem.counts] * price
        self.anyway = float(np.mean(without * price)) if problem.counts == "treated" else 0.0
        chance = population.instrument_probability
        self.current = chance if problem.encourages else without + chance * (given - without)

    def cut(self, ranking: Spend, budget: float | None) -> np.ndarray:
        """Whom a ranking chooses when cut where it truly spends the budget, or at zero benefit if sooner."""
        knapsack = Knapsack(*ranking, np.ones(len(self.cost)))
        spend = np.maximum.accumulate(self.anyway + knapsack.path(self.cost))
        capacity = np.inf if budget is None else float(np.interp(budget, spend, knapsack.spend))
        return knapsack.cut(capacity).decide(*ranking)

    def best(self, budget: float | None) -> np.ndarray:
        return self.cut((self.benefit, self.cost), budget)

    def delivered(self, rule: Rule) -> np.ndarray:
        people = read_table(self.population.covariates, **rule.policy.reading())
        return self.cut(rule.policy.appraise(people), rule.budget)

    def gain(self, chosen: np.ndarray, versus: str) -> float:
        lottery = np.clip(np.mean(chosen * self.cost) / np.mean(self.cost), 0, 1)
        reference = {"nobody": 0.0, "everyone": 1.0, "random": lottery, "current": self.current}[versus]
        return float(np.mean((chosen - reference) * self.benefit))


def delivered_gain(rule: Rule, population: Population, versus: str) -> float:
    """What `rule.gain(versus)` estimates."""
    truth = Truth(population, rule.policy.problem, rule.policy.cost)
    return truth.gain(truth.delivered(rule), versus)
