"""An order of the rows that depends only on what they hold."""

import numpy as np

from ivrules.tables.records import Records


def canonical_order(records: Records, values: dict[str, np.ndarray]) -> np.ndarray:
    """Folds are drawn in this order, so that shuffling a file's rows or columns changes no result."""
    key = np.zeros(len(records.weight), np.uint64)
    for column in (records.instrument, records.treatment, *(values[name] for name in sorted(values))):
        key ^= (column.astype(np.float32) + np.float32(0)).view(np.uint32)
        key *= np.uint64(0x9E3779B97F4A7C15)
        key ^= key >> np.uint64(29)
    order = np.argsort(key)
    if not np.diff(key[order]).all():
        known = () if records.known_probability is None else (records.known_probability,)
        order = np.lexsort((*known, records.weight, records.outcome, key))
    return order if records.cluster is None else order[np.argsort(records.cluster[order], kind="stable")]
