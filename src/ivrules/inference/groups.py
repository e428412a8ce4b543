"""Means within groups of people: of priority, or of a covariate."""

from collections.abc import Callable, Iterator
from functools import partial

import numpy as np

from ivrules.allocation.held_out import HeldOut, MakeMenu
from ivrules.allocation.learned import Learned
from ivrules.allocation.prices import Prices
from ivrules.inference.decisions import Decisions
from ivrules.inference.gain import Comparison, gain
from ivrules.inference.rules import held_out_decisions
from ivrules.inference.values import outcome_value
from ivrules.inference.variance import Linearised, combine
from ivrules.means import Joint
from ivrules.scores.counting import Predictions
from ivrules.scores.crossfit import CrossFit
from ivrules.scores.menu import Menu
from ivrules.scores.problem import Problem
from ivrules.tables.records import Records

AT_ONCE = 10  # groups, whose influence functions are held together

Totals = Callable[[int, list[np.ndarray]], Iterator[Linearised]]  # in a split, for each group's members


def benefit_by_priority(learned: Learned, prices: Prices, count: int) -> Joint:
    """In equal groups of held-out priority, highest first: the steps in the gain of choosing the top ones."""
    never_closed = Prices.at(prices.price[0], others=prices.price[1:])

    def by_priority(make_menu: MakeMenu, predictions: Predictions, rows: np.ndarray) -> Menu:
        priority = never_closed.net_benefit(make_menu(predictions, rows))
        return Menu(priority - priority.min() + 1, np.ones((*priority.shape, 1)))

    def in_split(i: int) -> Iterator[Linearised]:
        own, split = learned.held_out[i], learned.fit.splits[i]
        spending = Problem(learned.problem.criterion).spending(split, {})
        ranked = HeldOut(split, own.rankers, partial(by_priority, own.make_menu), spending)
        value = outcome_value(split, learned.problem.encourages)
        for group in range(count):
            top = held_out_decisions(ranked.allocate(np.array([(group + 1) / count])))
            yield gain(split, value, top, Decisions(0 * top.chance), tmle=False)

    tops, steps = combine(learned.fit, in_split), count * (np.eye(count) - np.eye(count, k=-1))
    return Joint(steps @ tops.estimates, steps @ tops.covariance @ steps.T)


def gain_by_group(comparison: Comparison, group: np.ndarray) -> Joint:
    """Per member. `group` numbers the study's people from 0."""

    def totals(i: int, members: list[np.ndarray]) -> Iterator[Linearised]:
        value = comparison.outcome(i)
        return comparison.in_split(i, lambda _: (value.times(member[:, None]) for member in members))

    return _per_member(comparison.fit, group, totals)


def mean_by_group(fit: CrossFit, group: np.ndarray, scores: Callable[[int], np.ndarray]) -> Joint:
    def totals(i: int, members: list[np.ndarray]) -> Iterator[Linearised]:
        score, records = scores(i), fit.splits[i].records
        return (Linearised(records.mean(member * score), member * score) for member in members)

    return _per_member(fit, group, totals)


def _per_member(fit: CrossFit, group: np.ndarray, totals: Totals) -> Joint:
    """Without the covariances between groups."""

    def in_split(numbers: range, i: int) -> Iterator[Linearised]:
        members = [group[fit.splits[i].rows] == number for number in numbers]
        return map(partial(_ratio, fit.splits[i].records), totals(i, members), members)

    numbers = range(group.max() + 1)
    parts = [
        combine(fit, partial(in_split, numbers[start : start + AT_ONCE])) for start in numbers[::AT_ONCE]
    ]
    errors = np.concatenate([part.std_errors for part in parts])
    return Joint(np.concatenate([part.estimates for part in parts]), np.diag(errors**2))


def _ratio(records: Records, total: Linearised, member: np.ndarray) -> Linearised:
    """Over the group's share, which is estimated too."""
    share = records.mean(member)
    estimate = total.estimate / share
    return Linearised(
        estimate,
        (total.influence - estimate * member) / share,
        total.rare_arms,
        total.instability / share**2,
        total.drift / share,
    )
