"""The gain of a rule over a reference: its estimate, influence function and covariance between folds."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from ivrules.estimation import scores, targeting
from ivrules.estimation.allocation import Allocation
from ivrules.estimation.split import Split
from ivrules.estimation.variance import Linearised, covariance_of_means, mean_of, rare_arm_factor

NEAR_CUT = 0.1  # the share of people, on each side of the cut-off, who calibrate the threshold

Reference = str | np.ndarray  # "random", "current", or each person's probability in the split's order


@dataclass(frozen=True)
class Value:
    """What choosing each person is worth: a regression b and its score B.

    A bound on a gain takes one score where the rule chooses more than the reference and another,
    `withheld`, where it chooses less.
    """

    fitted: np.ndarray
    score: np.ndarray
    target: Callable[..., targeting.Targeted] | None = None
    ranked_by_it: bool = False  # the rule's benefit estimates this value, so its threshold estimates τ
    withheld: "Value | None" = None

    def facing(self, contrast: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        if self.withheld is None:
            return self.fitted, self.score
        more = contrast > 0
        return np.where(more, self.fitted, self.withheld.fitted), np.where(
            more, self.score, self.withheld.score
        )

    def marginal(self, reference: np.ndarray) -> np.ndarray:
        """The score of the change in gain when a person goes from unchosen to chosen."""
        return (
            self.score
            if self.withheld is None
            else self.score + reference * (self.withheld.score - self.score)
        )


def outcome_value(split: Split, criterion: str) -> Value:
    """The effect on the outcome of what a rule with this criterion hands out."""
    data = split.records, split.nuisances
    if criterion == "encouragement":
        fitted = split.nuisances.encouragement_effect
        return Value(fitted, scores.encouragement_score(*data), targeting.target_encouragement, True)
    return Value(
        split.nuisances.effect,
        scores.effect_score(*data),
        targeting.target_treatment,
        criterion == "expected",
    )


def gain(allocation: Allocation, value: Value, versus: Reference, tmle: bool) -> Linearised:
    ranking, chosen = allocation.ranking, allocation.chosen
    split, records = ranking.split, ranking.split.records
    binds = split.folds.spread(allocation.binds)
    overspend = np.where(binds, ranking.anyway_score + chosen * ranking.cost_score - allocation.budget, 0)
    rate = np.zeros(len(split.folds))  # E[b]/E[c], in the folds where the lottery's share is estimated
    correction: np.ndarray | float = 0.0  # R

    if isinstance(versus, np.ndarray):
        reference = versus
    elif versus == "current":
        reference, correction = _current(allocation, value, tmle)
    else:
        reference, interior = _lottery(allocation, tmle)
        mean_cost = records.mean(ranking.cost_score)
        if mean_cost:
            rate = interior * records.mean(value.facing(chosen - reference)[1]) / mean_cost
        correction = split.folds.spread(rate) * (overspend - (chosen - reference) * ranking.cost_score)

    contrast, marginal = chosen - reference, value.marginal(reference)
    threshold = _thresholds(allocation, marginal, value.ranked_by_it)
    main = contrast * value.facing(contrast)[1]
    rest = correction - split.folds.spread(threshold) * overspend
    estimate = records.mean(main)
    if tmle and value.target is not None:
        targeted = value.target(records, split.nuisances, contrast)
        estimate = records.mean(contrast * targeted.benefit) + targeted.unsolved
    lottery = isinstance(versus, str) and versus == "random"
    between = _between_folds(allocation, marginal, threshold, rate if lottery else None)
    rare_arms = rare_arm_factor(records, split.nuisances.instrument_probability, contrast)
    return Linearised(estimate + records.mean(rest), main + rest, rare_arms, *between)


def lottery_share(chosen: np.ndarray, cost: np.ndarray, weight: np.ndarray) -> float:
    """p = E[d·c]/E[c], not yet kept within [0, 1]."""
    priced = weight * cost
    total = priced.sum()
    return float((priced * chosen).sum() / total) if total else float(np.average(chosen, weights=weight))


def _lottery(allocation: Allocation, tmle: bool) -> tuple[np.ndarray, np.ndarray]:
    """Each person's chance in the lottery that spends what their fold does; by fold, if it is unclipped."""
    ranking, chosen = allocation.ranking, allocation.chosen
    folds, records = ranking.split.folds, ranking.split.records
    share = np.array([lottery_share(chosen[f], ranking.cost[f], records.weight[f]) for f in folds])
    interior = (share >= 0) & (share <= 1)
    # Move the shares until the scores agree. That is ill-conditioned if mean cost may be zero.
    movable = folds.spread((share > 0) & (share < 1)) * ranking.cost_score
    if tmle and ranking.problem.counts != "encouraged":
        cost = mean_of(records, movable)
        if abs(cost.estimates[0]) > 3 * cost.std_errors[0]:
            shift = records.mean((chosen - folds.spread(share)) * movable) / cost.estimates[0]
            share = share + shift * ((share > 0) & (share < 1))
    return folds.spread(share.clip(0, 1)), interior


def _current(allocation: Allocation, value: Value, tmle: bool) -> tuple[np.ndarray, np.ndarray | float]:
    records, nuisances = allocation.ranking.split.records, allocation.ranking.split.nuisances
    seen, practice = records.treatment, nuisances.treatment_probability
    if allocation.ranking.problem.encourages:
        seen, practice = records.instrument, nuisances.instrument_probability
        if records.known_probability is not None:
            return practice, 0.0
    benefit = value.facing(allocation.chosen - practice)[0]
    if tmle:
        practice = targeting.target_reference(records.weight, seen, practice, benefit)
    return practice, -benefit * (seen - practice)


def _thresholds(allocation: Allocation, marginal: np.ndarray, ranked_by_it: bool) -> np.ndarray:
    """τ by fold: the value per cost at the cut-off, corrected as far as the scores there are sure."""
    ranking, records = allocation.ranking, allocation.ranking.split.records
    thresholds = np.array([cut.threshold for cut in allocation.cuts]) * ranked_by_it
    near = [
        fold.start + sack.near(cut, NEAR_CUT)
        for fold, sack, cut in zip(ranking.folds, ranking.knapsacks, allocation.cuts, strict=True)
        if cut.threshold > 0
    ]
    if not near:
        return thresholds
    rows = np.sort(np.concatenate(near))
    cost, weight, stated = (
        ranking.cost[rows],
        records.weight[rows],
        ranking.split.folds.spread(thresholds)[rows],
    )
    surprise = (
        marginal[rows] - ranked_by_it * ranking.benefit[rows] - stated * (ranking.cost_score[rows] - cost)
    )
    surprise *= np.sign(cost)
    error = np.average(surprise, weights=weight)
    noise = covariance_of_means(
        surprise[None], weight, None if records.cluster is None else records.cluster[rows]
    )
    believed = error * max(0.0, 1 - noise[0, 0] / (error**2 + 1e-300))
    return (thresholds + believed / np.average(np.abs(cost), weights=weight)) * allocation.binds


def _between_folds(
    allocation: Allocation, marginal: np.ndarray, threshold: np.ndarray, rate: np.ndarray | None
) -> tuple[float, float]:
    """The covariance between folds, from how each fold's estimate moves when another's data are withheld."""
    ranking, records = allocation.ranking, allocation.ranking.split.records
    count = len(ranking.folds)
    moved, noise = np.zeros((count, count)), 0.0
    for k, fold in enumerate(ranking.folds if count > 1 else []):
        others = [j for j in range(count) if j != k]
        weight, chosen, cost_score = records.weight[fold], allocation.chosen[fold], ranking.cost_score[fold]
        alternatives = [allocation.without(k, j) for j in others]
        change = chosen - np.array([other for other, _ in alternatives])
        effect = change * (marginal[fold] - threshold[k] * cost_score)
        if rate is not None:
            shares = np.clip(
                [lottery_share(*pair, weight) for pair in [(chosen, ranking.cost[fold]), *alternatives]], 0, 1
            )
            effect -= (shares[0] - shares[1:, None]) * (marginal[fold] - rate[k] * cost_score)
            effect -= change * (rate[k] * (not allocation.binds[k]) * cost_score)
        effect *= ranking.fold_shares[k]
        moved[k, others] = np.einsum("jn,n->j", effect, weight) / weight.sum()
        noise += np.trace(
            covariance_of_means(effect, weight, None if records.cluster is None else records.cluster[fold])
        )
    return float((moved * moved.T).sum()), noise
