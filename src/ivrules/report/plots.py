"""Single figures. Each takes a result and returns a `matplotlib.figure.Figure`."""

from typing import TYPE_CHECKING

import numpy as np

from ivrules.report.canvas import BLUE, GREY, LITERAL, ORANGE, canvas, legend, named_rows, wrapped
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
    figure, (axes,) = canvas(curve.title, 3.9)
    order, level = np.argsort(curve.budgets), f"{100 * curve.level:g}%"
    budgets = np.array(curve.budgets)[order]
    axes.plot(budgets, np.array(curve.estimates)[order], color=BLUE, marker=".", label="estimate")
    if curve.own_budget is not None:
        axes.axvline(curve.own_budget, color=ORANGE, linestyle="--", label="this rule's budget")
    for ends, alpha, label in (
        (curve.intervals, 0.28, f"{level}, one budget"),
        (curve.band, 0.12, f"{level}, all budgets at once"),
    ):
        axes.fill_between(budgets, *np.array(ends)[order].T, color=BLUE, alpha=alpha, lw=0, label=label)
    axes.axhline(0, color=GREY, linewidth=0.8)
    axes.set_xlabel(wrapped(f"budget: {curve.budget_label}"), **LITERAL)
    axes.set_ylabel("gain per person")
    legend(figure, axes)
    return figure


def plot_groups(groups: Table) -> "Figure":
    """`rule.groups()`: the held-out benefit in each group of priority."""
    figure, (axes,) = canvas(groups.title, 3.1)
    numbers = [row["group"] for row in groups.entries]
    axes.vlines(numbers, *np.array([row["interval"] for row in groups.entries]).T, color=BLUE)
    axes.plot(numbers, [row["estimate"] for row in groups.entries], "o", color=BLUE)
    axes.axhline(0, color=GREY, linewidth=0.8)
    axes.set(xticks=numbers, xlabel="group (1 is chosen first)", ylabel="mean benefit")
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
    figure, panels = canvas(points.title, 5.4, panels=2)
    violations = (
        ("direct effect of the instrument", points.direct_effect, points.worst_direct_effect),
        ("gap between compliers' effects and others'", points.complier_gap, points.worst_complier_gap),
    )
    for axes, (name, uniform, worst) in zip(panels, violations, strict=True):
        reach = abs(worst.erases_gain) if 0 < abs(worst.erases_gain) < np.inf else abs(worst.gain) or 1.0
        sizes = np.linspace(0, 1.5 * reach, 100)
        gain, lower_bound = worst.adjusted(sizes)
        axes.plot(sizes, gain, color=BLUE, label="gain, least favourable pattern")
        axes.plot(sizes, lower_bound, color=BLUE, linestyle="--", label="its lower bound")
        alike, _ = uniform.adjusted(np.copysign(sizes, uniform.slope))
        axes.plot(sizes, alike, color=GREY, linestyle=":", label="gain, same size for everyone")
        tips = [size for size in (worst.erases_gain, worst.erases_lower_bound) if 0 < size <= sizes[-1]]
        axes.plot(tips, np.zeros(len(tips)), "o", color=ORANGE, zorder=3, label="tipping points")
        axes.axhline(0, color=GREY, linewidth=0.8)
        axes.set(xlim=(0, sizes[-1]), xlabel=f"size of the {name}", ylabel="gain left")
    legend(figure, panels[0])
    return figure
