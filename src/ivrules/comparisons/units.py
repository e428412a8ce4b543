"""Which people the variance takes as one unit, and which of them share a fold."""

from dataclasses import replace

import numpy as np

from ivrules.comparisons.groups import Columns, constant_within, numbered
from ivrules.nuisance.strata import SMALL, arm_draws
from ivrules.tables.checks import FEW_CLUSTERS, least_clusters
from ivrules.tables.records import Records

LARGEST_UNIT = 0.1  # as a share of people, for one that is made by joining


def with_units(records: Records, columns: Columns, folds: int) -> tuple[Records, list[str]]:
    """The records with their final clusters and blocks; and the text covariates that no fold could learn.

    A small stratum's scores depend on one another, so it is one unit. A cluster shares a fold, unless rules
    are to read its name: they then need to have seen it.
    """
    cluster = _joined(records, records.cluster, folds)
    block = cluster
    if records.cluster is not None and any(_sites(records, columns.codes[name]) for name in columns.text):
        block = _joined(records, records.draw, folds)
    closed = [] if block is None else [block]
    if records.strata is not None:
        closed.append(
            np.where(_draws(records) <= SMALL, records.groupings[0], -1 - np.arange(len(records.weight)))
        )
    unseen = [
        name
        for name in columns.text
        if any(
            constant_within(each, columns.codes[name])[columns.codes[name]].mean() > 0.5 for each in closed
        )
    ]
    return replace(records, cluster=cluster, block=block), unseen


def _draws(records: Records, group: np.ndarray | None = None) -> np.ndarray:
    """In each person's group; by default their stratum."""
    group = records.groupings[0] if group is None else group
    return arm_draws(records, group).sum(axis=0)[group]


def _sites(records: Records, label: np.ndarray) -> bool:
    """Whether these labels mostly name large groups within one cluster."""
    assert records.cluster is not None
    return (constant_within(records.cluster, label)[label] & (_draws(records, label) > SMALL)).mean() > 0.5


def _joined(records: Records, units: np.ndarray | None, folds: int) -> np.ndarray | None:
    """Join the units that share a small stratum or, if too few would be left, a pair.

    Failing that they stay apart, which only overstates the variance.
    """
    if records.strata is None:
        return units
    from scipy.sparse import coo_array
    from scipy.sparse.csgraph import connected_components

    stratum, draws = records.groupings[0], _draws(records)
    unit = np.arange(len(stratum)) if units is None else units
    count = unit.max() + 1
    for most, least in ((SMALL, FEW_CLUSTERS), (2, 0)):
        if not (small := draws <= most).any():
            break
        links = coo_array(
            (np.ones(small.sum()), (unit[small], count + stratum[small])), (count + stratum.max() + 1,) * 2
        )
        joined = numbered(connected_components(links, directed=False)[1][unit].astype(np.intp))
        sizes, largest = np.bincount(joined), max(LARGEST_UNIT * len(unit), 2 * np.bincount(unit).max())
        if len(sizes) >= max(min(least, count), least_clusters(folds)) and sizes.max() <= largest:
            return joined
    return units
