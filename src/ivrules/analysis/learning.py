"""From a user's options to a learned rule."""

from collections.abc import Iterable
from dataclasses import replace
from typing import Any

from ivrules.allocation.learned import Learned
from ivrules.analysis.effects import Effects
from ivrules.analysis.origin import Origin, cost_columns
from ivrules.errors import IVRulesError
from ivrules.options import check_amount, check_count, check_names
from ivrules.policy.policy import Policy
from ivrules.policy.trimming import trimmed
from ivrules.results.display import number
from ivrules.scores.counting import ENDS_UP_TREATED
from ivrules.scores.problem import Budget, Problem
from ivrules.tables.names import nearest_name

DEEPEST_TREE = 6


def checked_problem(criterion: str, budget: Any, counts: str, cost: Any, min_benefit: Any) -> Problem:
    if cost is not None and not isinstance(cost, str):
        fix = "Give a number above 0, or the name of a covariate."
        if not (cost := check_amount("cost", cost, fix)):
            raise IVRulesError(f"cost is 0. {fix}")
    if min_benefit is not None:
        fix = "Give a number of 0 or more: the least gain in the outcome that is worth one unit of cost."
        min_benefit = check_amount("min_benefit", min_benefit, fix)
    return Problem(criterion, (with_bound(Budget(None, counts, cost), budget),), min_benefit)


def with_bound(budget: Budget, at_most: Any) -> Budget:
    if at_most is None:
        return budget
    at_most = check_amount("budget", at_most, "Give a number of 0 or more, or None for no limit.")
    if at_most > 1 and budget.cost is None:
        raise IVRulesError(
            f"budget is {at_most:g}, but a share of people from 0 to 1 is expected, such as 0.25. For money, "
            "give a cost; for a number of places, use assign(slots=...)."
        )
    return replace(budget, at_most=at_most)


def refuse_infeasible(learned: Learned, budget: Budget) -> None:
    if budget.counting.anyway is not None and budget.bound < (least := learned.feasible[0]) - 1e-12:
        what = f"of people end up {budget.counting.who}" if budget.cost is None else "per person is spent"
        raise IVRulesError(
            f"A budget of {budget.at_most:g} can't be met: whoever is encouraged, at least {number(least)} "
            f"{what}. That is the least feasible budget. Raise the budget, or count differently: "
            'counts="encouraged" limits the offers, and counts="encouraged_and_treated" the offers '
            "taken up (--counts on the command line)."
        )


def learn(
    study: Effects, problem: Problem, decide_on: Iterable[str] | None = None, max_depth: int | None = None
) -> tuple[Policy, Origin]:
    sample, fit, allowed = study.sample, study.fitted, study.comparisons.decide_on
    names = _readable(study, problem, decide_on)
    positions = [j for j, covariate in enumerate(allowed) if covariate.name in names]
    depth = None if max_depth is None else check_count("max_depth", max_depth, 1, DEEPEST_TREE)
    costs, least = cost_columns(study, problem), (problem.min_benefit or 0) / sample.scale.unit
    learned = Learned(fit, problem, fit.rankers(problem.needs, positions), costs, least, depth)
    refuse_infeasible(learned, problem.budget)
    delivered = learned.deliver()
    origin = Origin(study, problem, delivered.chance, "the other rule", learned)
    budget = problem.budget
    if budget.counts == ENDS_UP_TREATED and not isinstance(budget.cost, str):
        share_treated = delivered.spend / (budget.cost or 1)
    else:
        share_treated = origin.share_treated
    covariates = tuple(allowed[j] for j in positions)
    regions = (each.region for each in study.comparisons.omissions if each.region is not None)
    policy = Policy(
        problem=problem,
        outcome=sample.roles.outcome,
        unit=sample.scale.unit,
        covariates=covariates,
        basis=learned.rankers.covariates.basis,
        models={} if depth else {name: each.model for name, each in learned.rankers.by_name.items()},
        tree=learned.tree,
        floor=fit.floor,
        prices=delivered.prices,
        share_chosen=origin.share_chosen,
        share_treated=share_treated,
        spend=delivered.spend,
        left_out=tuple(each for each in regions if {c.name for c in covariates}.issuperset(each.names)),
    )
    return trimmed(policy), replace(origin, decide_on=None if decide_on is None else tuple(names))


def _readable(study: Effects, problem: Problem, decide_on: Iterable[str] | None) -> list[str]:
    allowed = study.sample.roles.decide_on
    names = allowed if decide_on is None else check_names("decide_on", decide_on)
    for name in names:
        if name not in allowed:
            raise IVRulesError(
                f"decide_on names {name!r:.60}, which is not a covariate that this study's rules may use."
                f"{nearest_name(str(name), allowed)} Leave it out, or fit again with it in covariates, and "
                "in the study's decide_on if you give that."
            )
    for cost in problem.cost_columns:
        if cost not in names:
            raise IVRulesError(
                f"cost is {cost!r}, which is not a covariate that the rule may use."
                f"{nearest_name(cost, names)} Name it in covariates, and in decide_on if you give that."
            )
    return names
