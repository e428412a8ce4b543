"""Estimates with intervals, bounds, and plain tables."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from ivrules.inference.intervals import Span, ratio_set
from ivrules.means import Joint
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
    bounded: bool  # by the data, and not only by the outcome's range

    def sections(self) -> list[str | Sequence[Row]]:
        if self.bounded:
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
    """Wald intervals, kept within ±`limit` and within the values' own reach."""
    results, limits = [], np.minimum(np.broadcast_to(values.reach, values.estimates.shape), limit)
    for value, error, most in zip(values.estimates, values.std_errors.tolist(), limits, strict=True):
        middle = np.clip(value, -most, most)
        low, high = np.clip([middle - critical * error, middle + critical * error], -most, most).tolist()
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
    limit, bounded = float(np.ravel(parts.reach)[0]), bool(np.isfinite(pieces).all())
    value = float(np.clip(value, -limit, limit))
    possible = [
        (max(low, -limit), min(high, limit)) for low, high in pieces if low <= limit and high >= -limit
    ]
    pieces = tuple(possible or [(value, value) if bounded else (-limit, limit)])
    interval = pieces[0][0], pieces[-1][1]
    return RatioEstimate(title, value, error, interval, interval[0], level, pieces, bounded)


def bounds(title: str, ends: Joint, critical: float, level: float, limit: float) -> Bounds:
    """Estimated ends can cross by chance where they nearly meet, so they are put in order."""
    order = np.argsort(ends.estimates, kind="stable")
    lower, upper = (estimates(title, ends, critical, level, limit)[i] for i in order)
    interval = min(lower.interval[0], upper.interval[0]), max(lower.interval[1], upper.interval[1])
    return Bounds(title, lower.estimate, upper.estimate, interval, (lower.std_error, upper.std_error), level)
