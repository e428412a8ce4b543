"""`ivrules demo`: a simulated programme, with the estimates beside the truth."""

import argparse
import sys
from typing import TYPE_CHECKING, Any

import ivrules
from ivrules.cli.folder import REPORT, RESULTS, RULE, check_writable, write_folder
from ivrules.cli.study import add_output
from ivrules.cli.terminal import progress_bar, tell

if TYPE_CHECKING:
    from ivrules.results.estimates import Estimate
    from ivrules.rule import Rule
    from ivrules.simulation.design import Population

PEOPLE, FRESH_PEOPLE, BUDGET = 20_000, 50_000, 0.25
DATA = "people.csv"
STORY = (
    f"A simulated job-training programme: {PEOPLE:,} people, some offered a place by lottery. Motivated "
    "people train more and earn more anyway, and no column records motivation. There is room to train "
    f"{BUDGET:.0%}. Who should it be?"
)


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_output(parser)


def run(args: argparse.Namespace) -> None:
    from ivrules.report import gather
    from ivrules.report.text import as_json, paragraphs
    from ivrules.report.verdict import judge
    from ivrules.simulation.demo import COLUMNS, TRAINING

    if args.out:
        check_writable(args.out, (RESULTS, REPORT, RULE, DATA))
    with progress_bar("Simulating") as progress:
        data = TRAINING.sample(PEOPLE, seed=0).rename(COLUMNS)
        population = TRAINING.population(FRESH_PEOPLE, seed=1)
        covariates = population.covariates.columns
        options: dict[str, Any] = {**COLUMNS, "covariates": covariates, "repeats": 1, "progress": progress}
        rule = ivrules.fit(data, **options).treatment_rule(BUDGET)
        options["instrument"] = None
        naive = ivrules.fit(data, **options).treatment_rule(BUDGET)
        found = gather(rule)
        compared = {
            "with_instrument": _score(rule, population),
            "ignoring_confounding": _score(naive, population),
        }
    results = as_json(found, demo=compared)
    if args.out:
        people = data.with_columns(data["earnings"].round()).with_row_index("id", 1)
        write_folder(args.out, found, {RESULTS: results, DATA: people.write_csv(float_precision=0)}, rule)
    sys.stdout.write(results if args.json else paragraphs([STORY, judge(found).headline, *_tables(compared)]))
    if args.out:
        tell(f"\nNext: ivrules apply {args.out / RULE} {args.out / DATA} --id id --slots 500 --out list.csv")
    elif not args.json:
        tell("\nFor the full report and the saved rule: ivrules demo --out demo")


def _score(rule: "Rule", population: "Population") -> dict[str, dict[str, Any]]:
    from ivrules.simulation.truth import delivered_gain

    def beside(result: "Estimate", truth: float) -> dict[str, Any]:
        return {"estimate": result.estimate, "interval": result.interval, "truth": truth}

    gains = {
        f"gain_over_{versus}": beside(rule.gain(versus), delivered_gain(rule, population, versus))
        for versus in ("random", "nobody", "everyone", "current")
    }
    effect = beside(rule.origin.study.average_effect(), float(population.effect.mean()))
    return gains | {"average_effect": effect}


def _tables(compared: dict[str, dict[str, dict[str, Any]]]) -> list[Any]:
    from ivrules.results.display import number
    from ivrules.results.estimates import Table

    titles = "Using the offer as an instrument", "Ignoring the confounding (no instrument)"
    tables = [
        Table(
            title, tuple({"earnings per person": name.replace("_", " "), **row} for name, row in rows.items())
        )
        for title, rows in zip(titles, compared.values(), strict=True)
    ]
    ours, naive = (rows["gain_over_random"] for rows in compared.values())
    return [
        *tables,
        f"Ignoring the confounding promises {number(naive['estimate'])} per person over a lottery, and its "
        f"rule truly gains {number(naive['truth'])}. The instrument's rule promises "
        f"{number(ours['estimate'])} and truly gains {number(ours['truth'])}.",
    ]
