"""A small tree that imitates a flexible ranking. It reads predictions only, never outcomes."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import combinations

import numpy as np

from ivrules.learners.features import BINS, Features
from ivrules.scores.menu import Menu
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
    """A leaf, with its people's mean menu and their share; or a question and two branches."""

    benefit: np.ndarray  # (options,)
    cost: np.ndarray  # (options, limits)
    share: float
    question: Question | None = None
    branches: tuple["Node", ...] = ()  # yes, then no

    def leaves(self, path: tuple = ()) -> Iterator[tuple[tuple[tuple[Question, bool], ...], "Node"]]:
        """Each leaf, after the questions and answers that lead to it."""
        if self.question is None:
            yield path, self
        for answer, branch in zip((True, False), self.branches, strict=False):
            yield from branch.leaves((*path, (self.question, answer)))

    def menu(self, values: Sequence[np.ndarray] | dict[int, np.ndarray], rows: int) -> Menu:
        """Each person gets their leaf's."""
        position = np.zeros(rows, np.intp)
        for number, (path, _) in enumerate(self.leaves()):
            answers = [question.ask(values[question.covariate]) == answer for question, answer in path]
            position[np.all([np.ones(rows, bool), *answers], axis=0)] = number
        return self.leaf_menu.take(position)

    @property
    def leaf_menu(self) -> Menu:
        """A row for each leaf."""
        leaves = [leaf for _, leaf in self.leaves()]
        return Menu(np.array([leaf.benefit for leaf in leaves]), np.array([leaf.cost for leaf in leaves]))


def grow(
    features: Features,
    values: Sequence[np.ndarray],
    menu: Menu,
    net_benefit: np.ndarray,
    weight: np.ndarray,
    depth: int,
) -> Node:
    """Separate people by their best option, each counting by how much a wrong one would lose."""
    stakes = _stakes(net_benefit * weight[:, None])
    stride = 1 + len(weight) // GROWING_ROWS
    least = max(LEAST_LEAF_SHARE * len(weight) / stride, LEAST_LEAF_ROWS)
    enough = LEAST_IMPROVEMENT * _impurity(stakes[:, ::stride].sum(axis=1))
    costs = [_Costs(column) for column in menu.cost.reshape(len(weight), -1).T]

    def build(rows: np.ndarray, depth: int) -> Node:
        leaf = Node(
            np.average(menu.benefit[rows], axis=0, weights=weight[rows]),
            np.reshape([each.public_mean(rows, weight) for each in costs], menu.cost.shape[1:]),
            float(weight[rows].sum() / weight.sum()),
        )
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


class _Costs:
    """One column of costs. It may be a covariate, so a leaf's mean must not give a value away."""

    def __init__(self, values: np.ndarray) -> None:
        self._values, self._ordered = values, np.sort(values)
        self._rare = rare_values(self._ordered)

    def public_mean(self, rows: np.ndarray, weight: np.ndarray) -> float:
        values, weight = self._values[rows], weight[rows]
        mean = float(np.average(values, weights=weight))
        return (blurred_mean(self._ordered, values, weight) or mean) if are_few(self._rare, values) else mean


def _stakes(net_benefit: np.ndarray) -> np.ndarray:
    """What each option, and then none, gains a person over their worst; and last, a count of people."""
    net = np.vstack([net_benefit.T, np.zeros(len(net_benefit))])
    stakes = net - net.min(axis=0)
    unwanted = ~stakes.any(axis=1)
    if (~unwanted).sum() < 2:  # the cut-off is at the very top or bottom, so those at it stand for the rest
        stakes[unwanted] += stakes.sum(axis=0).mean() * ~stakes.any(axis=0)
    return np.vstack([stakes, np.ones(len(net_benefit))])


def _impurity(stakes: np.ndarray) -> np.ndarray:
    """Gini's, over the options."""
    return sum(one * other for one, other in combinations(stakes[:-1], 2)) / (
        stakes[:-1].sum(axis=0) + 1e-300
    )


def _best_question(
    features: Features, values: Sequence[np.ndarray], rows: np.ndarray, stakes: np.ndarray, least: float
) -> tuple[float, Question | None]:
    basis = features.basis
    text = np.array(basis.levels) > 0
    width = max(BINS + 1, *basis.levels)
    cells = (features.codes[:, rows] + width * np.arange(len(text))[:, None]).ravel()
    sums = np.array([np.bincount(cells, np.tile(s, len(text)), width * len(text)) for s in stakes])
    sums = sums.reshape(len(stakes), len(text), width)
    # Two orders of the bins: numbers with missing last or first; levels by how often they are chosen.
    orders = np.tile(np.arange(width), (2, len(text), 1))
    orders[1, :, : BINS + 1] = np.roll(np.arange(BINS + 1), 1)
    orders[:, text] = np.argsort(-(sums[0] / (sums[:-1].sum(axis=0) + 1e-300))[text], axis=1, kind="stable")
    left = np.cumsum(sums[:, np.arange(len(text))[:, None], orders], axis=-1)
    total = left[..., -1:]
    improvement = _impurity(total) - _impurity(left) - _impurity(np.maximum(total - left, 0))
    improvement[(left[-1] < least) | (total[-1] - left[-1] < least)] = 0
    way, j, last = (int(i) for i in np.unravel_index(improvement.argmax(), improvement.shape))
    best, bins = float(improvement[way, j, last]), orders[way, j, : last + 1]
    if best <= 1e-12 * total[:-1].max():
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
