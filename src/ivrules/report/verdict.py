"""What the findings come to, in sentences that need no statistics."""

import math
from dataclasses import dataclass

from scipy.special import ndtri

from ivrules.report.chosen import how_evenly, who_is_chosen
from ivrules.report.units import Units, p_value, percent
from ivrules.results.estimates import Bounds, Estimate
from ivrules.results.findings import Findings

NEAR = 0.5  # standard errors
BORDERLINE = "This verdict is borderline: slightly different data, or another seed, could change it."
NO_EVIDENCE = "no evidence that targeting beats a lottery"


@dataclass(frozen=True)
class Verdict:
    finding: str  # "better", "tentative", "no_evidence", "worse", "no_choice" or "invalid"
    headline: str
    details: tuple[str, ...]
    borderline: bool  # a shift of half a standard error would change the finding


def judge(found: Findings) -> Verdict:
    if found.rule.problem.cautious:
        finding, headline, evidence = _by_bounds(found)
    elif found.rule.problem.criterion == "compliers":
        finding, headline, evidence = _among_compliers(found)
    else:
        finding, headline, evidence = _by_gain(found)
    if reason := _no_choice(found):
        finding, headline, evidence = "no_choice", reason, _all_budgets(found)
    if found.contradicted and found.rule.problem.kind == "treatment":
        finding, evidence = "invalid", f"Were it valid, the finding would be this. {headline} {evidence}"
        headline = "Do not act on this rule: the data contradict the instrument being valid."
    borderline = finding not in ("no_choice", "invalid") and _borderline(found)
    details = (
        BORDERLINE * borderline,
        who_is_chosen(found),
        how_evenly(found),
        evidence.strip(),
        _net(found),
        _over_other_rules(found),
        _left_out(found),
        _how_many(found),
        _over_no_offers(found),
        _more_or_better(found),
        _caveat(found),
        " ".join(found.study.meanings),
    )
    return Verdict(finding, headline, tuple(filter(None, details)), borderline)


def _borderline(found: Findings) -> bool:
    result: Estimate | Bounds
    if found.rule.problem.cautious:
        result = found.gain_bounds["nobody"]
        error = result.std_errors[0]
    else:
        compliers = found.rule.problem.criterion == "compliers"
        result = (found.complier_gains if compliers else found.gains)["random"]
        error = result.std_error
        if not compliers and found.curve is not None and result.interval[0] > 0:
            margin = ndtri(found.significance) - ndtri(found.curve.p_value)
            if margin < NEAR:
                return True
    return bool(min(map(abs, result.interval)) < NEAR * error < math.inf)


def _left_out(found: Findings) -> str:
    parts = [
        f"{each.people:,} people in {each.strata:,} {each.who}"
        if each.region is None
        else f"{each.people:,} people with {each.who}, "
        + ("who have no comparison" if each.reason == "no_comparison" else "of whom hardly any comply")
        for each in found.study.omissions
    ]
    return f"This leaves out {'; and '.join(parts)}. Shares and gains are among the others." if parts else ""


def _sign(result: Estimate | Bounds) -> str:
    low, high = result.interval
    return "better" if low > 0 else "worse" if high < 0 else "no_evidence"


def _no_choice(found: Findings) -> str:
    rule, verb = found.rule, found.verb
    if rule.share_chosen < 1e-9:
        sure = "sure" if rule.problem.criterion == "worst_case" else "expected"
        within = "" if rule.problem.budget.at_most is None else " within the budget"
        why = (
            "The budget is 0" if rule.problem.budget.at_most == 0 else f"No one{within} is {sure} to benefit"
        )
        why += " enough" * (bool(rule.problem.min_benefit) and rule.problem.budget.at_most != 0)
        why = "No one here meets its criteria" if rule.given else why
        return f"{why}, so the rule {verb}s nobody and there is no targeting to judge."
    if rule.share_chosen > 1 - 1e-9:
        return f"The rule {verb}s everyone, so there is no targeting to judge."
    if not found.rule.selective:
        return f"The rule gives everyone the same chance, so it is itself a lottery for whom to {verb}."
    return ""


def _ranking_wins(found: Findings) -> bool:
    return found.curve is not None and found.curve.p_value < found.significance


def _all_budgets(found: Findings) -> str:
    if found.curve is None or not found.rule.reads_covariates:
        return ""
    does, test = "beats", p_value(found.curve.p_value)
    if not _ranking_wins(found):
        does, test = "is not shown to beat", f"one-sided {test}, where {found.significance:.3g} is needed"
    return f"Over all budgets taken together, the ranking {does} a lottery ({test})."


def _by_gain(found: Findings) -> tuple[str, str, str]:
    gain, units, wins = found.gains["random"], Units.of(found), _ranking_wins(found)
    finding, size = _sign(gain), units.per_person(gain)
    evidence = f"The gain in {units.outcome} over a lottery that spends the same is {size}. "
    if finding == "better" and (wins or found.rule.given):
        headline = (
            f"Targeting beats a lottery: for the same spend, choosing whom to {found.verb} with this rule "
            f"{units.improves} {units.outcome} by {size}."
        )
        evidence = ""
    elif finding == "better":
        finding = "tentative"
        headline = (
            "Targeting may beat a lottery at this budget, but the test over all budgets does not confirm it."
        )
    elif finding == "worse":
        headline = f"Targeting did worse than a lottery{'' if found.rule.given else ' at this budget'}."
    elif wins:
        headline = f"At this budget there is {NO_EVIDENCE}, though it does over all budgets taken together."
    else:
        headline = f"There is {NO_EVIDENCE}."
    return finding, headline, evidence + _all_budgets(found)


def _among_compliers(found: Findings) -> tuple[str, str, str]:
    gain, units = found.complier_gains["random"], Units.of(found)
    finding = _sign(gain)
    claim = {
        "better": "targeting beats a lottery at this budget",
        "worse": "targeting did worse than a lottery at this budget",
        "no_evidence": f"there is {NO_EVIDENCE} at this budget",
    }[finding]
    headline = (
        f"Among people who follow the instrument, {claim}: the gain in {units.outcome} is "
        f"{units.per_person(gain, 'complier')}."
    )
    return finding, headline, _for_everyone(found)


def _by_bounds(found: Findings) -> tuple[str, str, str]:
    units = Units.of(found)

    def compared(versus: str, name: str) -> str:
        bounds = found.gain_bounds[versus]
        does = {"better": "beats", "worse": "does worse than", "no_evidence": "is not shown to beat"}
        return (
            f"{does[_sign(bounds)]} {name}: its gain in {units.outcome} lies between "
            f"{units.amount(bounds.lower).split()[0]} and {units.amount(bounds.upper)}"
            f"{'' if units.in_points else ' per person'} ({units.interval} {units.span(bounds.interval)})."
        )

    headline = f"Assuming only a valid instrument, this rule {compared('nobody', 'treating nobody')}"
    evidence = f"On the same footing, it {compared('random', 'a lottery')} {_for_everyone(found)}"
    return _sign(found.gain_bounds["nobody"]), headline, evidence


def _for_everyone(found: Findings) -> str:
    if not found.gains:
        return ""
    return (
        "If compliers benefit as others like them do, the gain over a lottery across everyone is "
        f"{Units.of(found).per_person(found.gains['random'])}. {_all_budgets(found)}"
    )


def _how_many(found: Findings) -> str:
    rule = found.rule
    shares = f"treats {percent(rule.share_treated)} of people"
    if rule.problem.encourages:
        shares = f"encourages {percent(rule.share_chosen)} of people, and "
        shares += f"{percent(rule.share_treated)} end up treated"
    if found.has_instrument:
        without, given = (percent(row["share_treated"]) for row in found.diagnostics.take_up.entries)
        shares += f". In the study, {without} were treated without encouragement and {given} with it"
    else:
        shares += f", against {percent(found.today['share_treated'] or 0)} in the study"
    enough = " enough" * bool(rule.problem.min_benefit)
    unspent = f" The rule leaves budget unspent, finding no one else who gains{enough}." * rule.leaves_budget
    if rule.share_chosen < 1e-9:
        return f"The rule {shares}."
    return f"The rule {shares}.{unspent} Gains are averages over everyone, chosen or not."


def _net(found: Findings) -> str:
    if not found.net_gains:
        return ""
    gain = Units.of(found).per_person(found.net_gains["nobody"])
    return f"Net of what it spends, the rule's gain over {found.doing} nobody is {gain}."


def _over_other_rules(found: Findings) -> str:
    does = {"better": "beats", "worse": "does worse than", "no_evidence": "is not shown to differ from"}
    return " ".join(
        f"The rule {does[_sign(gain)]} {name}: its gain over that is {Units.of(found).per_person(gain)}."
        for name, gain in found.comparisons.items()
    )


def _over_no_offers(found: Findings) -> str:
    if "unencouraged" not in found.gains:
        return ""
    gain = Units.of(found).per_person(found.gains["unencouraged"])
    return f"Its gain over what people would do with no offers is {gain}."


def _more_or_better(found: Findings) -> str:
    if found.lottery_gain is None:
        return ""
    units, rule = Units.of(found), found.rule
    today = found.today["share_encouraged" if rule.problem.encourages else "share_treated"] or 0.0
    change = rule.share_chosen - today
    many = "about as many" if abs(change) < 0.02 else "more" if change > 0 else "fewer"
    total = f"Its gain over the study's own mix, with {percent(today)} {found.verb.removesuffix('e')}ed, is "
    total += f"{units.per_person(found.gains['current'])}"
    if _no_choice(found):
        return f"{total}. That comes of {found.doing} {many} people, not of choosing them better."
    return (
        f"{total}. Choosing people better accounts for {units.per_person(found.gains['random'])}. "
        f"The rest, {units.per_person(found.lottery_gain)}, is what would come of {found.doing} "
        f"{many} people, by lottery in place of the study's selection."
    )


def _caveat(found: Findings) -> str:
    if not found.has_instrument:
        return (
            "There is no instrument, so all of this is wrong if anything unmeasured decides who is treated."
        )
    if not found.study.alive:
        return "The instrument is not shown to change who is treated, so little can be said of the treatment."
    return ""
