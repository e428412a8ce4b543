"""Who is chosen, in one sentence."""

import math

from ivrules.report.findings import Findings
from ivrules.report.units import percent
from ivrules.results.display import Row, number

MOST_NAMED = 3  # leaves or covariates
MATTERS = 0.1  # a covariate's share of the ranking
DIFFERS = 0.2  # standard deviations between the chosen and the others


def who_is_chosen(found: Findings) -> str:
    if not found.is_selective:
        return ""
    return _by_leaves(found) if found.rule.policy.tree is not None else _by_drivers(found)


def _by_leaves(found: Findings) -> str:
    leaves = [leaf for leaf in found.rule.leaves().entries if leaf["probability"] > 0]
    groups = [
        (f"{percent(leaf['probability'])} of " * (leaf["probability"] < 1)) + f"people with {leaf['who']}"
        for leaf in leaves[:MOST_NAMED]
    ]
    more = f"; and {len(leaves) - MOST_NAMED} more of the tree's groups" * (len(leaves) > MOST_NAMED)
    return f"The rule chooses {'; and '.join(groups)}{more}."


def _by_drivers(found: Findings) -> str:
    drivers = found.drivers.entries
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
