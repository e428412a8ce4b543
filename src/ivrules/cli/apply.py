"""`ivrules apply`: from a saved rule and a file of new people to a list of decisions."""

import argparse

import ivrules
from ivrules.cli import arguments
from ivrules.cli.terminal import progress_bar, tell


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("rule", metavar="RULE", help="the rule.ivr that ivrules fit --out wrote")
    add("file", metavar="FILE", help="the people, with the covariates that the rule uses")
    add("--out", required=True, metavar="CSV", help="where to write the decisions")
    add("--id", metavar="COLUMN", help="copied to the decisions as typed (default: row numbers from 1)")
    add("--slots", type=int, metavar="N", help="choose at most this many, by benefit")
    add("--seed", type=int, default=0, metavar="N", help="for the lottery among ties (default: 0)")
    arguments.add_allow_unfamiliar(parser)
    arguments.add_reading(parser.add_argument_group("reading the file"))


def run(args: argparse.Namespace) -> None:
    from ivrules.applying import apply_rule, refuse_overwriting

    rule = ivrules.load(args.rule)
    refuse_overwriting(args.out, args.rule, "the rule")
    with progress_bar("Reading") as progress:
        tally = apply_rule(
            rule,
            args.file,
            args.out,
            id_column=args.id,
            slots=args.slots,
            seed=args.seed,
            progress=progress,
            missing_values=arguments.missing_values(args.missing_values),
            encoding=args.encoding,
            decimal=args.decimal,
            allow_unfamiliar=args.allow_unfamiliar,
        )
    budget = "no budget" if rule.budget is None else f"a budget of {rule.budget:g} ({rule.budget_label})"
    tell(
        f"Chose {tally.chosen:,} of {tally.people:,} people, a share of {tally.chosen / tally.people:.3f}. "
        f"In the study the rule chose {rule.share_chosen:.3f}, under {budget}."
    )
    if args.slots is not None and tally.chosen < args.slots:
        tell(f"{args.slots - tally.chosen:,} of {args.slots:,} slots are left: no one else would gain.")
    if tally.unfamiliar:
        counts = ", ".join(f"{name} {count:,}" for name, count in tally.unfamiliar_by_covariate.items())
        tell(
            f"Warning: {tally.unfamiliar:,} of the people are unlike the study's, with a value out of "
            f"range, a new level or a gap, or of a kind that it left out. By covariate: {counts}."
        )
    for warning in tally.warnings:
        tell(f"Warning: {warning}")
    tell(f"Wrote {args.out}.")
