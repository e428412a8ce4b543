"""A rule: whom to choose, and what that gains."""

import os
import warnings
from collections.abc import Iterable, Sequence
from dataclasses import replace
from operator import attrgetter
from typing import Any, Unpack

import numpy as np

from ivrules.allocation.learned import Learned
from ivrules.analysis.asked import Asked
from ivrules.analysis.learning import refuse_infeasible, with_bound
from ivrules.analysis.origin import CONSULTED, Origin
from ivrules.analysis.reporting import Gatherer, Reported
from ivrules.analysis.versus import Versus
from ivrules.errors import IVRulesError, IVRulesWarning
from ivrules.inference import estimands
from ivrules.inference.groups import benefit_by_priority
from ivrules.inference.intervals import critical_value
from ivrules.options import check_count
from ivrules.policy import storage
from ivrules.policy.assignment import draw, fill_slots
from ivrules.policy.newcomers import Newcomers, Options
from ivrules.policy.policy import Policy
from ivrules.results import estimates, reasons
from ivrules.results.curve import Curve, checked_budgets, curve
from ivrules.results.display import Row, number
from ivrules.results.estimates import Table
from ivrules.results.findings import RuleSummary
from ivrules.scores.menu import Menu
from ivrules.tables.read import read_table


def _fixed(path: str) -> Any:
    """An attribute that can be read but not set, as the rule wouldn't follow."""
    return property(attrgetter(f"policy.{path}"))


class Rule(Reported):
    """Made by `Study.treatment_rule`, `Study.encouragement_rule` or `ivrules.load`."""

    kind, budget_label = _fixed("problem.kind"), _fixed("problem.budget_label")
    budget, min_benefit = _fixed("problem.budget.at_most"), _fixed("problem.min_benefit")
    share_chosen, share_treated, spend = _fixed("share_chosen"), _fixed("share_treated"), _fixed("spend")
    tie_probability = _fixed("prices.tie")

    def __init__(self, policy: Policy, origin: Origin | None = None) -> None:
        super().__init__(policy, origin)
        self.policy = policy
        self.title = f"{self.kind.capitalize()} rule for {policy.outcome}"

    @property
    def threshold(self) -> float:
        return self.policy.prices.price[0] * self.policy.unit

    @property
    def share_encouraged(self) -> float | None:
        return self.policy.share_chosen if self.policy.problem.encourages else None

    # New people

    def predict(self, people: Any, **options: Unpack[Options]) -> np.ndarray:
        """Each person's probability of being chosen, whoever else is in the batch.

        The options, here and in `priority`, `assign` and `unfamiliar`:
        missing_values: codes beyond those that the study named. [] says that all other values are real.
        encoding, decimal: a file's encoding and decimal mark, where the file leaves them in doubt.
        allow_unfamiliar: covariates in which most of these people really are unlike the study's.
        """
        return self.policy.chance(self._menu(people, options))

    def priority(self, people: Any, **options: Unpack[Options]) -> np.ndarray:
        """Net benefit, benefit - threshold·cost, in the outcome's units. Above zero is chosen."""
        return self.policy.priority(self._menu(people, options))

    def assign(
        self, people: Any, slots: int | None = None, *, seed: int = 0, **options: Unpack[Options]
    ) -> np.ndarray:
        """0 or 1 for each person. `slots` are filled by benefit, but only with people expected to gain."""
        menu = self._menu(people, options, listing=True)
        if slots is not None:
            claim = self.policy.claim_to_a_slot(menu)
            return draw(fill_slots(claim, claim > 0, slots), seed).astype(int)
        chance, share = self.policy.chance(menu), self.share_chosen
        if len(chance) and abs(chance.mean() - share) > 0.02 + 3 * np.sqrt(share * (1 - share) / len(chance)):
            limit = "no budget" if self.budget is None else f"a budget of {self.budget:g}"
            warnings.warn(
                f"The rule chooses a share of {chance.mean():.3f} of these people, against {share:.3f} in "
                f"the study under {limit}: they differ from the study's. Give slots to cap the number.",
                IVRulesWarning,
                stacklevel=2,
            )
        return draw(chance, seed).astype(int)

    def unfamiliar(self, people: Any, **options: Unpack[Options]) -> np.ndarray:
        """True for people with a value that the study did not see, or of a kind that it left out."""
        newcomers = Newcomers(self.policy, **options)
        return newcomers.flags(read_table(people, **newcomers.reading))

    def _menu(self, people: Any, options: Options, listing: bool = False) -> Menu:
        newcomers = Newcomers(self.policy, **options)
        table = read_table(people, **newcomers.reading)
        if (consulted := CONSULTED.get()) is not None:
            consulted[self] = table
        menu = newcomers.menu(table)
        newcomers.check(listing=listing)
        for message in newcomers.warnings():
            warnings.warn(message, IVRulesWarning, stacklevel=3)
        return menu

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write the rule for `ivrules.load` and `ivrules apply`. The file holds no person's row."""
        storage.save(self.portable() or self.policy, path)

    # Its ranking

    def curve(
        self,
        versus: Versus = "random",
        *,
        budgets: float | Iterable[float] | None = None,
        level: float = 0.95,
        estimator: str = "tmle",
    ) -> Curve:
        """The gain of this ranking at every budget, with pointwise and simultaneous bands."""
        asked, own = Asked(self.origin, versus, level, estimator), self.policy.problem.budget
        self._need_effect()
        most = np.inf if isinstance(own.cost, str) else own.cost or 1
        points = checked_budgets(budgets, self.budget, self._learned.feasible, most)
        each = [with_bound(own, point) for point in points]
        for budget in each:
            refuse_infeasible(self._learned, budget)
        gains = estimands.curve(asked.comparison, self._learned, [budget.bound for budget in each])
        gains = replace(gains.scaled(self.policy.unit), reach=np.array(list(map(asked.reach, each))))
        labels = f"Gain in {self.policy.outcome} over {asked.name}, by budget", asked.name, self.budget_label
        return curve(
            labels, self.budget, list(map(float, points)), gains, self.origin.study.sample.records, level
        )

    def drivers(self) -> Table:
        """Each covariate's part in the ranking. This describes the rule, not causes."""
        sample = self.origin.study.sample
        return reasons.drivers(self.policy, sample.people, sample.records.weight, sample.order)

    def groups(self, count: int = 5, *, level: float = 0.95) -> Table:
        """The held-out benefit of choosing a person, in equal groups of priority; group 1 ranks highest."""
        critical = critical_value(self.origin.study.sample.records, level)
        self._need_effect()
        values = benefit_by_priority(self._learned, self.policy.prices, check_count("count", count, 2, 20))
        span = self.origin.study.sample.scale.span
        results = estimates.estimates("", values.scaled(self.policy.unit), critical, level, span)
        rows = [
            {"group": g, "estimate": e.estimate, "std_error": e.std_error, "interval": e.interval}
            for g, e in enumerate(results, 1)
        ]
        return Table(f"Benefit of {self.kind} in {self.policy.outcome}, by group of priority", tuple(rows))

    def leaves(self) -> Table:
        """A tree rule, one group of people a row."""
        if self.policy.tree is None:
            raise IVRulesError(
                "This rule is a flexible score, so it has no leaves. Make a tree with max_depth=2."
            )
        return reasons.leaves(self.policy)

    @property
    def _learned(self) -> Learned:
        assert self.origin.learned is not None
        return self.origin.learned

    # As it is shown

    def rows(self) -> Sequence[Row]:
        names = ("budget", "spend", "threshold", "tie_probability", "share_encouraged", "share_treated")
        return [
            {
                name: getattr(self, name)
                for name in names
                if name != "share_encouraged" or self.kind != "treatment"
            }
        ]

    def to_dict(self) -> dict[str, Any]:
        leaves = self.policy.tree and self.leaves().to_dict()["entries"]
        return {"kind": self.kind, **self.policy.problem.arguments, **self.rows()[0], "leaves": leaves}

    def sections(self) -> list[str | Sequence[Row]]:
        limit = "no budget" if self.budget is None else f"budget {number(self.budget)} ({self.budget_label})"
        criterion = self.policy.problem.criterion
        aim = "" if criterion in ("expected", "encouragement") else f", criterion {criterion}"
        aim += "" if self.min_benefit is None else f", min_benefit {self.min_benefit:g}"
        return [
            f"{self.title}, {limit}{aim}",
            self.rows(),
            *(self.leaves().sections() if self.policy.tree else []),
        ]

    def _ranking(self, gatherer: Gatherer, estimator: str) -> dict[str, Any]:
        return {
            "curve": gatherer.ask("curve", self.curve, estimator=estimator),
            "drivers": self.drivers(),
            "groups": gatherer.ask("groups", self.groups, bool(self._learned.rankers.covariates.values)),
        }

    def _summary(self) -> RuleSummary:
        policy, own = self.policy, self.origin.decide_on
        limits = {"max_depth": self._learned.depth, "decide_on": None if own is None else list(own)}
        asked = {"budget": self.budget, **policy.problem.arguments, **limits}
        options = ", ".join(f"{name}={value!r}" for name, value in asked.items() if value is not None)
        unbound = self.budget is not None and policy.prices.price[0] <= self._learned.least
        return RuleSummary(
            title=self.title,
            problem=policy.problem,
            given=False,
            share_chosen=self.share_chosen,
            share_treated=self.share_treated,
            spend=self.spend,
            selective=bool(np.ptp(self.origin.chosen)),
            reads_covariates=bool(policy.used),
            leaves_budget=unbound and self.spend < 0.98 * self.budget,
            leaves=self.leaves() if policy.tree else None,
            call=f"{self.kind}_rule({options})",
            stored=self.to_dict() | limits,
        )


def load(path: str | os.PathLike[str]) -> Rule:
    """Read a rule that `Rule.save` wrote."""
    return Rule(storage.load(path))
