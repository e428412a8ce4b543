"""Kinds of people whose effect the data can't show: nearly all are in one arm, or hardly any comply."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np

from ivrules.comparisons.boxes import WIDTH, Axis, Side, best_box, further_borders
from ivrules.comparisons.groups import constant_within, label_codes
from ivrules.comparisons.pilot import Pilot
from ivrules.estimation.variance import covariance_of_means
from ivrules.learners.features import BINS
from ivrules.learners.fixed_effects import group_means
from ivrules.tables.records import Records
from ivrules.tables.regions import Condition, Region
from ivrules.tables.sample import Sample

# A region has no comparison if it holds under MOST_RARE draws of one arm, while as many of the people next
# to it hold LEAST_NEARBY, and CONTRAST more for each of those and for each further border. Odds that fade
# smoothly don't do that.
MOST_RARE, LEAST_NEARBY, CONTRAST = 30, 25, 10
IN_INDEX = 2.5  # standard errors, for a covariate to enter the weighted sum

WEAK = (0.2, 0.5)  # of overall compliance: always too little; never too little
NOISE_MULTIPLE = 8  # between those, too little is what is under this many standard errors of the overall
# In standard errors, for a region with one border. The search has tried many.
LOWER_THAN_REST, SURELY_WEAK, ALIVE = 4.5, 3.3, 2.5
LEAST_SHARE, LARGE_SHARE = 0.02, 0.15  # of people; a large region must be shown to have compliers


@dataclass(frozen=True)
class BlindSpot:
    region: Region
    members: np.ndarray  # in the sample's own order
    rate: float  # their share encouraged, or their compliance
    hopeless: bool = True  # otherwise their compliance is low, but enough


def _spot(sides: Sequence[Side], members: np.ndarray, rate: float, hopeless: bool = True) -> BlindSpot:
    return BlindSpot(Region(tuple(side.condition for side in sides)), members, float(rate), hopeless)


def _axes(sample: Sample, pilot: Pilot) -> list[Axis]:
    def values(j: int) -> np.ndarray:
        return sample.covariates[j].encode(sample.people[sample.covariates[j].name])[sample.order]

    return [
        Axis(((covariate.name, 1.0),), pilot.features.codes[j], partial(values, j), covariate.levels)
        for j, covariate in sorted(enumerate(sample.covariates), key=lambda pair: pair[1].name)
        if len(covariate.levels) <= WIDTH
    ]


def _index(sample: Sample, pilot: Pilot) -> list[Axis]:
    """The weighted sum of numbers that best predicts the instrument, if it takes several."""
    fit, slopes = pilot.fit, {}
    for i, column in enumerate(pilot.features.basis.columns):
        covariate = sample.covariates[column.covariate]
        if (
            column.kind == "value"
            and covariate.fill is not None
            and abs(fit.slopes[i]) > IN_INDEX * fit.std_errors[i]
        ):
            slopes[covariate.name] = fit.slopes[i] / column.scale
    if len(slopes) < 2:
        return []
    largest = max(map(abs, slopes.values()))
    terms = tuple((name, float(f"{slope / largest:.3g}")) for name, slope in sorted(slopes.items()))
    values = Condition(terms).total(sample.people, {each.name: each for each in sample.covariates})[
        sample.order
    ]
    edges = np.quantile(values[:: 1 + len(values) // 10_000], np.arange(1, BINS) / BINS)
    return [Axis(terms, np.searchsorted(edges, values), lambda: values)]


def no_comparison(sample: Sample, pilot: Pilot) -> BlindSpot | None:
    records, axes = pilot.records, _axes(sample, pilot) + _index(sample, pilot)
    for arm in (0, 1):
        rare = pilot.weight * (records.instrument == arm)
        sides = best_box(axes, rare.sum() / pilot.weight.sum() * (pilot.weight - rare) - CONTRAST * rare)
        if all(side.condition.levels for side in sides):  # a level with odds of its own is a stratum
            continue
        members = np.all([side.holds for side in sides], axis=0)
        count = rare[members].sum()
        needed = LEAST_NEARBY + CONTRAST * (count + further_borders(sides))
        if count >= MOST_RARE or _rare_nearby(sides, members, rare) < needed:
            continue
        if records.strata is None or not constant_within(members, records.groupings[0]).all():
            return _spot(sides, members, records.instrument[members].mean())
    return None


def extreme_without_comparison(records: Records, chance: np.ndarray) -> np.ndarray | None:
    """The same test along a fitted chance of encouragement, for regions that no few conditions describe."""
    share, shuffled = records.draw_share, np.random.default_rng(0).permutation(len(chance))
    rising = shuffled[np.argsort(chance[shuffled], kind="stable")]  # ties come sorted by arm
    for arm, order in enumerate((rising[::-1], rising)):
        rare = np.cumsum((share * (records.instrument == arm))[order])
        sizes = np.arange(1, len(order) + 1)
        margin = rare[np.minimum(2 * sizes, len(order)) - 1] - rare - CONTRAST * rare - LEAST_NEARBY
        many = sizes > len(order) * max(LEAST_SHARE, 2 / np.sqrt(records.draws))
        if (found := many & (rare < MOST_RARE) & (margin >= 0)).any():
            return order[: sizes[found][margin[found].argmax()]]
    return None


def _rare_nearby(sides: Sequence[Side], members: np.ndarray, rare: np.ndarray) -> float:
    """Among as many people as the box holds, across whichever of its sides has the most."""
    counts, size = [0.0], members.sum()
    for side in sides:
        outside = np.all([other.holds != (other is side) for other in sides], axis=0)
        condition, values = side.condition, side.values[outside]
        if not len(values):
            continue
        distance = np.zeros(len(values))
        if not condition.levels and condition.low < condition.high:
            distance = np.nan_to_num(np.maximum(condition.low - values, values - condition.high), nan=np.inf)
        near = distance <= np.sort(distance)[:size][-1]
        counts.append(rare[outside][near].mean() * min(size, near.sum()))
    return max(counts)


def few_compliers(sample: Sample, pilot: Pilot, cluster: np.ndarray | None) -> BlindSpot | None:
    """People who comply far less than the rest."""
    records, lever = pilot.records, pilot.residual
    weight, stratum = records.weight, records.groupings[0]

    def compliance(among: np.ndarray) -> tuple[float, np.ndarray]:
        """With its influence function."""
        took = records.treatment - group_means(records.treatment, weight * among + 1e-12, stratum)[stratum]
        offered = (
            records.instrument - group_means(records.instrument, weight * among + 1e-12, stratum)[stratum]
        )
        size = records.mean(among * lever * offered) + 1e-300
        rate = records.mean(among * lever * took) / size
        return rate, among * lever * (took - rate * offered) / size

    def error(influence: np.ndarray) -> float:
        return float(np.sqrt(covariance_of_means(influence[None], weight, cluster)[0, 0]))

    overall, influence = compliance(np.ones(len(lever), bool))
    typical, noise = abs(overall), error(influence)
    if typical < LOWER_THAN_REST * noise or noise < 1e-9 or (records.treatment == records.instrument).all():
        return None
    least = float(np.clip(NOISE_MULTIPLE * noise, WEAK[0] * typical, WEAK[1] * typical))
    axes = _axes(sample, pilot)
    for column in sample.strata:
        if column.name not in sample.roles.covariates and column.n_unique() < WIDTH:
            codes, levels = label_codes(column)[sample.order], tuple(column.alias("").unique().sort())
            axes.append(Axis(((column.name, 1.0),), codes, codes.copy, levels))
    each, low = np.sign(overall) * influence + typical * lever**2 / records.mean(lever**2), None
    for middle in sorted({WEAK[1] * typical, least}, reverse=True):  # no compliers, against twice as many
        shortfall = middle * lever**2 / records.mean(lever**2) - each
        if not (sides := best_box(axes, weight * shortfall * 2 * middle / (noise**2 * len(lever)))):
            break
        members = np.all([side.holds for side in sides], axis=0)
        if not LEAST_SHARE < records.mean(members) < 1 - LEAST_SHARE:
            break
        if min(np.ptp(records.instrument[members]), np.ptp(records.instrument[~members])) == 0:
            break
        (inside, one), (outside, other) = compliance(members), compliance(~members)
        usual = noise / np.sqrt(records.mean(members * lever**2) / records.mean(lever**2))
        search = 2 * np.log(WIDTH * len(axes)) * further_borders(sides)
        gap = np.sign(overall) * (outside - inside) / max(error(one - other), usual)
        if gap < np.sqrt(LOWER_THAN_REST**2 + search):
            break
        own = max(error(one), usual)
        surely_weak = WEAK[1] * typical - abs(inside) > own * np.sqrt(SURELY_WEAK**2 + search)
        maybe_dead = abs(inside) < min(own * ALIVE, typical / 3) and records.mean(members) > LARGE_SHARE
        if abs(inside) < least and (surely_weak or maybe_dead):
            return _spot(sides, members, inside)
        low = low or _spot(sides, members, inside, hopeless=False)
    return low
