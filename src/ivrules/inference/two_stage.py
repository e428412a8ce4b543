"""Textbook two-stage least squares, with the strata absorbed: what a referee will ask to see."""

from collections.abc import Sequence

import numpy as np

from ivrules.errors import IVRulesError
from ivrules.learners.fixed_effects import gram, within
from ivrules.means import Joint
from ivrules.tables.records import Records

MOST_INDICATORS = 4000  # beside the finest strata


def two_stage_least_squares(
    records: Records, numbers: Sequence[np.ndarray], labels: Sequence[np.ndarray]
) -> Joint:
    """On the people with an outcome. `numbers` enter as straight lines, and `labels` as indicators.

    The error is robust, or clustered, with the usual factors for the number of coefficients. Levels that
    lie within a cluster don't count among those.
    """
    seen = ~np.isnan(records.outcome)
    stratum, *others = (
        np.unique(codes[seen], return_inverse=True)[1] for codes in (*records.groupings, *labels)
    )
    weight, columns = records.weight[seen], []
    for values in (each[seen] for each in numbers):
        gaps = np.isnan(values)
        columns += [np.where(gaps, 0, values), 1.0 * gaps] if gaps.any() else [values]
    main = [each[seen] for each in (records.outcome, records.treatment, records.instrument)]
    (outcome, treatment, instrument), fitted = _residuals(
        np.array([*main, *columns]), others, stratum, weight
    )

    moved = (weight * instrument) @ treatment
    if abs(moved) < 1e-9 * len(weight):
        return Joint(np.array([np.nan]), np.array([[np.inf]]))
    effect = (weight * instrument) @ outcome / moved
    scores = weight * instrument * (outcome - effect * treatment) / moved
    rows, levels = len(scores), stratum.max() + 1
    if records.cluster is None:
        factor = rows / max(rows - fitted - levels - 1, 1)
    else:
        cluster = np.unique(records.cluster[seen], return_inverse=True)[1]
        scores = np.bincount(cluster, scores)
        levels = 1 if len(np.unique(stratum * len(scores) + cluster)) == levels else levels
        factor = len(scores) / max(len(scores) - 1, 1) * (rows - 1) / max(rows - fitted - levels - 1, 1)
    return Joint(np.array([effect]), np.array([[factor * scores @ scores]]))


def _residuals(
    columns: np.ndarray, labels: Sequence[np.ndarray], stratum: np.ndarray, weight: np.ndarray
) -> tuple[np.ndarray, int]:
    """Of the first three columns on the rest, the labels and the strata; and the rank beside the strata."""
    from scipy import sparse

    def indicators(codes: np.ndarray) -> sparse.csr_array:
        return sparse.csr_array((np.ones(len(codes)), (codes, np.arange(len(codes)))))

    labels = [
        each for each in labels if len(np.unique(stratum * (each.max() + 1) + each)) > stratum.max() + 1
    ]
    if (count := sum(each.max() + 1 for each in labels)) > MOST_INDICATORS:
        raise IVRulesError(
            f"Two-stage least squares would need {count:,} indicators beside the finest strata; the limit is "
            f"{MOST_INDICATORS:,}. Use complier_effect()."
        )
    scale = columns.std(axis=1) * np.sqrt(len(weight))
    columns = within(columns, weight, stratum)
    dummies = sparse.vstack([sparse.csr_array((0, len(weight))), *map(indicators, labels)], format="csr")
    weighted = sparse.csr_array(dummies * weight)
    shared = sparse.csr_array(weighted @ indicators(stratum).T / np.sqrt(np.bincount(stratum, weight)))
    beside = np.array([weighted @ column for column in columns])
    system = np.block(
        [[gram(columns, weight), beside], [beside.T, (weighted @ dummies.T - shared @ shared.T).toarray()]]
    )
    scale = np.r_[scale + (scale == 0), np.sqrt(weighted.sum(axis=1))][3:]
    values, vectors = np.linalg.eigh(system[3:, 3:] / np.outer(scale, scale))
    values, vectors = values[values > 1e-10], vectors[:, values > 1e-10] / scale[:, None]
    slopes, levels = np.split(vectors @ (vectors.T @ system[3:, :3] / values[:, None]), [len(columns) - 3])
    fitted = slopes.T @ columns[3:] + within((dummies.T @ levels).T, weight, stratum)
    return columns[:3] - fitted, len(values)
