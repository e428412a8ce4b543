"""What a Super Learner can mix. The built-in learners and users' own answer to one protocol."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any, Protocol

from ivrules.learners.boosting import fit_boosting
from ivrules.learners.external import fit_external
from ivrules.learners.linear import LinearFits
from ivrules.learners.subgroups import fit_subgroups
from ivrules.learners.task import Candidate, Task

Linear = Callable[[], LinearFits]  # the task's linear fits, made once for all the learners that ask


class Learner(Protocol):
    @property
    def prior(self) -> float:
        """Its weight until held-out data say otherwise."""

    def fit(self, task: Task, linear: Linear) -> Candidate | None:
        """None if it has nothing to add."""


@dataclass(frozen=True)
class InTerms:
    """One of the linear fits."""

    name: str
    prior: float

    def fit(self, task: Task, linear: Linear) -> Candidate | None:
        return linear().candidates[self.name]


@dataclass(frozen=True)
class Subgroups:
    prior: float

    def fit(self, task: Task, linear: Linear) -> Candidate | None:
        """Unless the signal is faint, boosting finds subgroups well enough."""
        return fit_subgroups(task, linear()) if task.faint or not linear().candidates else None


@dataclass(frozen=True)
class Boosting:
    prior: float

    def fit(self, task: Task, linear: Linear) -> Candidate | None:
        boosted = fit_boosting(task, linear())
        return boosted if boosted or linear().candidates else linear().start.as_candidate(task)


@dataclass(frozen=True)
class UsersOwn:
    estimator: Any
    prior: float = 0.25

    def fit(self, task: Task, linear: Linear) -> Candidate | None:
        return fit_external(task, self.estimator)


Library = Mapping[str, Learner]
BUILT_IN: Library = {
    "linear": InTerms("linear", 0.05),
    "additive": InTerms("additive", 0.25),
    "interactions": InTerms("interactions", 0.4),
    "subgroups": Subgroups(0.4),
    "boosting": Boosting(0.15),
}
