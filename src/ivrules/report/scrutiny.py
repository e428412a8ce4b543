"""The sections on how far the findings can be trusted, and how to reproduce them."""

from collections.abc import Iterator
from functools import partial

from ivrules.report import plots
from ivrules.report.blocks import Block, Chart, Code, Folded, Points
from ivrules.report.sections import by_reference
from ivrules.report.units import Units, p_value, percent
from ivrules.results.display import number
from ivrules.results.estimates import Table
from ivrules.results.findings import Findings


def checks(found: Findings) -> Iterator[Block]:
    checked = found.diagnostics
    if found.has_instrument:
        without, given = (percent(row["share_treated"]) for row in checked.take_up.entries)
        least, most = map(percent, checked.feasible_budgets)
        valid = "contradict" if found.contradicted else "do not contradict"
        yield (
            f"Take-up is {without} without encouragement and {given} with it (first-stage F = "
            f"{number(checked.f_statistic)}). Encouragement can bring the share treated from {least} "
            f"to {most}. The instrumental inequalities {valid} a valid instrument "
            f"({p_value(checked.inequality_p_value)})."
        )
        for table in (checked.take_up, checked.strength, checked.inequalities):
            yield Folded(table)
    if checked.strata.entries:
        yield checked.strata
    if sizes := plots.largest(checked.balance, "after_weighting"):
        when = "within_strata" if checked.strata.entries else "before_weighting"
        first, last = plots.largest(checked.balance, when)[0], sizes[0]
        yield (
            f"{when.replace('_', ' ').capitalize()}, the arms differ most in {first['covariate']}, by "
            f"{abs(first[when]):.2f} standard deviations. After weighting they differ by at most "
            f"{abs(last['after_weighting']):.2f}, in {last['covariate']}. Under 0.1 counts as balanced. "
            "Estimated weights are fitted to balance the covariates, so only the first figure is a check on "
            "a lottery."
        )
        yield Chart(partial(plots.plot_balance, checked), checked.balance)
        yield Chart(partial(plots.plot_overlap, checked), checked.overlap)
    yield Folded(checked.clipping)


def doubts(found: Findings) -> Iterator[Block]:
    if not found.has_instrument:
        return
    units = Units.of(found)
    if found.rule.problem.kind == "encouragement":
        yield (
            "This rule's gain needs only that the instrument is as good as random given the covariates. It "
            "stands even if encouragement acts on the outcome directly, or if compliers are unlike others."
        )
    else:
        yield (
            "A treatment rule's gain assumes that people who ignore the instrument would benefit as "
            "compliers with the same covariates do. The gain among compliers, and bounds, do without that."
        )
    if found.complier_gains:
        yield by_reference(found, "The rule's gain per complier", found.complier_gains)
    if found.gain_bounds:
        yield by_reference(found, "Bounds on the rule's gain per person", found.gain_bounds)
    if bounds := found.effect_bounds:
        yield (
            "With only a valid instrument, the average effect of treatment is bounded by "
            f"{units.span((bounds.lower, bounds.upper))} {units.name} ({units.interval} "
            f"{units.span(bounds.interval)})."
        )
    elif found.rule.problem.kind == "treatment":
        yield found.unavailable["effect_bounds"]
    if found.tipping_points is not None:
        points = units.tipping_points(found.tipping_points)
        yield points.sentence
        if points.direct_effect.gain > 0:
            yield Chart(partial(plots.plot_tipping_points, points), points)


def assumptions(found: Findings) -> Iterator[Block]:
    yield "The findings rest on these, and the data cannot prove any of them."
    yield Points(found.diagnostics.untestable)


def warnings(found: Findings) -> Iterator[Block]:
    yield Points(found.study.warnings) if found.study.warnings else "None."


def settings(found: Findings) -> Iterator[Block]:
    options = "".join(f"    {name}={value!r},\n" for name, value in found.study.call.items())
    yield (
        f"Made with ivrules {found.study.stored['settings']['version']}. On the same data, this gives the "
        "same numbers. Each option is also a flag of the command ivrules "
        f"{'evaluate' if found.rule.given else 'fit'}."
    )
    yield Code(
        f"study = ivrules.fit(\n    data,\n{options})\nrule = study.{found.rule.call}\n"
        f"rule.gain(level={found.level!r}, estimator={found.estimator!r})"
    )
    used = [{**row, "weight": percent(round(row["weight"], 3))} for row in found.learner_weights.entries]
    yield Folded(Table(found.learner_weights.title, tuple(used)))
