"""Kinds of people whose effect the data can't show."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np

from ivrules.comparisons.boxes import WIDTH, Axis, Side
from ivrules.comparisons.pilot import Pilot
from ivrules.tables.regions import Region
from ivrules.tables.sample import Sample

LEAST_SHARE = 0.02  # of people, for a kind that only a fitted number sets apart


@dataclass(frozen=True)
class BlindSpot:
    region: Region
    members: np.ndarray  # in the sample's own order
    rate: float  # their share encouraged, or their compliance
    hopeless: bool = True  # otherwise their compliance is low, but enough


def blind_spot(sides: Sequence[Side], members: np.ndarray, rate: float, hopeless: bool = True) -> BlindSpot:
    return BlindSpot(Region(tuple(side.condition for side in sides)), members, float(rate), hopeless)


def covariate_axes(sample: Sample, pilot: Pilot) -> list[Axis]:
    def values(j: int) -> np.ndarray:
        return sample.covariates[j].encode(sample.people[sample.covariates[j].name])[sample.order]

    return [
        Axis(((covariate.name, 1.0),), pilot.features.codes[j], partial(values, j), covariate.levels)
        for j, covariate in sorted(enumerate(sample.covariates), key=lambda pair: pair[1].name)
        if len(covariate.levels) <= WIDTH
    ]
