"""`ivrules fit`: from a file to a rule, its findings and a report."""

import argparse
import sys
from typing import Any

import ivrules
from ivrules.cli import arguments
from ivrules.cli.folder import RESULTS, check_writable, folder_path, write_folder
from ivrules.cli.terminal import progress_bar
from ivrules.errors import IVRulesError

CRITERIA = ("expected", "worst_case", "minimax_regret", "compliers")
COUNTS = ("treated", "encouraged", "encouraged_and_treated")
RULE_OPTIONS = ("cost", "max_depth", "criterion", "counts")


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.usage = (
        "ivrules fit FILE --outcome COLUMN --treatment COLUMN --instrument COLUMN\n"
        "                   --covariates A,B,C (--treat BUDGET | --encourage BUDGET) [options]"
    )
    parser.add_argument(
        "file", metavar="FILE", help="CSV, Excel, Parquet, Stata, SPSS, SAS or R; a row a person"
    )
    for title, add in (
        ("columns", _add_columns),
        ("reading the file", arguments.add_reading),
        ("the rule", _add_rule),
        ("the study's design", _add_design),
        ("estimation", _add_estimation),
    ):
        add(parser.add_argument_group(title))
    add_output(parser)


def add_output(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument_group("output").add_argument
    add("--out", type=folder_path, metavar="DIR", help="write results.json, report.html and rule.ivr here")
    add("--json", action="store_true", help="print results.json in place of the tables")


def _add_columns(group: argparse._ArgumentGroup) -> None:
    add, names = group.add_argument, arguments.names
    add("--outcome", required=True, metavar="COLUMN", help="what the rule should improve")
    add("--treatment", required=True, metavar="COLUMN", help="who was treated")
    either = group.add_mutually_exclusive_group(required=True).add_argument
    either("--instrument", metavar="COLUMN", help="who was encouraged, as good as at random")
    either("--no-instrument", action="store_true", help="assume that nothing unmeasured confounds")
    add("--covariates", required=True, type=names, metavar="A,B,C", help='what to adjust for; "" for none')
    add("--decide-on", type=names, metavar="A,B", help="the covariates that the rule may use (default: all)")


def _add_rule(group: argparse._ArgumentGroup) -> None:
    add, either = group.add_argument, group.add_mutually_exclusive_group(required=True).add_argument
    budget: dict[str, Any] = {"type": arguments.budget, "default": argparse.SUPPRESS, "metavar": "BUDGET"}
    either("--treat", **budget, help="choose whom to treat: a share such as 0.25, or none for no limit")
    either("--encourage", **budget, help="choose whom to encourage, with a budget of the same form")
    add("--criterion", choices=CRITERIA, help="with --treat: what to maximise (default: expected)")
    add("--counts", choices=COUNTS, help="with --encourage: whom the budget pays for (default: treated)")
    add("--cost", metavar="COLUMN", help="a covariate of costs; the budget is then the mean spend per person")
    add("--max-depth", type=int, metavar="N", help="a tree of this depth in place of the flexible score")


def _add_design(group: argparse._ArgumentGroup) -> None:
    add = group.add_argument
    add(
        "--lower-is-better",
        dest="higher_is_better",
        action="store_false",
        help="for costs, illness and the like",
    )
    add("--weights", metavar="COLUMN", help="survey weights")
    add("--cluster", metavar="COLUMN", help="groups whose people are not independent")
    add("--strata", type=arguments.names, metavar="A,B", help="groups within which the instrument is random")
    add("--categories", type=arguments.names, metavar="A,B", help="columns whose numbers are labels")
    add(
        "--instrument-probability",
        type=arguments.number_or_name,
        metavar="P",
        help="the chance of encouragement, where the design fixes it: a number or a column",
    )
    add("--treated", metavar="LABEL", help="the treatment's label that means treated")
    add("--encouraged", metavar="LABEL", help="the instrument's label that means encouraged")
    add(
        "--missing-outcome",
        choices=("weight", "drop"),
        help="model who is observed (if missing at random; not for censored times), or study only them",
    )
    add("--outcome-range", type=float, nargs=2, metavar=("LOW", "HIGH"), help="known limits, for bounds")


def _add_estimation(group: argparse._ArgumentGroup) -> None:
    add = group.add_argument
    add(
        "--learners",
        action="append",
        metavar="A,B",
        help="such as linear,boosting; or effect=linear for one regression; may be repeated",
    )
    add("--folds", type=int, metavar="N", help="folds of cross-fitting (default: 5)")
    add("--repeats", type=arguments.count_or_auto, metavar="N", help="splits into folds (default: auto)")
    add("--seed", type=int, metavar="N", help="for the splits (default: 0)")
    add("--n-jobs", type=int, metavar="N", help="cores to use (default: all); the results are the same")
    add("--scheduler", metavar="ADDRESS", help="a Dask scheduler to run the repeats on")
    add("--level", type=arguments.level, default=0.95, metavar="P", help="of the intervals (default: 0.95)")
    add("--estimator", choices=("tmle", "one_step"), default="tmle", help="of the gains (default: tmle)")


def run(args: argparse.Namespace) -> None:
    from inspect import signature

    from ivrules.report import gather
    from ivrules.report.text import as_json, as_text

    given = {name: value for name, value in vars(args).items() if value is not None}
    treats = "treat" in args
    budget = args.treat if treats else args.encourage
    _check_rule(args, treats, budget)
    if args.out:
        check_writable(args.out)
    options = {name: given[name] for name in signature(ivrules.fit).parameters if name in given}
    options |= {"instrument": args.instrument, "learners": _learners(args.learners)}
    options["missing_values"] = arguments.missing_values(args.missing_values)
    if args.outcome_range:
        options["outcome_range"] = tuple(args.outcome_range)

    with progress_bar("Reading") as progress:
        study = ivrules.fit(args.file, **options, progress=progress)
        progress("Estimating the rule's gains", None)
        make_rule = study.treatment_rule if treats else study.encouragement_rule
        rule = make_rule(budget, **{name: given[name] for name in RULE_OPTIONS if name in given})
        found = gather(rule, level=args.level, estimator=args.estimator)
    if args.out:
        write_folder(args.out, found, {RESULTS: as_json(found)})
    sys.stdout.write(as_json(found) if args.json else as_text(found))


def _check_rule(args: argparse.Namespace, treats: bool, budget: float | None) -> None:
    """Refuse what the flags alone show to be wrong, so that no one waits for a fit first."""
    from ivrules.options import check_count
    from ivrules.study import DEEPEST_TREE
    from ivrules.tables.read import nearest_name

    if treats and args.counts:
        raise IVRulesError("--counts applies to --encourage, not to --treat. Leave it out.")
    if not treats and args.criterion:
        raise IVRulesError("--criterion applies to --treat, not to --encourage. Leave it out.")
    needs_instrument = {
        "--encourage": not treats,
        "--encouraged": args.encouraged is not None,
        f"--criterion {args.criterion}": args.criterion not in (None, "expected"),
    }
    for flag, used in needs_instrument.items():
        if used and args.no_instrument:
            raise IVRulesError(f"{flag} needs an instrument. Give --instrument in place of --no-instrument.")
    if args.cost is None and budget is not None and budget > 1:
        raise IVRulesError(
            f"The budget is {budget:g}, but a share of people from 0 to 1 is expected, such as 0.25. "
            "For money, give --cost; for a number of places, use ivrules apply --slots."
        )
    usable = args.covariates if args.decide_on is None else args.decide_on
    if args.cost is not None and args.cost not in usable:
        raise IVRulesError(
            f"--cost is {args.cost!r}, which is not a covariate that the rule may use."
            f"{nearest_name(args.cost, usable)} Name it in --covariates, and in --decide-on if you give that."
        )
    if args.max_depth is not None:
        check_count("--max-depth", args.max_depth, 1, DEEPEST_TREE)


def _learners(flags: list[str] | None) -> Any:
    from ivrules.estimation.library import DEFAULTS

    if flags is None:
        return None
    parts = (flag.rpartition("=") for flag in flags)
    chosen = {regression: arguments.names(names) for regression, _, names in parts}
    return (dict.fromkeys(DEFAULTS, chosen.pop("")) if "" in chosen else {}) | chosen
