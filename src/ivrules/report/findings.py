"""Everything that is reported about a rule, gathered once."""

from collections.abc import Callable
from dataclasses import dataclass, fields
from typing import Any, TypeVar

from ivrules.errors import IVRulesError
from ivrules.estimation.intervals import critical_value
from ivrules.options import is_tmle
from ivrules.references import NAMED
from ivrules.report.units import Units
from ivrules.results.curve import Curve
from ivrules.results.diagnostics import Diagnostics
from ivrules.results.display import plain
from ivrules.results.estimates import Bounds, Estimate, RatioEstimate, Table
from ivrules.results.tipping import TippingPoints
from ivrules.rule import Rule
from ivrules.study import Study

Answer = TypeVar("Answer")
CONTRADICTED = 0.01  # the p-value of the instrumental inequalities below which the instrument is invalid


@dataclass(frozen=True)
class Findings:
    """A part that does not apply is None or empty. One that was refused has its reason in `unavailable`."""

    rule: Rule
    level: float
    estimator: str
    gains: dict[str, Estimate]
    average_effect: Estimate | None
    complier_effect: RatioEstimate | None
    offer_effect: Estimate | None
    two_stage_least_squares: Estimate | None
    curve: Curve | None
    profile: Table
    drivers: Table
    groups: Table | None
    diagnostics: Diagnostics
    effect_bounds: Bounds | None
    gain_bounds: dict[str, Bounds]
    complier_gains: dict[str, RatioEstimate]
    tipping_points: TippingPoints | None
    learner_weights: Table
    unavailable: dict[str, str]

    @property
    def study(self) -> Study:
        return self.rule.origin.study

    @property
    def units(self) -> Units:
        sample = self.study.sample
        in_points = sample.scale.binary and sample.scale.unit == 1
        return Units(sample.roles.outcome, sample.roles.higher_is_better, in_points, self.level)

    @property
    def verb(self) -> str:
        return "encourage" if self.rule.policy.problem.encourages else "treat"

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
    def is_selective(self) -> bool:
        """Whether the rule gives some people a better chance than others."""
        return bool(self.rule.origin.chosen.min() < self.rule.origin.chosen.max())

    @property
    def has_instrument(self) -> bool:
        return self.study.sample.roles.instrument is not None

    @property
    def today(self) -> dict[str, float | None]:
        """The study's own mix, over both arms."""
        records = self.study.sample.records
        encouraged = float(records.mean(records.instrument)) if self.has_instrument else None
        return {"share_treated": float(records.mean(records.treatment)), "share_encouraged": encouraged}

    @property
    def lottery_over_current(self) -> float | None:
        """The part of the gain over the study's own mix that is not owed to choosing better."""
        return self.gains["current"].estimate - self.gains["random"].estimate if self.gains else None

    def to_dict(self) -> dict[str, Any]:
        """Numbers in the outcome's own units, with None for any that is unbounded or undefined."""
        parts = {field.name: getattr(self, field.name) for field in fields(self)}
        rule = self.rule.to_dict() | {"max_depth": self.rule.origin.evaluation.depth}
        derived = {"today": self.today, "lottery_over_current": self.lottery_over_current}
        return plain({"study": self.study.to_dict(), **parts, "rule": rule, **derived})


def gather(rule: Rule, *, level: float = 0.95, estimator: str = "tmle") -> Findings:
    study, unavailable = rule.origin.study, {}
    instrumented = study.sample.roles.instrument is not None
    doubted = instrumented and not rule.policy.problem.encourages  # needs more than a valid instrument
    # A bad option must be refused here, not recorded as the reason that every part is unavailable.
    critical_value(study.sample.records, level)
    is_tmle(estimator)

    def ask(
        name: str, question: Callable[..., Answer], applies: bool = True, **options: Any
    ) -> Answer | None:
        try:
            return question(level=level, **options) if applies else None
        except IVRulesError as refusal:
            unavailable[name] = str(refusal)
            return None

    def against_each(
        name: str, question: Callable[..., Answer], applies: bool = True, **options: Any
    ) -> dict[str, Answer]:
        answers = {versus: ask(name, question, applies, versus=versus, **options) for versus in NAMED}
        return {versus: answer for versus, answer in answers.items() if answer is not None}

    return Findings(
        rule=rule,
        level=level,
        estimator=estimator,
        gains=against_each("gains", rule.gain, estimator=estimator),
        average_effect=ask("average_effect", study.average_effect, estimator=estimator),
        complier_effect=ask("complier_effect", study.complier_effect, instrumented),
        offer_effect=ask("offer_effect", study.offer_effect, instrumented),
        two_stage_least_squares=ask("two_stage_least_squares", study.two_stage_least_squares, instrumented),
        curve=ask("curve", rule.curve, estimator=estimator),
        profile=rule.profile(),
        drivers=rule.drivers(),
        groups=ask("groups", rule.groups, bool(study.comparisons.decide_on)),
        diagnostics=study.diagnostics(),
        effect_bounds=ask("effect_bounds", study.effect_bounds, instrumented),
        gain_bounds=against_each("gain_bounds", rule.gain_bounds, doubted),
        complier_gains=against_each("complier_gains", rule.complier_gain, doubted),
        tipping_points=ask("tipping_points", rule.tipping_points, doubted),
        learner_weights=study.learner_weights(),
        unavailable=unavailable,
    )
