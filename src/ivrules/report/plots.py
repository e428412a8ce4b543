"""Single figures. Each takes a result and returns a `matplotlib.figure.Figure`."""

from typing import TYPE_CHECKING

import numpy as np

from ivrules.results.canvas import BLUE, GREY, ORANGE, canvas, legend, named_rows
from ivrules.results.curve import Curve
from ivrules.results.diagnostics import Diagnostics
from ivrules.results.display import Row
from ivrules.results.estimates import Table
from ivrules.results.tipping import TippingPoints

if TYPE_CHECKING:
    from matplotlib.figure import Figure

MOST_ROWS = 12
BALANCED = 0.1  # standard deviations


def largest(table: Table, *columns: str) -> list[Row]:
    """The rows that are furthest from zero in any of `columns`, as many as a figure shows."""
    known = [row for row in table.entries if all(np.isfinite(row[column]) for column in columns)]
    return sorted(known, key=lambda row: -max(abs(row[column]) for column in columns))[:MOST_ROWS]


def _title(title: str, table: Table) -> str:
    return title if len(table.entries) <= MOST_ROWS else f"{title} (top {MOST_ROWS} of {len(table.entries)})"


def plot_curve(curve: Curve) -> "Figure":
    """`rule.curve()`: the gain by budget, with both bands."""
    return curve.plot()


def plot_groups(groups: Table) -> "Figure":
    """`rule.groups()`: the held-out benefit in each group of priority."""
    figure, (axes,) = canvas(groups.title, 3.1)
    numbers = [row["group"] for row in groups.entries]
    axes.vlines(numbers, *np.array([row["interval"] for row in groups.entries]).T, color=BLUE)
    axes.plot(numbers, [row["estimate"] for row in groups.entries], "o", color=BLUE)
    axes.axhline(0, color=GREY, linewidth=0.8)
    axes.set(xticks=numbers, xlabel="group (1 is chosen first)", ylabel="mean benefit")
    return figure


def plot_by_group(table: Table) -> "Figure":
    """`rule.by_group(name)`: each group's share chosen, and its gain."""
    rows = list(table.entries)
    if len(rows) > MOST_ROWS:
        rows = sorted(rows, key=lambda row: -row["people"])[:MOST_ROWS]
    title = _title(table.title.partition(": the effect")[0], table)
    figure, left = named_rows(title, [row["group"] for row in rows], "chosen (%)", panels=2)
    right, places = figure.axes[1], range(len(rows))
    left.barh(places, [100 * row["share_chosen"] for row in rows], height=0.65, color=BLUE)
    left.set_xlim(0, 100)
    right.hlines(places, *np.array([row["gain_interval"] for row in rows]).T, color=ORANGE)
    right.plot([row["gain"] for row in rows], places, "o", color=ORANGE)
    right.axvline(0, color=GREY, linewidth=0.8)
    right.set_xlabel("gain per member")
    right.locator_params(axis="x", nbins=4 if max(map(abs, right.get_xlim())) < 1000 else 2)
    return figure


def plot_drivers(drivers: Table) -> "Figure":
    """`rule.drivers()`: each covariate's part in the ranking."""
    rows = largest(drivers, "importance")
    names = [row["covariate"] for row in rows]
    figure, axes = named_rows(_title(drivers.title, drivers), names, "share of the variation in priority (%)")
    axes.barh(range(len(rows)), [100 * row["importance"] for row in rows], height=0.65, color=BLUE)
    axes.set_xlim(left=0)
    return figure


def plot_profile(profile: Table) -> "Figure":
    """`rule.profile()`: how chosen people differ from the others."""
    rows = largest(profile, "standardised_difference")
    differences = [row["standardised_difference"] for row in rows]
    figure, axes = named_rows(
        _title("How the chosen differ", profile),
        [row["covariate"] for row in rows],
        "chosen minus others,\nin standard deviations",
        extra=0.2,
    )
    axes.barh(range(len(rows)), differences, 0.65, color=[BLUE if gap > 0 else ORANGE for gap in differences])
    axes.axvline(0, color=GREY, linewidth=0.8)
    return figure


def plot_balance(diagnostics: Diagnostics) -> "Figure":
    """`study.diagnostics()`: differences between the arms, before and after weighting."""
    rows = largest(diagnostics.balance, "before_weighting", "after_weighting")
    figure, axes = named_rows(
        _title("Balance between the arms", diagnostics.balance),
        [row["covariate"] for row in rows],
        "difference, in standard deviations",
        extra=0.3,
    )
    axes.axvspan(-BALANCED, BALANCED, color=GREY, alpha=0.12, linewidth=0)
    axes.axvline(0, color=GREY, linewidth=0.8)
    marks = {"before_weighting": (ORANGE, "x"), "within_strata": (GREY, "s"), "after_weighting": (BLUE, "o")}
    if not diagnostics.strata.entries:
        del marks["within_strata"]
    for when, (color, marker) in marks.items():
        axes.plot(
            [row[when] for row in rows], range(len(rows)), marker, color=color, label=when.replace("_", " ")
        )
    legend(figure, axes, len(marks))
    return figure


def plot_overlap(diagnostics: Diagnostics) -> "Figure":
    """`study.diagnostics()`: each arm's people, by their chance of being in the second arm."""
    figure, (axes,) = canvas("Overlap between the arms", 3.0)
    rows, arms = diagnostics.overlap.entries, [row["arm"] for row in diagnostics.take_up.entries]
    low, high = np.array([row["chance"] for row in rows]).T
    width = 0.45 * (high - low)
    for column, arm, color, side in zip(
        ("not_encouraged", "encouraged"), arms, (ORANGE, BLUE), (-1, 1), strict=True
    ):
        counts = [row[column] for row in rows]
        axes.bar((low + high) / 2, counts, side * width, align="edge", color=color, label=arm)
    axes.set(xlim=(0, 1), xlabel=f"chance of being {arms[1]}, given the covariates", ylabel="people")
    legend(figure, axes)
    return figure


def plot_tipping_points(points: TippingPoints) -> "Figure":
    """`rule.tipping_points()`: what is left of the gain as each violation grows."""
    return points.plot()
