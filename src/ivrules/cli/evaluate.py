"""`ivrules evaluate`: what a rule gains in a study that it was not learned from."""

import argparse
import os

from ivrules.cli import arguments, study
from ivrules.cli.folder import REPORT, RESULTS, RULE, check_writable
from ivrules.cli.terminal import progress_bar, tell
from ivrules.errors import IVRulesError


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.usage = (
        "ivrules evaluate RULE FILE --outcome COLUMN --treatment COLUMN --instrument COLUMN\n"
        "                        --covariates A,B,C [options]"
    )
    parser.add_argument("rule", metavar="RULE", help="a saved rule, or a column of FILE that holds decisions")
    study.add_study(parser, _add_rule)
    study.add_output(parser, f"{RESULTS} and {REPORT}")


def _add_rule(group: argparse._ArgumentGroup) -> None:
    add = group.add_argument
    add(
        "--lever",
        choices=("treatment", "encouragement"),
        help="what it gives (default: as saved, or treatment)",
    )
    add("--counts", choices=study.COUNTS, help="whom offers are paid for (default: as saved, or encouraged)")
    study.add_costs(group)
    arguments.add_allow_unfamiliar(group)


def run(args: argparse.Namespace) -> None:
    rule = study.saved_or_name(args.rule, args.covariates)
    _take_in(args, {rule: False} if isinstance(rule, str) else rule.policy.labelled)
    others = study.others(args)
    if args.out:
        check_writable(args.out, (RESULTS, REPORT))
        if os.path.exists(args.out / RULE):
            raise IVRulesError(
                f"{args.out} holds a {RULE}, whose own {RESULTS} and {REPORT} would be overwritten. Give "
                "--out another folder."
            )
    options = {name: getattr(args, name) for name in ("lever", "counts", "min_benefit", "allow_unfamiliar")}
    with progress_bar("Reading") as progress:
        given = study.fit_study(args, progress).evaluate(rule, cost=study.cost(args), **options)
        found = given.findings(level=args.level, estimator=args.estimator, by=args.by, versus=others)
    study.show(args, found, None)


def _take_in(args: argparse.Namespace, labelled: dict[str, bool]) -> None:
    """The columns that the rule reads must be covariates, and categories if it reads them as labels."""
    if added := [name for name in labelled if name not in args.covariates]:
        args.covariates += added
        tell(f"The rule reads {', '.join(added)}, which the study adjusts for too.")
    args.categories = list(dict.fromkeys([*(args.categories or ()), *filter(labelled.get, labelled)]))
