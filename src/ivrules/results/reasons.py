"""Why a rule chooses whom it does: a tree's leaves in words, and what drives a flexible ranking."""

from collections.abc import Sequence

import numpy as np
import polars as pl

from ivrules.allocation.tree import Question
from ivrules.policy.policy import Policy
from ivrules.results.estimates import Table
from ivrules.tables.covariates import Covariate

SHUFFLED_ROWS = 2000


def leaves(policy: Policy) -> Table:
    assert policy.tree is not None
    rows = []
    chances, priorities = policy.chance(policy.tree.leaf_menu), policy.priority(policy.tree.leaf_menu)
    for (path, leaf), chance, priority in zip(policy.tree.leaves(), chances, priorities, strict=True):
        words = [
            _condition(covariate, [step for step in path if step[0].covariate == j])
            for j, covariate in policy.used.items()
        ]
        rows.append(
            {
                "who": " and ".join(filter(None, words)) or "everyone",
                "share_of_people": leaf.share,
                "probability": float(chance),
                "priority": float(priority),
            }
        )
    medians = [
        f"{each.name} as {each.fill:g}"
        for each in policy.used.values()
        if not each.levels and each.fill is not None
    ]
    title = f"The rule (count a missing {', '.join(medians)})" if medians else "The rule"
    return Table(title, tuple(sorted(rows, key=lambda row: -row["priority"])))  # type: ignore[operator]


def _condition(covariate: Covariate, steps: Sequence[tuple[Question, bool]]) -> str:
    """All that a path asks of one covariate, with thresholds written exactly."""
    if not steps:
        return ""

    def passes(values: np.ndarray) -> np.ndarray:
        return np.all([question.ask(values) == answer for question, answer in steps], axis=0)

    if covariate.levels:
        inside = passes(np.arange(len(covariate.levels)))
        # Level 0 stands for every level not listed, so name those on the other side of it.
        named = [
            repr(level) for level, side in zip(covariate.levels, inside, strict=True) if side != inside[0]
        ]
        return f"{covariate.name} {'not in' if inside[0] else 'in'} {{{', '.join(named)}}}"
    low = max((question.threshold for question, answer in steps if not answer), default=-np.inf)
    high = min((question.threshold for question, answer in steps if answer), default=np.inf)
    if low >= high:
        return f"{covariate.name} is missing"
    limits = [
        f"{covariate.name} {sign} {limit!r}".removesuffix(".0")
        for sign, limit in ((">", low), ("<=", high))
        if np.isfinite(limit)
    ]
    words = " and ".join(limits) or f"{covariate.name} is not missing"
    return f"({words} or missing)" if covariate.fill is None and passes(np.array([np.nan]))[0] else words


def drivers(policy: Policy, people: pl.DataFrame, weight: np.ndarray, order: np.ndarray) -> Table:
    """How much the priority moves when one covariate is shuffled between people, as a share of the total."""
    rng = np.random.default_rng(0)
    rows = order[rng.permutation(len(order))[:SHUFFLED_ROWS]]
    people, shuffled = people[rows], rng.permutation(len(rows))
    priority = policy.priority(policy.menu(people))
    change = {
        name: float(
            np.average(
                (policy.priority(policy.menu(people.with_columns(people[name][shuffled]))) - priority) ** 2,
                weights=weight[rows],
            )
        )
        for name in (covariate.name for covariate in policy.used.values())
    }
    total = sum(change.values()) or 1.0
    ranked = sorted(change, key=lambda name: -change[name])
    return Table(
        "What drives the ranking",
        tuple({"covariate": name, "importance": change[name] / total} for name in ranked),
    )
