"""Kinds of people among whom few follow the instrument."""

from collections.abc import Sequence

import numpy as np

from ivrules.comparisons.blind_spots import LEAST_SHARE, BlindSpot, blind_spot, covariate_axes
from ivrules.comparisons.boxes import WIDTH, Axis, Side, best_box, further_borders
from ivrules.comparisons.groups import label_codes
from ivrules.comparisons.pilot import Pilot
from ivrules.learners.fixed_effects import group_means
from ivrules.means import covariance_of_means
from ivrules.tables.sample import Sample

WEAK = (0.2, 0.5)  # of overall compliance: always too little; never too little
NOISE_MULTIPLE = 8  # between those, too little is what is under this many standard errors of the overall
# In standard errors, for a region with one border. The search has tried many.
LOWER_THAN_REST, SURELY_WEAK, ALIVE = 4.5, 3.3, 2.5
LARGE_SHARE = 0.15  # of people; so many must be shown to have compliers


class _Compliance:
    """The slope of take-up on the instrument, within strata."""

    def __init__(self, pilot: Pilot, cluster: np.ndarray | None) -> None:
        self.records, self.surprise, self.cluster = pilot.records, pilot.residual, cluster
        self.information = self.surprise**2 / self.records.mean(self.surprise**2)
        overall, influence = self.among(np.ones(len(self.surprise), bool))
        self.sign, self.typical, self.noise = np.sign(overall), abs(overall), self.error(influence)
        self.each = self.sign * influence + self.typical * self.information  # its mean is `typical`
        self.least = float(np.clip(NOISE_MULTIPLE * self.noise, *(self.typical * np.array(WEAK))))

    def among(self, members: np.ndarray) -> tuple[float, np.ndarray]:
        """With its influence function."""
        records, stratum = self.records, self.records.groupings[0]
        took, offered = (
            values - group_means(values, records.weight * members + 1e-12, stratum)[stratum]
            for values in (records.treatment, records.instrument)
        )
        size = records.mean(members * self.surprise * offered) + 1e-300
        rate = records.mean(members * self.surprise * took) / size
        return rate, members * self.surprise * (took - rate * offered) / size

    def error(self, influence: np.ndarray) -> float:
        return float(np.sqrt(covariance_of_means(influence[None], self.records.weight, self.cluster)[0, 0]))

    def evidence(self, middle: float) -> np.ndarray:
        """For no compliers, against twice `middle`."""
        shortfall = self.records.weight * (middle * self.information - self.each)
        return shortfall * 2 * middle / (self.noise**2 * len(shortfall))

    def judge(self, sides: Sequence[Side], axes: int) -> BlindSpot | None:
        members = np.all([side.holds for side in sides], axis=0)
        share, arms = self.records.mean(members), self.records.instrument
        if not LEAST_SHARE < share < 1 - LEAST_SHARE:
            return None
        if np.ptp(arms[members]) == 0 or np.ptp(arms[~members]) == 0:
            return None
        (inside, one), (outside, other) = self.among(members), self.among(~members)
        usual = self.noise / np.sqrt(self.records.mean(members * self.information))  # a floor under errors
        search = 2 * np.log(WIDTH * axes) * further_borders(sides)
        gap = self.sign * (outside - inside) / max(self.error(one - other), usual)
        if gap < np.sqrt(LOWER_THAN_REST**2 + search):
            return None
        size, error = abs(inside), max(self.error(one), usual)
        surely_weak = WEAK[1] * self.typical - size > error * np.sqrt(SURELY_WEAK**2 + search)
        maybe_dead = size < min(error * ALIVE, self.typical / 3) and share > LARGE_SHARE
        return blind_spot(sides, members, inside, size < self.least and bool(surely_weak or maybe_dead))


def few_compliers(sample: Sample, pilot: Pilot, cluster: np.ndarray | None) -> BlindSpot | None:
    """People who comply far less than the rest: under half as much or, failing that, too little."""
    overall = _Compliance(pilot, cluster)
    if not 1e-9 < overall.noise < overall.typical / LOWER_THAN_REST:
        return None
    axes, low = covariate_axes(sample, pilot), None
    for column in sample.strata:
        if column.name not in sample.roles.covariates and column.n_unique() < WIDTH:
            codes, levels = label_codes(column)[sample.order], tuple(column.alias("").unique().sort())
            axes.append(Axis(((column.name, 1.0),), codes, codes.copy, levels))
    for middle in sorted({WEAK[1] * overall.typical, overall.least}, reverse=True):
        sides = best_box(axes, overall.evidence(middle))
        if not sides or (spot := overall.judge(sides, len(axes))) is None:
            break
        if spot.hopeless:
            return spot
        low = low or spot
    return low
