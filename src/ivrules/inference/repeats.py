"""Fitting splits until the seed hardly matters."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any

import numpy as np

from ivrules.allocation.held_out import HeldOut
from ivrules.inference.gain import gain
from ivrules.inference.references import Setting, lottery
from ivrules.inference.rules import held_out_decisions
from ivrules.inference.values import outcome_value
from ivrules.inference.variance import combine, seed_part
from ivrules.nuisance.split import Plan, Split, fit_split
from ivrules.parallel import Pool, Threads
from ivrules.scores.criteria import ENCOURAGEMENT
from ivrules.scores.crossfit import CrossFit
from ivrules.scores.problem import Problem
from ivrules.scores.rankers import BENEFITS, COSTS, project

MOST_REPEATS = 16
MOST_ROWS_FITTED = 1_000_000  # over all automatic repeats
SEED_NOISE = 0.22  # the seed's part in a gain, as a share of its standard error, that repeats aim for
THREADS_FROM = 100_000  # cells; on fewer, threads within one split only wait for each other

Progress = Callable[[str, float], None]  # what is being done, and the share of the work that is finished


def fit_splits(plan: Plan, repeats: int | None, pool: Pool, progress: Progress | None) -> list[Split]:
    """`repeats` of them or, given None, as many as it takes."""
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
            splits.append(_ranked_split(plan, len(splits), threads, None if splits else regression_done))
        calls = [(plan, repeat, Threads()) for repeat in range(len(splits), wanted)]
        for split in pool.stream(_ranked_split, calls) if calls else ():
            splits.append(split)
            report(f"Split {len(splits)} of {wanted}", len(splits) / wanted)
        if len(splits) == 1 and most > 1:
            wanted = repeats or min(most, repeats_needed(plan, splits[0]))
    report("Fitted", 1.0)
    return splits


def _ranked_split(
    plan: Plan, repeat: int, threads: Threads, on_done: Callable[[str], Any] | None = None
) -> Split:
    """A split whose rankers read only the study's `decide_on`."""
    split = fit_split(plan, repeat, threads, on_done)
    if plan.decide_on is None:
        return split
    regressions = replace(split.regressions(plan, threads), on_done=on_done)
    rankers = project(plan, split, plan.decide_on, regressions, [*BENEFITS, *COSTS], {})
    return replace(split, rankers=rankers, learner_weights=split.learner_weights | regressions.weights)


def repeats_needed(plan: Plan, split: Split) -> int:
    """Judged by how much some typical gains move when a fold's training data change."""
    problem, value, parts = Problem(ENCOURAGEMENT), outcome_value(split, encourages=True), []
    held_out = HeldOut(
        split,
        split.rankers,
        lambda predictions, rows: problem.menu(predictions, split.floor, {}, rows),
        problem.spending(split, {}),
    )
    for budget in (0.25, 0.5, 0.75):
        rule = held_out_decisions(held_out.allocate(np.array([budget])))
        parts.append(gain(split, value, rule, lottery(Setting(0, split, rule, True, False)), tmle=False))
    variance = np.trace(combine(CrossFit(plan, [split], Threads(), None), lambda _: parts).covariance)
    noise = seed_part(len(split.folds)) * sum(part.instability for part in parts) / (variance + 1e-300)
    return max(1, int(np.ceil(noise / SEED_NOISE**2)))
