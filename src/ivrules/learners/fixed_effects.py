"""Linear and logistic regression in which each group has a level of its own that is not shrunk.

Columns are (columns, rows) and standardised. Groups are numbered from 0, with no number unused.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy.special import expit

BLOCK = 32_768
INDEX_SPREAD = 2.0  # the prior standard deviation of the log odds: over all columns, and at any one's extreme
LONGEST_STEP = 1.5  # in log odds
SETTLED = 1e-3  # a step's squared length, in standard errors
MOST_STEPS = 40


def group_means(values: np.ndarray, weight: np.ndarray, group: np.ndarray) -> np.ndarray:
    return np.bincount(group, weight * values) / np.bincount(group, weight)


def within(columns: np.ndarray, weight: np.ndarray, group: np.ndarray) -> np.ndarray:
    """Each column less its weighted mean in each group."""
    if not group.any():
        return columns - (columns @ (weight / weight.sum()).astype(columns.dtype))[:, None]
    centred, total = np.empty_like(columns), np.bincount(group, weight)
    for column, out in zip(columns, centred, strict=True):
        np.subtract(column, (np.bincount(group, weight * column) / total)[group], out=out, casting="unsafe")
    return centred


def gram(columns: np.ndarray, weight: np.ndarray) -> np.ndarray:
    total, root = np.zeros((len(columns), len(columns))), np.sqrt(weight).astype(columns.dtype)
    for start in range(0, len(weight), BLOCK):
        block = columns[:, start : start + BLOCK] * root[start : start + BLOCK]
        total += block @ block.T
    return total


def explained(columns: np.ndarray, target: np.ndarray, weight: np.ndarray, group: np.ndarray) -> np.ndarray:
    """The columns' part in a least-squares fit beside the groups' levels."""
    centred = within(columns, weight, group)
    ridge = max(len(columns), 1e-5 * len(weight)) * weight.mean()  # so that collinear columns do no harm
    system = gram(centred, weight) + ridge * np.eye(len(columns))
    slopes = np.linalg.solve(system, centred @ (weight * target).astype(columns.dtype))
    return (slopes.astype(columns.dtype) @ columns).astype(float)


@dataclass(frozen=True)
class Logistic:
    chance: np.ndarray
    slopes: np.ndarray
    std_errors: np.ndarray


def logistic(
    target: np.ndarray,
    weight: np.ndarray,
    columns: np.ndarray,
    groupings: Sequence[np.ndarray],
    offset: np.ndarray | float = 0.0,
) -> Logistic:
    """Newton's method. Every group must hold both values of the target; the first grouping is the finest.

    A weight of 1 is one independent draw. The prior on the slopes is only as tight as keeps them finite.
    """
    first, *others = groupings
    extreme = np.maximum(columns.max(axis=1), -columns.min(axis=1)).astype(float)
    penalty = np.maximum(max(len(columns), 4), extreme**2) / INDEX_SPREAD**2
    index, slopes = np.zeros(len(target)) + offset, np.zeros(len(columns))
    share = group_means(target, weight, first)
    index += (np.log(share / (1 - share)) - group_means(index, weight, first))[first]

    def move_levels(group: np.ndarray, ridge: float) -> float:
        chance = expit(index)
        score = np.bincount(group, weight * (target - chance))
        step = score / (np.bincount(group, weight * chance * (1 - chance)) + ridge)
        np.add(index, step.clip(-LONGEST_STEP, LONGEST_STEP)[group], out=index)
        return float(score @ step)

    for _ in range(MOST_STEPS):
        moved = sum(move_levels(group, 0.1) for group in others)
        chance = expit(index.clip(-15, 15))
        spread, residual = weight * chance * (1 - chance), weight * (target - chance)
        centred = within(columns, spread, first)
        inverse = np.linalg.inv(gram(centred, spread) + np.diag(penalty + 1e-6 * spread.sum()))
        score = centred @ residual.astype(columns.dtype) - penalty * slopes
        level_score = np.bincount(first, residual)
        step, level_step = inverse @ score, level_score / np.bincount(first, spread)
        change = step.astype(columns.dtype) @ centred + level_step.clip(-LONGEST_STEP, LONGEST_STEP)[first]
        damping = LONGEST_STEP / max(np.sqrt(np.mean(change**2)), LONGEST_STEP)
        index += damping * change
        slopes += damping * step
        if moved + score @ step + level_score @ level_step < SETTLED * (1 + 100 * len(others)):
            break
    return Logistic(expit(index.clip(-15, 15)), slopes, np.sqrt(np.diag(inverse)))
