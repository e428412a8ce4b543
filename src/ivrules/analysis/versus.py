"""What `versus` may be."""

from collections.abc import Callable
from numbers import Real
from typing import Any

import numpy as np

from ivrules.analysis.learning import learn
from ivrules.analysis.origin import AnyRule, Origin
from ivrules.analysis.outside import as_rule, column_chance, function_chance, saved_chance
from ivrules.errors import IVRulesError
from ivrules.inference.decisions import Decisions
from ivrules.inference.references import REFERENCES, Reference, same_for_all
from ivrules.scores.problem import Problem

Versus = str | float | AnyRule | Callable[[Any], Any]
UNRESTRICTED = "unrestricted"  # the same rule without its own max_depth and decide_on


def reference(own: Origin, versus: Versus) -> tuple[Reference, str]:
    """And its name, for a title."""
    study = own.study
    if isinstance(versus, str) and versus in REFERENCES:
        if REFERENCES[versus].needs_instrument:
            study.need_instrument(f"The reference {versus!r}")
        return REFERENCES[versus], versus
    found = _unnamed(own, versus)
    return found, found.words


def _unnamed(own: Origin, versus: Versus) -> Reference:
    study = own.study
    if (rule := as_rule(versus)) is not None:
        return _other_rule(own, rule)
    if isinstance(versus, str) and versus == UNRESTRICTED and own.learned is not None:
        return _rival(learn(study, own.problem)[1], "the unrestricted rule")
    if isinstance(versus, str) and versus in study.sample.roles.covariates:
        return _fixed(column_chance(study, "versus", versus), f"choosing by {versus}")
    if isinstance(versus, Real) and 0 <= float(versus) <= 1:
        return same_for_all(float(versus), f"a chance of {float(versus):g} for all")
    if not callable(versus):
        raise IVRulesError(
            f"versus is {versus!r:.60}. Give one of {', '.join(map(repr, REFERENCES))}, a probability, "
            "another rule, a covariate of decisions, or a function from a frame of covariates to "
            "probabilities. For the study's own mix, use 'current': the observed treatment itself is not a "
            "valid reference."
        )
    found = function_chance(study, "versus", versus)
    if isinstance(found, AnyRule):
        return _other_rule(own, found)
    if own.learned is not None and np.ptp(found):  # it may hand back predictions that were made earlier
        for origin in (own, learn(study, own.problem)[1]) if own.restricted else (own,):
            if origin.gives(found):
                return _rival(origin, "your rule")
    return _fixed(found, "your rule")


def _fixed(chance: np.ndarray, words: str) -> Reference:
    return Reference(lambda setting: Decisions(chance[setting.split.rows]), words)


def _rival(other: Origin, words: str) -> Reference:
    return Reference(lambda setting: other.decisions(setting.number), words)


def _other_rule(own: Origin, rule: AnyRule) -> Reference:
    if (other := rule.origin_in(own.study)) is not None:
        _refuse_other_kind(own.problem, other.problem)
        if other.study.fitted is not own.study.fitted:
            raise IVRulesError(
                "These two rules describe different people: a cautious rule covers those among whom hardly "
                "anyone complies, and other treatment rules leave them out. Leave those people out of the "
                "data, and fit again."
            )
        return _rival(other, other.name)
    if (policy := rule.portable()) is None:
        raise IVRulesError(
            "versus is a rule that another study evaluated. Give the column or the function itself."
        )
    _refuse_other_kind(own.problem, policy.problem)
    return _fixed(saved_chance(own.study, policy)[0], "the saved rule")


def _refuse_other_kind(own: Problem, other: Problem) -> None:
    if own.encourages != other.encourages:
        raise IVRulesError(
            "One rule gives the treatment and the other gives offers, so their decisions can't be "
            "compared. Ask each for its gain over 'unencouraged', which is the same baseline for both."
        )
