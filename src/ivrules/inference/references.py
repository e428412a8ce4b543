"""What a rule can be compared with. Each reference is a function from a setting to decisions."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from ivrules.inference.decisions import Correction, Decisions, RuleDecisions
from ivrules.inference.targeting import target_reference
from ivrules.inference.values import Value
from ivrules.learners.task import Folds
from ivrules.means import mean_of
from ivrules.nuisance.folds import probe
from ivrules.nuisance.split import Split
from ivrules.scores.menu import per_person


@dataclass(frozen=True)
class Setting:
    """A rule in one split."""

    number: int  # of the split
    split: Split
    rule: RuleDecisions
    encourages: bool  # whether the rule gives offers, and not the treatment
    tmle: bool


Decide = Callable[[Setting], Decisions]


@dataclass(frozen=True)
class Reference:
    decide: Decide
    words: str  # completes "the gain over ..."; {doing} is "treating" or "encouraging"
    needs_instrument: bool = False
    chance: float | None = None  # if it is the same for everyone


def same_for_all(chance: float, words: str) -> Reference:
    def decide(setting: Setting) -> Decisions:
        shape = setting.rule.chance.shape
        return Decisions(np.full(shape, chance / shape[1]))

    return Reference(decide, words, chance=chance)


def lottery(setting: Setting) -> Decisions:
    """Gives each option at random, spending on it what the rule spends: p = E[d·c]/E[c]."""
    rule, records = setting.rule, setting.split.records
    if rule.blind:
        return rule
    parts, cost = rule.parts, rule.cost
    priced = records.weight[:, None] * cost.fitted
    share = first = _shares(rule.chance, priced, parts)
    interior = np.abs(_possible(share) - share) < 1e-12
    if setting.tmle:  # move the shares until the scores agree; that is ill-conditioned if mean cost may be 0
        inside = (share > 0) & (share < 1)
        movable, gap = _spread(inside, parts) * cost.score, rule.chance - _spread(share, parts)
        means = mean_of(records, *movable.T)
        sure = np.abs(means.estimates) > 3 * means.std_errors
        shift = [records.mean(each) for each in (gap * movable).T] / np.where(sure, means.estimates, np.inf)
        share = share + shift * inside
    chance = _spread(_possible(share), parts)
    changes, (probed, folds) = None, probe(records, setting.split.folds)
    if rule.changes is not None:
        changes = _spread(
            _possible(first) - _possible(first - _shares(rule.changes, priced[probed], folds)), folds
        )

    def correct(value: Value) -> Correction:
        worth, spend = (np.array([records.mean(each) for each in v.score.T]) for v in (value, cost))
        as_spend = cost.times(_spread(interior * worth / np.where(spend == 0, np.inf, spend), parts))
        moves = 0.0 if changes is None else per_person(changes, value.score[probed] - as_spend.score[probed])
        return rule.correct(as_spend).plus(
            Correction(per_person(rule.chance - chance, as_spend.score), moves)
        )

    return Decisions(chance, correct)


def _shares(chance: np.ndarray, priced: np.ndarray, parts: Folds) -> np.ndarray:
    """(..., parts, options): E[d·c]/E[c]"""
    spent, total = (np.add.reduceat(each, parts.edges[:-1], axis=-2) for each in (chance * priced, priced))
    return spent / np.where(total == 0, np.inf, total)


def _spread(by_part: np.ndarray, parts: Folds) -> np.ndarray:
    return np.repeat(by_part, np.diff(parts.edges), axis=-2)


def _possible(share: np.ndarray) -> np.ndarray:
    share = share.clip(0, 1)
    return share / np.maximum(share.sum(axis=-1, keepdims=True), 1)


def practice(
    setting: Setting, chance: np.ndarray, seen: np.ndarray, scale: np.ndarray | float = 1
) -> Decisions:
    """An estimated `chance` given the covariates, whose score is chance + scale·(seen - chance)."""
    nuisances, people = setting.split.nuisances, len(seen)
    if setting.tmle:
        benefit = nuisances.encouragement_effect if setting.encourages else nuisances.effect
        chance = target_reference(setting.split.records.weight * scale, seen, chance, benefit)
    error = (scale * (seen - chance)).reshape(people, -1)
    return Decisions(chance.reshape(people, -1), lambda value: Correction(per_person(error, value.fitted)))


def current(setting: Setting) -> Decisions:
    records, nuisances = setting.split.records, setting.split.nuisances
    if not setting.encourages:
        return practice(setting, nuisances.treatment_probability, records.treatment)
    if records.known_probability is not None:
        return Decisions(nuisances.instrument_probability.reshape(setting.rule.chance.shape))
    return practice(setting, nuisances.instrument_probability, records.instrument)


def unencouraged(setting: Setting) -> Decisions:
    """Treatment as it would be with no offers."""
    if setting.encourages:
        return REFERENCES["nobody"].decide(setting)
    records, nuisances = setting.split.records, setting.split.nuisances
    without = (1 - records.instrument) / (1 - nuisances.instrument_probability)
    return practice(setting, nuisances.uptake(0), records.treatment, without)


REFERENCES = {
    "random": Reference(lottery, "a lottery"),
    "nobody": same_for_all(0.0, "{doing} nobody"),
    "everyone": same_for_all(1.0, "{doing} everyone"),
    "current": Reference(current, "the study's own mix"),
    "unencouraged": Reference(unencouraged, "making no offers", needs_instrument=True),
}
