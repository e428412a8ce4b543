"""`ivrules.fit`: from a table to a study."""

import warnings
from collections.abc import Iterable
from dataclasses import asdict, replace
from importlib.metadata import version
from inspect import signature
from typing import Any

from ivrules.comparisons.settle import Comparisons, settle
from ivrules.errors import IVRulesError, IVRulesWarning
from ivrules.inference.repeats import Progress, fit_splits
from ivrules.learners.catalogue import Library, UsersOwn
from ivrules.learners.inputs import Covariates
from ivrules.nuisance.library import libraries
from ivrules.nuisance.split import Plan
from ivrules.options import check_count, check_names
from ivrules.parallel import Threads, pool, worker_count
from ivrules.results.cautions import refuse_no_overlap, warnings_for
from ivrules.scores.crossfit import CrossFit
from ivrules.study import Study
from ivrules.tables.roles import Roles
from ivrules.tables.sample import Sample, read_sample

UNSAID: Any = object()


def fit(
    data: Any,
    *,
    outcome: str,
    treatment: str,
    instrument: str | None = UNSAID,
    covariates: Iterable[str] = UNSAID,
    decide_on: Iterable[str] | None = None,
    higher_is_better: bool = True,
    weights: str | None = None,
    cluster: str | None = None,
    strata: str | Iterable[str] | None = None,
    categories: str | Iterable[str] | None = None,
    instrument_probability: float | str | None = None,
    treated: object = None,
    encouraged: object = None,
    missing_outcome: str | None = None,
    missing_values: Any = None,
    outcome_range: tuple[float, float] | None = None,
    encoding: str | None = None,
    decimal: str | None = None,
    learners: Any = None,
    folds: int = 5,
    repeats: int | str = "auto",
    seed: int = 0,
    n_jobs: int | None = None,
    scheduler: str | None = None,
    progress: Progress | None = None,
) -> Study:
    """Fit every regression once, so that any rule and gain can then be asked for.

    data: a pandas or polars frame, or the path of a file.
    instrument: a two-valued column; None assumes that there is no unmeasured confounding.
    covariates: the columns to adjust for, all known before the instrument was set; may be empty.
    decide_on: those that a rule may use; all of them by default.
    weights, cluster: columns of survey weights and of cluster labels.
    strata: a column, or several to cross, within which the instrument is as good as random.
    categories: columns whose numbers are labels.
    instrument_probability: a number or a column, where the design fixes the chance of encouragement.
    treated, encouraged: the labels that mean 1, unless they are 0/1, true/false or yes/no.
    missing_outcome: "weight" models who is observed; "drop" studies only them.
    missing_values: codes that mean "missing": a list, or a dict by column. [] says that all values are real.
    outcome_range: the outcome's known limits, for bounds.
    encoding, decimal: a file's encoding and decimal mark, where the file leaves them in doubt.
    learners: scikit-learn-style estimators or built-in names: a list for all regressions, or a dict by
        "instrument", "treatment", "outcome", "observed" and "effect".
    repeats: the number of random splits into `folds`; "auto" takes enough that the seed hardly matters.
    n_jobs, scheduler: the local cores to use (all by default), or the address of a Dask scheduler.
    progress: called with a description and the share of the work that is done.
    """
    if instrument is UNSAID:
        raise IVRulesError(
            "Name the instrument's column, or say instrument=None to assume no unmeasured confounding."
        )
    if covariates is UNSAID or covariates is None:
        raise IVRulesError(
            "Name the covariates, as a default would take in ids and later outcomes. For none, give []."
        )
    adjust_for = check_names("covariates", covariates)
    roles = Roles(
        outcome,
        treatment,
        instrument,
        adjust_for,
        adjust_for if decide_on is None else check_names("decide_on", decide_on),
        weights,
        cluster,
        instrument_probability,
        treated,
        encouraged,
        higher_is_better,
        missing_outcome,
        outcome_range,
        strata=None if strata is None else check_names("strata", strata) or None,
        categories=None if categories is None else check_names("categories", categories) or None,
        missing_values=missing_values,
        encoding=encoding,
        decimal=decimal,
    )
    folds, seed = check_count("folds", folds, 3, 20), check_count("seed", seed, 0)
    count = None if repeats == "auto" else check_count('repeats, unless "auto",', repeats, 1, 200)
    threads = Threads(worker_count(n_jobs))
    sample = read_sample(data, roles, folds)
    chosen, notes = libraries(learners, sample.scale.binary and missing_outcome != "weight")
    plain = any(isinstance(each, UsersOwn) for library in chosen.values() for each in library.values())

    def learn(sample: Sample) -> Covariates:
        return _inputs(sample, roles.covariates, plain)

    def fit_on(comparisons: Comparisons, count: int | None) -> CrossFit:
        plan = _plan(comparisons, chosen, folds, seed)
        fitted = CrossFit(plan, fit_splits(plan, count, workers, progress), threads, sample.scale.limits)
        refuse_no_overlap(comparisons.sample, fitted)
        return fitted

    with pool(n_jobs, scheduler, "threading") as workers:
        everyone = settle(sample, folds, learn)
        fitted, rest = fit_on(everyone, count), everyone.with_compliers
        fitted_rest = None if rest is None else fit_on(rest, len(fitted.splits))
        found = (*sample.notes, *notes, *warnings_for(everyone, fitted))

    for message in found:
        warnings.warn(message, IVRulesWarning, stacklevel=2)
    settings = {
        name: value.item() if hasattr(value, "item") else value for name, value in asdict(roles).items()
    }
    settings |= {"folds": folds, "repeats": len(fitted.splits), "seed": seed, "version": version("ivrules")}
    settings["learners"] = None if learners is None else {name: list(each) for name, each in chosen.items()}
    title = f"Study of the effect of {treatment} on {outcome}"
    defaults = {name: option.default for name, option in signature(fit).parameters.items()}
    defaults |= {"decide_on": settings["covariates"], "seed": None, "folds": None}
    given = {name: value for name, value in settings.items() if value != defaults.get(name, value)}
    study = Study(title, everyone, fitted, settings, given, found, type(data).__module__.startswith("pandas"))
    if rest is None or fitted_rest is None:
        return study
    return replace(study, with_compliers=replace(study, comparisons=rest, fitted=fitted_rest))


def _inputs(sample: Sample, names: list[str], plain: bool) -> Covariates:
    covariates = [covariate for covariate in sample.covariates if covariate.name in names]
    values = [covariate.encode(sample.people[covariate.name]) for covariate in covariates]
    return Covariates.learn(values, [len(covariate.levels) for covariate in covariates], sample.order, plain)


def _plan(comparisons: Comparisons, libraries: dict[str, Library], folds: int, seed: int) -> Plan:
    sample, inputs, adjust_for = comparisons.sample, comparisons.covariates, comparisons.with_ranks
    seen = [name for name in sample.roles.covariates if name not in comparisons.unseen]
    if comparisons.unseen:
        inputs = _inputs(sample, seen, inputs.plain)
        adjust_for = inputs.with_ranks(sample.order)
    decide_on = [seen.index(covariate.name) for covariate in comparisons.decide_on]
    subset = inputs.subset(decide_on, sample.order) if len(decide_on) < len(seen) else None
    binary = sample.scale.binary
    return Plan(sample.records, sample.order, adjust_for, inputs, subset, binary, libraries, folds, seed)
