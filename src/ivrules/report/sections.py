"""The sections on what a rule gains and whom it chooses."""

from collections.abc import Iterator, Mapping
from functools import partial

from ivrules.report import plots
from ivrules.report.blocks import Block, Chart
from ivrules.report.findings import Findings
from ivrules.report.units import p_value, percent
from ivrules.results.display import number
from ivrules.results.estimates import Bounds, Estimate, Table


def subject(found: Findings) -> str:
    """The study and the budget, in a line."""
    rule = found.rule
    limit = "no budget" if rule.budget is None else f"budget {rule.budget:g} ({rule.budget_label})"
    roles = found.study.sample.roles
    instrument = f"instrument {roles.instrument}" if found.has_instrument else "no instrument"
    return f"{found.study.size}; treatment {roles.treatment}; {instrument}; {limit}."


def by_reference(found: Findings, title: str, results: Mapping[str, Estimate | Bounds]) -> Table:
    names = {
        "random": "a lottery",
        "nobody": f"{found.doing} nobody",
        "everyone": f"{found.doing} everyone",
        "current": "the study's own mix",
    }
    rows = [{"over": names[versus], **found.units.row(result)} for versus, result in results.items()]
    return Table(f"{title}, in {found.units.name}", tuple(rows))


def gains(found: Findings) -> Iterator[Block]:
    if not found.gains:
        yield found.unavailable["gains"]
        return
    lower = "" if found.units.higher_is_better else f", which here means lower {found.units.outcome}"
    yield (
        f"A positive gain is better{lower}. The lottery spends "
        "what the rule spends. Each person is judged by a version of the rule that never saw their outcome."
    )
    yield by_reference(found, "The rule's gain per person", found.gains)
    if not found.is_selective and found.units.shown(found.gains["random"].estimate):
        yield "Some of those versions did choose between people, so the gain over a lottery is not exactly 0."


def effects(found: Findings) -> Iterator[Block]:
    units = found.units
    study, roles = found.study, found.study.sample.roles
    among = "the people studied" if study.leaving_out else "everyone"
    if study.with_compliers is not None:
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
        absorbed = "absorbs the strata and " * bool(study.comparisons.groupings)
        yield (
            f"Two-stage least squares is the textbook estimate, for comparison. It {absorbed}takes each "
            "numeric covariate as a straight line. It gives more weight to people whose odds were nearer "
            "even, and its interval needs a strong instrument."
        )


def curve(found: Findings) -> Iterator[Block]:
    if found.curve is None or not found.rule.policy.used:
        return
    shown = found.units.curve(found.curve)
    yield (
        "The curve is the gain of the same ranking over a lottery at each budget. The dark band holds for "
        "one budget named in advance; use the light one to pick a budget from the picture. The curve "
        "goes flat once no one else is expected to gain."
    )
    yield Chart(partial(plots.plot_curve, shown), shown)
    yield (
        f"The one-sided test of no gain over a lottery, across all budgets, gives {p_value(shown.p_value)}. "
        f"The verdict counts a p-value below {found.significance:.3g} as evidence, to match the intervals."
    )


def tree(found: Findings) -> Iterator[Block]:
    if found.rule.policy.tree is not None:
        leaves = found.rule.leaves()
        rows = [
            {
                "who": row["who"],
                "share_of_people": percent(row["share_of_people"]),
                "chance_of_being_chosen": percent(row["probability"]),
            }
            for row in leaves.entries
        ]
        yield Table(leaves.title, tuple(rows))
        yield "The gains come from trees grown on part of the data, adjusted for how this one differs."


def chosen(found: Findings) -> Iterator[Block]:
    rule, units = found.rule, found.units
    if not rule.policy.used:
        yield f"Everyone has the same chance of being chosen: {percent(rule.share_chosen)}."
        return
    yield from tree(found)
    if rule.policy.cost is not None:
        yield f"The rule spends {number(rule.spend)} ({rule.budget_label}), by benefit per unit of cost."
    if found.is_selective:
        yield "These pictures describe the rule. They do not show that a covariate causes anyone to benefit."
        yield Chart(partial(plots.plot_profile, found.profile), found.profile)
    if any(row["importance"] for row in found.drivers.entries):
        yield Chart(partial(plots.plot_drivers, found.drivers), found.drivers)
    if found.groups is not None:
        groups = units.groups(found.groups)
        yield (
            "People were put in equal groups by versions of the rule that never saw their outcomes. If the "
            "ranking works, the first group gains most for what it costs. Positive is better, and lines are "
            f"{units.interval}s."
        )
        yield Chart(partial(plots.plot_groups, groups), groups)
