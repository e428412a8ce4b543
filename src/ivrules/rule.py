"""A rule: whom to choose, and what that gains."""

import os
import warnings
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, Unpack

import numpy as np

from ivrules import storage
from ivrules.assignment import draw, fill_slots
from ivrules.errors import IVRulesError, IVRulesWarning
from ivrules.estimation.evaluation import Evaluation
from ivrules.estimation.gain import Reference
from ivrules.estimation.intervals import critical_value
from ivrules.estimation.problems import Spend
from ivrules.options import check_count, is_tmle
from ivrules.policy import Policy
from ivrules.references import Versus, reference
from ivrules.results import estimates, reasons
from ivrules.results.curve import Curve, curve
from ivrules.results.display import Result, Row, number
from ivrules.results.estimates import Bounds, Estimate, RatioEstimate, Table
from ivrules.results.newcomers import Newcomers, Options
from ivrules.results.people import profile
from ivrules.results.tipping import TippingPoints, tipping_point
from ivrules.tables.read import read_table

if TYPE_CHECKING:
    from ivrules.study import Study

CURVE_POINTS = 20
COUNTED = {
    "treated": "treated",
    "encouraged": "encouraged",
    "encouraged_and_treated": "both encouraged and treated",
}


@dataclass(frozen=True)
class Origin:
    """The study behind a rule. A loaded rule has none."""

    study: "Study"
    evaluation: Evaluation
    chosen: np.ndarray


class Rule(Result):
    """Made by `Study.treatment_rule`, `Study.encouragement_rule` or `ivrules.load`."""

    def __init__(self, policy: Policy, origin: Origin | None = None) -> None:
        self.policy, self._origin = policy, origin
        self.kind = "encouragement" if policy.problem.encourages else "treatment"
        self.title = f"{self.kind.capitalize()} rule for {policy.outcome}"
        self.budget = policy.budget
        self.threshold = policy.cut.threshold * policy.unit
        self.tie_probability = float(policy.cut.tie)
        self.share_chosen, self.share_treated, self.spend = (
            policy.share_chosen,
            policy.share_treated,
            policy.spend,
        )
        self.share_encouraged = policy.share_chosen if policy.problem.encourages else None

    # New people

    def predict(self, people: Any, **options: Unpack[Options]) -> np.ndarray:
        """Each person's probability of being chosen, whoever else is in the batch.

        The options, here and in `priority`, `assign` and `unfamiliar`:
        missing_values: codes beyond those that the study named. [] says that all other values are real.
        encoding, decimal: a file's encoding and decimal mark, where the file leaves them in doubt.
        allow_unfamiliar: covariates in which most of these people really are unlike the study's.
        """
        return self.policy.cut.decide(*self._appraise(people, options))

    def priority(self, people: Any, **options: Unpack[Options]) -> np.ndarray:
        """Net benefit, benefit - threshold·cost, in the outcome's units. Above zero is chosen."""
        return self.policy.priority(*self._appraise(people, options))

    def assign(
        self, people: Any, slots: int | None = None, *, seed: int = 0, **options: Unpack[Options]
    ) -> np.ndarray:
        """0 or 1 for each person. `slots` are filled by benefit, but only with people expected to gain."""
        benefit, cost = self._appraise(people, options, listing=True)
        if slots is not None:
            return draw(fill_slots(benefit, benefit > 0, slots), seed).astype(int)
        chance, share = self.policy.cut.decide(benefit, cost), self.share_chosen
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

    def _appraise(self, people: Any, options: Options, listing: bool = False) -> Spend:
        newcomers = Newcomers(self.policy, **options)
        spend = newcomers.appraise(read_table(people, **newcomers.reading))
        newcomers.check(listing=listing)
        for message in newcomers.warnings():
            warnings.warn(message, IVRulesWarning, stacklevel=3)
        return spend

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write the rule for `ivrules.load` and `ivrules apply`. The file holds no person's row."""
        storage.save(self.policy, path)

    # What it gains

    def gain(self, versus: Versus = "random", *, level: float = 0.95, estimator: str = "tmle") -> Estimate:
        """The gain per person in the population, in the outcome's units; positive is better."""
        against, name, critical = self._against(versus, level)
        self._need_effect()
        values = self.origin.evaluation.gain(against, is_tmle(estimator)).scaled(self.policy.unit)
        title = f"Gain in {self.policy.outcome} over {name}{self.origin.study.leaving_out}"
        return estimates.estimates(title, values, critical, level)[0]

    def curve(
        self,
        versus: Versus = "random",
        *,
        budgets: float | Iterable[float] | None = None,
        level: float = 0.95,
        estimator: str = "tmle",
    ) -> Curve:
        """The gain of this ranking at every budget, with pointwise and simultaneous bands."""
        against, name, _ = self._against(versus, level)
        self._need_effect()
        study, evaluation = self.origin.study, self.origin.evaluation
        if budgets is None:
            least, most = evaluation.feasible
            grid = np.linspace(least, most, CURVE_POINTS + 1)
            own = [] if self.budget is None else [self.budget]
            rounded = (
                np.round(grid[1:], 2 - int(np.floor(np.log10(most - least)))) if most > least else grid[:1]
            )
            budgets = sorted({*own, *rounded.clip(None, np.inf if self.policy.cost else 1).tolist()})
        budgets = list(budgets) if np.iterable(budgets) and not isinstance(budgets, str) else [budgets]
        if None in budgets:
            raise IVRulesError("budgets holds None. Give numbers, such as [0.1, 0.25].")
        if not budgets:
            raise IVRulesError("budgets is empty. Give at least one, or leave it out.")
        limits = [study.checked_budget(evaluation, budget) for budget in budgets]
        gains = evaluation.curve(limits, against, is_tmle(estimator)).scaled(self.policy.unit)
        labels = f"Gain in {self.policy.outcome} over {name}, by budget", name, self.budget_label
        return curve(
            labels, self.budget, [float(budget) for budget in budgets], gains, study.sample.records, level
        )

    def gain_bounds(self, versus: Versus = "random", *, level: float = 0.95) -> Bounds:
        """Bounds on the gain that need only a valid instrument."""
        against, name, critical = self._against(versus, level)
        title = f"Bounds on the gain in {self.policy.outcome} over {name}"
        evaluation, unit = self.origin.evaluation, self.policy.unit
        if self.policy.problem.encourages:  # this gain needs nothing more, so its bounds meet
            gain = self.gain(versus, level=level)
            return Bounds(title, gain.estimate, gain.estimate, gain.interval, (gain.std_error,) * 2, level)
        span = self.origin.study.outcome_span()
        return estimates.bounds(title, evaluation.gain_bounds(against).scaled(unit), critical, level, span)

    def complier_gain(self, versus: Versus = "random", *, level: float = 0.95) -> RatioEstimate:
        """The gain per person among those who follow the instrument. Its interval survives a weak one."""
        against, name, critical = self._against(versus, level)
        self._need_treatment("complier_gain")
        parts = self.origin.evaluation.complier_gain(against).scaled(np.array([self.policy.unit, 1]))
        return estimates.ratio(
            f"Gain in {self.policy.outcome} over {name}, among compliers", parts, critical, level
        )

    def tipping_points(self, versus: Versus = "random", *, level: float = 0.95) -> TippingPoints:
        """How large each violation of the assumptions must be to erase the gain, and its lower bound."""
        against, name, critical = self._against(versus, level)
        self._need_treatment("tipping_points")
        self._need_effect()
        direction = self.origin.study.sample.scale.direction
        values = self.origin.evaluation.sensitivity(against).scaled(
            np.array([self.policy.unit, direction, direction, 1, 1])
        )
        points = (tipping_point(values, position, critical) for position in range(1, 5))
        title = f"Violations that would erase the gain over {name}, in units of {self.policy.outcome}"
        return TippingPoints(title, self.policy.outcome, name, *points)

    # Whom it chooses

    def profile(self) -> Table:
        """The study's chosen and other people, compared on every covariate."""
        return profile(self.origin.study.sample, self.origin.chosen)

    def drivers(self) -> Table:
        """Each covariate's part in the ranking. This describes the rule, not causes."""
        sample = self.origin.study.sample
        return reasons.drivers(self.policy, sample.people, sample.records.weight, sample.order)

    def groups(self, count: int = 5, *, level: float = 0.95) -> Table:
        """The held-out benefit of choosing a person, in equal groups of priority; group 1 ranks highest."""
        critical = critical_value(self.origin.study.sample.records, level)
        self._need_effect()
        values = self.origin.evaluation.group_effects(
            check_count("count", count, 2, 20), self.policy.cut.threshold
        )
        results = estimates.estimates("", values.scaled(self.policy.unit), critical, level)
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

    def report(self, path: str | os.PathLike[str], *, level: float = 0.95, estimator: str = "tmle") -> None:
        """Write one self-contained HTML page."""
        from ivrules.report import write_report

        write_report(self, path, level=level, estimator=estimator)

    @property
    def budget_label(self) -> str:
        """What the budget counts."""
        who = COUNTED[self.policy.problem.counts] if self.policy.problem.encourages else "treated"
        return (
            f"share {who}"
            if self.policy.cost is None
            else f"mean {self.policy.cost} per person, paid for those {who}"
        )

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
        problem = self.policy.problem
        choice = {"counts": problem.counts} if problem.encourages else {"criterion": problem.criterion}
        leaves = self.policy.tree and self.leaves().to_dict()["entries"]
        return {"kind": self.kind, **choice, "cost": self.policy.cost, **self.rows()[0], "leaves": leaves}

    def sections(self) -> list[str | Sequence[Row]]:
        limit = "no budget" if self.budget is None else f"budget {number(self.budget)} ({self.budget_label})"
        criterion = self.policy.problem.criterion
        aim = "" if criterion in ("expected", "encouragement") else f", criterion {criterion}"
        return [
            f"{self.title}, {limit}{aim}",
            self.rows(),
            *(self.leaves().sections() if self.policy.tree else []),
        ]

    @property
    def origin(self) -> Origin:
        if self._origin is None:
            raise IVRulesError(
                "A loaded rule holds no data, so it can predict and assign but not estimate. Read the report "
                "that was written with it, or fit the study again."
            )
        return self._origin

    def _against(self, versus: Versus, level: float) -> tuple[Reference, str, float]:
        study = self.origin.study
        critical = critical_value(study.sample.records, level)
        return *reference(versus, len(study.sample.order), study.covariate_frame), critical

    def _need_effect(self) -> None:
        if not self.policy.problem.encourages:
            self.origin.study.need_live_instrument("The gain of a treatment rule")

    def _need_treatment(self, what: str) -> None:
        self.origin.study.need_instrument(what)
        if self.policy.problem.encourages:
            raise IVRulesError(
                f"{what} is for treatment rules. An encouragement rule's gain needs only that the "
                "instrument is as good as random: use gain."
            )


def load(path: str | os.PathLike[str]) -> Rule:
    """Read a rule that `Rule.save` wrote."""
    return Rule(storage.load(path))
