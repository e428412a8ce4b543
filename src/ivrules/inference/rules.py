"""The decisions of a rule that was learned from the study, and of one that was given."""

import numpy as np

from ivrules.allocation.held_out import Allocation
from ivrules.allocation.learned import Learned
from ivrules.inference.decisions import Correction, RuleDecisions
from ivrules.inference.margin import Margin
from ivrules.inference.values import Value
from ivrules.learners.task import Folds
from ivrules.nuisance.split import Split
from ivrules.scores.menu import Menu, per_person
from ivrules.scores.problem import CostColumns, Problem


def given_decisions(split: Split, chance: np.ndarray, problem: Problem, costs: CostColumns) -> RuleDecisions:
    """`chance` is in the study's order. Only `problem`'s costs matter."""
    nuisances = split.nuisances
    fitted = {"effect": nuisances.effect, "compliance": nuisances.compliance, "uptake": nuisances.uptake(1)}
    predicted, scored = problem.menu(fitted, split.floor, costs, split.rows), problem.spending(split, costs)
    return RuleDecisions(
        chance[split.rows],
        cost=Value.of_cost(predicted.cost[:, :, 0], scored.cost[:, :, 0]),
        parts=Folds(np.array([0, len(chance)])),
        blind=not np.ptp(chance, axis=0).any(),
    )


def learned_decisions(learned: Learned, i: int, bounds: np.ndarray | None = None) -> RuleDecisions:
    """In split `i`; by default within the rule's own budgets."""
    allocation = learned.allocations[i] if bounds is None else learned.held_out[i].allocate(bounds)
    solver, rows = learned.solver, learned.fit.splits[i].rows
    delivered = solver.decide(solver.prices(allocation.capacity))[rows], solver.menu.take(rows)
    return held_out_decisions(allocation, delivered, blind=not learned.rankers.covariates.values)


def held_out_decisions(
    allocation: Allocation, delivered: tuple[np.ndarray, Menu] | None = None, blind: bool = False
) -> RuleDecisions:
    """The folds' decisions, standing in for the `delivered` chances, which come from the menu beside them."""
    final, menu = delivered or (allocation.chance, allocation.held_out.menu)
    rule = _Priced(allocation, final - allocation.chance, menu)
    folds = allocation.held_out.split.folds
    return RuleDecisions(
        allocation.chance, rule.correct, cost=rule.costs[0], parts=folds, changes=rule.changes, blind=blind
    )


class _Priced:
    """What learning a ranking, and pricing it on these people, does to an estimate."""

    def __init__(self, allocation: Allocation, beyond: np.ndarray, delivered: Menu) -> None:
        held_out, limits = allocation.held_out, range(len(allocation.bounds))
        self.changes, self._beyond, self._margin = allocation.changes(), beyond, Margin(allocation)
        self._allocation, self._binds, self._priced = allocation, allocation.binds, allocation.price > 0
        costs = held_out.menu.cost, held_out.spending.cost, delivered.cost
        self.costs = [Value.of_cost(*(each[..., m] for each in costs)) for m in limits]

    def correct(self, value: Value) -> Correction:
        allocation, held_out = self._allocation, self._allocation.held_out
        mean, spread = held_out.split.records.mean, held_out.split.folds.spread
        hindsight, flat = (mean(per_person(self._beyond, each)) for each in (value.hindsight, value.flat))
        influence, net = np.zeros(len(self._beyond)), value.score
        for m, slope in enumerate(self._margin.slopes(value) if self._priced.any() else ()):
            net = net - spread(slope * self._priced[:, m])[:, None] * self.costs[m].score
            if (binds := self._binds[:, m]).any():
                overspend = held_out.spending.under(allocation.chance, m) - allocation.bounds[m]
                influence -= spread(slope * binds) * overspend
                # The delivered rule is judged where it truly spends the same budget.
                extra = slope * binds.mean() * mean(per_person(self._beyond, self.costs[m].hindsight))
                hindsight, flat = hindsight - extra, flat - extra
        return Correction(influence, per_person(self.changes, net[held_out.probed[0]]), hindsight, flat)
