"""The ways in which a study's columns put its people into groups."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, reduce
from itertools import combinations

import numpy as np
import polars as pl

from ivrules.tables.sample import Sample

GLANCE = 3000  # rows, enough to see whether a covariate's values repeat
MOST_CROSSED = 10  # columns, those with the most values
LEAST_GROUPS = 8  # the learners can tell fewer apart, unless they are text with a rare level
BANDS = (16, 6, 4)  # for each number among one, two or more crossed columns


def numbered(codes: np.ndarray) -> np.ndarray:
    """Codes of 0 or more, numbered from 0 in the same order with no number unused."""
    if codes.max(initial=0) > 8 * len(codes):
        return np.unique(codes, return_inverse=True)[1]
    return (np.cumsum(np.bincount(codes) > 0) - 1)[codes]


def crossed(*groupings: np.ndarray) -> np.ndarray:
    return reduce(lambda one, other: numbered(one * (other.max() + 1) + other), groupings)


def constant_within(values: np.ndarray, group: np.ndarray) -> np.ndarray:
    """By group."""
    some = np.zeros(group.max() + 1, values.dtype)
    some[group] = values
    return np.bincount(group, values != some[group]) == 0


def label_codes(column: pl.Series) -> np.ndarray:
    """A code for each value, in sorted order. Missing is a value, and comes first."""
    column = column.alias("")  # polars takes a name such as * for a pattern
    if column.dtype.is_numeric() and not column.has_nulls():
        values = column.to_numpy()
        if np.ptp(values) <= len(values) and ((whole := values.astype(np.intp)) == values).all():
            return numbered(whole - whole.min())
    return numbered(column.rank("dense").fill_null(0).to_numpy().astype(np.intp))


def _repeats(values: np.ndarray) -> bool:
    seen = values[~np.isnan(values)]
    return bool((seen % 1 == 0).all() or len(np.unique(seen)) < 0.8 * len(seen))


@dataclass(frozen=True)
class Grouping:
    """Columns to cross."""

    columns: tuple[str, ...]
    banded: bool = False  # numbers are cut into a few bands first
    whole: bool = False  # a group with one arm is left out; otherwise such groups are pooled

    def __str__(self) -> str:
        return "bands of " * self.banded + " × ".join(f"'{name}'" for name in self.columns)

    def within(self, other: "Grouping") -> bool:
        return set(other.columns) <= set(self.columns) and (other.banded or not self.banded)


class Columns:
    """The columns whose values repeat, as codes in the sample's own order."""

    def __init__(self, sample: Sample) -> None:
        self._sample, roles = sample, sample.roles
        self.text = [covariate.name for covariate in sample.covariates if covariate.levels]
        self.labels = {*self.text, *(roles.strata or ()), *filter(None, [roles.cluster])}
        series = {column.name: column for column in sample.strata}
        glance = sample.order[:: 1 + len(sample.order) // GLANCE]
        for name in roles.covariates:
            if name in self.labels or _repeats(sample.people[name].to_numpy()[glance]):
                series.setdefault(name, sample.people[name])
        self.codes = {name: label_codes(column)[sample.order] for name, column in series.items()}
        if roles.cluster is not None and sample.records.cluster is not None:
            self.codes[roles.cluster] = sample.records.cluster[sample.order]

    @cached_property
    def counts(self) -> dict[str, int]:
        return {name: int(codes.max()) + 1 for name, codes in self.codes.items()}

    def groups(self, grouping: Grouping) -> np.ndarray:
        parts = []
        for name in grouping.columns:
            codes, bands = self.codes[name], self._bands(name, grouping)
            if grouping.banded and bands:
                sizes = np.bincount(codes)
                codes = numbered(((np.cumsum(sizes) - sizes / 2) * bands / len(codes)).astype(np.intp))[codes]
            parts.append(codes)
        return crossed(*parts)

    def _bands(self, name: str, grouping: Grouping) -> int:
        bands = BANDS[min(len(grouping.columns), len(BANDS)) - 1]
        return 0 if name in self.labels or self.counts[name] <= bands else bands

    def banded(self, grouping: Grouping) -> Grouping:
        return replace(grouping, banded=any(self._bands(name, grouping) for name in grouping.columns))

    def candidates(self, chosen: Sequence[Grouping]) -> list[Grouping]:
        """Each column, pairs of them, all the text together, and each crossed with what is chosen."""
        rows = len(self._sample.order)
        usable = [
            n for n, count in self.counts.items() if 1 < count <= rows * (1 if n in self.labels else 0.5)
        ]
        widest = sorted(usable, key=lambda name: (name not in self.labels, -self.counts[name], name))
        widest = widest[:MOST_CROSSED]

        def sets() -> Iterator[Sequence[str]]:
            yield from combinations(usable, 1)
            yield from combinations(widest, 2)
            yield from combinations(widest[:4], 3)
            yield [name for name in widest if name in self.text]
            yield from ([*grouping.columns, name] for grouping in chosen for name in widest)

        def useful(names: tuple[str, ...]) -> bool:
            if len(names) == 1 and names[0] in self.labels:
                return True
            return LEAST_GROUPS <= math.prod(self.counts[name] for name in names) <= 4 * rows

        found = sorted({tuple(sorted(set(names))) for names in sets()}, key=lambda names: (len(names), names))
        groupings = [Grouping(names) for names in found if useful(names)]
        return [each for each in groupings if not any(old.within(each) for old in chosen)]
