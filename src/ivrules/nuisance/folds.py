"""Random folds that keep blocks whole, and the arms balanced within strata."""

import numpy as np

from ivrules.learners.task import Folds
from ivrules.tables.records import Records

PROBED_ROWS, PROBED_UNITS = 20_000, 200  # in each fold: enough to tell how unstable a ranking is


def probe(records: Records, folds: Folds) -> tuple[np.ndarray | slice, Folds]:
    """Some of the rows of a large study, in whole clusters, and their folds."""
    stride = min(folds.edges[-1] // (PROBED_ROWS * len(folds)), records.units // (PROBED_UNITS * len(folds)))
    if stride < 2:
        return slice(None), folds
    if records.cluster is None:
        return slice(None, None, stride), Folds(-(-folds.edges // stride))
    rows = np.flatnonzero(records.cluster % stride == 0)
    edges = rows.searchsorted(folds.edges)
    return (rows, Folds(edges)) if np.diff(edges).min() >= PROBED_UNITS / 2 else (slice(None), folds)


def draw_folds(
    records: Records, order: np.ndarray, count: int, rng: np.random.Generator
) -> tuple[np.ndarray, Folds]:
    """The rows sorted by fold, and the folds. `order` lists the rows with each block's together."""
    kind, stratum = (2 * records.instrument + records.treatment)[order], records.groupings[0][order]
    block = None if records.block is None else records.block[order]
    if block is not None:
        size = np.bincount(block)
        encouraged = np.bincount(block, records.instrument[order]) / size
        # By arm (none, some, all encouraged), then by rough size, so that folds are about equally large.
        arm = np.ceil(encouraged) + np.floor(encouraged)
        first = np.flatnonzero(np.diff(block, prepend=-1))
        kind = 32 * arm + np.where(size == 1, kind[first] % 2, 2 + np.log2(size / size.min()).round())
        stratum = np.where(arm == 1, -1, stratum[first])
    shuffled = rng.permutation(len(kind))
    dealt = shuffled[np.argsort(kind[shuffled].astype(np.int8), kind="stable")]
    if records.strata is not None:
        dealt = dealt[np.argsort(rng.permutation(stratum.max() + 2)[stratum[dealt]], kind="stable")]
    fold = np.empty(len(dealt), np.int8)
    fold[dealt] = np.arange(len(dealt)) % count
    if block is not None:
        fold = fold[block]
    rows = order[np.argsort(fold, kind="stable")]
    edges = np.r_[0, np.cumsum(np.bincount(fold))]
    return rows, Folds(edges, None if records.block is None else records.block[rows])
