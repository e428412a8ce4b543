"""Format 1, which release 0.1.0 wrote. It is only read, and what it accepts must never change."""

from typing import Any

import numpy as np

from ivrules.allocation.prices import Prices
from ivrules.allocation.tree import Node, Question
from ivrules.learners.features import Basis, Column
from ivrules.learners.model import Model
from ivrules.learners.trees import Tree, from_lightgbm
from ivrules.nuisance.strength import ComplianceFloor
from ivrules.policy.policy import Policy
from ivrules.policy.storage.kinds import (
    FLAG,
    LIMIT,
    NUMBER,
    TEXT,
    WHOLE,
    Kind,
    array,
    by_name,
    by_pair,
    by_position,
    later,
    many,
    optional,
    record,
    row,
)
from ivrules.scores.problem import Budget, Problem
from ivrules.tables.covariates import Covariate


def _boosted(stored: object) -> tuple[float, tuple[Tree, ...]]:
    weight, covariates, text = row(NUMBER, many(WHOLE), TEXT).read(stored)
    return weight, from_lightgbm(text, covariates)


def _node(benefit: float, cost: float, **rest: Any) -> Node:
    return Node(np.array([benefit]), np.array([[cost]]), **rest)


def as_policy(
    problem: dict[str, str],
    budget: float | None,
    cost: str | None,
    guard: ComplianceFloor,
    cut: Prices,
    **rest: Any,
) -> Policy:
    """These files hold one option and one budget."""
    asked = Problem(problem["criterion"], (Budget(budget, problem["counts"], cost),))
    return Policy(problem=asked, floor=guard, prices=cut, **rest)


COVARIATE = {"name": TEXT, "levels": many(TEXT), "low": NUMBER, "high": NUMBER, "fill": optional(NUMBER)}
COLUMN = record(
    Column, covariate=WHOLE, kind=TEXT, centre=NUMBER, scale=NUMBER, low=NUMBER, high=NUMBER, fill=NUMBER
)
MODEL = {
    "intercept": NUMBER,
    "slopes": by_position(NUMBER),
    "tables": by_position(array(NUMBER)),
    "products": by_pair(NUMBER),
    "grids": by_pair(array(many(NUMBER))),
    "trees": many(Kind(_boosted, write=NotImplemented)),
}
QUESTION = record(Question, covariate=WHOLE, threshold=LIMIT, missing=FLAG, levels=many(WHOLE))
NODE: Kind = record(
    _node,
    benefit=NUMBER,
    cost=NUMBER,
    share=NUMBER,
    question=optional(QUESTION),
    branches=many(later(lambda: NODE)),
)
POLICY = {
    "problem": record(dict, criterion=TEXT, counts=TEXT),
    "outcome": TEXT,
    "unit": NUMBER,
    "budget": optional(NUMBER),
    "cost": optional(TEXT),
    "covariates": many(record(Covariate, **COVARIATE)),
    "basis": record(Basis, levels=many(WHOLE), edges=many(array(NUMBER)), columns=many(COLUMN)),
    "models": by_name(record(Model, **MODEL)),
    "tree": optional(NODE),
    "guard": record(lambda sign, floor: ComplianceFloor(sign, floor), sign=NUMBER, floor=NUMBER),
    "cut": record(Prices.at, threshold=NUMBER, tie=NUMBER, closed=FLAG),
    "share_chosen": NUMBER,
    "share_treated": NUMBER,
    "spend": NUMBER,
}
RULE = record(as_policy, **POLICY)
