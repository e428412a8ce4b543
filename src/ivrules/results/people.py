"""Descriptions of the study's people by their covariates, as means and shares only."""

from collections.abc import Iterable, Iterator

import numpy as np

from ivrules.results.estimates import Table
from ivrules.tables.anonymity import CROWD, LEAST_DESCRIBED, are_few, blurred, blurred_mean, rare_values
from ivrules.tables.covariates import Covariate
from ivrules.tables.sample import Sample

LEVELS_SHOWN = 12  # of a text covariate: the most common
SPREAD_BLUR = 0.05  # the share by which a standard deviation is rounded, where it would give a value away


def traits(sample: Sample, covariates: Iterable[Covariate]) -> Iterator[tuple[str, np.ndarray]]:
    """A named number for each numeric covariate, and a named indicator for its gaps and for each level.

    A number beyond the covariate's range counts as at its edge, so a wild one can't sway a mean.
    """
    for covariate in covariates:
        values = covariate.encode(sample.people[covariate.name])
        if covariate.levels:
            counts = np.bincount(values.astype(int))
            shown = min(LEVELS_SHOWN, np.count_nonzero(counts >= CROWD))
            for level in sorted(np.argsort(-counts, kind="stable")[:shown]):
                yield f"{covariate.name} = {covariate.levels[level]}", (values == level).astype(float)
            continue
        gaps, inside = np.isnan(values), values.clip(covariate.low, covariate.high)
        if np.count_nonzero(~gaps) < LEAST_DESCRIBED:  # too few for a range
            inside = np.full(len(values), np.nan)
        yield covariate.name, inside
        if CROWD <= gaps.sum() <= len(gaps) - CROWD:
            yield f"{covariate.name} is missing", gaps.astype(float)


def compare(
    values: np.ndarray, first: np.ndarray, second: np.ndarray, overall: np.ndarray
) -> tuple[float, float, float]:
    """The means under two weightings, and their difference in standard deviations.

    A mean over fewer than five people is withheld. One that holds only a few rare values is rounded.
    """
    seen = ~np.isnan(values)
    values, first, second, overall = values[seen], first[seen], second[seen], overall[seen]
    ordered = np.sort(values)
    rare = rare_values(ordered)

    def mean(weight: np.ndarray, others: np.ndarray) -> float:
        inside = weight > 0
        if np.count_nonzero(inside) < CROWD:
            return np.nan
        if are_few(rare, values[inside]) or are_few(rare, values[inside & (others == 0)]):
            return blurred_mean(ordered, values, weight)
        return float(np.average(values, weights=weight))

    one, other = mean(first, second), mean(second, first)
    if len(values) < CROWD:
        return one, other, 0.0
    spread = np.sqrt(np.average((values - np.average(values, weights=overall)) ** 2, weights=overall))
    if are_few(rare, values):
        spread = blurred(ordered, spread, SPREAD_BLUR * spread)
    return one, other, float((one - other) / spread) if spread > 1e-12 * abs(one) else 0.0


def profile(sample: Sample, chosen: np.ndarray) -> Table:
    weight, names = sample.records.weight, ("chosen", "not_chosen", "standardised_difference")
    rows = [
        {
            "covariate": name,
            **dict(zip(names, compare(values, weight * chosen, weight * (1 - chosen), weight), strict=True)),
        }
        for name, values in traits(sample, sample.covariates)
    ]
    return Table("Means among chosen and other people", tuple(rows))
