"""A whole fit: repeated splits, and the regressions that they deliver together."""

import threading
from collections.abc import Callable, Collection, Iterable
from dataclasses import dataclass, field
from functools import cached_property
from typing import TypeVar

import numpy as np

from ivrules.learners.inputs import Covariates, predict
from ivrules.learners.model import Model
from ivrules.learners.super_learner import Regression
from ivrules.means import mean_of
from ivrules.nuisance.split import Plan, Split
from ivrules.nuisance.strength import ComplianceFloor, Strength, strength
from ivrules.parallel import Threads, one_thread
from ivrules.scores.bounds import Bound, fit_bounds
from ivrules.scores.rankers import Ranker, Rankers, project
from ivrules.tables.records import Records

Answer = TypeVar("Answer")
_FITTING = threading.Lock()  # held while a study fits more rankers; in the study, it would not pickle


@dataclass(frozen=True, eq=False)
class CrossFit:
    plan: Plan
    splits: list[Split]
    threads: Threads
    limits: tuple[float, float] | None  # of the outcome
    _fitted: dict[tuple[int, ...], Rankers] = field(default_factory=dict)  # by the covariates that they read

    @cached_property
    def floor(self) -> ComplianceFloor:
        return ComplianceFloor.consensus([split.floor for split in self.splits])

    @cached_property
    def strength(self) -> Strength:
        scores = (self.averaged(split.evidence[i] for split in self.splits) for i in (0, 1))
        return strength(mean_of(self.records, *scores), self.records.units)

    @cached_property
    def bounds(self) -> list[dict[str, Bound]]:
        limits = self.limits
        assert limits is not None
        return self._each_split(lambda i, threads: fit_bounds(self.plan, self.splits[i], limits, threads))

    @property
    def records(self) -> Records:
        """In the first split's order, which doesn't depend on the order of the user's rows."""
        return self.splits[0].records

    def aligned(self, split: int, values: np.ndarray) -> np.ndarray:
        """A split's values, in the order of `records`."""
        if not split:
            return values
        by_row = np.empty_like(values)
        by_row[self.splits[split].rows] = values
        return by_row[self.splits[0].rows]

    def averaged(self, by_split: Iterable[np.ndarray]) -> np.ndarray:
        """Each person's mean over the splits, in the order of `records`."""
        aligned = (self.aligned(i, values) for i, values in enumerate(by_split))
        return sum(aligned, np.zeros(len(self.plan.order))) / len(self.splits)

    def rankers(self, needs: Collection[str], positions: Iterable[int] | None = None) -> Rankers:
        """These regressions, on the covariates at these positions among those that rules may use."""
        everything = tuple(range(len(self.plan.for_rules.values)))
        key = everything if positions is None else tuple(positions)
        names = set(needs)
        if "encouragement" in names:  # see `criteria`: only one of the two is read
            names.discard("encouragement" if key == everything and self.plan.decide_on is None else "effect")
        with _FITTING:
            if key not in self._fitted:
                covariates = self.plan.for_rules
                self._fitted[key] = Rankers(
                    covariates if key == everything else covariates.subset(key, self.plan.order), {}
                )
            have = self._fitted[key]
            if new := sorted(names - have.by_name.keys()):
                have.by_name.update(self._fit(have.covariates, new))
            return Rankers(have.covariates, {name: have.by_name[name] for name in sorted(names)})

    def _fit(self, covariates: Covariates, names: list[str]) -> dict[str, Ranker]:
        bounds = self.bounds if {"lower", "upper"} & {*names} else [{}] * len(self.splits)

        def regress(i: int, threads: Threads) -> dict[str, Regression]:
            split = self.splits[i]
            ready = split.rankers if covariates is self.plan.for_rules else {}
            if not (missing := [name for name in names if name not in ready]):
                return ready
            regressions = split.regressions(self.plan, threads)
            return ready | project(self.plan, split, covariates, regressions, missing, bounds[i])

        fits, share = self._each_split(regress), np.full(len(self.splits), 1 / len(self.splits))
        # Splits can disagree on a dead instrument's sign, and so on the effect's, but not on their product.
        turned = np.array([split.floor.sign * self.floor.sign or 1.0 for split in self.splits])
        models = {
            name: Model.mix(
                [each[name].delivered or Model() for each in fits],
                share * (turned if name == "effect" else 1),
            )
            for name in names
        }
        with one_thread():
            delivered = predict(
                models, covariates.basis, covariates.values, len(self.plan.order), self.threads
            )
        return {name: Ranker([each[name] for each in fits], models[name], delivered[name]) for name in names}

    def _each_split(self, task: Callable[[int, Threads], Answer]) -> list[Answer]:
        several = len(self.splits) > 1
        outer, inner = (self.threads, Threads()) if several else (Threads(), self.threads)
        with one_thread():
            return outer.map(lambda i: task(i, inner), range(len(self.splits)))
