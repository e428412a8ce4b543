"""What giving each option to each person is worth, by any measure whose gain can be asked for."""

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np

from ivrules.inference import targeting
from ivrules.nuisance.regressions import out_of_fold
from ivrules.nuisance.split import Split
from ivrules.scores.criteria import CRITERIA, ENCOURAGEMENT
from ivrules.scores.crossfit import CrossFit
from ivrules.scores.doubly_robust import effect_score, encouragement_score
from ivrules.scores.menu import per_person

_ARRAYS = ("fitted", "score", "hindsight", "flat")


@dataclass(frozen=True)
class Value:
    """Arrays of (people, options).

    The last two are for people about whom the delivered rule and a fold's rule disagree. Their own scores
    can't speak for them, as the delivered rule has seen those.
    """

    fitted: np.ndarray  # b, held out
    score: np.ndarray  # B
    hindsight: np.ndarray  # b, if the regressions are right
    flat: np.ndarray  # b, if they only found noise
    targeting: Callable[[np.ndarray], float] | None = None  # from d - r, what TMLE adds to mean((d - r)·B)
    withheld: "Value | None" = None  # for a bound: the value where a rule gives less than its reference

    @staticmethod
    def of(split: Split, fitted: np.ndarray, score: np.ndarray) -> "Value":
        fitted, score = (each.reshape(len(split.rows), -1) for each in (fitted, score))
        mean = np.array([split.records.mean(each) for each in score.T])
        return Value(fitted, score, fitted, np.broadcast_to(mean, score.shape))

    @staticmethod
    def of_cost(predicted: np.ndarray, score: np.ndarray, delivered: np.ndarray | None = None) -> "Value":
        expected = predicted if delivered is None else (predicted + delivered) / 2
        return Value(predicted, score, expected, expected)

    def times(self, factor: np.ndarray | float) -> "Value":
        hindsight = self.hindsight * factor
        flat = hindsight if self.flat is self.hindsight else self.flat * factor
        return Value(self.fitted * factor, self.score * factor, hindsight, flat)

    def less(self, other: "Value") -> "Value":
        return replace(self, **{name: getattr(self, name) - getattr(other, name) for name in _ARRAYS})

    def blended(self, share: np.ndarray) -> "Value":
        """For a bound, this share of `withheld` and the rest of itself."""
        if self.withheld is None:
            return self
        return replace(self.less(self.less(self.withheld).times(share)), withheld=None)


def outcome_value(split: Split, encourages: bool) -> Value:
    """The effect on the outcome of an offer, or of the treatment."""
    data = split.records, split.nuisances
    if encourages:
        value = Value.of(split, split.nuisances.encouragement_effect, encouragement_score(*data))
    else:
        value = Value.of(split, split.nuisances.effect, effect_score(*data))
    target = targeting.target_encouragement if encourages else targeting.target_treatment

    def fluctuate(contrast: np.ndarray) -> float:
        targeted = target(*data, contrast.reshape(split.nuisances.effect.shape))
        change = targeted.benefit.reshape(contrast.shape) - value.score
        return split.records.mean(per_person(contrast, change)) + targeted.unsolved

    return replace(value, targeting=fluctuate)


def outcome_in_hindsight(fit: CrossFit, i: int, encourages: bool) -> Value:
    """Each rule is flattered by the regression that it came from, so hindsight is halfway between them."""
    split, criterion = fit.splits[i], CRITERIA[ENCOURAGEMENT if encourages else "expected"]
    rankers, value = fit.rankers(criterion.needs), outcome_value(split, encourages)
    held_out = {name: out_of_fold(each, split.folds) for name, each in rankers.of_split(i).items()}
    learned = criterion.benefit(rankers.delivered, fit.floor)[split.rows] - criterion.benefit(
        held_out, split.floor
    )
    return replace(value, hindsight=value.fitted + learned.reshape(value.fitted.shape) / 2)
