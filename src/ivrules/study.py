"""A fitted study: ask it any number of questions."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from numbers import Real
from typing import Any

import numpy as np

from ivrules.comparisons.settle import Comparisons
from ivrules.errors import IVRulesError
from ivrules.estimation import averages
from ivrules.estimation.crossfit import CrossFit
from ivrules.estimation.evaluation import Evaluation
from ivrules.estimation.intervals import critical_value
from ivrules.estimation.problems import BENEFITS, COUNTS, Problem
from ivrules.estimation.two_stage import two_stage_least_squares
from ivrules.options import check_choice, check_count, is_tmle
from ivrules.parallel import one_thread
from ivrules.policy import Policy, prices
from ivrules.results import diagnostics, estimates
from ivrules.results.cautions import dead_instrument
from ivrules.results.diagnostics import Diagnostics
from ivrules.results.display import Result, Row, number
from ivrules.results.estimates import Bounds, Estimate, RatioEstimate, Table
from ivrules.rule import Origin, Rule
from ivrules.tables.read import nearest_name
from ivrules.tables.sample import Sample
from ivrules.trimming import trimmed

DEEPEST_TREE = 6


@dataclass(frozen=True, repr=False, eq=False)
class Study(Result):
    """Made by `ivrules.fit`."""

    title: str
    comparisons: Comparisons
    fitted: CrossFit
    settings: dict[str, Any]  # the arguments that reproduce it
    warnings: tuple[str, ...]
    from_pandas: bool
    with_compliers: "Study | None" = None  # the study again, without those among whom hardly anyone complies

    @property
    def sample(self) -> Sample:
        return self.comparisons.sample

    @property
    def repeats(self) -> int:
        return len(self.fitted.splits)

    def treatment_rule(
        self,
        budget: float | None = None,
        *,
        cost: str | None = None,
        max_depth: int | None = None,
        criterion: str = "expected",
    ) -> Rule:
        """Whom to treat. `budget` is a share of people or, with `cost`, the mean spend per person."""
        problem = Problem(
            check_choice("criterion", criterion, [name for name in BENEFITS if name != "encouragement"])
        )
        if problem.cautious:
            self.outcome_span()
            self.fitted.rank_by_bounds()
        elif self.with_compliers is not None:
            return self.with_compliers.treatment_rule(
                budget, cost=cost, max_depth=max_depth, criterion=criterion
            )
        else:
            if criterion == "compliers":
                self.need_instrument("A rule for compliers")
            self.need_live_instrument("A treatment rule")
        return self._rule(problem, budget, cost, max_depth)

    def encouragement_rule(
        self,
        budget: float | None = None,
        *,
        counts: str = "treated",
        cost: str | None = None,
        max_depth: int | None = None,
    ) -> Rule:
        """Whom to encourage. `counts` says whom the budget pays for."""
        self.need_instrument("An encouragement rule")
        if check_choice("counts", counts, COUNTS) == "treated":
            self.need_live_instrument("A rule that steers the share treated")
        return self._rule(Problem("encouragement", counts), budget, cost, max_depth)

    def average_effect(self, *, level: float = 0.95, estimator: str = "tmle") -> Estimate:
        """The mean effect of treatment over everyone, as treated minus untreated."""
        if self.with_compliers is not None:
            return self.with_compliers.average_effect(level=level, estimator=estimator)
        critical, scale = critical_value(self.sample.records, level), self.sample.scale
        self.need_live_instrument("The average effect")
        effect = averages.average_effect(self.fitted, is_tmle(estimator)).scaled(scale.direction * scale.unit)
        title = f"Average effect on {self.sample.roles.outcome}{self.leaving_out}"
        return estimates.estimates(title, effect, critical, level, scale.span)[0]

    def complier_effect(self, *, level: float = 0.95) -> RatioEstimate:
        """The mean effect among those who follow the instrument. Its interval survives a weak one."""
        critical, scale = critical_value(self.sample.records, level), self.sample.scale
        parts = averages.reduced_form(self.fitted).scaled(np.array([scale.direction * scale.unit, 1]))
        title = f"Effect on {self.sample.roles.outcome} among compliers{self.leaving_out}"
        return estimates.ratio(title, replace(parts, reach=scale.span), critical, level)

    def offer_effect(self, *, level: float = 0.95) -> Estimate:
        """The mean effect of the instrument itself, whether or not it is followed: the intention to treat."""
        critical, scale = critical_value(self.sample.records, level), self.sample.scale
        self.need_instrument("The offer's effect")
        parts = averages.reduced_form(self.fitted).scaled(np.array([scale.direction * scale.unit, 1]))
        title = f"Effect of {self.sample.roles.instrument} on {self.sample.roles.outcome}{self.leaving_out}"
        return estimates.estimates(title, parts, critical, level, scale.span)[0]

    def two_stage_least_squares(self, *, level: float = 0.95) -> Estimate:
        """The textbook estimate, with the strata absorbed and the covariates as lines or indicators."""
        records, scale = replace(self.sample.records, cluster=self.comparisons.cluster), self.sample.scale
        critical, inputs = critical_value(records, level), self.comparisons.covariates
        self.need_instrument("Two-stage least squares")
        order, text = self.sample.order, inputs.basis.levels
        numbers = [values[order] for values, levels in zip(inputs.values, text, strict=True) if not levels]
        labels = [values[order] for values, levels in zip(inputs.values, text, strict=True) if levels]
        with one_thread():
            effect = two_stage_least_squares(records.take(order), numbers, labels)
        title = f"Effect on {self.sample.roles.outcome} by two-stage least squares{self.leaving_out}"
        return estimates.estimates(
            title, effect.scaled(scale.direction * scale.unit), critical, level, scale.span
        )[0]

    def effect_bounds(self, *, level: float = 0.95) -> Bounds:
        """Balke-Pearl bounds on the average effect, which need only a valid instrument."""
        critical, scale, span = (
            critical_value(self.sample.records, level),
            self.sample.scale,
            self.outcome_span(),
        )
        ends = averages.effect_bounds(self.fitted).scaled(scale.direction * scale.unit)
        return estimates.bounds(
            f"Bounds on the average effect on {self.sample.roles.outcome}", ends, critical, level, span
        )

    def diagnostics(self) -> Diagnostics:
        """The checks on the instrument."""
        return diagnostics.diagnose(self.comparisons, self.fitted, self.warnings)

    def learner_weights(self) -> Table:
        """Each regression's Super Learner weights, averaged over folds and repeats."""
        totals: dict[tuple[str, str], float] = {}
        for split in self.fitted.splits:
            for regression, weights in split.learner_weights.items():
                for learner, weight in weights.items():
                    totals[regression, learner] = (
                        totals.get((regression, learner), 0.0) + weight / self.repeats
                    )
        rows = [
            {"regression": name, "learner": learner, "weight": weight}
            for (name, learner), weight in totals.items()
        ]
        return Table("Super Learner weights", tuple(rows))

    def rows(self) -> Sequence[Row]:
        return diagnostics.take_up(self.sample).rows()

    def to_dict(self) -> dict[str, Any]:
        names = ("who", "reason", "people", "strata")
        return {
            "people": len(self.sample.order),
            "clusters": self.comparisons.clusters,
            "strata": [dict(row) for row in diagnostics.strata(self.comparisons).entries],
            "left_out": [
                {name: getattr(each, name) for name in names} for each in self.comparisons.omissions
            ],
            "meanings": list(self.sample.meanings),
            "repeats": self.repeats,
            "settings": self.settings,
            "warnings": list(self.warnings),
        }

    def sections(self) -> list[str | Sequence[Row]]:
        roles = self.sample.roles
        size = (
            f"{self.size}; covariates: {len(roles.covariates)}; folds: {self.fitted.plan.folds}; "
            f"repeats: {self.repeats}"
        )
        strength = (
            f"Strength of '{roles.instrument}': first-stage F = {number(self.fitted.strength.f_statistic)}"
        )
        check = strength if roles.instrument else diagnostics.NO_INSTRUMENT
        warned = (f"Warning: {line}" for line in self.warnings)
        return [self.title, size, *self.sample.meanings, self.rows(), check, *warned]

    # What rules ask of their study

    @property
    def size(self) -> str:
        """Its people, clusters and strata, in words."""
        clusters, strata = self.comparisons.clusters, diagnostics.strata(self.comparisons).entries
        within = " and ".join(f"{row['strata']:,} strata of {row['of']}" for row in strata)
        size = f"{len(self.sample.order):,} people" + (f" in {clusters:,} clusters" if clusters else "")
        return size + (f", compared within {within}" if within else "")

    @property
    def leaving_out(self) -> str:
        """For a title: whom the estimates don't describe."""
        who = dict.fromkeys(
            f"people with {each.who}" if each.region else each.who for each in self.comparisons.omissions
        )
        return f", leaving out {' and '.join(who)}" if who else ""

    def covariate_frame(self) -> Any:
        """The covariates, in pandas if that is how they came, and otherwise in polars."""
        people = self.sample.people
        if not self.from_pandas:
            return people.clone()
        import pandas

        return pandas.DataFrame(
            {name: people[name].to_numpy() for name in self.sample.roles.covariates},
            index=range(people.height),
        )

    def need_instrument(self, what: str) -> None:
        if self.sample.roles.instrument is None:
            raise IVRulesError(
                f"{what} needs an instrument, and this study has instrument=None. Fit again with one."
            )

    def need_live_instrument(self, what: str) -> None:
        if not self.fitted.strength.alive:
            raise IVRulesError(
                f"{what} can't be estimated. {dead_instrument(self.sample, self.fitted)} You can still "
                'learn whom to encourage, with encouragement_rule(counts="encouraged") (--encourage BUDGET '
                "--counts encouraged), and see what the data allow with complier_effect() and "
                "effect_bounds()."
            )

    def outcome_span(self) -> float:
        """The width of the outcome's known range, without which there are no bounds."""
        self.need_instrument("A bound")
        scale = self.sample.scale
        if scale.limits is None:
            raise IVRulesError(
                f"Bounds need an outcome with known limits, and '{self.sample.roles.outcome}' is not "
                "binary. Fit again with outcome_range=(lowest, highest) (--outcome-range LOW HIGH)."
            )
        return scale.span

    def checked_budget(self, evaluation: Evaluation, budget: float | None) -> float:
        limit = _limit(budget, evaluation.price is not None)
        if evaluation.problem.counts == "treated" and limit < (least := evaluation.feasible[0]) - 1e-12:
            what = "of people end up treated" if evaluation.price is None else "per person is spent"
            raise IVRulesError(
                f"A budget of {budget:g} can't be met: whoever is encouraged, at least {number(least)} "
                f"{what}. That is the least feasible budget. Raise the budget, or count differently: "
                'counts="encouraged" limits the offers, and counts="encouraged_and_treated" the offers '
                "taken up (--counts on the command line)."
            )
        return limit

    def _rule(self, problem: Problem, budget: float | None, cost: str | None, max_depth: int | None) -> Rule:
        sample, fitted = self.sample, self.fitted
        if cost is not None and cost not in sample.roles.decide_on:
            raise IVRulesError(
                f"cost is {cost!r}, which is not a covariate that the rule may "
                f"use.{nearest_name(str(cost), sample.roles.decide_on)} Name it in covariates, and in "
                "decide_on if you give that."
            )
        covariates = self.comparisons.decide_on
        names = {covariate.name for covariate in covariates}
        regions = (each.region for each in self.comparisons.omissions if each.region is not None)
        price = None if cost is None else prices(sample.people[cost])
        depth = None if max_depth is None else check_count("max_depth", max_depth, 1, DEEPEST_TREE)
        evaluation = Evaluation(fitted, problem, _limit(budget, cost is not None), price, depth)
        self.checked_budget(evaluation, budget)
        delivered = evaluation.deliver()
        policy = Policy(
            problem,
            sample.roles.outcome,
            sample.scale.unit,
            None if budget is None else float(budget),
            cost,
            covariates,
            fitted.plan.for_rules.basis,
            {
                name: fitted.models[name]
                for name in sorted(problem.needs & fitted.models.keys())
                if max_depth is None
            },
            delivered.tree,
            fitted.guard,
            delivered.cut,
            delivered.share_chosen,
            delivered.share_treated,
            delivered.spend,
            tuple(region for region in regions if names.issuperset(region.names)),
        )
        return Rule(trimmed(policy), Origin(self, evaluation, delivered.chosen))


def _limit(budget: float | None, priced: bool) -> float:
    """The budget as a number, infinite where it can't bind."""
    if budget is None:
        return np.inf
    if isinstance(budget, bool) or not isinstance(budget, Real) or not 0 <= budget < np.inf:
        raise IVRulesError(f"budget is {budget!r}. Give a number of 0 or more, or None for no limit.")
    if budget > 1 and not priced:
        raise IVRulesError(
            f"budget is {budget:g}, but a share of people from 0 to 1 is expected, such as 0.25. For money, "
            "name a cost column; for a number of places, use assign(slots=...)."
        )
    return np.inf if budget == 1 and not priced else float(budget)
