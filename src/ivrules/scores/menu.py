"""What each person could be given: the benefit of each option, and what it takes of each limit."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np


@dataclass(frozen=True)
class Menu:
    """Predictions or scores. Both arrays are relative to being given nothing, which has no column."""

    benefit: np.ndarray  # (people, options)
    cost: np.ndarray  # (people, options, limits)

    def take(self, rows: np.ndarray | slice) -> "Menu":
        return Menu(self.benefit[rows], self.cost[rows])

    @staticmethod
    def joined(menus: Sequence["Menu"]) -> "Menu":
        return Menu(np.concatenate([m.benefit for m in menus]), np.concatenate([m.cost for m in menus]))

    def net_of_others(self, prices: Sequence[float]) -> np.ndarray:
        """The benefit, less the cost in every limit but the first at these prices."""
        benefit = self.benefit
        for limit, price in enumerate(prices, 1):
            benefit = benefit - price * self.cost[:, :, limit]
        return benefit


def per_person(chance: np.ndarray, values: np.ndarray) -> np.ndarray:
    """(..., people): the mean of (people, options) values under each person's chances of the options."""
    return np.einsum("...nk,nk->...n", chance, values)
