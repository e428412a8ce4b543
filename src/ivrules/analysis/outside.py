"""Rules that come from outside a study: saved ones, columns and functions."""

import warnings
from collections.abc import Callable
from typing import Any

import numpy as np
import polars as pl

from ivrules.analysis.effects import Effects
from ivrules.analysis.origin import CONSULTED, AnyRule
from ivrules.errors import IVRulesError, IVRulesWarning
from ivrules.policy.newcomers import Newcomers
from ivrules.policy.policy import Policy
from ivrules.policy.provenance import was_learned_on
from ivrules.tables.decisions import decisions
from ivrules.tables.read import read_table

LEARNED_HERE = (
    "The rule was learned from these data, or from many of the same people, so its gain here would be "
    "flattered by their luck. Judge it on people whom it has not seen. For its gain on its own data, ask the "
    "study that learned it; and to compare two such rules, learn both from one study."
)


def as_rule(given: Any) -> AnyRule | None:
    """A rule's own `predict` stands for it."""
    if getattr(given, "__name__", None) == "predict":
        given = getattr(given, "__self__", None)
    return given if isinstance(given, AnyRule) else None


def saved_chance(
    study: Effects, policy: Policy, allow_unfamiliar: Any = None
) -> tuple[np.ndarray, list[str]]:
    """(people, options), unless the rule was learned from them; and the warnings that were given."""
    sample = study.sample
    if absent := [each.name for each in policy.used.values() if each.name not in sample.roles.covariates]:
        raise IVRulesError(
            f"The rule reads {', '.join(map(repr, absent))}, which this study doesn't have as a covariate. "
            "Fit again with all of the rule's covariates among the study's."
        )
    newcomers = Newcomers(policy, allow_unfamiliar=allow_unfamiliar, missing_values=[])
    people = read_table(sample.people, **newcomers.reading)
    menu = newcomers.menu(people)
    newcomers.check(listing=True)
    _refuse_own_data(study, policy, people)
    found = newcomers.warnings()
    if not policy.learned_on:
        found.append(
            "This rule's file is from before version 0.3.0, and doesn't record whom it was learned from. Its "
            "gain here holds only if none of these people were among them."
        )
    for message in found:
        warnings.warn(message, IVRulesWarning, stacklevel=4)
    return policy.prices.decide(menu), found


def _refuse_own_data(study: Effects, policy: Policy, people: pl.DataFrame) -> None:
    if was_learned_on(policy, study.sample, people):
        raise IVRulesError(LEARNED_HERE)


def column_chance(study: Effects, option: str, name: str) -> np.ndarray:
    return decisions(study.covariate(option, name), study.sample.people[name])[:, None]


def function_chance(study: Effects, option: str, function: Callable[[Any], Any]) -> np.ndarray | AnyRule:
    """Or the learned rule that the function merely passes on."""
    consulted: dict[AnyRule, pl.DataFrame] = {}
    token = CONSULTED.set(consulted)
    try:
        chance = _called(study, option, function)
    finally:
        CONSULTED.reset(token)
    for rule, people in consulted.items():
        if (origin := rule.origin_in(study)) is None:
            if (policy := rule.portable()) is not None:
                _refuse_own_data(study, policy, people)
        elif origin.gives(chance):
            return rule
        else:
            raise IVRulesError(
                f"The {option} function asks a rule that this study learned, so its gain here would be "
                "flattered by these people's luck. Give the rule itself, or judge it on other people."
            )
    return chance


def _called(study: Effects, option: str, function: Callable[[Any], Any]) -> np.ndarray:
    people, rows = study.covariate_frame(), len(study.sample.order)
    library = type(people).__module__.split(".")[0]
    try:
        chance = np.asarray(function(people), dtype=float)
    except Exception as error:
        raise IVRulesError(
            f"The {option} function failed: {error!r:.200}. It gets a {library} "
            f"frame of the covariates only ({', '.join(people.columns):.200}), and must return a "
            "probability for each row."
        ) from error
    if chance.shape not in ((), (rows,), (rows, 1)):
        raise IVRulesError(
            f"The {option} function returned shape {chance.shape} for {rows:,} people. Return one value each."
        )
    chance = np.broadcast_to(chance.ravel(), rows)
    if len(bad := chance[~((chance >= 0) & (chance <= 1))]):
        raise IVRulesError(
            f"The {option} function returned {bad[0]:g} for {len(bad):,} people. Return values from 0 to 1."
        )
    return chance[:, None]
