"""Does the instrument move anyone, and how far from zero may its estimated strength be trusted?"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy.special import ndtr, stdtr

from ivrules.means import Joint, mean_of
from ivrules.tables.records import Records

LEVEL = 0.01  # of the test of a dead instrument
AVERAGE_PART = 0.9  # of that level goes to the average; the rest to compliance that varies in sign
SIGN_EVIDENCE = 2.5  # standard errors, for believing that the instrument works backwards in a subgroup


@dataclass(frozen=True)
class ComplianceFloor:
    """Keeps compliance away from zero, on the side that the data support (either side if `sign` is 0)."""

    sign: float
    size: float

    def __call__(self, compliance: np.ndarray) -> np.ndarray:
        sign = self.sign or np.where(compliance < 0, -1.0, 1.0)
        return sign * np.clip(sign * compliance, self.size, 1)

    @staticmethod
    def consensus(floors: Sequence["ComplianceFloor"]) -> "ComplianceFloor":
        signs, sizes = [each.sign for each in floors], [each.size for each in floors]
        return ComplianceFloor(max((0.0, 1.0, -1.0), key=signs.count), float(np.mean(sizes)))


def learn_floor(
    records: Records, predicted: np.ndarray, moved: np.ndarray, overlap: np.ndarray
) -> ComplianceFloor:
    """`moved` is (Z - g)(A - π), whose mean given W is that of `overlap` = (Z - g)² times compliance."""
    overall = mean_of(records, moved)
    sign = 1.0 if overall.estimates[0] >= 0 else -1.0
    backwards = mean_of(records, -sign * moved * np.maximum(-sign * predicted, 0))
    typical = np.sqrt(records.mean(predicted**2))
    noise = overall.std_errors[0] / records.mean(overlap)
    floor = max(np.clip(8 * noise, 0.05 * typical, 0.5 * typical), min(noise, 0.05), 1e-3)
    both = backwards.estimates[0] > SIGN_EVIDENCE * backwards.std_errors[0]
    return ComplianceFloor(0.0 if both else sign, float(floor))


@dataclass(frozen=True)
class Strength:
    f_statistic: float  # of average compliance, weighted by overlap
    p_value: float  # against an instrument that moves no one

    @property
    def alive(self) -> bool:
        return self.p_value < LEVEL


def strength(both: Joint, units: int) -> Strength:
    """From two means that are zero for a dead instrument: of `moved`, and of it times predicted ΔA."""
    average, varying = both.estimates / (both.std_errors + 1e-12)
    # Each fold helps to learn the others' predictions, which can double the second variance.
    p_values = (
        2 * stdtr(units - 1, -abs(average)) / AVERAGE_PART,
        ndtr(-varying / np.sqrt(2)) / (1 - AVERAGE_PART),
    )
    return Strength(float(average**2), float(min(*p_values, 1)))
