"""A rule as it stands in one study."""

from contextvars import ContextVar
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import polars as pl

from ivrules.allocation.learned import Learned
from ivrules.analysis.effects import Effects
from ivrules.errors import IVRulesError
from ivrules.inference.decisions import RuleDecisions
from ivrules.inference.rules import given_decisions, learned_decisions
from ivrules.policy.policy import Policy, cost_column
from ivrules.policy.provenance import fingerprints
from ivrules.results.display import Result
from ivrules.scores.counting import ENDS_UP_TREATED
from ivrules.scores.problem import Budget, CostColumns, Problem


def cost_columns(study: Effects, problem: Problem) -> CostColumns:
    return {name: cost_column(study.sample.people[name]) for name in problem.cost_columns}


@dataclass(frozen=True, eq=False)
class Origin:
    study: Effects
    problem: Problem
    chance: np.ndarray  # (the study's people, options), as the rule is delivered
    name: str  # completes "the gain over ..."
    learned: Learned | None = None  # None for a rule that was given
    decide_on: tuple[str, ...] | None = None  # if it was given its own
    warnings: tuple[str, ...] = ()  # about applying it to these people

    @property
    def chosen(self) -> np.ndarray:
        """Each person's chance of being given anything."""
        return self.chance.sum(axis=1)

    @property
    def restricted(self) -> bool:
        """Whether it was learned with a depth or covariates of its own."""
        return self.learned is not None and (self.learned.depth is not None or self.decide_on is not None)

    def gives(self, chance: np.ndarray) -> bool:
        return self.chance.shape == chance.shape and np.allclose(self.chance, chance, rtol=0, atol=1e-9)

    def decisions(self, split: int) -> RuleDecisions:
        return self._decisions[split]

    @cached_property
    def _decisions(self) -> list[RuleDecisions]:
        splits, costs = self.study.fitted.splits, cost_columns(self.study, self.problem)
        if self.learned is None:
            return [given_decisions(split, self.chance, self.problem, costs) for split in splits]
        return [learned_decisions(self.learned, i) for i in range(len(splits))]

    def spent(self, i: int, budget: Budget) -> np.ndarray:
        """In a split, the score of what the delivered rule spends on each person."""
        problem, split = replace(self.problem, budgets=(budget,)), self.study.fitted.splits[i]
        return problem.spending(split, cost_columns(self.study, problem)).under(self.chance[split.rows])

    def mean_spend(self, budget: Budget) -> float:
        fit = self.study.fitted
        return float(
            np.mean([split.records.mean(self.spent(i, budget)) for i, split in enumerate(fit.splits)])
        )

    @property
    def treated(self) -> Budget:
        """What counts the people who end up treated."""
        return Budget(counts=ENDS_UP_TREATED) if self.problem.encourages else Budget()

    @cached_property
    def share_chosen(self) -> float:
        return self.study.sample.records.mean(self.chosen)

    @cached_property
    def share_treated(self) -> float:
        return (
            float(np.clip(self.mean_spend(self.treated), 0, 1))
            if self.problem.encourages
            else self.share_chosen
        )


class AnyRule(Result):
    """A loaded rule has no origin, and one that was given as a column or a function has no policy."""

    def __init__(self, policy: Policy | None, origin: Origin | None) -> None:
        self._policy, self._origin = policy, origin

    @property
    def origin(self) -> Origin:
        if self._origin is None:
            raise IVRulesError(
                "A loaded rule holds no data, so it can predict and assign but not estimate. Read the report "
                "that was written with it, or judge it on other people with study.evaluate(rule)."
            )
        return self._origin

    def origin_in(self, study: Effects) -> Origin | None:
        """If it belongs to this study, or to the same one with other people left out."""
        return self._origin if self._origin and self._origin.study.settings is study.settings else None

    def portable(self) -> Policy | None:
        """The policy, able to recognise the data that it was learned from."""
        if self._policy is None or self._origin is None or self._origin.learned is None:
            return self._policy
        return replace(self._policy, learned_on=fingerprints(self._policy, self._origin.study.sample))


# While a user's function runs, each rule that it asks records here the people that it was shown.
CONSULTED: ContextVar[dict[AnyRule, pl.DataFrame] | None] = ContextVar("consulted", default=None)
