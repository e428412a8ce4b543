"""`ivrules.simulate`: how the estimates behave where the truth is known."""

import inspect
import os
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

from ivrules.errors import IVRulesError
from ivrules.inference.references import REFERENCES
from ivrules.inference.repeats import Progress
from ivrules.options import check_choice, check_count
from ivrules.parallel import pool
from ivrules.process import exiting_on_signals
from ivrules.simulation.design import Design
from ivrules.simulation.designs import DESIGNS
from ivrules.simulation.journal import Journal
from ivrules.simulation.replicate import RuleRequest, Setup, label, run_replicate
from ivrules.simulation.summary import Simulation, summarise
from ivrules.study import Study

MOST_REPLICATES, MOST_PEOPLE = 1_000_000, 10_000_000
FIT_OPTIONS = (
    "instrument",
    "covariates",
    "decide_on",
    "instrument_probability",
    "learners",
    "folds",
    "repeats",
    "outcome_range",
)


def simulate(
    design: str | Design,
    n: int | Iterable[int] = 1000,
    replicates: int = 200,
    *,
    rules: Sequence[RuleRequest] | None = None,
    versus: str | Sequence[str] = ("random", "nobody", "current"),
    level: float = 0.95,
    estimator: str = "tmle",
    seed: int = 0,
    checkpoint: str | os.PathLike[str] | None = None,
    n_jobs: int | None = None,
    scheduler: str | None = None,
    progress: Progress | None = None,
    **fit_options: Any,
) -> Simulation:
    """Fit many samples from a design, and compare every gain with its truth.

    design: a name from `ivrules.simulation.designs.DESIGNS`, or your own `Design`.
    n: one size of sample, or several.
    rules: such as [{"treat": 0.25}, {"encourage": 0.6, "counts": "encouraged"}]; by default the design's own.
    checkpoint: a folder that receives each replicate as it ends. Run again to resume, or to add more.
    fit_options: passed to `fit`, such as repeats=1 or instrument=None.
    """
    if not isinstance(design, Design):
        design = DESIGNS[check_choice("design", design, DESIGNS)]
    sizes = list(
        dict.fromkeys(
            check_count("n", size, 50, MOST_PEOPLE) for size in (n if isinstance(n, Iterable) else [n])
        )
    )
    replicates = check_count("replicates", replicates, 2, MOST_REPLICATES)
    names = tuple(
        check_choice("versus", name, REFERENCES) for name in ([versus] if isinstance(versus, str) else versus)
    )
    for option in fit_options:
        check_choice("An option for fit", option, FIT_OPTIONS)
    requests = tuple(map(_checked, design.rules if rules is None else rules))
    if not (sizes and names and requests):
        raise IVRulesError("There is nothing to simulate. Give at least one n, one rule and one reference.")
    setup = Setup(design, requests, names, level, estimator, check_count("seed", seed, 0), fit_options)

    journal, wanted = (
        Journal(checkpoint, setup),
        [(size, number) for size in sizes for number in range(replicates)],
    )
    left = [key for key in wanted if key not in journal.entries]
    with exiting_on_signals(), pool(n_jobs, scheduler, "loky") as workers:
        for done, entry in enumerate(
            workers.stream(run_replicate, ((setup, *key) for key in left), ordered=False),
            len(wanted) - len(left) + 1,
        ):
            journal.add(entry)
            if progress:
                progress(f"Replicate {done:,} of {len(wanted):,}", done / len(wanted))

    rows: list[dict[str, Any]] = []
    refusals: dict[int, str] = {}
    for size in sizes:
        for i, request in enumerate(requests):
            results = [journal.entries[size, number]["results"][i] for number in range(replicates)]
            if refusal := next((result for result in results if isinstance(result, str)), None):
                refusals[i] = refusal
            rows += [
                {"n": size, "rule": label(request), "versus": name, **summarise(results, j, level)}
                for j, name in enumerate(names)
            ]
    if all(row["refused"] == 1 for row in rows):
        raise IVRulesError(f"Every replicate was refused. For example: {refusals[0]}")
    title = f"Design '{design.name}', {replicates:,} replicates"
    return Simulation(title, level, tuple(rows), tuple(dict.fromkeys(refusals.values())))


def _checked(request: Any) -> RuleRequest:
    makers: dict[str, Any] = {"treat": Study.treatment_rule, "encourage": Study.encouragement_rule}
    kinds = [kind for kind in makers if isinstance(request, Mapping) and kind in request]
    if len(kinds) != 1 or not isinstance(request[kinds[0]], int | float | None):
        raise IVRulesError(
            f"A rule is given as {request!r}. Give {{'treat': budget}} or {{'encourage': budget}}."
        )
    for option in request.keys() - kinds:
        check_choice(
            f"An option of a rule to {kinds[0]}",
            option,
            list(inspect.signature(makers[kinds[0]]).parameters)[2:],
        )
    return dict(request)
