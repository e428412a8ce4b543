"""Descriptions of the study's people by their covariates, as means and shares only."""

from collections.abc import Iterable, Iterator

import numpy as np

from ivrules.results.estimates import Table
from ivrules.tables.covariates import Covariate
from ivrules.tables.sample import Sample

LEVELS_SHOWN = 12  # of a text covariate: the most common
LEAST_GROUP = 5  # a mean over fewer people is withheld, as it would nearly be someone's row


def traits(sample: Sample, covariates: Iterable[Covariate]) -> Iterator[tuple[str, np.ndarray]]:
    """A named number for each numeric covariate, and a named indicator for its gaps and for each level."""
    for covariate in covariates:
        values = covariate.encode(sample.people[covariate.name])
        if covariate.levels:
            counts = np.bincount(values.astype(int))
            for level in sorted(
                np.argsort(-counts, kind="stable")[: min(LEVELS_SHOWN, np.count_nonzero(counts))]
            ):
                yield f"{covariate.name} = {covariate.levels[level]}", (values == level).astype(float)
            continue
        yield covariate.name, values
        if np.isnan(values).any():
            yield f"{covariate.name} is missing", np.isnan(values).astype(float)


def compare(
    values: np.ndarray, first: np.ndarray, second: np.ndarray, overall: np.ndarray
) -> tuple[float, float, float]:
    """The means under two weightings, and their difference in standard deviations."""
    seen = ~np.isnan(values)

    def mean(of: np.ndarray, weight: np.ndarray) -> float:
        enough = np.count_nonzero(weight[seen]) >= LEAST_GROUP
        return float(np.average(of[seen], weights=weight[seen])) if enough else np.nan

    spread = np.sqrt(mean((values - mean(values, overall)) ** 2, overall))
    one, other = mean(values, first), mean(values, second)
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
