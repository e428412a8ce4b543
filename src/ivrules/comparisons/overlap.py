"""Kinds of people who are nearly all in one arm."""

from collections.abc import Sequence
from itertools import product

import numpy as np

from ivrules.comparisons.blind_spots import LEAST_SHARE, BlindSpot, blind_spot, covariate_axes
from ivrules.comparisons.boxes import SEARCH_ROWS, Axis, Side, best_box, further_borders
from ivrules.comparisons.groups import constant_within
from ivrules.comparisons.pilot import Pilot
from ivrules.learners.features import BINS
from ivrules.tables.records import Records
from ivrules.tables.regions import Condition
from ivrules.tables.sample import Sample

# A region has no comparison if it holds under MOST_RARE draws of one arm, while as many of the people next
# to it hold LEAST_NEARBY, and CONTRAST more for each of those and for each further border. Odds that fade
# smoothly don't do that.
MOST_RARE, LEAST_NEARBY, CONTRAST = 30, 25, 10
MOST_TURNED = 5  # weights; fitting more to a border would find one in noise
IN_INDEX = 2.5  # standard errors, for a covariate to enter the weighted sum


def _slopes(sample: Sample, pilot: Pilot) -> dict[str, float]:
    """Of the numbers that predict the instrument."""
    fit, slopes = pilot.fit, {}
    for i, column in enumerate(pilot.features.basis.columns):
        covariate = sample.covariates[column.covariate]
        if (
            column.kind == "value"
            and covariate.fill is not None
            and abs(fit.slopes[i]) > IN_INDEX * fit.std_errors[i]
        ):
            slopes[covariate.name] = fit.slopes[i] / column.scale
    return dict(sorted(slopes.items()))


def _turned(sample: Sample, slopes: dict[str, float], evidence: np.ndarray) -> dict[str, float]:
    """A regression points only roughly across a sharp border. Turn it until one side has most evidence."""
    some = slice(None, None, 1 + len(evidence) // SEARCH_ROWS)
    values = np.array([sample.people[name].to_numpy()[sample.order[some]] for name in slopes])

    def best_side(weights: np.ndarray) -> float:
        running = evidence[some][np.argsort(weights @ values)].cumsum()
        return max(running.max(), running[-1] - running.min())

    weights = np.array(list(slopes.values()))
    for step, j in product((1, 0.3, 0.3, 0.1, 0.1, 0.03), range(len(weights))):
        weights = max(
            (weights * (1 + by * (np.arange(len(weights)) == j)) for by in (-step, 0, step)), key=best_side
        )
    return {name: weight for name, weight in zip(slopes, weights.tolist(), strict=True) if weight}


def _sum_axis(sample: Sample, slopes: dict[str, float]) -> list[Axis]:
    if len(slopes) < 2:
        return []
    largest = max(map(abs, slopes.values()))
    terms = tuple((name, float(f"{slope / largest:.3g}")) for name, slope in slopes.items())
    values = Condition(terms).total(sample.people, {each.name: each for each in sample.covariates})[
        sample.order
    ]
    edges = np.quantile(values[:: 1 + len(values) // 10_000], np.arange(1, BINS) / BINS)
    return [Axis(terms, np.searchsorted(edges, values), lambda: values)]


def no_comparison(sample: Sample, pilot: Pilot) -> BlindSpot | None:
    records, axes, slopes = pilot.records, covariate_axes(sample, pilot), _slopes(sample, pilot)
    sums = _sum_axis(sample, slopes)
    for arm in (0, 1):
        rare = pilot.weight * (records.instrument == arm)
        evidence = rare.sum() / pilot.weight.sum() * (pilot.weight - rare) - CONTRAST * rare
        sides = best_box(axes + sums, evidence)
        if len(slopes) <= MOST_TURNED and any(len(side.condition.terms) > 1 for side in sides):
            sides = best_box(axes + _sum_axis(sample, _turned(sample, slopes, evidence)), evidence)
        if all(side.condition.levels for side in sides):  # a level with odds of its own is a stratum
            continue
        members = np.all([side.holds for side in sides], axis=0)
        count = rare[members].sum()
        needed = LEAST_NEARBY + CONTRAST * (count + further_borders(sides))
        if count >= MOST_RARE or _rare_nearby(sides, members, rare) < needed:
            continue
        if records.strata is None or not constant_within(members, records.groupings[0]).all():
            return blind_spot(sides, members, records.instrument[members].mean())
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
