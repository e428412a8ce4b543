"""Whom a study leaves out, and why."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from ivrules.comparisons.blind_spots import BlindSpot
from ivrules.comparisons.groups import Grouping, numbered
from ivrules.tables.regions import Region
from ivrules.tables.roles import Roles
from ivrules.tables.sample import Sample


@dataclass(frozen=True)
class Omission:
    who: str
    people: int
    reason: str  # "one_arm", "no_comparison" or "no_compliers"
    warning: str
    refusal: str  # for when too few would be left
    strata: int | None = None
    grouping: Grouping | None = None
    region: Region | None = None


def one_armed_strata(grouping: Grouping, people: int, strata: int, total: int, roles: Roles) -> Omission:
    name, named = roles.instrument or roles.treatment, list(grouping.columns) == roles.strata
    count = f"{people:,} people in {strata:,} of the {total:,} strata of {grouping}"
    fact = f"{count} share their value of '{name}' with their whole stratum"
    if named:
        advice = (
            "Strata are groups within which people were assigned, so give larger ones if the design had "
            "them. Groups that were assigned whole are clusters: name them as cluster (--cluster)."
        )
    elif grouping.columns == (roles.cluster,):
        advice = (
            f"If whole clusters were assigned, give each person their cluster's assignment as '{name}'. If "
            "the design fixed each person's chance, give instrument_probability. If people were assigned "
            f"within clusters, name {grouping} in strata (--strata) to study only those with both arms."
        )
    else:
        advice = (
            "If those groups were assigned whole, name them as cluster (--cluster). If people were assigned "
            f"within them, name {grouping} in strata (--strata) to study only the groups with both arms. A "
            f"column that was set after '{name}', or from it, must not be a covariate."
        )
    return Omission(
        f"strata of {grouping} with one arm",
        people,
        "one_arm",
        f"{fact}, so they have no comparison and are left out. The results describe the others.",
        f"{fact}, which leaves too few to compare. {advice}",
        strata,
        grouping,
    )


def without_comparison(spot: BlindSpot, roles: Roles) -> Omission:
    name, people = roles.instrument or roles.treatment, int(spot.members.sum())
    fact = f"{'All' if spot.rate in (0, 1) else 'Nearly all'} {people:,} people with {spot.region} have "
    fact += f"{name} = {round(spot.rate)}"
    return Omission(
        str(spot.region),
        people,
        "no_comparison",
        f"{fact}, so they have no comparison and are left out. The results describe the others, and say "
        "nothing of people like them.",
        f"The covariates all but decide '{name}'. {fact}, and too few others are left to compare. {UNDECIDE}",
        region=spot.region,
    )


def without_plain_border(spots: Sequence[BlindSpot], roles: Roles) -> str:
    """A refusal."""
    return (
        f"The covariates all but decide '{roles.instrument or roles.treatment}' for several kinds of people, "
        f"who have no comparison: those with {'; with '.join(str(spot.region) for spot in spots)}; and "
        f"probably others near them. {UNDECIDE}"
    )


def without_compliers(spot: BlindSpot, roles: Roles) -> Omission:
    people = int(spot.members.sum())
    fact = (
        f"'{roles.instrument}' moves take-up by only {spot.rate:.3f} among the {people:,} people with "
        f"{spot.region}, too little to show their effect"
    )
    return Omission(
        str(spot.region),
        people,
        "no_compliers",
        f"{fact}. The average effect and treatment rules leave them out, and describe the others. "
        "Encouragement rules and cautious rules cover everyone.",
        f"{fact}, and too few others are left.",
        region=spot.region,
    )


UNDECIDE = (
    "A column that was set after it, or from it, must not be a covariate. If the covariates did decide it, "
    "keep them, and keep only the kinds of people who could have been in either arm."
)


def without(sample: Sample, members: np.ndarray) -> Sample:
    """`members` is in the sample's own order."""
    keep = np.empty(len(members), bool)
    keep[sample.order] = ~members
    records, people = sample.records.take(keep), sample.people.filter(keep)
    cluster = None if records.cluster is None else numbered(records.cluster)
    return replace(
        sample,
        records=replace(records, weight=records.weight / records.weight.mean(), cluster=cluster),
        people=people,
        outcome=sample.outcome[keep],
        covariates=tuple(covariate.among(people[covariate.name]) for covariate in sample.covariates),
        order=(np.cumsum(keep) - 1)[sample.order[~members]],
        strata=tuple(column.filter(keep) for column in sample.strata),
    )
