"""What `fit` and `evaluate` share: the flags that describe a study, and what to report of a rule in it."""

import argparse
import os
import sys
from collections.abc import Callable
from typing import TYPE_CHECKING, Any

import ivrules
from ivrules.cli import arguments
from ivrules.cli.folder import RESULTS, folder_path, write_folder
from ivrules.errors import IVRulesError

if TYPE_CHECKING:
    from ivrules.report import Findings
    from ivrules.rule import Rule
    from ivrules.study import Study

COUNTS = ("treated", "encouraged", "encouraged_and_treated")

AddFlags = Callable[[argparse._ArgumentGroup], None]


def add_study(parser: argparse.ArgumentParser, add_rule: AddFlags) -> None:
    parser.add_argument(
        "file", metavar="FILE", help="CSV, Excel, Parquet, Stata, SPSS, SAS or R; a row a person"
    )
    for title, add in (
        ("columns", _add_columns),
        ("reading the file", arguments.add_reading),
        ("the rule", add_rule),
        ("the report", _add_report),
        ("the study's design", _add_design),
        ("estimation", _add_estimation),
    ):
        add(parser.add_argument_group(title))


def add_costs(group: argparse._ArgumentGroup) -> None:
    add = group.add_argument
    add("--cost", metavar="COST", help="a number or a covariate; a budget is then the mean spend per person")
    add("--min-benefit", type=float, metavar="X", help="the least benefit that is worth one unit of cost")


def cost(args: argparse.Namespace) -> float | str | None:
    return (
        args.cost
        if args.cost is None or args.cost in args.covariates
        else arguments.number_or_name(args.cost)
    )


def _add_report(group: argparse._ArgumentGroup) -> None:
    add = group.add_argument
    add("--by", type=arguments.names, metavar="A,B", help="covariates to show places and gains by")
    add(
        "--versus",
        action="append",
        metavar="RULE",
        help="also compare with a saved rule, a covariate of decisions, or unrestricted; may be repeated",
    )


def add_output(
    parser: argparse.ArgumentParser, files: str = "results.json, report.html and rule.ivr"
) -> None:
    add = parser.add_argument_group("output").add_argument
    add("--out", type=folder_path, metavar="DIR", help=f"write {files} here")
    add("--json", action="store_true", help="print results.json in place of the tables")


def _add_columns(group: argparse._ArgumentGroup) -> None:
    add, names = group.add_argument, arguments.names
    add("--outcome", required=True, metavar="COLUMN", help="what the rule should improve")
    add("--treatment", required=True, metavar="COLUMN", help="who was treated")
    either = group.add_mutually_exclusive_group(required=True).add_argument
    either("--instrument", metavar="COLUMN", help="who was encouraged, as good as at random")
    either("--no-instrument", action="store_true", help="assume that nothing unmeasured confounds")
    add("--covariates", required=True, type=names, metavar="A,B,C", help='what to adjust for; "" for none')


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


def saved_or_name(text: str, covariates: list[str]) -> "Rule | str":
    """A rule from its file, unless the text names a column or doesn't look like a file."""
    is_file = text.lower().endswith(".ivr") or os.path.isfile(os.path.expanduser(text))
    return ivrules.load(text) if is_file and text not in covariates else text


def others(args: argparse.Namespace) -> "dict[str, Rule | str] | None":
    """The rules of --versus, by the names that the report gives them. It refuses a bad --by too."""
    from ivrules.tables.names import nearest_name

    for column in set(args.by or ()) - set(args.covariates):
        hint = nearest_name(column, args.covariates)
        raise IVRulesError(f"--by names {column!r}, which is not a covariate.{hint} Add it to --covariates.")
    found: dict[str, Rule | str] = {}
    for text in args.versus or ():
        other = saved_or_name(text, args.covariates)
        if not isinstance(other, str):
            name = f"the rule in {os.path.basename(text)}"
        elif other in args.covariates:
            name = f"choosing by {other}"
        elif other == "unrestricted":
            name = "the unrestricted rule"
        else:
            raise IVRulesError(
                f"--versus is {other!r}. Give a rule's file, a covariate of decisions, or unrestricted."
                f"{nearest_name(other, args.covariates)}"
            )
        found[f"{name} ({len(found) + 1})" if name in found else name] = other
    return found or None


def fit_study(args: argparse.Namespace, progress: Callable[..., None], **changes: Any) -> "Study":
    from inspect import signature

    given = {name: value for name, value in vars(args).items() if value is not None}
    options = {name: given[name] for name in signature(ivrules.fit).parameters if name in given}
    options |= {"instrument": args.instrument, "learners": _learners(args.learners)}
    options["missing_values"] = arguments.missing_values(args.missing_values)
    if args.outcome_range:
        options["outcome_range"] = tuple(args.outcome_range)
    study = ivrules.fit(args.file, **options | changes, progress=progress)
    progress("Estimating the rule's gains", None)
    return study


def show(args: argparse.Namespace, found: "Findings", to_save: "Rule | None") -> None:
    from ivrules.report.text import as_json, as_text

    if args.out:
        write_folder(args.out, found, {RESULTS: as_json(found)}, to_save)
    sys.stdout.write(as_json(found) if args.json else as_text(found))


def _learners(flags: list[str] | None) -> Any:
    from ivrules.nuisance.library import DEFAULTS

    if flags is None:
        return None
    parts = (flag.rpartition("=") for flag in flags)
    chosen = {regression: arguments.names(names) for regression, _, names in parts}
    return (dict.fromkeys(DEFAULTS, chosen.pop("")) if "" in chosen else {}) | chosen
