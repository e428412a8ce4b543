"""The arrays that estimation works on."""

from dataclasses import dataclass

import numpy as np


@dataclass(frozen=True)
class Records:
    """One entry a person. The outcome is rescaled, and turned so that higher is better."""

    instrument: np.ndarray
    treatment: np.ndarray
    outcome: np.ndarray  # NaN where missing
    weight: np.ndarray  # mean 1
    cluster: np.ndarray | None = None  # numbered from 0
    known_probability: np.ndarray | None = None

    def take(self, rows: np.ndarray) -> "Records":
        return Records(**{name: values[rows] for name, values in vars(self).items() if values is not None})

    @property
    def units(self) -> int:
        """How many independent draws there are."""
        return len(self.weight) if self.cluster is None else int(self.cluster.max()) + 1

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
