"""The arrays that estimation works on."""

from dataclasses import dataclass

import numpy as np


@dataclass(frozen=True)
class Records:
    """One entry a person. The outcome is rescaled, and turned so that higher is better.

    Every kind of group is numbered from 0. None means that each person is on their own or, for strata, that
    there are none.
    """

    instrument: np.ndarray
    treatment: np.ndarray
    outcome: np.ndarray  # NaN where missing
    weight: np.ndarray  # mean 1
    cluster: np.ndarray | None = None  # the units that the variance takes as independent
    known_probability: np.ndarray | None = None
    block: np.ndarray | None = None  # those who share a fold
    draw: np.ndarray | None = None  # those who were assigned together
    strata: np.ndarray | None = None  # (people, groupings) with odds of their own; the finest is first
    reluctant: np.ndarray | None = None  # who is of a kind that complies far less than the rest

    def take(self, rows: np.ndarray) -> "Records":
        return Records(**{name: values[rows] for name, values in vars(self).items() if values is not None})

    @property
    def units(self) -> int:
        """How many independent units there are."""
        return len(self.weight) if self.cluster is None else int(self.cluster.max()) + 1

    @property
    def draws(self) -> int:
        """How many times the instrument was drawn."""
        return len(self.weight) if self.draw is None else int(self.draw.max()) + 1

    @property
    def draw_share(self) -> np.ndarray:
        """Each person's part in their draw, so that a sum of these counts draws."""
        return np.ones(len(self.weight)) if self.draw is None else 1 / np.bincount(self.draw)[self.draw]

    @property
    def groupings(self) -> list[np.ndarray]:
        """The strata; without any, one group of everyone."""
        if self.strata is None:
            return [np.zeros(len(self.weight), np.intp)]
        return list(np.ascontiguousarray(self.strata.T))

    def mean(self, values: np.ndarray) -> float:
        return float(np.einsum("i,i", self.weight, values)) / len(self.weight)


@dataclass(frozen=True)
class Scale:
    """The user's outcome is `origin + direction * unit * outcome`."""

    origin: float
    unit: float
    direction: float
    binary: bool
    limits: tuple[float, float] | None  # of the rescaled outcome, where they are known

    @property
    def span(self) -> float:
        """The largest effect that the outcome's range allows, in the user's units."""
        return np.inf if self.limits is None else self.unit * (self.limits[1] - self.limits[0])
