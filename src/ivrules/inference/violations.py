"""How far one unit of each violation of the assumptions moves the estimated effect, as scores."""

from dataclasses import replace

import numpy as np

from ivrules.inference.values import Value
from ivrules.nuisance.split import Split
from ivrules.scores.doubly_robust import compliance_score, encouragement_score


def complier_share(split: Split) -> Value:
    """|ΔA|: those who follow the instrument, in whichever direction it works for them."""
    compliance = split.nuisances.compliance
    return Value.of(
        split, np.abs(compliance), np.sign(compliance) * compliance_score(split.records, split.nuisances)
    )


def complier_benefit(split: Split) -> Value:
    """|ΔA|·Δ: the effect among compliers, times their share."""
    sign = np.sign(split.nuisances.compliance)
    return Value.of(
        split,
        sign * split.nuisances.encouragement_effect,
        sign * encouragement_score(split.records, split.nuisances),
    )


def direct_effect(split: Split) -> Value:
    """A direct effect γ of the instrument adds γ/ΔA to the Wald ratio."""
    compliance = split.nuisances.compliance
    return Value.of(
        split,
        1 / compliance,
        (2 - compliance_score(split.records, split.nuisances) / compliance) / compliance,
    )


def complier_gap(split: Split) -> Value:
    """If compliers gain η more than the others, the Wald ratio exceeds the mean effect by η·(1 - |ΔA|)."""
    share = complier_share(split)
    return Value.of(split, 1 - share.fitted, 1 - share.score)


def least_favourable(split: Split, bias: Value) -> Value:
    """The violation takes, for each person, the sign that flatters the rule."""
    sign = np.sign(bias.fitted)
    size = Value.of(split, sign * bias.fitted, sign * bias.score)
    return replace(size, withheld=size.times(-1.0))
