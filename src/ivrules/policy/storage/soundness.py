"""Whether the parts of a loaded rule fit together, so that nothing can go wrong once it meets people."""

import numpy as np

from ivrules.allocation.prices import Prices
from ivrules.allocation.tree import Node
from ivrules.learners.features import BINS, CELLS, Basis, Column
from ivrules.learners.model import Model
from ivrules.learners.trees import MOST_LEAVES, Fork, forks
from ivrules.policy.policy import Policy
from ivrules.scores.problem import Problem
from ivrules.tables.covariates import OTHER
from ivrules.tables.regions import Condition

LARGEST = 1e15  # of a standardised value or a coefficient: their product fits in single precision
LARGEST_RATE = 1e100  # of a number that multiplies a covariate in its own units
MOST_DEPTH = 32
ROUNDING = 1e-6


def check(policy: Policy) -> None:
    """Raise one of Python's own errors if they don't."""
    levels = {covariate.name: len(covariate.levels) for covariate in policy.covariates}
    _need(len(levels) == len(policy.covariates), "covariates' names")
    _need(all(each.levels[:1] in ((), (OTHER,)) for each in policy.covariates), "levels")
    _need(all(each.low <= each.high for each in policy.covariates), "ranges")
    _need(all(levels.get(name) == 0 for name in policy.problem.cost_columns), "cost")
    _check_budgets(policy.problem, policy.prices)
    _need(policy.basis.levels == tuple(levels.values()), "counts of levels")
    _check_basis(policy.basis)
    for model in policy.models.values():
        _check_model(model, policy.basis)
    for region in policy.left_out:
        _need(region.conditions and all(_is_sound(each, levels) for each in region.conditions), "left_out")
    _need(policy.floor.sign in (-1, 0, 1) and policy.floor.size > 0, "floor")
    _need(policy.unit > 0 and 0 <= policy.share_chosen <= 1 + ROUNDING, "unit or share")
    _need(policy.models.keys() <= policy.problem.needs, "models")
    _need(all(each.is_sound for each in policy.learned_on), "fingerprint")
    with np.errstate(all="raise", under="ignore"):  # try the most extreme people
        if policy.tree is None:
            predictions = {name: np.array([-1, 1]) * LARGEST**3 for name in policy.models}
            costs = dict.fromkeys(policy.problem.cost_columns, np.ones(2))
            menu = policy.problem.menu(predictions, policy.floor, costs, slice(None))
        else:
            _need(not policy.models, "models")
            _check_node(policy.tree, policy.basis, MOST_DEPTH)
            menu = policy.tree.leaf_menu
        _need(
            menu.benefit.ndim == 2 and menu.cost.shape == (*menu.benefit.shape, len(policy.prices.price)),
            "leaf",
        )
        policy.priority(menu)


def _check_budgets(problem: Problem, prices: Prices) -> None:
    for budget in problem.budgets:
        _need((budget.at_most or 0) >= 0, "budget")
        _need(not isinstance(budget.cost, float) or 0 < budget.cost < LARGEST_RATE, "cost")
    _need(0 <= (problem.min_benefit or 0) < LARGEST_RATE, "min_benefit")
    _need(len(prices.price) == len(problem.budgets) > 0 and prices.price[0] < LARGEST_RATE, "threshold")
    for chance, each in ((1, prices.price), *prices.lottery):
        _need(len(each) == len(prices.price) and each[0] >= 0, "prices")
        _need(all(0 <= price < LARGEST_RATE for price in each[1:]) and chance >= -ROUNDING, "prices")
    _need(abs(sum(chance for chance, _ in prices.lottery) - 1) <= ROUNDING, "shares")


def _need(holds: object, part: str) -> None:
    if not holds:
        raise ValueError(f"impossible {part}")


def _levels(basis: Basis, covariate: int) -> int:
    _need(0 <= covariate < len(basis.levels), "position of a covariate")
    return basis.levels[covariate]


def _check_basis(basis: Basis) -> None:
    for levels, edges in zip(basis.levels, basis.edges, strict=True):
        _need(len(edges) < (1 if levels else BINS) and (edges[:-1] <= edges[1:]).all(), "edges")
    distinct = {
        (column.covariate, column.kind, column.kind == "level" and column.low) for column in basis.columns
    }
    _need(len(distinct) == len(basis.columns), "columns")
    for column in basis.columns:
        _check_column(column, _levels(basis, column.covariate))


def _check_column(column: Column, levels: int) -> None:
    if levels:
        _need(column.kind == "level" and column.low in range(levels), "column")
    else:
        _need(column.kind in ("value", "missing") and column.low <= column.high, "column")
    ends = (column.low, column.high) if column.kind == "value" else (0, 1)
    _need(
        column.scale > 0 and all(abs(end - column.centre) / column.scale < LARGEST for end in ends), "scale"
    )


def _check_model(model: Model, basis: Basis) -> None:
    _need(all(0 <= i < len(basis.columns) for i in model.columns), "position of a column")
    for j, table in model.tables.items():
        _need(table.shape == (_levels(basis, j) or BINS + 1,), "table")
    for pair, grid in model.grids.items():
        _need(grid.shape == (CELLS + 1, CELLS + 1) and all(_levels(basis, j) <= CELLS for j in pair), "grid")
    numbers = [model.intercept, *model.slopes.values(), *model.products.values()]
    for weight, trees in model.trees:
        numbers.append(weight)
        for tree in trees:
            splits = list(forks(tree))
            _need(len(splits) < MOST_LEAVES, "boosted tree")
            for fork in splits:
                levels = _levels(basis, fork.covariate)
                _need(-1 <= fork.last <= BINS and all(0 <= each < levels for each in fork.levels), "fork")
            parts = [tree, *(branch for fork in splits for branch in (fork.yes, fork.no))]
            numbers += [part for part in parts if not isinstance(part, Fork)]
    for values in (np.array(numbers), *model.tables.values(), *model.grids.values()):
        _need((np.abs(values) < LARGEST).all(), "coefficient")


def _check_node(node: Node, basis: Basis, depth: int) -> None:
    _need(depth and len(node.branches) == (2 if node.question else 0), "tree")
    if node.question:
        levels, asked = _levels(basis, node.question.covariate), node.question.levels
        _need(bool(levels) == bool(asked) and all(0 <= each < levels for each in asked), "question")
    for branch in node.branches:
        _check_node(branch, basis, depth - 1)


def _is_sound(condition: Condition, levels: dict[str, int]) -> bool:
    if condition.levels:
        return [(levels[name] > 0, weight) for name, weight in condition.terms] == [(True, 1)]
    sound = [name in levels and abs(weight) < LARGEST_RATE for name, weight in condition.terms]
    return bool(sound) and all(sound)
