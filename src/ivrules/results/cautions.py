"""Warnings about a fit."""

from ivrules.estimation.crossfit import CrossFit
from ivrules.results.diagnostics import clipping, inequalities, take_up
from ivrules.results.display import number
from ivrules.tables.sample import Sample


def warnings_for(sample: Sample, fit: CrossFit) -> list[str]:
    """What anyone should know before reading an estimate."""
    found, name, rows = [], sample.roles.instrument, len(sample.order)
    if name and not fit.strength.alive:
        found.append(dead_instrument(sample, fit))
    elif name and fit.strength.f_statistic < 20 and fit.guard.sign:
        found.append(
            f"The instrument '{name}' is weak (F = {number(fit.strength.f_statistic)}), so intervals are "
            "wide."
        )
    if name and fit.strength.alive and fit.guard.sign <= 0:
        who = "overall" if fit.guard.sign else "for some people and raises it for others"
        found.append(f"The instrument '{name}' lowers take-up {who}. The estimates allow for that.")
    for what, count in clipping(fit).items():
        if count > (0.1 if what == "compliance" else 0.02) * rows and fit.strength.alive:
            found.append(
                f"The estimated {what} is extreme for {count:,} of {rows:,} people and was clipped. What is "
                "said of them leans on people like them."
            )
    if name and (p_value := inequalities(sample, fit)[1]) < 0.01:
        found.append(
            f"The data contradict '{name}' being a valid instrument (instrumental inequalities, p = "
            f"{number(p_value)}). Do not rely on treatment rules or bounds."
        )
    return found


def dead_instrument(sample: Sample, fit: CrossFit) -> str:
    without, given = (row["share_treated"] for row in take_up(sample).entries)
    return (
        f"The instrument '{sample.roles.instrument}' is too weak: take-up is {without:.3f} without it and "
        f"{given:.3f} with it (adjusted F = {number(fit.strength.f_statistic)}), and that it moves no one "
        f"can't be rejected at the 1% level (p = {number(fit.strength.p_value)})."
    )
