"""A gain is a function of the scores and two sets of decisions."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass

import numpy as np

from ivrules.inference.decisions import Decisions, RuleDecisions
from ivrules.inference.references import Decide, Setting
from ivrules.inference.values import Value, outcome_in_hindsight
from ivrules.inference.variance import Linearised, combine, instability, rare_arm_factor
from ivrules.means import Joint
from ivrules.nuisance.split import Split
from ivrules.scores.crossfit import CrossFit
from ivrules.scores.menu import per_person

ROUNDING = 1e-12  # a gain below this, relative to its scores, is what rounding leaves of zero


def gain(split: Split, value: Value, rule: Decisions, reference: Decisions, tmle: bool) -> Linearised:
    """E[(d - r)·b], in one split."""
    records, contrast = split.records, rule.chance - reference.chance
    correction = rule.correct(value.blended(reference.chance))
    correction = correction.plus(reference.correct(value.blended(1 - rule.chance)), -1)
    influence = per_person(contrast, value.blended(contrast < 0).score) + correction.influence
    estimate = records.mean(influence) + correction.hindsight
    if tmle and value.targeting is not None:
        estimate += value.targeting(contrast)
    stake = np.sqrt(per_person(contrast, contrast))
    return Linearised(
        estimate if abs(estimate) > ROUNDING * np.abs(value.score).mean() else 0.0,
        influence,
        rare_arm_factor(records, split.nuisances.instrument_probability, stake),
        instability(records, split.folds, correction.moves),
        drift=correction.flat - correction.hindsight,
    )


@dataclass(frozen=True)
class Comparison:
    """A rule and a reference, in every split."""

    fit: CrossFit
    encourages: bool
    rule: Callable[[int], RuleDecisions]  # by split
    reference: Decide
    tmle: bool = True

    def outcome(self, i: int) -> Value:
        return outcome_in_hindsight(self.fit, i, self.encourages)

    def in_split(
        self, i: int, values: Callable[[Setting], Iterable[Value]], rule: RuleDecisions | None = None
    ) -> Iterator[Linearised]:
        setting = Setting(i, self.fit.splits[i], rule or self.rule(i), self.encourages, self.tmle)
        reference = self.reference(setting)
        return (gain(setting.split, value, setting.rule, reference, self.tmle) for value in values(setting))

    def gains(self, values: Callable[[Setting], Iterable[Value]]) -> Joint:
        return combine(self.fit, lambda i: self.in_split(i, values))
