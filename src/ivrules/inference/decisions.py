"""Anything that gives people options: a learned rule, a given one, a lottery or today's practice."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from ivrules.inference.values import Value
from ivrules.learners.task import Folds


@dataclass(frozen=True)
class Correction:
    """What it does to the estimate of E[d·b] that d was itself estimated. Each part is linear in b."""

    influence: np.ndarray | float = 0.0  # (people,): added to d·B
    moves: np.ndarray | float = 0.0  # (folds, probed people): a term, less that without this other fold
    hindsight: float = 0.0  # the delivered rule's value less the folds' rules', if the regressions are right
    flat: float = 0.0  # the same, if they only found noise

    def plus(self, other: "Correction", sign: float = 1.0) -> "Correction":
        return Correction(**{name: value + sign * getattr(other, name) for name, value in vars(self).items()})


def no_correction(value: Value) -> Correction:
    return Correction()


@dataclass(frozen=True)
class Decisions:
    """For one split's people, in its order."""

    chance: np.ndarray  # (people, options)
    correct: Callable[[Value], Correction] = no_correction


@dataclass(frozen=True, kw_only=True)
class RuleDecisions(Decisions):
    """With what a lottery needs in order to spend the same."""

    cost: Value  # in the first budget
    parts: Folds  # the stretches of people who were decided by one version of the rule
    changes: np.ndarray | None = None  # as in `Allocation`
    blind: bool = False  # whether it reads nothing about people
