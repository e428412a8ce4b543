"""A small tree that imitates a flexible ranking. It reads predictions only, never outcomes."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np

from ivrules.estimation.knapsack import Knapsack
from ivrules.estimation.problems import Spend
from ivrules.learners.features import BINS, Features
from ivrules.tables.anonymity import CROWD, are_few, blurred_mean, plainest, rare_values

GROWING_ROWS = 20_000
LEAST_LEAF_SHARE, LEAST_LEAF_ROWS = 0.01, CROWD
LEAST_IMPROVEMENT = 0.01  # of the root's impurity; a split that gains less only lengthens the rule


@dataclass(frozen=True)
class Question:
    """Yes where a number is at most `threshold`, or where a text covariate has one of `levels`."""

    covariate: int
    threshold: float = 0.0
    missing: bool = False  # the answer for a missing number
    levels: tuple[int, ...] = ()

    def ask(self, values: np.ndarray) -> np.ndarray:
        if self.levels:
            return np.isin(values, self.levels)
        return (values <= self.threshold) | (np.isnan(values) & self.missing)


@dataclass(frozen=True)
class Node:
    """A leaf, with its people's mean benefit and cost and their share; or a question and two branches."""

    benefit: float = 0.0
    cost: float = 0.0
    share: float = 0.0
    question: Question | None = None
    branches: tuple["Node", ...] = ()  # yes, then no

    def leaves(self, path: tuple = ()) -> Iterator[tuple[tuple[tuple[Question, bool], ...], "Node"]]:
        """Each leaf, after the questions and answers that lead to it."""
        if self.question is None:
            yield path, self
        for answer, branch in zip((True, False), self.branches, strict=False):
            yield from branch.leaves((*path, (self.question, answer)))

    def appraise(self, values: Sequence[np.ndarray] | dict[int, np.ndarray], rows: int) -> Spend:
        if self.question is None:
            return np.full(rows, self.benefit), np.full(rows, self.cost)
        answers = self.question.ask(values[self.question.covariate])
        yes, no = (branch.appraise(values, rows) for branch in self.branches)
        return np.where(answers, yes[0], no[0]), np.where(answers, yes[1], no[1])


def grow(
    features: Features,
    values: Sequence[np.ndarray],
    spend: Spend,
    weight: np.ndarray,
    capacity: float,
    depth: int,
) -> Node:
    """Separate the chosen from the others, each person counting by how far they lie from the cut-off."""
    benefit, cost = spend
    priority = Knapsack(benefit, cost, weight).cut(capacity).priority(benefit, cost) * weight
    stakes = np.array([np.maximum(priority, 0), np.maximum(-priority, 0), np.ones(len(weight))])
    if not (stakes[0].any() and stakes[1].any()):  # the cut-off is at the very top or bottom
        stakes[:2] += (
            np.abs(priority).mean() * (priority == 0) * np.array([[not stakes[0].any()], [stakes[0].any()]])
        )
    stride = 1 + len(weight) // GROWING_ROWS
    least = max(LEAST_LEAF_SHARE * len(weight) / stride, LEAST_LEAF_ROWS)
    enough = LEAST_IMPROVEMENT * _impurity(stakes[:, ::stride].sum(axis=1))
    costs = np.sort(cost)
    rare_costs = rare_values(costs)

    def build(rows: np.ndarray, depth: int) -> Node:
        means = [float(np.average(part[rows], weights=weight[rows])) for part in spend]
        if are_few(rare_costs, cost[rows]):  # a cost may be a covariate
            means[1] = blurred_mean(costs, cost[rows], weight[rows]) or means[1]
        leaf = Node(means[0], means[1], float(weight[rows].sum() / weight.sum()))
        some = rows[rows % stride == 0]
        if not depth or not enough or not len(values):
            return leaf
        improvement, question = _best_question(features, values, some, stakes[:, some], least)
        if question is None:
            return leaf
        yes = question.ask(values[question.covariate][rows])
        if min(yes.sum(), (~yes).sum()) < LEAST_LEAF_ROWS:
            return leaf
        branches = build(rows[yes], depth - 1), build(rows[~yes], depth - 1)
        if improvement < enough and not any(branch.question for branch in branches):
            return leaf
        return replace(leaf, question=question, branches=branches)

    return build(np.arange(len(weight)), depth)


def _impurity(stakes: np.ndarray) -> np.ndarray:
    return stakes[0] * stakes[1] / (stakes[0] + stakes[1] + 1e-300)


def _best_question(
    features: Features, values: Sequence[np.ndarray], rows: np.ndarray, stakes: np.ndarray, least: float
) -> tuple[float, Question | None]:
    basis = features.basis
    text = np.array(basis.levels) > 0
    width = max(BINS + 1, *basis.levels)
    cells = (features.codes[:, rows] + width * np.arange(len(text))[:, None]).ravel()
    sums = np.array([np.bincount(cells, np.tile(s, len(text)), width * len(text)) for s in stakes])
    sums = sums.reshape(3, len(text), width)
    # Two orders of the bins: numbers with missing last or first; levels by how often they are chosen.
    orders = np.tile(np.arange(width), (2, len(text), 1))
    orders[1, :, : BINS + 1] = np.roll(np.arange(BINS + 1), 1)
    orders[:, text] = np.argsort(-(sums[0] / (sums[0] + sums[1] + 1e-300))[text], axis=1, kind="stable")
    left = np.cumsum(sums[:, np.arange(len(text))[:, None], orders], axis=-1)
    total = left[..., -1:]
    improvement = _impurity(total) - _impurity(left) - _impurity(np.maximum(total - left, 0))
    improvement[(left[2] < least) | (total[2] - left[2] < least)] = 0
    way, j, last = (int(i) for i in np.unravel_index(improvement.argmax(), improvement.shape))
    best, bins = float(improvement[way, j, last]), orders[way, j, : last + 1]
    if best <= 1e-12 * total[:2].max():
        return 0.0, None
    if text[j]:
        return best, Question(j, levels=tuple(sorted(int(b) for b in bins if b < basis.levels[j])))
    column, yes = values[j][rows], np.isin(features.codes[j, rows], bins)
    below, above = (column[side & ~np.isnan(column)] for side in (yes, ~yes))
    if not len(below) or not len(above):  # the question is whether the number is missing
        return best, Question(j, np.inf if len(below) else -np.inf, missing=not len(below))
    return best, Question(j, _threshold(values[j], basis.edges[j], int(bins[-1])), missing=bool(way))


def _threshold(column: np.ndarray, edges: np.ndarray, position: int) -> float:
    """A plain number for an edge, chosen by what is public already: the edges, and common values."""
    edge, nearby = float(edges[position]), np.diff(edges[max(position - 1, 0) : position + 2])
    sides = column[column <= edge].max(), column[column > edge].min()
    low, high = (side if np.count_nonzero(column == side) >= CROWD else edge for side in sides)
    if len(edges) > BINS / 2 and (slack := nearby.min() / 2) > high - low:
        low, high = low - slack, high + slack
    plain = plainest(np.sort(column[(column >= low) & (column <= high)]), low, high, near=low)
    return edge if plain is None else plain
