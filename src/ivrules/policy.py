"""The part of a rule that decides about new people. It holds no data, and is what a rule file stores."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import polars as pl

from ivrules.errors import IVRulesError
from ivrules.estimation.knapsack import Cut
from ivrules.estimation.problems import Problem, Spend
from ivrules.estimation.strength import Guard
from ivrules.estimation.tree import Node
from ivrules.learners.features import Basis
from ivrules.learners.inputs import predict
from ivrules.learners.model import Model
from ivrules.parallel import Threads
from ivrules.tables.covariates import Covariate
from ivrules.tables.regions import Region


@dataclass(frozen=True)
class Policy:
    problem: Problem
    outcome: str
    unit: float  # benefits are stored in rescaled units; this turns them into the outcome's
    budget: float | None
    cost: str | None
    covariates: tuple[Covariate, ...]
    basis: Basis
    models: dict[str, Model]  # empty for a tree
    tree: Node | None
    guard: Guard
    cut: Cut
    share_chosen: float
    share_treated: float
    spend: float
    left_out: tuple[Region, ...] = ()  # kinds of people whose effect the study could not learn

    @property
    def used(self) -> dict[int, Covariate]:
        """The covariates that new people must have, by position."""
        if self.tree is None:
            return dict(enumerate(self.covariates))
        asked = {question.covariate for path, _ in self.tree.leaves() for question, _ in path}
        flagged = {name for region in self.left_out for name in region.names}
        return {j: each for j, each in enumerate(self.covariates) if j in asked or each.name in flagged}

    def reading(self) -> dict[str, Any]:
        """The arguments with which `read_table` and `read_batches` give what `appraise` takes."""
        known = {covariate.name: covariate for covariate in self.used.values()}
        return {"columns": list(known), "known": known}

    @property
    def costs_vary(self) -> bool:
        """Whether one person can take more of the budget than another."""
        return self.cost is not None or self.problem.counts != "encouraged"

    def appraise(self, people: pl.DataFrame) -> Spend:
        """Each person's benefit, in rescaled units, and cost."""
        values = {j: covariate.encode(people[covariate.name]) for j, covariate in self.used.items()}
        if self.tree is not None:
            return self.tree.appraise(values, people.height)
        price = 1.0 if self.cost is None else prices(people[self.cost])
        known = predict(self.models, self.basis, list(values.values()), people.height, Threads())
        return self.problem.benefit_and_cost(known, self.guard, price)

    def priority(self, benefit: np.ndarray, cost: np.ndarray) -> np.ndarray:
        return self.unit * self.cut.priority(benefit, cost)

    def unfamiliar(self, people: pl.DataFrame) -> dict[str, np.ndarray]:
        """By covariate, who has a value that the study did not see, or is of a kind that it left out."""
        covariates = {covariate.name: covariate for covariate in self.used.values()}
        flags = {name: covariate.unfamiliar(people[name]) for name, covariate in covariates.items()}
        for region in self.left_out:
            flags[region.names[0]] |= region.holds(people, covariates)
        return flags


def prices(column: pl.Series) -> np.ndarray:
    if not column.dtype.is_numeric():
        raise IVRulesError(
            f"The cost column '{column.name}' holds text, such as {column[0]!r}. Give numbers."
        )
    values = column.to_numpy()
    if len(bad := values[~(values >= 0)]):
        raise IVRulesError(
            f"The cost column '{column.name}' is missing or negative for {len(bad):,} people (the first is "
            f"{'missing' if np.isnan(bad[0]) else bad[0]}). Give everyone a cost of 0 or more."
        )
    return values
