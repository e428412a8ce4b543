"""Who is chosen, in one sentence."""

import math
from collections.abc import Sequence

from ivrules.report.units import percent
from ivrules.results.display import Row, number
from ivrules.results.estimates import Table
from ivrules.results.findings import Findings

MOST_NAMED = 3  # leaves or covariates
MATTERS = 0.1  # a covariate's share of the ranking
DIFFERS = 0.2  # standard deviations between the chosen and the others


def who_is_chosen(found: Findings) -> str:
    if not found.rule.selective:
        return ""
    if found.rule.leaves is not None:
        return _by_leaves(found.rule.leaves)
    return _by_drivers(found, found.drivers.entries) if found.drivers else ""


def how_evenly(found: Findings) -> str:
    """The least and the most chosen of each grouping."""
    sentences = []
    for name, table in found.by_group.items():
        rows = sorted(table.entries, key=lambda row: row["share_chosen"])
        if percent(rows[0]["share_chosen"]) != percent(rows[-1]["share_chosen"]):
            least, most = (
                f"{percent(row['share_chosen'])} where {name} is {row['group']}"
                for row in (rows[0], rows[-1])
            )
            sentences.append(f"The share chosen runs from {least}, to {most}.")
    return " ".join(sentences)


def _by_leaves(table: Table) -> str:
    leaves = [leaf for leaf in table.entries if leaf["probability"] > 0]
    groups = [
        (f"{percent(leaf['probability'])} of " * (leaf["probability"] < 1)) + f"people with {leaf['who']}"
        for leaf in leaves[:MOST_NAMED]
    ]
    more = f"; and {len(leaves) - MOST_NAMED} more of the tree's groups" * (len(leaves) > MOST_NAMED)
    return f"The rule chooses {'; and '.join(groups)}{more}."


def _by_drivers(found: Findings, drivers: Sequence[Row]) -> str:
    names = [row["covariate"] for row in drivers[:MOST_NAMED] if row["importance"] >= MATTERS]
    traits = [_trait(found, name) for name in names or [row["covariate"] for row in drivers[:1]]]
    return f"The rule chooses mainly by {', then by '.join(traits)}." if traits else ""


def _trait(found: Findings, name: str) -> str:
    rows = [
        row
        for row in found.profile.entries
        if row["covariate"] in (name, f"{name} is missing") or row["covariate"].startswith(f"{name} = ")
        if math.isfinite(row["standardised_difference"]) and abs(row["standardised_difference"]) >= DIFFERS
    ]
    if not rows:
        return f"{name}, with no one direction"
    row: Row = max(rows, key=lambda each: (each["covariate"] == name, each["standardised_difference"]))
    if row["covariate"] != name:
        shares = f"{percent(row['chosen'])} of the chosen and {percent(row['not_chosen'])} of others"
        return f"{name} ({row['covariate']} for {shares})"
    means = f"a mean of {number(row['chosen'])} among the chosen, against {number(row['not_chosen'])}"
    return f"{'high' if row['standardised_difference'] > 0 else 'low'} {name} ({means})"
