"""One limit is a sort: everyone's steps, best first, with ties together."""

from itertools import pairwise

import numpy as np

from ivrules.allocation.hull import Hull, value_of
from ivrules.allocation.prices import PriceList, Prices
from ivrules.scores.menu import Menu

ROUNDING = 1e-10  # relative: a capacity this close to a step of the path counts as on it


class Frontier:
    """The best rule at every capacity of the first limit, given the prices of the others.

    No step is taken that buys no more than `least` for each unit of cost.
    """

    def __init__(self, menu: Menu, weight: np.ndarray, others: PriceList, least: float) -> None:
        self.hull, self.others, self._least = Hull(menu, others), others, least
        self._share = weight / weight.sum()
        rates = np.concatenate(self.hull.rates)
        steps = np.flatnonzero(rates > least)
        self._order = steps[np.argsort(-rates[steps])]
        ranked = rates[self._order]
        self._ends = np.flatnonzero(np.diff(ranked, append=least))
        self.rates = ranked[self._ends]
        self.spend = self.path(menu.cost[:, :, 0])

    def path(self, values: np.ndarray) -> np.ndarray:
        """The rule's mean of (people, options) values, at the start and after each group of tied steps."""
        held = [value_of(each, values) * self._share for each in self.hull.held]
        steps = np.concatenate([after - before for before, after in pairwise(held)])
        return held[0].sum() + np.concatenate([[0.0], np.cumsum(steps[self._order])[self._ends]])

    def prices(self, capacity: float) -> Prices:
        """With the smallest first price that keeps within the capacity."""
        spend = self.spend
        slack = ROUNDING * (spend[-1] - spend[0])
        closed = bool(capacity <= spend[0] + slack)
        group = int(spend[1:].searchsorted(capacity + slack, side="right"))
        if group == len(self.rates):
            return Prices.at(self._least, 0.0, closed, self.others)
        room = capacity - spend[group]
        tie = float(room / (spend[group + 1] - spend[group])) if room > slack else 0.0
        return Prices.at(float(self.rates[group]), tie, closed, self.others)
