"""Covariates as the learners see them: standardised columns, bins, and smooth curves over the bins."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace

import numpy as np

from ivrules.tables.anonymity import CROWD, blurred, is_common, public_cut, public_limits, public_middle

BINS = 64  # a covariate's bins; one more, the last, holds missing values
CELLS = 16  # coarser bins, for two-way tables; again one more holds missing values
TAIL = 0.002  # the share of each tail that has no say in where a covariate is clipped; few of them are
WILD = 5.0  # how far a tail must be continued, as in `public_limits`, for a value beyond it to be wild
BLUR = 0.02  # standard deviations by which a centre and a scale are rounded
FREQUENT_LEVEL = 0.1  # a level this common also has a column of its own, and so enters products
FACTOR_LIMIT = 3.0  # standard deviations at which a factor of a product is cut


@dataclass(frozen=True)
class Column:
    """One standardised column: a covariate's value, or whether it is missing, or equals a level."""

    covariate: int
    kind: str  # "value", "missing" or "level"
    centre: float
    scale: float
    low: float = 0.0  # for "level", the level
    high: float = 0.0
    fill: float = 0.0

    def raw(self, values: np.ndarray) -> np.ndarray:
        if self.kind == "value":
            return np.clip(np.where(np.isnan(values), self.fill, values), self.low, self.high)
        return np.isnan(values) if self.kind == "missing" else values == self.low


@dataclass(frozen=True)
class Basis:
    """What was learned about the covariates without looking at any target.

    Covariates come as float arrays: numbers with NaN for missing, or level codes from 0 to `levels` - 1.
    """

    levels: tuple[int, ...]  # 0 for a number
    edges: tuple[np.ndarray, ...]
    columns: tuple[Column, ...]
    # By covariate with wild values: the fences that those lie beyond, and its middle. No rule reads this.
    wild: dict[int, tuple[float, float, float]] = field(default_factory=dict)

    def tamed(self, covariates: Sequence[np.ndarray]) -> list[np.ndarray]:
        """For learning: wild values moved to the middle. At the edge, they would keep much leverage."""
        values = list(covariates)
        for j, (low, high, middle) in self.wild.items():
            values[j] = np.where((values[j] < low) | (values[j] > high), middle, values[j])
        return values

    def bins(self, covariate: int) -> int:
        return self.levels[covariate] or BINS + 1

    def features(self, covariates: Sequence[np.ndarray], rows: int, plain: bool = False) -> "Features":
        codes = np.empty((len(covariates), rows), np.int16)
        for j, values in enumerate(covariates):
            if self.levels[j]:
                codes[j] = values
            else:
                for start in range(0, rows, 4096):  # faster than a binary search over so few edges
                    above = values[start : start + 4096] > self.edges[j][:, None]
                    codes[j, start : start + 4096] = above.view(np.int8).sum(axis=0, dtype=np.int8)
                codes[j, np.isnan(values)] = BINS
        linear = np.empty((len(self.columns), rows), np.float32)
        for i, column in enumerate(self.columns):
            linear[i] = (column.raw(covariates[column.covariate]) - column.centre) / column.scale
        return Features(self, linear, codes, self._plain(covariates, rows) if plain else None)

    def _plain(self, covariates: Sequence[np.ndarray], rows: int) -> np.ndarray:
        """For users' learners: clipped numbers in their own units, indicators of levels, then of missing."""
        numbers = {column.covariate: column for column in reversed(self.columns) if column.kind == "value"}
        parts = []
        for j, (values, levels) in enumerate(zip(covariates, self.levels, strict=True)):
            if levels:
                parts.append(values[:, None] == np.arange(levels))
            else:
                parts.append(numbers[j].raw(values) if j in numbers else np.zeros(rows))
        parts += [c.raw(covariates[c.covariate]) for c in self.columns if c.kind == "missing"]
        return np.column_stack([np.empty((rows, 0)), *parts])


@dataclass(frozen=True)
class Features:
    basis: Basis
    linear: np.ndarray  # (columns, rows)
    codes: np.ndarray  # (covariates, rows)
    plain: np.ndarray | None  # (rows, any)

    @property
    def rows(self) -> int:
        return self.codes.shape[1]

    def take(self, rows: np.ndarray | slice) -> "Features":
        plain = None if self.plain is None else self.plain[rows]
        if isinstance(rows, slice):
            return Features(self.basis, self.linear[:, rows], self.codes[:, rows], plain)
        return Features(self.basis, self.linear.take(rows, axis=1), self.codes.take(rows, axis=1), plain)

    def cells(self, covariate: int) -> np.ndarray:
        codes = self.codes[covariate]
        coarse = np.arange(BINS + 1) * CELLS // max(len(self.basis.edges[covariate]) + 1, CELLS)
        return np.minimum(coarse, CELLS).take(codes)

    def tree_input(self, covariates: Sequence[int]) -> np.ndarray:
        """(rows, covariates), in column order."""
        return self.codes[list(covariates)].astype(np.float32).T


def as_factors(linear: np.ndarray) -> np.ndarray:
    return np.clip(linear, -FACTOR_LIMIT, FACTOR_LIMIT)


def learn_basis(covariates: Sequence[np.ndarray], levels: Sequence[int]) -> Basis:
    """Every number in it may be published, and a few wild values have no say in any."""
    edges, columns, wild = [], [], {}
    for j, values in enumerate(covariates):
        values = np.sort(values)  # so that no sum depends on the order of the rows
        ordered = values[~np.isnan(values)]
        if levels[j]:
            shares = np.bincount(values.astype(int)) / len(values)
            frequent = np.setdiff1d(np.flatnonzero(shares >= FREQUENT_LEVEL), [shares.argmax()])
            wanted = [Column(j, "level", 0, 1, low=float(level)) for level in frequent]
            edges.append(np.empty(0))
        else:
            edges.append(_edges(ordered))
            middle, (low, high) = public_middle(ordered), _fences(ordered)
            if len(ordered) and (ordered[0] < low or ordered[-1] > high):
                wild[j] = low, high, middle
            wanted = [Column(j, "value", 0, 1, *_clip_limits(ordered), middle)]
            if CROWD <= len(ordered) <= len(values) - CROWD:
                wanted.append(Column(j, "missing", 0, 1))
        for column in wanted:
            raw = column.raw(values)
            if (scale := float(raw.std())) > 0 and raw.min() != raw.max():
                centre, scale = (blurred(ordered, each, BLUR * scale) for each in (float(raw.mean()), scale))
                columns.append(replace(column, centre=centre, scale=scale))
    return Basis(tuple(levels), tuple(edges), tuple(columns), wild)


def _clip_limits(ordered: np.ndarray) -> tuple[float, float]:
    low, high = public_limits(ordered, max(int(TAIL * len(ordered)), CROWD - 1))
    return (low, high) if low < high else public_limits(ordered)


def _fences(ordered: np.ndarray) -> tuple[float, float]:
    """Beyond them lie at most four values a side, which neither a heavy tail nor a wide range explains."""
    (low, high), far = (public_limits(ordered, stretch=stretch) for stretch in (0.1, WILD))
    return min(far[0], low - (high - low)), max(far[1], high + (high - low))


def _edges(ordered: np.ndarray) -> np.ndarray:
    """Between all values if they are few, or else near equally spaced ranks. Every bin holds a crowd."""
    ranks = 1 + np.flatnonzero(ordered[1:] > ordered[:-1])
    if len(ranks) >= BINS:
        after = np.searchsorted(ranks, np.arange(1, BINS) * len(ordered) // BINS, "right")
        ranks = ranks[np.unique(np.minimum(after, len(ranks) - 1))]
    edges, binned = [], 0
    for rank in ranks.tolist():
        if (cut := public_cut(ordered, rank)) is None:
            continue
        below = int(ordered.searchsorted(cut, "right"))
        if below - binned >= CROWD:
            sides = ordered[below - 1 : below + 1]
            # Halfway between common values, a value that another file rounds differently keeps its bin.
            edges.append(float(sides.mean()) if all(is_common(ordered, side) for side in sides) else cut)
            binned = below
    return np.array(edges)
