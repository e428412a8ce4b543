"""Everything that is reported about a rule, as plain results."""

from collections.abc import Mapping
from dataclasses import dataclass, fields
from typing import Any

from ivrules.comparisons.omissions import Omission
from ivrules.results.curve import Curve
from ivrules.results.diagnostics import Diagnostics
from ivrules.results.display import plain
from ivrules.results.estimates import Bounds, Estimate, RatioEstimate, Table
from ivrules.results.tipping import TippingPoints
from ivrules.scores.problem import Problem
from ivrules.tables.roles import Roles

CONTRADICTED = 0.01  # the p-value of the instrumental inequalities below which the instrument is invalid


@dataclass(frozen=True, kw_only=True)
class StudySummary:
    roles: Roles
    size: str
    in_points: bool  # whether the outcome is 0 or 1
    share_treated: float  # over both arms
    share_encouraged: float | None
    alive: bool  # whether the instrument is shown to move anyone
    omissions: tuple[Omission, ...]
    some_never_comply: bool  # and are left out of the average effect alone
    meanings: tuple[str, ...]
    warnings: tuple[str, ...]
    call: Mapping[str, Any]  # the arguments of `fit`
    stored: Mapping[str, Any]  # for results.json


@dataclass(frozen=True, kw_only=True)
class RuleSummary:
    title: str
    problem: Problem
    given: bool  # and not learned from this study
    share_chosen: float
    share_treated: float
    spend: float
    selective: bool  # whether it gives some people a better chance than others
    reads_covariates: bool
    leaves_budget: bool = False
    leaves: Table | None = None
    call: str  # the method of the study that makes it
    stored: Mapping[str, Any]  # for results.json


@dataclass(frozen=True, kw_only=True)
class Findings:
    """A part that does not apply is None or empty. One that was refused has its reason in `unavailable`."""

    study: StudySummary
    rule: RuleSummary
    level: float
    estimator: str
    gains: dict[str, Estimate]
    net_gains: dict[str, Estimate]
    comparisons: dict[str, Estimate]  # gains over other rules, by their names
    lottery_gain: Estimate | None  # of a lottery that spends the same, over the study's own mix
    average_effect: Estimate | None
    complier_effect: RatioEstimate | None
    offer_effect: Estimate | None
    two_stage_least_squares: Estimate | None
    curve: Curve | None = None
    profile: Table
    drivers: Table | None = None
    groups: Table | None = None
    by_group: dict[str, Table]
    diagnostics: Diagnostics
    effect_bounds: Bounds | None
    gain_bounds: dict[str, Bounds]
    complier_gains: dict[str, RatioEstimate]
    tipping_points: TippingPoints | None
    learner_weights: Table
    unavailable: dict[str, str]

    @property
    def verb(self) -> str:
        return "encourage" if self.rule.problem.encourages else "treat"

    @property
    def doing(self) -> str:
        return f"{self.verb.removesuffix('e')}ing"

    @property
    def significance(self) -> float:
        """The one-sided p-value that matches an interval's just excluding zero."""
        return (1 - self.level) / 2

    @property
    def contradicted(self) -> bool:
        return self.diagnostics.inequality_p_value < CONTRADICTED

    @property
    def has_instrument(self) -> bool:
        return self.study.roles.instrument is not None

    @property
    def today(self) -> dict[str, float | None]:
        return {"share_treated": self.study.share_treated, "share_encouraged": self.study.share_encouraged}

    @property
    def lottery_over_current(self) -> float | None:
        return None if self.lottery_gain is None else self.lottery_gain.estimate

    def to_dict(self) -> dict[str, Any]:
        """Numbers in the outcome's own units, with None for any that is unbounded or undefined."""
        parts = {field.name: getattr(self, field.name) for field in fields(self)}
        derived = {"today": self.today, "lottery_over_current": self.lottery_over_current}
        return plain({**parts, "study": self.study.stored, "rule": self.rule.stored, **derived})
