"""A rule that a study judges, but did not learn."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from ivrules.analysis.origin import Origin
from ivrules.analysis.reporting import Reported
from ivrules.policy.policy import Policy
from ivrules.results.display import Row
from ivrules.results.findings import RuleSummary
from ivrules.results.reasons import leaves


class GivenRule(Reported):
    """Made by `Study.evaluate`. `source` is how a program would name the rule."""

    def __init__(self, origin: Origin, source: str, policy: Policy | None = None) -> None:
        super().__init__(policy, origin)
        self._source = source
        self.title = f"{self.kind.capitalize()} by {origin.name.removeprefix('choosing by ')}"
        self.title += f", judged on {origin.study.sample.roles.outcome}"

    @property
    def kind(self) -> str:
        return self.origin.problem.kind

    @property
    def share_chosen(self) -> float:
        return self.origin.share_chosen

    @property
    def share_encouraged(self) -> float | None:
        return self.share_chosen if self.origin.problem.encourages else None

    @property
    def share_treated(self) -> float:
        return self.origin.share_treated

    @property
    def spend(self) -> float:
        return self.origin.mean_spend(self.origin.problem.budget)

    def rows(self) -> Sequence[Row]:
        shares = {
            "spend": self.spend,
            "share_encouraged": self.share_encouraged,
            "share_treated": self.share_treated,
        }
        return [{name: value for name, value in shares.items() if value is not None}]

    def to_dict(self) -> dict[str, Any]:
        problem = self.origin.problem
        return {"kind": self.kind, "given": self.origin.name, **problem.arguments, **self.rows()[0]}

    def _summary(self) -> RuleSummary:
        origin, policy = self.origin, self._policy
        asked = {"lever": self.kind} | origin.problem.arguments
        asked.pop("criterion", None)
        options = "".join(f", {name}={value!r}" for name, value in asked.items() if value is not None)
        table = None
        if policy is not None and policy.tree is not None:
            table = leaves(policy)
            table = replace(table, title=f"{table.title}, with shares of the people that it was learned from")
        return RuleSummary(
            title=self.title,
            problem=origin.problem,
            given=True,
            share_chosen=self.share_chosen,
            share_treated=self.share_treated,
            spend=self.spend,
            selective=bool(np.ptp(origin.chosen)),
            reads_covariates=bool(np.ptp(origin.chosen)),
            leaves=table,
            call=f"evaluate({self._source}{options})",
            stored=self.to_dict(),
        )
