"""Format 1, which release 0.1.0 wrote. It is only read, and what it accepts must never change."""

from ivrules.estimation.knapsack import Cut
from ivrules.estimation.problems import Problem
from ivrules.estimation.strength import Guard
from ivrules.estimation.tree import Node, Question
from ivrules.learners.features import Basis, Column
from ivrules.learners.model import Model
from ivrules.learners.trees import Tree, from_lightgbm
from ivrules.policy import Policy
from ivrules.storage.kinds import (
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
from ivrules.tables.covariates import Covariate


def _boosted(stored: object) -> tuple[float, tuple[Tree, ...]]:
    weight, covariates, text = row(NUMBER, many(WHOLE), TEXT).read(stored)
    return weight, from_lightgbm(text, covariates)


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
    Node,
    benefit=NUMBER,
    cost=NUMBER,
    share=NUMBER,
    question=optional(QUESTION),
    branches=many(later(lambda: NODE)),
)
POLICY = {
    "problem": record(Problem, criterion=TEXT, counts=TEXT),
    "outcome": TEXT,
    "unit": NUMBER,
    "budget": optional(NUMBER),
    "cost": optional(TEXT),
    "covariates": many(record(Covariate, **COVARIATE)),
    "basis": record(Basis, levels=many(WHOLE), edges=many(array(NUMBER)), columns=many(COLUMN)),
    "models": by_name(record(Model, **MODEL)),
    "tree": optional(NODE),
    "guard": record(Guard, sign=NUMBER, floor=NUMBER),
    "cut": record(Cut, threshold=NUMBER, tie=NUMBER, closed=FLAG),
    "share_chosen": NUMBER,
    "share_treated": NUMBER,
    "spend": NUMBER,
}
RULE = record(Policy, **POLICY)
