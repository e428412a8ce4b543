"""The gain at every budget."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np

from ivrules.estimation.intervals import Span, critical_value, simultaneous_factor, upper_tail
from ivrules.estimation.variance import Joint
from ivrules.results.display import Result, Row, number
from ivrules.results.estimates import estimates
from ivrules.tables.records import Records

if TYPE_CHECKING:
    from matplotlib.figure import Figure


@dataclass(frozen=True, repr=False)
class Curve(Result):
    """`intervals` hold one budget at a time; `band` holds at all of them at once.

    `p_value` is one-sided, for the mean gain over the budgets. Against "random" it is the test of whether
    targeting beats a lottery at all.
    """

    title: str
    versus: str
    budget_label: str
    own_budget: float | None
    budgets: tuple[float, ...]
    estimates: tuple[float, ...]
    std_errors: tuple[float, ...]
    intervals: tuple[Span, ...]
    band: tuple[Span, ...]
    p_value: float
    level: float

    def rows(self) -> Sequence[Row]:
        names = ("budget", "estimate", "std_error", "interval", "band")
        columns = self.budgets, self.estimates, self.std_errors, self.intervals, self.band
        return [dict(zip(names, row, strict=True)) for row in zip(*columns, strict=True)]

    def sections(self) -> list[str | Sequence[Row]]:
        return [
            *super().sections(),
            f"Test of no gain over {self.versus} at any budget: p = {number(self.p_value)}",
        ]

    def plot(self) -> "Figure":
        from ivrules.report.plots import plot_curve

        return plot_curve(self)


def curve(
    labels: tuple[str, str, str],
    own_budget: float | None,
    budgets: Sequence[float],
    gains: Joint,
    records: Records,
    level: float,
) -> Curve:
    critical = critical_value(records, level)
    points, band = (
        estimates("", gains, critical * wider, level) for wider in (1, simultaneous_factor(gains, level))
    )
    spread = np.sqrt(max(gains.covariance.sum(), 0))
    return Curve(
        *labels,
        own_budget,
        tuple(budgets),
        tuple(point.estimate for point in points),
        tuple(point.std_error for point in points),
        tuple(point.interval for point in points),
        tuple(point.interval for point in band),
        upper_tail(records, gains.estimates.sum() / spread) if spread else 1.0,
        level,
    )
