"""Maximise E[d·benefit] subject to E[d·cost] ≤ capacity, for costs of any sign."""

from dataclasses import dataclass

import numpy as np

ROUNDING = 1e-10  # relative: a capacity this close to a step of the path counts as on it


def _ratio(benefit: np.ndarray, cost: np.ndarray) -> np.ndarray:
    return np.divide(benefit, cost, out=np.zeros(len(benefit)), where=cost != 0)


def _cheapest(benefit: np.ndarray, cost: np.ndarray) -> np.ndarray:
    return (cost < 0) | ((cost == 0) & (benefit > 0))


@dataclass(frozen=True)
class Cut:
    """Choose where benefit - threshold·cost > 0. A share `tie` of those at zero take the dearer option."""

    threshold: float
    tie: float = 0.0
    closed: bool = False  # no capacity to spare: even someone who outranks the whole study gets none

    def decide(self, benefit: np.ndarray, cost: np.ndarray) -> np.ndarray:
        cheapest = _cheapest(benefit, cost)
        if self.closed:
            return cheapest.astype(float)
        ratio = _ratio(benefit, cost)
        dearer = (ratio > self.threshold) + self.tie * (ratio == self.threshold)
        return np.abs(cheapest - dearer)

    def priority(self, benefit: np.ndarray, cost: np.ndarray) -> np.ndarray:
        """Computed from the ratio, so that it is exactly zero where `decide` sees a tie."""
        above = _ratio(benefit, cost) - self.threshold
        return np.where(cost == 0, benefit, (np.minimum(above, 0) if self.closed else above) * cost)


class Knapsack:
    """The solutions at every capacity.

    Start from the cheapest choice. A move (adding someone with positive cost, or dropping someone with
    negative cost) buys benefit at the rate benefit/cost. Moves are taken best first, ties together.
    """

    def __init__(self, benefit: np.ndarray, cost: np.ndarray, weight: np.ndarray) -> None:
        self._share = weight / weight.sum()
        self._start, self._direction = _cheapest(benefit, cost), np.sign(cost)
        ratio = _ratio(benefit, cost)
        movers = np.flatnonzero(ratio > 0)
        self._order = movers[np.argsort(-ratio[movers])]
        ranked = ratio[self._order]
        self._ends = np.flatnonzero(np.diff(ranked, append=0.0))
        self.rates = ranked[self._ends]
        self.spend = self.path(cost)

    def path(self, values: np.ndarray) -> np.ndarray:
        """E[d·values] at the start and after each group of tied moves."""
        weighted = values * self._share
        steps = np.cumsum((weighted * self._direction)[self._order])[self._ends]
        return weighted[self._start].sum() + np.concatenate([[0.0], steps])

    def cut(self, capacity: float) -> Cut:
        spend = self.spend
        slack = ROUNDING * (spend[-1] - spend[0])
        closed = bool(capacity <= spend[0] + slack)
        group = int(np.searchsorted(spend[1:], capacity + slack, side="right"))
        if group == len(self.rates):
            return Cut(0.0, 0.0, closed)
        room = capacity - spend[group]
        return Cut(
            float(self.rates[group]),
            room / (spend[group + 1] - spend[group]) if room > slack else 0.0,
            closed,
        )

    def near(self, cut: Cut, share: float) -> np.ndarray:
        """The rows of the moves within `share` of all rows on either side of the cut, ties kept whole."""
        group = min(int(np.searchsorted(-self.rates, -cut.threshold)), len(self.rates) - 1)
        starts = np.concatenate([[0], self._ends[:-1] + 1])
        middle, reach = (starts[group] + self._ends[group]) / 2, share * len(self._share)
        reach = min(reach, max(middle, reach / 4))  # stay centred near the top of the ranking
        first, last = np.searchsorted(self._ends, [middle - reach, min(middle + reach, self._ends[-1])])
        return self._order[starts[first] : self._ends[last] + 1]
