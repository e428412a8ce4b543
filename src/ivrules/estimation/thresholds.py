"""A threshold that may be published."""

from dataclasses import replace

import numpy as np

from ivrules.estimation.knapsack import Cut
from ivrules.learners.features import Basis
from ivrules.tables.anonymity import CROWD, blurred


def public_threshold(cut: Cut, benefit: np.ndarray, cost: np.ndarray, basis: Basis) -> Cut:
    """The cut, moved clear of the people at it if their values could be worked out from it.

    A threshold is someone's own benefit per cost. Where only one covariate has many values, that can be
    solved for theirs. Moving it up changes no one else's decision, and gives up their part in a tie.
    """
    varied = sum(
        (levels or len(edges) + 1) >= CROWD for levels, edges in zip(basis.levels, basis.edges, strict=True)
    )
    if varied > 1 or not cut.threshold:
        return cut
    ratio = benefit[cost != 0] / cost[cost != 0]
    if np.count_nonzero(ratio == cut.threshold) >= CROWD:
        return cut
    gap = ratio[ratio > cut.threshold].min(initial=2 * cut.threshold) - cut.threshold
    return replace(cut, threshold=blurred(np.empty(0), float(cut.threshold + gap / 2), gap / 2.5), tie=0.0)
