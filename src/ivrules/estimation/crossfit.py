"""A whole fit: repeated splits, and the regressions that they deliver together."""

import threading
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from ivrules.estimation.allocation import Ranking
from ivrules.estimation.bounds import BoundValues, bound_values, with_bound_rankings
from ivrules.estimation.gain import gain, outcome_value
from ivrules.estimation.problems import Problem
from ivrules.estimation.split import Plan, Split, fit_split
from ivrules.estimation.strength import Guard, Strength, strength
from ivrules.estimation.variance import combine, joint
from ivrules.learners.inputs import predict
from ivrules.learners.model import Model
from ivrules.parallel import Pool, Threads, one_thread

MOST_REPEATS = 16
MOST_ROWS_FITTED = 1_000_000  # over all automatic repeats
SEED_NOISE = 0.22  # the seed's part in a gain, as a share of its standard error, that repeats aim for
SEED_SHARE = 0.2  # of the instability, which simulation shows to be the variance between splits
THREADS_FROM = 100_000  # cells; on fewer, threads within one split only wait for each other

# Held while a study gains its cautious rankings. In the study itself, it would not pickle.
_RANKING = threading.Lock()

Progress = Callable[[str, float], None]  # what is being done, and the share of the work that is finished


@dataclass
class CrossFit:
    plan: Plan
    splits: list[Split]
    threads: Threads
    limits: tuple[float, float] | None

    def __post_init__(self) -> None:
        self.guard = Guard.consensus([split.guard for split in self.splits])
        self.strength: Strength = strength([split.evidence for split in self.splits], self.plan.records.units)
        self.models: dict[str, Model] = {}
        self.known: dict[str, np.ndarray] = {}  # those models' predictions for the study's own people
        self._deliver()

    def _deliver(self) -> None:
        new, share = {}, np.full(len(self.splits), 1 / len(self.splits))
        # Splits can disagree on a dead instrument's sign, and so on the effect's, but not on their product.
        turned = np.array([split.guard.sign * self.guard.sign or 1.0 for split in self.splits])
        for name in self.splits[0].rankers.keys() - self.models.keys():
            models = [split.rankers[name].delivered or Model() for split in self.splits]
            new[name] = Model.mix(models, share * turned if name == "effect" else share)
        covariates = self.plan.for_rules
        known = predict(new, covariates.basis, covariates.values, len(self.plan.order), self.threads)
        self.known = (
            self.known | known
        )  # new dicts, and the models last, because other threads may be reading
        self.models = self.models | new

    def _each_split(self, task: Callable[[int, Threads], object]) -> list:
        several = len(self.splits) > 1
        outer, inner = (self.threads, Threads()) if several else (Threads(), self.threads)
        with one_thread():
            return outer.map(lambda i: task(i, inner), range(len(self.splits)))

    @cached_property
    def bounds(self) -> list[BoundValues]:
        limits = self.limits
        assert limits is not None
        return self._each_split(lambda i, threads: bound_values(self.plan, self.splits[i], limits, threads))

    def rank_by_bounds(self) -> None:
        with _RANKING:
            if "lower" not in self.models:
                bounds = self.bounds
                self.splits = self._each_split(
                    lambda i, threads: with_bound_rankings(self.plan, self.splits[i], bounds[i], threads)
                )
                self._deliver()


def fit_splits(plan: Plan, repeats: int | None, pool: Pool, progress: Progress | None) -> list[Split]:
    """`repeats` of them or, given None, as many as it takes for the seed to hardly matter."""
    most = repeats or int(np.clip(MOST_ROWS_FITTED // len(plan.order), 1, MOST_REPEATS))
    report, done = progress or (lambda *_: None), []

    def regression_done(name: str) -> None:
        done.append(name)
        report(f"Fitted: {name}", len(done) / max(8, len(done) + 1) / most)

    splits: list[Split] = []
    wanted = repeats or 1
    while len(splits) < wanted:
        if wanted - len(splits) == 1 and pool.backend != "dask":
            threads = Threads(
                pool.count if len(plan.order) * len(plan.adjust_for.values) >= THREADS_FROM else 1
            )
            splits.append(fit_split(plan, len(splits), threads, None if splits else regression_done))
        calls = [(plan, repeat, Threads()) for repeat in range(len(splits), wanted)]
        for split in pool.stream(fit_split, calls) if calls else ():
            splits.append(split)
            report(f"Split {len(splits)} of {wanted}", len(splits) / wanted)
        if len(splits) == 1 and most > 1:
            wanted = repeats or min(most, repeats_needed(splits[0]))
    report("Fitted", 1.0)
    return splits


def repeats_needed(split: Split) -> int:
    """Judged by how much some typical gains move when a fold's training data change."""
    problem = Problem("encouragement")
    ranking = Ranking(
        split, problem, lambda known, _: problem.benefit_and_cost(known, split.guard, 1.0), None
    )
    value = outcome_value(split, problem.criterion)
    parts = [gain(ranking.allocate(budget), value, "random", tmle=False) for budget in (0.25, 0.5, 0.75)]
    variance = np.diag(combine([joint(split.records, parts)]).covariance).sum()
    noise = sum(part.instability for part in parts) / (variance + 1e-300)
    return max(1, int(np.ceil(SEED_SHARE * noise / SEED_NOISE**2)))
