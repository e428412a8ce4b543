"""Prices on the limits, under which each person simply takes their best option."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import lru_cache

import numpy as np

from ivrules.allocation.hull import Hull
from ivrules.scores.menu import Menu

PriceList = tuple[float, ...]  # one for each limit


@dataclass(frozen=True)
class Prices:
    """Take the option with the greatest benefit - Σ price·cost, and the cheaper of two that tie.

    Limits are met exactly by a lottery among lists of prices. They all agree with `price` about everyone
    who isn't tied, so the lottery only shares out the ties.
    """

    price: PriceList
    lottery: tuple[tuple[float, PriceList], ...]  # each with its chance

    @staticmethod
    def at(threshold: float, tie: float = 0, closed: bool = False, others: Sequence[float] = ()) -> "Prices":
        """A share `tie` of those at the first price take the dearer option; if `closed`, no one does."""
        price = (threshold, *others)
        if closed:
            return Prices(price, ((1.0, (np.inf, *others)),))
        just_below = ((tie, (float(np.nextafter(threshold, 0)), *others)),) if tie else ()
        return Prices(price, ((1.0 - tie, price), *just_below))

    @property
    def closed(self) -> bool:
        """No capacity to spare: even someone who outranks the whole study gets none."""
        return all(np.isinf(prices[0]) for _, prices in self.lottery)

    @property
    def tie(self) -> float:
        """The chance that someone exactly at the first price takes the dearer option."""
        return float(sum(chance for chance, prices in self.lottery if prices[0] < self.price[0]))

    def decide(self, menu: Menu) -> np.ndarray:
        """(people, options): each person's chance of each."""
        return self.decide_on(lru_cache(1)(lambda others: Hull(menu, others)))

    def decide_on(self, hull: Callable[[PriceList], Hull]) -> np.ndarray:
        """The same, given the menu's hull as a function of every price but the first."""
        choices = ((share, hull(prices[1:]).choose(prices[0])) for share, prices in self.lottery)
        chance = first = next(choices)[1]
        for share, choice in choices:  # as differences, so that a sure choice stays exactly 1
            chance = chance + share * (choice - first)
        return chance

    def net_benefit(self, menu: Menu) -> np.ndarray:
        """(people, options). Computed from the rate, so that it is exactly zero where `decide` sees a tie."""
        benefit, cost = menu.net_of_others(self.price[1:]), menu.cost[:, :, 0]
        above = np.divide(benefit, cost, out=np.zeros(cost.shape), where=cost != 0) - self.price[0]
        return np.where(cost == 0, benefit, (np.minimum(above, 0) if self.closed else above) * cost)
