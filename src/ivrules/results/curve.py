"""The gain at every budget."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np

from ivrules.errors import IVRulesError
from ivrules.inference.intervals import Span, critical_value, simultaneous_factor, upper_tail
from ivrules.means import Joint
from ivrules.results.canvas import BLUE, GREY, LITERAL, ORANGE, canvas, legend, wrapped
from ivrules.results.display import Result, Row, number
from ivrules.results.estimates import estimates
from ivrules.tables.records import Records

if TYPE_CHECKING:
    from matplotlib.figure import Figure

POINTS = 20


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
        figure, (axes,) = canvas(self.title, 3.9)
        order, level = np.argsort(self.budgets), f"{100 * self.level:g}%"
        budgets = np.array(self.budgets)[order]
        axes.plot(budgets, np.array(self.estimates)[order], color=BLUE, marker=".", label="estimate")
        if self.own_budget is not None:
            axes.axvline(self.own_budget, color=ORANGE, linestyle="--", label="this rule's budget")
        for ends, alpha, label in (
            (self.intervals, 0.28, f"{level}, one budget"),
            (self.band, 0.12, f"{level}, all budgets at once"),
        ):
            axes.fill_between(budgets, *np.array(ends)[order].T, color=BLUE, alpha=alpha, lw=0, label=label)
        axes.axhline(0, color=GREY, linewidth=0.8)
        axes.set_xlabel(wrapped(f"budget: {self.budget_label}"), **LITERAL)
        axes.set_ylabel("gain per person")
        legend(figure, axes)
        return figure


def checked_budgets(budgets: Any, own: float | None, feasible: Span, most: float) -> list[Any]:
    """By default, round numbers across what is feasible, and the rule's own."""
    if budgets is None:
        low, high = feasible
        grid = np.linspace(low, high, POINTS + 1)
        rounded = np.round(grid[1:], 2 - int(np.floor(np.log10(high - low)))) if high > low else grid[:1]
        return sorted({*([] if own is None else [own]), *rounded.clip(None, most).tolist()})
    budgets = list(budgets) if np.iterable(budgets) and not isinstance(budgets, str) else [budgets]
    if None in budgets:
        raise IVRulesError("budgets holds None. Give numbers, such as [0.1, 0.25].")
    if not budgets:
        raise IVRulesError("budgets is empty. Give at least one, or leave it out.")
    return budgets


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
