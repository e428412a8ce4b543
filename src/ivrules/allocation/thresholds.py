"""A threshold that may be published."""

import numpy as np

from ivrules.allocation.hull import Hull
from ivrules.allocation.prices import Prices
from ivrules.learners.features import Basis
from ivrules.scores.menu import Menu
from ivrules.tables.anonymity import CROWD, blurred


def public_threshold(prices: Prices, menu: Menu, basis: Basis) -> Prices:
    """The prices, moved clear of the people at the threshold if that would give their values away.

    A threshold is someone's own benefit per cost. Where only one covariate has many values, that can be
    solved for theirs. Moving it up changes no one else's decision, and gives up their part in a tie.
    """
    varied = sum(
        (levels or len(edges) + 1) >= CROWD for levels, edges in zip(basis.levels, basis.edges, strict=True)
    )
    threshold, *others = prices.price
    if varied > 1 or any(others):
        return prices
    rates = np.concatenate(Hull(menu).rates)
    if not threshold or not 0 < np.count_nonzero(rates == threshold) < CROWD:
        return prices
    gap = rates[rates > threshold].min(initial=2 * threshold) - threshold
    moved = blurred(np.empty(0), float(threshold + gap / 2), gap / 2.5)
    return Prices.at(moved, closed=prices.closed, others=others)
