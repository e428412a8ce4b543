"""Covariates as the learners see them: standardised columns, bins, and smooth curves over the bins."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

BINS = 64  # a covariate's bins; one more, the last, holds missing values
CELLS = 16  # coarser bins, for two-way tables; again one more holds missing values
TAIL = 0.0005  # the share of each tail of a continuous covariate that is pulled in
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
        """For users' learners: numbers as given, indicators of levels, then indicators of missing."""
        fill = {column.covariate: column.fill for column in self.columns if column.kind == "value"}
        parts = [
            values[:, None] == np.arange(levels) if levels else np.nan_to_num(values, nan=fill.get(j, 0.0))
            for j, (values, levels) in enumerate(zip(covariates, self.levels, strict=True))
        ]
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
    edges, columns = [], []
    for j, values in enumerate(covariates):
        if levels[j]:
            shares = np.bincount(values.astype(int)) / len(values)
            frequent = np.setdiff1d(np.flatnonzero(shares >= FREQUENT_LEVEL), [shares.argmax()])
            wanted = [Column(j, "level", 0, 1, low=float(level)) for level in frequent]
            edges.append(np.empty(0))
        else:
            ordered = np.sort(values[~np.isnan(values)])
            halfway = (ordered[1:] + ordered[:-1]) / 2  # what is stored is then no one's own value
            steps = np.flatnonzero(ordered[1:] > ordered[:-1])
            low, high, fill = float(ordered[0]), float(ordered[-1]), float(ordered[len(ordered) // 2])
            if len(steps) >= BINS:
                tail = int(TAIL * len(ordered))
                low, high, fill = (float(halfway[i]) for i in (tail, -1 - tail, len(halfway) // 2))
                after = np.searchsorted(steps, np.arange(1, BINS) * len(ordered) // BINS)
                steps = steps[np.unique(np.minimum(after, len(steps) - 1))]
            edges.append(halfway[steps])
            wanted = [Column(j, "value", 0, 1, low, high, fill)]
            wanted += [Column(j, "missing", 0, 1)] if len(ordered) < len(values) else []
        for column in wanted:
            raw = column.raw(values)
            if (scale := float(raw.std())) > 0 and raw.min() != raw.max():
                columns.append(replace(column, centre=float(raw.mean()), scale=scale))
    return Basis(tuple(levels), tuple(edges), tuple(columns))
