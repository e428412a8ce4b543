"""What can be estimated about a comparison. Each is the one gain, of another value."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np

from ivrules.allocation.learned import Learned
from ivrules.inference import violations
from ivrules.inference.gain import Comparison, gain
from ivrules.inference.references import Setting, current, lottery
from ivrules.inference.rules import learned_decisions
from ivrules.inference.values import Value
from ivrules.inference.variance import Linearised, combine
from ivrules.means import Joint


def outcome_gain(comparison: Comparison, charge: float = 0.0) -> Joint:
    """Less `charge` for each unit that is spent."""

    def values(setting: Setting) -> list[Value]:
        value = comparison.outcome(setting.number)
        return [value.less(setting.rule.cost.times(charge)) if charge else value]

    return comparison.gains(values)


def curve(comparison: Comparison, learned: Learned, bounds: Sequence[float]) -> Joint:
    """The gain with each of these as the first budget's bound."""

    def in_split(i: int) -> Iterator[Linearised]:
        value = [comparison.outcome(i)]
        for bound in bounds:
            rule = learned_decisions(learned, i, np.r_[bound, learned.problem.bounds[1:]])
            yield from comparison.in_split(i, lambda _: value, rule)

    return combine(comparison.fit, in_split)


def lottery_over_current(comparison: Comparison) -> Joint:
    """The gain of the rule's lottery over the study's own mix."""

    def in_split(i: int) -> list[Linearised]:
        setting = Setting(i, comparison.fit.splits[i], comparison.rule(i), comparison.encourages, tmle=False)
        return [gain(setting.split, comparison.outcome(i), lottery(setting), current(setting), tmle=False)]

    return combine(comparison.fit, in_split)


def gain_bounds(comparison: Comparison) -> Joint:
    """A lower bound takes the effect's lower bound where the rule gives more, and its upper elsewhere."""

    def values(setting: Setting) -> list[Value]:
        bounds = comparison.fit.bounds[setting.number].values()
        lower, upper = (Value.of(setting.split, each.fitted, each.score) for each in bounds)
        return [replace(lower, withheld=upper), replace(upper, withheld=lower)]

    return comparison.gains(values)


def complier_gain(comparison: Comparison) -> Joint:
    """The numerator and the denominator of the gain per complier."""

    def in_split(i: int) -> list[Linearised]:
        split = comparison.fit.splits[i]
        share = violations.complier_share(split).score[:, 0]
        total = comparison.in_split(i, lambda _: [violations.complier_benefit(split)])
        return [*total, Linearised(split.records.mean(share), share)]

    return combine(comparison.fit, in_split)


def sensitivity(comparison: Comparison) -> Joint:
    """The gain; its bias per unit of a direct effect and of a gap; the same at their least favourable."""

    def values(setting: Setting) -> list[Value]:
        biases = [bias(setting.split) for bias in (violations.direct_effect, violations.complier_gap)]
        worst = (violations.least_favourable(setting.split, bias) for bias in biases)
        return [comparison.outcome(setting.number), *biases, *worst]

    return comparison.gains(values)
