"""Estimates with intervals, bounds, and plain tables."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from ivrules.estimation.intervals import Span, ratio_set
from ivrules.estimation.variance import Joint
from ivrules.results.display import Result, Row, cell


@dataclass(frozen=True, repr=False)
class Table(Result):
    title: str
    entries: tuple[Row, ...]

    def rows(self) -> Sequence[Row]:
        return self.entries


@dataclass(frozen=True, repr=False)
class Estimate(Result):
    """`interval` is two-sided at `level`; `lower_bound` is one-sided at (1 + level)/2."""

    title: str
    estimate: float
    std_error: float
    interval: Span
    lower_bound: float
    level: float

    def rows(self) -> Sequence[Row]:
        return [{name: getattr(self, name) for name in ("estimate", "std_error", "interval", "lower_bound")}]

    def sections(self) -> list[str | Sequence[Row]]:
        return [f"{self.title} ({self.level * 100:g}% interval)", self.rows()]


@dataclass(frozen=True, repr=False)
class RatioEstimate(Estimate):
    """`confidence_set` holds however weak the instrument is; `interval` is the smallest one around it."""

    confidence_set: tuple[Span, ...]

    def sections(self) -> list[str | Sequence[Row]]:
        if np.isfinite(self.interval).all():
            return super().sections()
        pieces = " and ".join(map(cell, self.confidence_set))
        return [*super().sections(), f"The instrument is too weak to bound this. The data allow {pieces}."]


@dataclass(frozen=True, repr=False)
class Bounds(Result):
    """What a valid instrument alone implies. `interval` covers the whole of [lower, upper] at `level`."""

    title: str
    lower: float
    upper: float
    interval: Span
    std_errors: Span
    level: float

    def rows(self) -> Sequence[Row]:
        return [{"lower": self.lower, "upper": self.upper, "interval": self.interval}]


def estimates(
    title: str, values: Joint, critical: float, level: float, limit: float = np.inf
) -> list[Estimate]:
    """Wald intervals, kept within ±`limit`."""
    results = []
    for value, error in zip(values.estimates, values.std_errors.tolist(), strict=True):
        middle = np.clip(value, -limit, limit)
        low, high = np.clip([middle - critical * error, middle + critical * error], -limit, limit).tolist()
        results.append(Estimate(title, float(middle) + 0.0, error, (low, high), low, level))
    return results


def ratio(title: str, parts: Joint, critical: float, level: float) -> RatioEstimate:
    pieces = ratio_set(parts, critical)
    numerator, denominator = parts.estimates.tolist()
    value, error = np.nan, np.inf
    if denominator:
        value = numerator / denominator
        direction = np.array([1, -value]) / denominator
        error = float(np.sqrt(max(direction @ parts.covariance @ direction, 0)))
    return RatioEstimate(title, value, error, (pieces[0][0], pieces[-1][1]), pieces[0][0], level, pieces)


def bounds(title: str, ends: Joint, critical: float, level: float, limit: float) -> Bounds:
    """Estimated ends can cross by chance where they nearly meet, so they are put in order."""
    order = np.argsort(ends.estimates, kind="stable")
    lower, upper = (estimates(title, ends, critical, level, limit)[i] for i in order)
    interval = min(lower.interval[0], upper.interval[0]), max(lower.interval[1], upper.interval[1])
    return Bounds(title, lower.estimate, upper.estimate, interval, (lower.std_error, upper.std_error), level)
