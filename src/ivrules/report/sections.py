"""The sections on what a rule gains and whom it chooses."""

import math
from collections.abc import Iterator, Mapping
from functools import partial

from ivrules.inference.references import REFERENCES
from ivrules.report import plots
from ivrules.report.blocks import Block, Chart
from ivrules.report.units import Units, p_value, percent
from ivrules.results.display import number
from ivrules.results.estimates import Bounds, Estimate, Table
from ivrules.results.findings import Findings


def subject(found: Findings) -> str:
    """The study and the budget, in a line."""
    problem = found.rule.problem
    budget = problem.budget.at_most
    limit = "no budget" if budget is None else f"budget {budget:g} ({problem.budget_label})"
    limit = "a rule that this study did not learn" if found.rule.given else limit
    limit += (
        "" if problem.min_benefit is None else f"; least benefit {problem.min_benefit:,g} per unit of cost"
    )
    roles = found.study.roles
    instrument = f"instrument {roles.instrument}" if found.has_instrument else "no instrument"
    return f"{found.study.size}; treatment {roles.treatment}; {instrument}; {limit}."


def by_reference(found: Findings, title: str, results: Mapping[str, Estimate | Bounds]) -> Table:
    names = {name: reference.words.format(doing=found.doing) for name, reference in REFERENCES.items()}
    rows = [{"over": names[versus], **Units.of(found).row(result)} for versus, result in results.items()]
    return Table(f"{title}, in {Units.of(found).name}", tuple(rows))


def gains(found: Findings) -> Iterator[Block]:
    if not found.gains:
        yield found.unavailable["gains"]
        return
    units, rule = Units.of(found), found.rule
    lower = "" if units.higher_is_better else f", which here means lower {units.outcome}"
    judged = "Each person is judged by a version of the rule that never saw their outcome."
    if rule.given:
        judged = "The rule is taken as fixed, so it must not have been chosen by looking at these outcomes."
    yield f"A positive gain is better{lower}. The lottery spends what the rule spends. {judged}"
    yield by_reference(found, "The rule's gain per person", found.gains)
    if not rule.selective and units.shown(found.gains["random"].estimate):
        yield "Some of those versions did choose between people, so the gain over a lottery is not exactly 0."
    if found.net_gains:
        yield f"The net gain takes off {units.amount(rule.problem.min_benefit or 0)} for each unit of cost."
        yield by_reference(found, "The rule's net gain per person", found.net_gains)
    if found.comparisons:
        rows = [{"over": name, **units.row(result)} for name, result in found.comparisons.items()]
        yield Table(f"The rule's gain per person over other rules, in {units.name}", tuple(rows))


def effects(found: Findings) -> Iterator[Block]:
    units = Units.of(found)
    study, roles = found.study, found.study.roles
    among = "the people studied" if study.omissions else "everyone"
    if study.some_never_comply:
        among = "everyone but those with hardly any compliers"
    results = {
        f"{roles.treatment}, among {among}": found.average_effect,
        f"{roles.treatment}, among compliers": found.complier_effect,
        f"{roles.treatment}, by two-stage least squares": found.two_stage_least_squares,
        f"{roles.instrument} itself (intention to treat)": found.offer_effect,
    }
    yield (
        f"Effects are treated minus untreated, so {'positive' if units.higher_is_better else 'negative'} is "
        "better." + " Compliers are the people whose treatment the instrument changes." * found.has_instrument
    )
    rows = [{"of": what, **units.row(result)} for what, result in results.items() if result is not None]
    yield Table(f"Average effects, in {units.name}", tuple(rows))
    if found.average_effect is None:
        yield "The instrument is too weak for the effect among everyone to be estimated."
    if found.complier_effect is not None and not found.complier_effect.bounded:
        yield "The data set no limit on the effect among compliers, so no estimate is shown."
    if found.two_stage_least_squares is not None:
        absorbed = "absorbs the strata and " * bool(found.diagnostics.strata.entries)
        yield (
            f"Two-stage least squares is the textbook estimate, for comparison. It {absorbed}takes each "
            "numeric covariate as a straight line. It gives more weight to people whose odds were nearer "
            "even, and its interval needs a strong instrument."
        )


def curve(found: Findings) -> Iterator[Block]:
    if found.curve is None or not found.rule.reads_covariates:
        return
    shown = Units.of(found).curve(found.curve)
    yield (
        "The curve is the gain of the same ranking over a lottery at each budget. The dark band holds for "
        "one budget named in advance; use the light one to pick a budget from the picture. The curve "
        "goes flat once no one else is expected to gain enough."
    )
    yield Chart(partial(plots.plot_curve, shown), shown)
    yield (
        f"The one-sided test of no gain over a lottery, across all budgets, gives {p_value(shown.p_value)}. "
        f"The verdict counts a p-value below {found.significance:.3g} as evidence, to match the intervals."
    )


def tree(found: Findings) -> Iterator[Block]:
    if found.rule.leaves is not None:
        leaves = found.rule.leaves
        rows = [
            {
                "who": row["who"],
                "share_of_people": percent(row["share_of_people"]),
                "chance_of_being_chosen": percent(row["probability"]),
            }
            for row in leaves.entries
        ]
        yield Table(leaves.title, tuple(rows))
        if not found.rule.given:
            yield "The gains come from trees grown on part of the data, adjusted for how this one differs."


def chosen(found: Findings) -> Iterator[Block]:
    rule, units = found.rule, Units.of(found)
    if not rule.reads_covariates:
        yield f"Everyone has the same chance of being chosen: {percent(rule.share_chosen)}."
        return
    yield from tree(found)
    if rule.problem.budget.cost is not None:
        order = "" if rule.given else ", by benefit per unit of cost"
        yield f"The rule spends {number(rule.spend)} ({rule.problem.budget_label}){order}."
    if found.rule.selective:
        yield "These pictures describe the rule. They do not show that a covariate causes anyone to benefit."
        yield Chart(partial(plots.plot_profile, found.profile), found.profile)
    if found.drivers and any(row["importance"] for row in found.drivers.entries):
        yield Chart(partial(plots.plot_drivers, found.drivers), found.drivers)
    if found.groups is not None:
        groups = units.groups(found.groups)
        yield (
            "People were put in equal groups by versions of the rule that never saw their outcomes. If the "
            "ranking works, the first group gains most for what it costs. Positive is better, and lines are "
            f"{units.interval}s."
        )
        yield Chart(partial(plots.plot_groups, groups), groups)


def by_group(found: Findings) -> Iterator[Block]:
    units = Units.of(found)
    if found.by_group:
        given = "an offer" if found.rule.problem.encourages else "treatment"
        yield (
            f"The effect is that of {given} on a group's members, chosen or not. The gain is the rule's, "
            f"over {found.doing} nobody, for each member. Each {units.interval} holds for one group at a "
            "time. A dash marks a group with too few independent people or clusters."
        )
    for name, table in found.by_group.items():
        shown = units.by_group(table)
        rows = [
            {
                "group": row["group"],
                "people": row["people"],
                "chosen": percent(row["share_chosen"]),
                **({"treated": percent(row["share_treated"])} if found.rule.problem.encourages else {}),
                **{each: _with_interval(row[each], row[f"{each}_interval"]) for each in ("effect", "gain")},
            }
            for row in shown.entries
        ]
        yield Table(f"By {name}, in {units.name}", tuple(rows))
        yield Chart(partial(plots.plot_by_group, shown), shown)


def _with_interval(estimate: float, ends: tuple[float, float]) -> str:
    return "-" if math.isnan(estimate) else f"{number(estimate)} ({number(ends[0])} to {number(ends[1])})"
