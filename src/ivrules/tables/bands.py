"""People in groups by one covariate, each group large enough to describe."""

import numpy as np
import polars as pl

from ivrules.tables.anonymity import LEAST_DESCRIBED, public_cut
from ivrules.tables.covariates import Covariate
from ivrules.tables.matching import MISSING, OTHER

FEW_VALUES = 12  # a number with no more is grouped by value
MOST_GROUPS = 200  # the largest; any others are pooled


def bands(covariate: Covariate, column: pl.Series, count: int) -> tuple[np.ndarray, list[str]]:
    """Each person's group, numbered from 0, and the groups' names. A number gets `count` bands at most."""
    values = covariate.encode(column)
    if covariate.levels:
        return _pooled(values.astype(np.intp), list(covariate.levels))
    gaps = np.isnan(values)
    ordered = np.sort(values[~gaps])
    distinct = np.unique(ordered)
    if len(distinct) <= FEW_VALUES:
        group, names = distinct.searchsorted(values), [_written(value) for value in distinct]
    else:
        found = {public_cut(ordered, len(ordered) * band // count) for band in range(1, count)}
        cuts = sorted(cut for cut in found if cut is not None)
        ends = [f"up to {_written(cut)}" for cut in cuts]
        starts = [f"over {_written(cut)}" for cut in cuts]
        names = [
            ", ".join(filter(None, pair)) or "any" for pair in zip(["", *starts], [*ends, ""], strict=True)
        ]
        group = np.searchsorted(cuts, values)
    return _pooled(np.where(gaps, len(names), group), [*names, MISSING])


def _written(value: float) -> str:
    return f"{value + 0.0:,.12g}"


def _pooled(group: np.ndarray, names: list[str]) -> tuple[np.ndarray, list[str]]:
    """Small groups become one. If that is small too, it takes in the smallest of the others."""
    sizes = np.bincount(group, minlength=len(names))
    largest = np.argsort(-sizes, kind="stable")[:MOST_GROUPS].tolist()
    kept = [each for each in largest if sizes[each] >= LEAST_DESCRIBED and names[each] != OTHER]
    if 0 < len(group) - sizes[kept].sum() < LEAST_DESCRIBED:
        kept = kept[:-1]
    position = np.full(len(names), len(kept))
    position[sorted(kept)] = np.arange(len(kept))
    group = position[group]
    return group, [*(names[each] for each in sorted(kept)), OTHER][: group.max() + 1]
