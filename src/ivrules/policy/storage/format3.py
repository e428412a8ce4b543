"""Format 3: any options and budgets, a least benefit, and fingerprints of the study's data."""

from ivrules.allocation.prices import Prices
from ivrules.allocation.tree import Node
from ivrules.nuisance.strength import ComplianceFloor
from ivrules.policy.fingerprint import Fingerprint
from ivrules.policy.policy import Policy
from ivrules.policy.storage import format1, format2
from ivrules.policy.storage.kinds import (
    LIMIT,
    NUMBER,
    TEXT,
    WHOLE,
    Kind,
    array,
    later,
    many,
    optional,
    record,
    row,
)
from ivrules.scores.problem import Budget, Problem

COST = Kind(
    lambda stored: (TEXT if isinstance(stored, str) else NUMBER).read(stored),
    lambda cost: (TEXT if isinstance(cost, str) else NUMBER).write(cost),
)
BUDGET = record(Budget, at_most=optional(NUMBER), counts=TEXT, cost=optional(COST))
NODE: Kind = record(
    Node,
    benefit=array(NUMBER),
    cost=array(many(NUMBER)),
    share=NUMBER,
    question=optional(format1.QUESTION),
    branches=many(later(lambda: NODE)),
)
KEPT = (
    "outcome",
    "unit",
    "covariates",
    "basis",
    "models",
    "share_chosen",
    "share_treated",
    "spend",
    "left_out",
)
RULE = record(
    Policy,
    problem=record(Problem, criterion=TEXT, budgets=many(BUDGET), min_benefit=optional(NUMBER)),
    **{key: format2.POLICY[key] for key in KEPT},
    tree=optional(NODE),
    floor=record(ComplianceFloor, sign=NUMBER, size=NUMBER),
    prices=record(Prices, price=many(NUMBER), lottery=many(row(NUMBER, many(LIMIT)))),
    learned_on=many(record(Fingerprint, of=TEXT, digest=TEXT, votes=TEXT, unique=WHOLE, twice=WHOLE)),
)
