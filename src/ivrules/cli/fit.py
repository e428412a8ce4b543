"""`ivrules fit`: from a file to a rule, its findings and a report."""

import argparse
from typing import Any

from ivrules.cli import arguments, study
from ivrules.cli.folder import check_writable
from ivrules.cli.terminal import progress_bar
from ivrules.errors import IVRulesError

CRITERIA = ("expected", "worst_case", "minimax_regret", "compliers")
RULE_OPTIONS = ("cost", "min_benefit", "max_depth", "criterion", "counts")


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.usage = (
        "ivrules fit FILE --outcome COLUMN --treatment COLUMN --instrument COLUMN\n"
        "                   --covariates A,B,C (--treat BUDGET | --encourage BUDGET) [options]"
    )
    study.add_study(parser, _add_rule)
    study.add_output(parser)


def _add_rule(group: argparse._ArgumentGroup) -> None:
    add, either = group.add_argument, group.add_mutually_exclusive_group(required=True).add_argument
    budget: dict[str, Any] = {"type": arguments.budget, "default": argparse.SUPPRESS, "metavar": "BUDGET"}
    either("--treat", **budget, help="choose whom to treat: a share such as 0.25, or none for no limit")
    either("--encourage", **budget, help="choose whom to encourage, with a budget of the same form")
    add("--criterion", choices=CRITERIA, help="with --treat: what to maximise (default: expected)")
    add(
        "--counts", choices=study.COUNTS, help="with --encourage: whom the budget pays for (default: treated)"
    )
    study.add_costs(group)
    add(
        "--decide-on",
        type=arguments.names,
        metavar="A,B",
        help="the covariates that it may use (default: all)",
    )
    add("--max-depth", type=int, metavar="N", help="a tree of this depth in place of the flexible score")


def run(args: argparse.Namespace) -> None:
    treats = "treat" in args
    budget, args.cost = args.treat if treats else args.encourage, study.cost(args)
    _check_rule(args, treats, budget)
    others = study.others(args)
    if args.out:
        check_writable(args.out)
    options = {name: value for name in RULE_OPTIONS if (value := getattr(args, name)) is not None}
    if "unrestricted" in (args.versus or ()):  # the study must then allow its rules more than this one
        options["decide_on"], args.decide_on = args.decide_on, None
    with progress_bar("Reading") as progress:
        fitted = study.fit_study(args, progress)
        rule = (fitted.treatment_rule if treats else fitted.encouragement_rule)(budget, **options)
        found = rule.findings(level=args.level, estimator=args.estimator, by=args.by, versus=others)
    study.show(args, found, rule)


def _check_rule(args: argparse.Namespace, treats: bool, budget: float | None) -> None:
    """Refuse what the flags alone show to be wrong, so that no one waits for a fit first."""
    from ivrules.analysis.learning import DEEPEST_TREE, checked_problem
    from ivrules.options import check_count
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
    if isinstance(args.cost, str) and args.cost not in usable:
        raise IVRulesError(
            f"--cost is {args.cost!r}, which is not a covariate that the rule may use."
            f"{nearest_name(args.cost, usable)} Name it in --covariates, and in --decide-on if you give that."
        )
    checked_problem("expected", budget, "encouraged", args.cost, args.min_benefit)
    if args.max_depth is not None:
        check_count("--max-depth", args.max_depth, 1, DEEPEST_TREE)
