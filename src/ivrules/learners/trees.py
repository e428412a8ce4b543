"""Boosted trees as they are delivered. LightGBM only grows them, so no rule file ever reaches its parser."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass

import numpy as np

MOST_LEAVES = 64
_BY_LEVEL = {"0": False, "2": False, "8": False, "10": False, "1": True, "9": True}  # by decision_type


@dataclass(frozen=True)
class Fork:
    """Yes where a covariate's bin is one of `levels` or, without any, at most `last`. A leaf is a number."""

    covariate: int
    last: int
    levels: tuple[int, ...]
    yes: "Tree"
    no: "Tree"


Tree = Fork | float


def forks(tree: Tree) -> Iterator[Fork]:
    if isinstance(tree, Fork):
        yield tree
        yield from forks(tree.yes)
        yield from forks(tree.no)


def renumbered(tree: Tree, position: Mapping[int, int]) -> Tree:
    if not isinstance(tree, Fork):
        return tree
    yes, no = renumbered(tree.yes, position), renumbered(tree.no, position)
    return Fork(position[tree.covariate], tree.last, tree.levels, yes, no)


def predict(trees: Sequence[Tree], codes: np.ndarray) -> np.ndarray:
    """The trees' sum, from bins of shape (covariates, rows)."""
    total = np.zeros(codes.shape[1])
    for tree in trees:
        leaves: list[float] = []
        reached = _reached(tree, codes, leaves)
        total += np.take(leaves, reached)
    return total


def _reached(tree: Tree, codes: np.ndarray, leaves: list[float]) -> np.ndarray | np.int8:
    """Each row's position in `leaves`, to which this adds the tree's. Arithmetic outruns `np.where`."""
    if not isinstance(tree, Fork):
        leaves.append(tree)
        return np.int8(len(leaves) - 1)
    bins = codes[tree.covariate]
    if tree.levels:
        answers = (
            np.bincount(tree.levels, minlength=max(tree.levels) + 2).astype(bool).take(bins, mode="clip")
        )
    else:
        answers = bins <= tree.last
    yes, no = _reached(tree.yes, codes, leaves), _reached(tree.no, codes, leaves)
    return no + (yes - no) * answers.view(np.int8)


def from_lightgbm(text: str, covariates: Sequence[int]) -> tuple[Tree, ...]:
    """The trees in LightGBM's text for a model whose inputs were these covariates' bins."""
    body, _ = text.split("\nend of trees\n")
    header, *blocks = body.split("\nTree=")
    if len(_lists(header)["tree_sizes"]) != len(blocks):
        raise ValueError("some boosted trees are missing")
    return tuple(_tree(_lists(block), dict(enumerate(covariates))) for block in blocks)


def _lists(block: str) -> dict[str, list[str]]:
    return {key: items.split() for key, _, items in (line.partition("=") for line in block.splitlines())}


def _tree(lists: dict[str, list[str]], covariates: dict[int, int]) -> Tree:
    leaves = dict(enumerate(map(float, lists["leaf_value"])))
    columns = ("split_feature", "decision_type", "threshold", "left_child", "right_child")
    splits = dict(enumerate(zip(*(lists[name] for name in columns), strict=True)))

    def build(at: int) -> Tree:  # each part is taken once, so a circle can't go round
        if at < 0:
            return leaves.pop(~at)
        feature, kind, threshold, left, right = splits.pop(at)
        last, levels = int(float(threshold) // 1), []
        if _BY_LEVEL[kind]:  # the threshold then numbers a set of levels, held as bits in words of 32
            start, stop = map(int, lists["cat_boundaries"][last : last + 2])
            words = map(int, lists["cat_threshold"][start:stop])
            levels = [32 * i + bit for i, word in enumerate(words) for bit in range(32) if word >> bit & 1]
            last = -1
        return Fork(covariates[int(feature)], last, tuple(levels), build(int(left)), build(int(right)))

    tree = build(0 if splits else -1)
    if leaves or splits:
        raise ValueError("a boosted tree has parts that nothing leads to")
    return tree
