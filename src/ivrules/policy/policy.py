"""The part of a rule that decides about new people. It holds no data, and is what a rule file stores."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import polars as pl

from ivrules.allocation.prices import Prices
from ivrules.allocation.tree import Node
from ivrules.errors import IVRulesError
from ivrules.learners.features import Basis
from ivrules.learners.inputs import predict
from ivrules.learners.model import Model
from ivrules.nuisance.strength import ComplianceFloor
from ivrules.parallel import Threads
from ivrules.policy.fingerprint import Fingerprint
from ivrules.scores.menu import Menu
from ivrules.scores.problem import Problem
from ivrules.tables.covariates import Covariate
from ivrules.tables.regions import Region


@dataclass(frozen=True, kw_only=True)
class Policy:
    problem: Problem
    outcome: str
    unit: float  # benefits are stored in rescaled units; this turns them into the outcome's
    covariates: tuple[Covariate, ...]
    basis: Basis
    models: dict[str, Model]  # empty for a tree
    tree: Node | None
    floor: ComplianceFloor
    prices: Prices
    share_chosen: float
    share_treated: float
    spend: float
    left_out: tuple[Region, ...] = ()  # kinds of people whose effect the study could not learn
    learned_on: tuple[Fingerprint, ...] = ()  # filled in when the rule is saved

    @property
    def used(self) -> dict[int, Covariate]:
        """The covariates that new people must have, by position."""
        if self.tree is None:
            return dict(enumerate(self.covariates))
        asked = {question.covariate for path, _ in self.tree.leaves() for question, _ in path}
        flagged = {name for region in self.left_out for name in region.names}
        return {j: each for j, each in enumerate(self.covariates) if j in asked or each.name in flagged}

    @property
    def labelled(self) -> dict[str, bool]:
        """For each of those by name, whether its values are labels."""
        return {covariate.name: bool(covariate.levels) for covariate in self.used.values()}

    def reading(self) -> dict[str, Any]:
        """The arguments with which `read_table` and `read_batches` give what `menu` takes."""
        known = {covariate.name: covariate for covariate in self.used.values()}
        return {"columns": list(known), "known": known}

    @property
    def costs_vary(self) -> bool:
        """Whether one person can take more of the budget than another."""
        return isinstance(self.problem.budget.cost, str) or not self.problem.budget.counting.exact

    def menu(self, people: pl.DataFrame) -> Menu:
        """Each person's benefits, in rescaled units, and costs."""
        values = {j: covariate.encode(people[covariate.name]) for j, covariate in self.used.items()}
        if self.tree is not None:
            return self.tree.menu(values, people.height)
        costs = {name: cost_column(people[name]) for name in self.problem.cost_columns}
        predictions = predict(self.models, self.basis, list(values.values()), people.height, Threads())
        return self.problem.menu(predictions, self.floor, costs, slice(None))

    def chance(self, menu: Menu) -> np.ndarray:
        """Of being given anything."""
        return self.prices.decide(menu).sum(axis=1)

    def priority(self, menu: Menu) -> np.ndarray:
        """The best option's net benefit, in the outcome's units."""
        return self.unit * self.prices.net_benefit(menu).max(axis=1)

    def claim_to_a_slot(self, menu: Menu) -> np.ndarray:
        """The best option's benefit in rescaled units; or none, if it is not above `min_benefit`."""
        least = (self.problem.min_benefit or 0) / self.unit
        return np.where(
            menu.benefit > least * menu.cost[:, :, 0], menu.benefit, np.minimum(menu.benefit, 0)
        ).max(axis=1)

    def unfamiliar(self, people: pl.DataFrame) -> dict[str, np.ndarray]:
        """By covariate, who has a value that the study did not see, or is of a kind that it left out."""
        covariates = {covariate.name: covariate for covariate in self.used.values()}
        flags = {name: covariate.unfamiliar(people[name]) for name, covariate in covariates.items()}
        for region in self.left_out:
            flags[region.names[0]] |= region.holds(people, covariates)
        return flags


def cost_column(column: pl.Series) -> np.ndarray:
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
