"""The options that are worth each person's while, in the order in which a falling price opens them."""

from collections.abc import Sequence
from functools import reduce

import numpy as np

from ivrules.scores.menu import Menu


class Hull:
    """Each person's upper convex hull of benefit against the first limit's cost, of any sign.

    They start at their cheapest option. Each step moves to a dearer one, and buys benefit at a rate that
    falls from step to step. Options are numbered from 1, and 0 is being given nothing.
    """

    def __init__(self, menu: Menu, other_prices: Sequence[float] = ()) -> None:
        people, self.options = menu.benefit.shape
        benefits, costs = menu.net_of_others(other_prices), menu.cost[:, :, 0]
        points = list(enumerate([(0.0, 0.0), *zip(benefits.T, costs.T, strict=True)]))
        held, benefit, cost = np.zeros(people, np.int16), np.zeros(people), np.zeros(people)
        for option, (its_benefit, its_cost) in points[1:]:
            cheaper = (its_cost < cost) | ((its_cost == cost) & (its_benefit > benefit))
            if cheaper.any():
                held[cheaper] = option
                benefit, cost = np.where(cheaper, its_benefit, benefit), np.where(cheaper, its_cost, cost)
        self.held = [held]  # at the start, and after each step
        self.rates: list[np.ndarray] = []  # of each step; 0 where there is none left
        for _ in range(self.options):
            if self.rates:
                benefit, cost = value_of(held, benefits), value_of(held, costs)
            rate, held = np.zeros(people), held.copy()
            for option, (its_benefit, its_cost) in points:
                if (dearer := its_cost > cost).any():
                    slope = np.divide(
                        its_benefit - benefit, its_cost - cost, out=np.zeros(people), where=dearer
                    )
                    held += (slope > rate) * (option - held)
                    np.maximum(rate, slope, out=rate)
            self.rates.append(np.minimum(rate, self.rates[-1]) if self.rates else rate)
            self.held.append(held)

    def choose(self, price: float) -> np.ndarray:
        """(people, options): 1 for the option that each person holds after every step worth over `price`."""
        held = self.held[0]
        for rate, after in zip(self.rates, self.held[1:], strict=True):
            held = held + (rate > price) * (after - held)
        return (held[:, None] == np.arange(1, self.options + 1, dtype=np.int16)).astype(float)


def value_of(held: np.ndarray, values: np.ndarray) -> np.ndarray:
    """Each person's entry of (people, options) values, for the option that they hold."""
    return reduce(np.add, ((held == option) * each for option, each in enumerate(values.T, 1)))
