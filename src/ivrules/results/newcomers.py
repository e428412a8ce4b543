"""Warnings about the new people to whom a rule is applied."""

import polars as pl

from ivrules.policy import Policy


def warnings_about(people: pl.DataFrame, policy: Policy) -> list[str]:
    """How many people have values that the study never saw. A few beyond its range are to be expected."""
    found, unfamiliar = [], policy.unfamiliar(people)
    for covariate in policy.used.values():
        name, count = covariate.name, int(unfamiliar[covariate.name].sum())
        gaps = people[name].null_count() if covariate.fill is not None else 0
        if covariate.levels and count:
            found.append(
                f"{count:,} people have a level of '{name}' that was rare or absent in the study, and are "
                "scored as its pooled level."
            )
        if gaps:
            found.append(
                f"{gaps:,} people lack '{name}', which no one in the study did, and are scored at its "
                f"median, {covariate.fill:g}."
            )
        if not covariate.levels and count - gaps > 0.01 * people.height:
            found.append(
                f"{count - gaps:,} people have '{name}' outside the study's range, and are scored as at its "
                "edge."
            )
    return found
