"""From a sample to the people who have a comparison, with their strata."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from ivrules.comparisons.blind_spots import BlindSpot
from ivrules.comparisons.compliers import few_compliers
from ivrules.comparisons.groups import Columns, Grouping, constant_within, crossed, label_codes, numbered
from ivrules.comparisons.omissions import (
    Omission,
    one_armed_strata,
    without,
    without_comparison,
    without_compliers,
    without_plain_border,
)
from ivrules.comparisons.overlap import no_comparison
from ivrules.comparisons.pilot import Pilot
from ivrules.comparisons.search import find_draws, next_grouping
from ivrules.comparisons.units import with_units
from ivrules.errors import IVRulesError
from ivrules.learners.features import Features
from ivrules.learners.inputs import Covariates
from ivrules.tables import checks
from ivrules.tables.covariates import Covariate
from ivrules.tables.records import Records
from ivrules.tables.sample import Sample

MOST_REGIONS = 2  # of one kind; a need for more shows a border that boxes only approximate
MOST_GROUPINGS = 8  # that are tried, one after another

Learn = Callable[[Sample], Covariates]


@dataclass(frozen=True)
class Comparisons:
    """How the arms are compared, and among whom."""

    sample: Sample  # of the people who are left, with their strata, units and blocks
    covariates: Covariates  # all of theirs, as the learners take them
    with_ranks: Covariates  # the same, for the nuisance regressions
    groupings: tuple[Grouping, ...]  # the finest first
    omissions: tuple[Omission, ...]
    unseen: tuple[str, ...]  # text covariates whose groups each lie within one fold
    cluster: np.ndarray | None  # the user's own clusters, before small strata joined any
    with_compliers: "Comparisons | None" = None  # the same without those among whom hardly anyone complies

    @property
    def clusters(self) -> int | None:
        return None if self.cluster is None else int(self.cluster.max()) + 1

    @property
    def decide_on(self) -> tuple[Covariate, ...]:
        """The covariates that a rule may read."""
        names = set(self.sample.roles.decide_on) - set(self.unseen)
        return tuple(covariate for covariate in self.sample.covariates if covariate.name in names)


class _Current:
    """The people who are left so far, in their own order."""

    def __init__(self, sample: Sample, learn: Learn) -> None:
        self.sample, self.columns, self._learn = sample, Columns(sample), learn
        records = sample.records.take(sample.order)
        self.records = replace(records, draw=find_draws(records.instrument, self.columns, sample.roles))

    @cached_property
    def covariates(self) -> Covariates:
        return self._learn(self.sample)

    @cached_property
    def with_ranks(self) -> Covariates:
        return self.covariates.with_ranks(self.sample.order)

    @cached_property
    def _features(self) -> Features:
        return self.with_ranks.take(self.sample.order).features

    def pilot(self, groupings: Sequence[Grouping]) -> Pilot:
        records, covariates = self.records, self.sample.covariates
        if groupings:
            strata = [_pooled(records.instrument, self.columns.groups(each)) for each in groupings]
            draw = None if records.draw is None else crossed(records.draw, strata[0])
            records = replace(records, strata=np.column_stack(strata), draw=draw)
        curved = tuple(j for j, each in enumerate(covariates) if self.columns.counts.get(each.name, 0) > 2)
        return Pilot(records, self._features, curved)


def settle(sample: Sample, folds: int, learn: Learn, earlier: Sequence[Omission] = ()) -> Comparisons:
    """Leave out those with no comparison and give each stratum its own odds, until nothing more is found."""
    roles, omissions, now = sample.roles, list(earlier), _Current(_by_strata(sample), learn)
    named = [Grouping(tuple(roles.strata), whole=True)] if roles.strata else []
    groupings, tried, rows = named, 0, len(sample.order)
    spots: list[BlindSpot] = []
    while True:
        groupings = sorted(groupings, key=lambda each: -now.columns.groups(each).max())
        if (omission := _one_armed(now, groupings)) is None:
            pilot = now.pilot(groupings)
            if pilot.records.known_probability is None and (spot := no_comparison(now.sample, pilot)):
                spots.append(spot)
                if sum(round(each.rate) == round(spot.rate) for each in spots) > MOST_REGIONS:
                    raise IVRulesError(without_plain_border(spots, roles))
                omission = without_comparison(spot, roles), spot.members
            elif tried < MOST_GROUPINGS and (new := next_grouping(pilot, now.columns, groupings, roles)):
                groupings, tried = [*_not_replaced(groupings, new), new], tried + 1
                continue
            else:
                break
        omitted, members = omission
        rows -= omitted.people * (omitted.grouping in named)  # those that the user named may cost any number
        if (~members).sum() < rows / 2:
            raise IVRulesError(omitted.refusal)
        omissions, now = [*omissions, omitted], _Current(_rest(now, members, omitted, folds), learn)

    records, unseen = with_units(pilot.records, now.columns, folds)
    spot = few_compliers(now.sample, pilot, records.cluster) if roles.instrument else None
    settled = Comparisons(
        _with_records(now.sample, replace(records, reluctant=None if spot is None else spot.members)),
        now.covariates,
        now.with_ranks,
        tuple(groupings),
        tuple(omissions),
        tuple(unseen),
        now.sample.records.cluster,
    )
    regions = sum(each.reason == "no_compliers" for each in omissions)
    if spot is None or not spot.hopeless or regions > MOST_REGIONS:
        return settled
    omitted = without_compliers(spot, roles)
    rest = settle(_rest(now, spot.members, omitted, folds), folds, learn, [*omissions, omitted])
    return replace(settled, with_compliers=rest.with_compliers or rest)


def _not_replaced(groupings: Sequence[Grouping], new: Grouping) -> list[Grouping]:
    """A finer grouping replaces a coarser one, unless it would pool people across strata that must not be."""
    return [old for old in groupings if not new.within(old) or (old.whole and not new.whole)]


def _by_strata(sample: Sample) -> Sample:
    """Rows that differ only in their stratum still need an order of their own."""
    if not sample.strata:
        return sample
    codes = crossed(*(label_codes(column) for column in sorted(sample.strata, key=lambda each: each.name)))
    return replace(sample, order=sample.order[np.argsort(codes[sample.order], kind="stable")])


def _pooled(instrument: np.ndarray, group: np.ndarray) -> np.ndarray:
    """The groups with one arm become one group, or join the largest if they all have the same arm."""
    if not (alone := constant_within(instrument, group)[group]).any():
        return group
    pool = group.max() + 1 if np.ptp(instrument[alone]) else np.bincount(group[~alone]).argmax()
    return numbered(np.where(alone, pool, group))


def _one_armed(now: _Current, groupings: Sequence[Grouping]) -> tuple[Omission, np.ndarray] | None:
    for grouping in groupings:
        group = now.columns.groups(grouping)
        if grouping.whole and (alone := constant_within(now.records.instrument, group)).any():
            counts = int(alone[group].sum()), int(alone.sum()), len(alone)
            return one_armed_strata(grouping, *counts, now.sample.roles), alone[group]
    return None


def _rest(now: _Current, members: np.ndarray, omitted: Omission, folds: int) -> Sample:
    if members.all():
        raise IVRulesError(omitted.refusal)
    rest = without(now.sample, members)
    try:
        checks.enough_rows(len(rest.order), folds)
        checks.check_arms(rest.records, rest.roles, folds)
        checks.check_observed(rest.records, rest.roles)
    except IVRulesError as error:
        raise IVRulesError(omitted.refusal) from error
    return rest


def _with_records(sample: Sample, ordered: Records) -> Sample:
    """`ordered` goes back into the order of the rows. Folds need each block's rows together."""
    position = np.empty_like(sample.order)
    position[sample.order] = np.arange(len(position))
    order = sample.order if ordered.block is None else sample.order[np.argsort(ordered.block, kind="stable")]
    return replace(sample, records=ordered.take(position), order=order)
