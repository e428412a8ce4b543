"""Random folds that keep clusters whole and the arms balanced."""

import numpy as np

from ivrules.learners.task import Folds
from ivrules.tables.records import Records


def draw_folds(
    records: Records, order: np.ndarray, count: int, rng: np.random.Generator
) -> tuple[np.ndarray, Folds]:
    """The rows sorted by fold, and the folds. `order` lists the rows with each cluster's together."""
    stratum = (2 * records.instrument + records.treatment)[order]
    unit = None if records.cluster is None else records.cluster[order]
    if unit is not None:
        size = np.bincount(unit)
        encouraged = np.bincount(unit, records.instrument[order]) / size
        # By arm (none, some, all encouraged), then by rough size, so that folds are about equally large.
        stratum = 32 * (np.ceil(encouraged) + np.floor(encouraged)) + np.log2(size / size.min()).round()
    shuffled = rng.permutation(len(stratum))
    dealt = shuffled[np.argsort(stratum[shuffled].astype(np.int8), kind="stable")]
    fold = np.empty(len(dealt), np.int8)
    fold[dealt] = np.arange(len(dealt)) % count
    if unit is not None:
        fold = fold[unit]
    rows = order[np.argsort(fold, kind="stable")]
    edges = np.r_[0, np.cumsum(np.bincount(fold))]
    return rows, Folds(edges, None if records.cluster is None else records.cluster[rows])
