"""A fitted study: ask it any number of questions."""

from collections.abc import Callable, Iterable
from typing import Any

from ivrules.analysis import outside
from ivrules.analysis.effects import Effects
from ivrules.analysis.learning import checked_problem, learn
from ivrules.analysis.origin import AnyRule, Origin, cost_columns
from ivrules.errors import IVRulesError
from ivrules.given import GivenRule
from ivrules.options import check_choice
from ivrules.rule import Rule
from ivrules.scores.counting import CHOSEN, COUNTS
from ivrules.scores.criteria import CRITERIA, ENCOURAGEMENT
from ivrules.scores.problem import Problem


class Study(Effects):
    """Made by `ivrules.fit`."""

    def treatment_rule(
        self,
        budget: float | None = None,
        *,
        cost: str | float | None = None,
        min_benefit: float | None = None,
        decide_on: Iterable[str] | None = None,
        max_depth: int | None = None,
        criterion: str = "expected",
    ) -> Rule:
        """Whom to treat.

        budget: a share of people or, with `cost`, the mean spend per person.
        cost: a number, or a covariate.
        min_benefit: no one is chosen whose expected benefit per unit of cost is below this.
        decide_on: the covariates that this rule may use, among the study's.
        """
        check_choice("criterion", criterion, [name for name in CRITERIA if name != ENCOURAGEMENT])
        problem = checked_problem(criterion, budget, CHOSEN, cost, min_benefit)
        study = self if problem.cautious else self.with_compliers or self
        if criterion == "compliers":
            self.need_instrument("A rule for compliers")
        if problem.cautious:
            self.outcome_span()
        else:
            study.need_live_instrument("A treatment rule")
        return Rule(*learn(study, problem, decide_on, max_depth))

    def encouragement_rule(
        self,
        budget: float | None = None,
        *,
        counts: str = "treated",
        cost: str | float | None = None,
        min_benefit: float | None = None,
        decide_on: Iterable[str] | None = None,
        max_depth: int | None = None,
    ) -> Rule:
        """Whom to encourage. `counts` says whom the budget pays for; the rest is as in `treatment_rule`."""
        self.need_instrument("An encouragement rule")
        problem = checked_problem(
            ENCOURAGEMENT, budget, check_choice("counts", counts, COUNTS), cost, min_benefit
        )
        if "compliance" in problem.budget.counting.needs:
            self.need_live_instrument("A rule that steers the share treated")
        return Rule(*learn(self, problem, decide_on, max_depth))

    def evaluate(
        self,
        rule: AnyRule | str | Callable[[Any], Any],
        *,
        lever: str | None = None,
        counts: str | None = None,
        cost: str | float | None = None,
        min_benefit: float | None = None,
        allow_unfamiliar: str | Iterable[str] | None = None,
    ) -> GivenRule | Rule:
        """Judge a rule that was not learned from these data.

        rule: a saved or another study's rule; a covariate of decisions; or a function of the covariates.
        lever: whether it gives the "treatment" (the default) or "encouragement". A saved rule knows.
        counts, cost, min_benefit: how it spends, for the lottery and the net gain. A saved rule knows.
        allow_unfamiliar: covariates in which most of these people really are unlike a saved rule's.
        """
        known = outside.as_rule(rule)
        if isinstance(known, GivenRule | Rule) and known.origin_in(self):
            if (lever or known.kind, counts, cost, min_benefit) != (known.kind, None, None, None):
                raise IVRulesError(
                    "This rule is this study's own, so it takes no options here. Ask it for its gain."
                )
            return known
        policy = None if known is None else known.portable()
        problem = self._spending(policy.problem if policy else None, lever, counts, cost, min_benefit)
        study = self if problem.encourages else self.with_compliers or self
        if policy is not None:
            chance, warned = outside.saved_chance(study, policy, allow_unfamiliar)
            origin = Origin(study, problem, chance, "the saved rule", warnings=tuple(warned))
            return GivenRule(origin, 'ivrules.load("rule.ivr")', policy)
        if isinstance(rule, str):
            chance = outside.column_chance(study, "rule", rule)
            return GivenRule(Origin(study, problem, chance, f"choosing by {rule}"), repr(rule))
        if not callable(rule):
            raise IVRulesError(
                f"rule is a {type(rule).__name__}. Give a rule from ivrules.load, the name of a covariate of "
                "decisions, or a function from a frame of covariates to probabilities."
            )
        found = outside.function_chance(study, "rule", rule)
        if isinstance(found, AnyRule):
            return self.evaluate(found, lever=lever, counts=counts, cost=cost, min_benefit=min_benefit)
        return GivenRule(Origin(study, problem, found, "your rule"), "your_function")

    def _spending(
        self, saved: Problem | None, lever: Any, counts: Any, cost: Any, min_benefit: Any
    ) -> Problem:
        """What a given rule gives and pays: as asked, or else as it was saved."""
        kind = (saved.kind if saved else "treatment") if lever is None else lever
        encourages = check_choice("lever", kind, ("treatment", "encouragement")) == "encouragement"
        if encourages:
            self.need_instrument("An encouragement rule")
        elif counts is not None:
            raise IVRulesError('counts is for encouragement. Leave it out, or give lever="encouragement".')
        if saved is not None and saved.kind == kind:
            counts, cost = counts or saved.budget.counts, saved.budget.cost if cost is None else cost
            min_benefit = saved.min_benefit if min_benefit is None else min_benefit
        counts = check_choice("counts", counts or CHOSEN, COUNTS)
        problem = checked_problem(
            ENCOURAGEMENT if encourages else "expected", None, counts, cost, min_benefit
        )
        for name in problem.cost_columns:
            self.covariate("cost", name)
        cost_columns(self, problem)
        return problem
