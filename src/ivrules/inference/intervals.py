"""From estimates and covariances to intervals: plain, for a ratio, and simultaneous."""

from numbers import Real

import numpy as np
from scipy.special import ndtr, ndtri, stdtr, stdtrit

from ivrules.errors import IVRulesError
from ivrules.means import Joint
from ivrules.parallel import one_thread
from ivrules.tables.records import Records

Span = tuple[float, float]


def critical_value(records: Records, level: float) -> float:
    """Normal for independent people; Student's t, on the number of clusters, otherwise."""
    if not isinstance(level, Real) or not 0 < level < 1:
        raise IVRulesError(f"level is {level!r}. Give a number between 0 and 1, such as 0.95.")
    upper = (1 + level) / 2
    return float(ndtri(upper) if records.cluster is None else stdtrit(records.units - 1, upper))


def upper_tail(records: Records, statistic: float) -> float:
    return float(ndtr(-statistic) if records.cluster is None else stdtr(records.units - 1, -statistic))


def ratio_set(parts: Joint, critical: float) -> tuple[Span, ...]:
    """Every θ at which numerator - θ·denominator is not significantly non-zero (Anderson and Rubin).

    It is an interval if the denominator is significantly non-zero, and otherwise two rays or everything.
    """
    (c, b), (_, a) = np.outer(parts.estimates, parts.estimates) - critical**2 * parts.covariance
    root = np.sqrt(max(b**2 - a * c, 0))  # of a·θ² - 2b·θ + c ≤ 0
    if a > 0:
        return ((float((b - root) / a), float((b + root) / a)),)
    if a == 0 or root == 0:
        return ((-np.inf, np.inf),)
    return (-np.inf, float((b + root) / a)), (float((b - root) / a), np.inf)


@one_thread()
def simultaneous_factor(curve: Joint, level: float) -> float:
    """How much wider than the pointwise band a band must be to hold at every point at once."""
    varies = curve.std_errors > 0
    if varies.sum() < 2:
        return 1.0
    errors = curve.std_errors[varies]
    values, vectors = np.linalg.eigh(curve.covariance[np.ix_(varies, varies)] / np.outer(errors, errors))
    root = (vectors * np.sqrt(np.maximum(values, 0))) @ vectors.T
    draws = np.random.default_rng(0).standard_normal((10_000, len(values))) @ root
    return max(1.0, float(np.quantile(np.abs(draws).max(axis=1), level) / ndtri((1 + level) / 2)))
