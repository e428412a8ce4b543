"""Maximise a menu's mean benefit within any number of limits."""

from collections.abc import Callable
from functools import partial

import numpy as np
from scipy.optimize import linprog

from ivrules.allocation.frontier import Frontier
from ivrules.allocation.hull import Hull
from ivrules.allocation.prices import PriceList, Prices
from ivrules.errors import IVRulesError
from ivrules.scores.menu import Menu

TOLERANCE = 1e-9  # relative to the size of benefits, or of a limit's costs
DEAREST = 1e5  # on the same scale, the price at which a limit is taken as impossible to meet
MOST_ROUNDS = 1000

Mix = list[tuple[Frontier, float]]


class Solver:
    """The sort meets the first limit. Any others are priced in rounds over it (Dantzig and Wolfe)."""

    def __init__(self, menu: Menu, weight: np.ndarray, least: float = 0.0) -> None:
        self.menu, self._weight, self._least = menu, weight, least
        self._free = self._frontier((0.0,) * (menu.cost.shape[2] - 1))

    def prices(self, capacity: np.ndarray) -> Prices:
        mix, last = self._solve(capacity)
        each = {frontier: frontier.prices(capacity[0]) for frontier in {last, *dict(mix)}}
        lottery = [(share * chance, prices) for one, share in mix for chance, prices in each[one].lottery]
        return Prices(each[last].price, tuple(lottery))

    def decide(self, prices: Prices) -> np.ndarray:
        return prices.decide_on(lambda others: Hull(self.menu, others) if any(others) else self._free.hull)

    def mean_at(self, values: np.ndarray) -> Callable[[np.ndarray], float]:
        """The best rule's mean of (people, options) values, as a function of the capacities."""
        return partial(self._mean_at, values, self._free.path(values))

    def _mean_at(self, values: np.ndarray, free_path: np.ndarray, capacity: np.ndarray) -> float:
        mean = 0.0
        for each, share in self._solve(capacity)[0]:
            path = free_path if each is self._free else each.path(values)
            mean += share * float(np.interp(capacity[0], each.spend, path))
        return mean

    def _frontier(self, others: PriceList) -> Frontier:
        return Frontier(self.menu, self._weight, others, self._least)

    def _solve(self, capacity: np.ndarray) -> tuple[Mix, Frontier]:
        """The best mix of rules that each meet the first limit, and the frontier at the final prices."""
        further = 1 + np.isfinite(capacity[1:]).nonzero()[0]
        if not len(further):
            return [(self._free, 1.0)], self._free
        menu, others = self.menu, np.zeros(len(capacity))
        parts = [menu.benefit - self._least * menu.cost[:, :, 0], *(menu.cost[:, :, m] for m in further)]
        scale = np.array([np.abs(part).mean() or 1.0 for part in parts])
        room, frontiers, columns = capacity[further] / scale[1:], [self._free], []

        def column(frontier: Frontier) -> np.ndarray:
            return np.array([np.interp(capacity[0], frontier.spend, frontier.path(p)) for p in parts]) / scale

        columns.append(column(self._free))
        for _ in range(MOST_ROUNDS):
            shares, duals, excess = _best_mix(np.array(columns), room)
            others[further] = duals * scale[0] / scale[1:]
            last = self._frontier(tuple(others[1:].tolist()))
            new, net = column(last), np.r_[1, -duals]
            if new @ net <= (np.array(columns) @ net).max() + TOLERANCE * np.abs(net).sum():
                break
            frontiers.append(last)
            columns.append(new)
        if excess > 100 * TOLERANCE:
            raise IVRulesError("No rule meets all of these limits together. Loosen one of them.")
        mix = [(each, float(share)) for share, each in zip(shares, frontiers, strict=False) if share > 0]
        return mix, last


def _best_mix(columns: np.ndarray, room: np.ndarray) -> tuple[np.ndarray, np.ndarray, float]:
    """From a row of (benefit, *spends) for each rule: their shares, the prices, and the worst excess."""
    count, limits = len(columns), len(room)
    best = linprog(
        np.r_[-columns[:, 0], np.full(limits, DEAREST)],
        np.hstack([columns[:, 1:].T, -np.eye(limits)]),
        room,
        [np.r_[np.ones(count), np.zeros(limits)]],
        [1],
        options={
            "primal_feasibility_tolerance": TOLERANCE / 10,
            "dual_feasibility_tolerance": TOLERANCE / 10,
        },
    )
    return best.x[:count], np.maximum(-best.ineqlin.marginals, 0), float(best.x[count:].max())
