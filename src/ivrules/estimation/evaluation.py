"""One rule on one fit: the version to deliver, and the held-out versions that estimate its gain."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial

import numpy as np

from ivrules.estimation import scores, violations
from ivrules.estimation.allocation import Allocation, Appraise, Ranking
from ivrules.estimation.crossfit import CrossFit
from ivrules.estimation.gain import Reference, Value, gain, outcome_value
from ivrules.estimation.knapsack import Cut, Knapsack
from ivrules.estimation.problems import Known, Problem, Spend
from ivrules.estimation.regressions import own
from ivrules.estimation.strength import Guard
from ivrules.estimation.thresholds import public_threshold
from ivrules.estimation.tree import Node, grow
from ivrules.estimation.variance import Joint, Linearised, combine, joint

ROUNDING = 1e-12  # a gain below this, relative to its scores, is what rounding leaves of zero


@dataclass(frozen=True)
class Delivered:
    cut: Cut
    tree: Node | None
    chosen: np.ndarray  # each of the study's people's probability
    share_chosen: float
    share_treated: float
    spend: float


@dataclass(frozen=True)
class Evaluation:
    fit: CrossFit
    problem: Problem
    budget: float  # infinite for no limit
    price: np.ndarray | None = None
    depth: int | None = None

    def _flexible(self, guard: Guard, known: Known, rows: np.ndarray | slice) -> Spend:
        return self.problem.benefit_and_cost(known, guard, 1.0 if self.price is None else self.price[rows])

    def _tree(self, spend: Spend, rows: np.ndarray | slice, capacity: float) -> tuple[Node, Spend]:
        covariates, weight = self.fit.plan.for_rules, self.fit.plan.records.weight[rows]
        values = [column[rows] for column in covariates.values]
        tree = grow(
            covariates.basis.features(values, len(weight)), values, spend, weight, capacity, self.depth or 0
        )
        return tree, tree.appraise(values, len(weight))

    def _as_tree(self, flexible: Ranking) -> Ranking:
        """Each fold's tree imitates that fold's held-out ranking, so it too never saw the fold's outcomes."""
        appraise = partial(self._leaves, flexible.appraise, flexible.refined_capacity(self.budget))
        return Ranking(flexible.split, self.problem, appraise, self.price)

    def _leaves(self, flexible: Appraise, capacity: float, known: Known, rows: np.ndarray) -> Spend:
        return self._tree(flexible(known, rows), rows, capacity)[1]

    @cached_property
    def rankings(self) -> list[Ranking]:
        flexible = [
            Ranking(s, self.problem, partial(self._flexible, s.guard), self.price) for s in self.fit.splits
        ]
        return flexible if self.depth is None else [self._as_tree(ranking) for ranking in flexible]

    @cached_property
    def allocations(self) -> list[Allocation]:
        return [ranking.allocate(self.budget) for ranking in self.rankings]

    @property
    def feasible(self) -> tuple[float, float]:
        least, most = np.mean([ranking.feasible for ranking in self.rankings], axis=0)
        return float(least), float(most)

    @cached_property
    def _capacity(self) -> float:
        if self.problem.counts == "encouraged":
            return self.budget
        return float(np.mean([each.capacity for each in self.allocations]))

    @cached_property
    def _delivered_ranking(self) -> tuple[Node | None, Spend, Knapsack]:
        tree, spend = None, self._flexible(self.fit.guard, self.fit.known, slice(None))
        if self.depth is not None:
            tree, spend = self._tree(spend, slice(None), self._capacity)
        return tree, spend, Knapsack(*spend, self.fit.plan.records.weight)

    @cached_property
    def _delivered_shares(self) -> tuple[np.ndarray, np.ndarray]:
        """Capacities, and the share that the delivered ranking chooses at each."""
        knapsack = self._delivered_ranking[2]
        return knapsack.spend, knapsack.path(np.ones(len(self.fit.plan.order)))

    def deliver(self) -> Delivered:
        """Cut the delivered score on itself, at the capacity that the held-out scores refined."""
        records, exact = self.fit.plan.records, self.problem.counts == "encouraged"
        tree, spend, knapsack = self._delivered_ranking
        cut = knapsack.cut(self._capacity)
        if tree is None:
            cut = public_threshold(cut, *spend, self.fit.plan.for_rules.basis)
        chosen = cut.decide(*spend)
        spent = records.mean(chosen * spend[1])
        if not exact:
            spent += np.mean([self._unpredicted_spend(each) for each in self.allocations])
        return Delivered(
            cut, tree, chosen, records.mean(chosen), self._share_treated(chosen, spent), float(spent)
        )

    def _unpredicted_spend(self, allocation: Allocation) -> float:
        ranking = allocation.ranking
        return ranking.anyway + ranking.split.records.mean(
            allocation.chosen * (ranking.cost_score - ranking.cost)
        )

    def _share_treated(self, chosen: np.ndarray, spent: float) -> float:
        if not self.problem.encourages:
            return self.fit.plan.records.mean(chosen)
        if self.problem.counts == "treated" and self.price is None:
            return float(spent)
        shares = []
        for split in self.fit.splits:
            data = split.records, split.nuisances
            shares.append(
                split.records.mean(
                    scores.uptake_score(*data, 0) + chosen[split.rows] * scores.compliance_score(*data)
                )
            )
        return float(np.clip(np.mean(shares), 0, 1))

    def _estimate(self, versus: Reference, parts: Callable[[int, Reference], Iterable[Linearised]]) -> Joint:
        return combine(
            [
                joint(split.records, parts(i, versus if isinstance(versus, str) else versus[split.rows]))
                for i, split in enumerate(self.fit.splits)
            ]
        )

    def _gain(self, allocation: Allocation, value: Value, versus: Reference, tmle: bool) -> Linearised:
        if isinstance(versus, str) and versus == "random" and not self.fit.plan.for_rules.values:
            return Linearised(0.0, np.zeros(len(value.score)))  # a rule with no covariates is that lottery
        mean = allocation.ranking.split.records.mean
        extra = np.interp(allocation.capacity, *self._delivered_shares) - mean(allocation.chosen)
        found = gain(allocation, value, versus, tmle)
        estimate = found.estimate + self._delivered_tree_adds(allocation, value)
        estimate = estimate if abs(estimate) > ROUNDING * mean(np.abs(value.score)) else 0.0
        return replace(found, estimate=estimate, drift=float(extra * mean(value.score)))

    def _delivered_tree_adds(self, allocation: Allocation, value: Value) -> float:
        """The folds' trees may split on other covariates than the delivered one, so the flexible ranking
        prices the difference. Each tree is flattered by the ranking that it imitates, so both serve equally.
        """
        if self.depth is None:
            return 0.0
        ranking, split = allocation.ranking, allocation.ranking.split
        _, spend, knapsack = self._delivered_ranking
        change = knapsack.cut(allocation.capacity).decide(*spend)[split.rows] - allocation.chosen
        benefit = value.fitted
        if value.ranked_by_it:
            known = {name: own(fit, split.folds) for name, fit in split.rankers.items()}
            full = self._flexible(self.fit.guard, self.fit.known, slice(None))[0][split.rows]
            benefit = (self._flexible(split.guard, known, split.rows)[0] + full) / 2
        cost, mean = ranking.cost, split.records.mean
        return mean(change * (benefit - cost * mean(benefit * cost) / (mean(cost**2) + 1e-300)))

    def _gains(self, versus: Reference, values: Callable[[int], list[Value]], tmle: bool = True) -> Joint:
        return self._estimate(
            versus, lambda i, r: (self._gain(self.allocations[i], value, r, tmle) for value in values(i))
        )

    def _outcome(self, i: int) -> Value:
        return outcome_value(self.fit.splits[i], self.problem.criterion)

    def gain(self, versus: Reference, tmle: bool) -> Joint:
        found = self._gains(versus, lambda i: [self._outcome(i)], tmle)
        return replace(found, reach=self._reach(self.budget, versus))

    @property
    def _span(self) -> float:
        return np.inf if self.fit.limits is None else self.fit.limits[1] - self.fit.limits[0]

    def _reach(self, budget: float, versus: Reference) -> float:
        """The outcome's span, times the greatest share of people on whom the two rules could differ."""
        if self.fit.limits is None or self.problem.counts != "encouraged" or self.price is not None:
            return self._span
        share = min(budget, 1)
        if isinstance(versus, str):
            return self._span * (2 * min(share, 0.5) * (1 - min(share, 0.5)) if versus == "random" else 1)
        return self._span * (1 if np.ptp(versus) else versus[0] + share * max(1 - 2 * versus[0], 0))

    def curve(self, budgets: Sequence[float], versus: Reference, tmle: bool) -> Joint:
        def parts(i: int, reference: Reference) -> Iterable[Linearised]:
            value = self._outcome(i)
            for budget in budgets:
                yield self._gain(self.rankings[i].allocate(budget), value, reference, tmle)

        reach = np.array([self._reach(budget, versus) for budget in budgets])
        return replace(self._estimate(versus, parts), reach=reach)

    def gain_bounds(self, versus: Reference) -> Joint:
        def values(i: int) -> list[Value]:
            lower, upper = self.fit.bounds[i].lower, self.fit.bounds[i].upper
            return [replace(lower, withheld=upper), replace(upper, withheld=lower)]

        return replace(self._gains(versus, values), reach=self._reach(self.budget, versus))

    def complier_gain(self, versus: Reference) -> Joint:
        """The numerator and the denominator of the gain per complier."""

        def parts(i: int, reference: Reference) -> list[Linearised]:
            split = self.fit.splits[i]
            share = violations.complier_share(split).score
            total = self._gain(self.allocations[i], violations.complier_benefit(split), reference, tmle=True)
            return [total, Linearised(split.records.mean(share), share)]

        return replace(self._estimate(versus, parts), reach=self._span)

    def sensitivity(self, versus: Reference) -> Joint:
        """The gain; its bias per unit of a direct effect and of a gap; the same at their least favourable."""

        def values(i: int) -> list[Value]:
            biases = [
                bias(self.fit.splits[i]) for bias in (violations.direct_effect, violations.complier_gap)
            ]
            return [self._outcome(i), *biases, *map(violations.least_favourable, biases)]

        return self._gains(versus, values)

    def group_effects(self, groups: int, threshold: float) -> Joint:
        """The mean effect in equal groups of held-out priority, highest first."""

        def parts(i: int, nobody: Reference) -> Iterable[Linearised]:
            def by_priority(known: Known, rows: np.ndarray) -> Spend:
                priority = Cut(threshold).priority(*self.rankings[i].appraise(known, rows))
                return priority - priority.min() + 1, np.ones(len(rows))

            ranking = Ranking(self.fit.splits[i], Problem(self.problem.criterion), by_priority, None)
            value = replace(self._outcome(i), ranked_by_it=False)
            for group in range(groups):
                yield gain(ranking.allocate((group + 1) / groups), value, nobody, tmle=False)

        top = self._estimate(np.zeros(len(self.fit.plan.order)), parts)
        steps = groups * (np.eye(groups) - np.eye(groups, k=-1))
        return Joint(steps @ top.estimates, steps @ top.covariance @ steps.T, self._span)
