"""Which learners serve which regression."""

from collections.abc import Mapping
from typing import Any

from ivrules.errors import IVRulesError
from ivrules.learners.catalogue import BUILT_IN, Learner, Library, UsersOwn
from ivrules.learners.external import is_classifier
from ivrules.tables.read import nearest_name

DEFAULTS: dict[str, Library] = dict.fromkeys(
    ("instrument", "treatment", "outcome", "observed", "effect"), BUILT_IN
)


def libraries(learners: Any, binary_outcome: bool) -> tuple[dict[str, Library], list[str]]:
    """Each regression's library from the user's `learners`, and notes on where defaults stand in."""
    if learners is None:
        return DEFAULTS, []
    named = isinstance(learners, Mapping)
    chosen, notes = dict(DEFAULTS), []
    for regression, given in (learners if named else dict.fromkeys(DEFAULTS, learners)).items():
        if regression not in DEFAULTS:
            raise IVRulesError(
                f"learners names the regression {regression!r}.{nearest_name(str(regression), DEFAULTS)} "
                f"The regressions are {', '.join(DEFAULTS)}."
            )
        continuous = regression == "effect" or (regression == "outcome" and not binary_outcome)
        library = _library(given if isinstance(given, list | tuple) else [given])
        usable = {
            name: own
            for name, own in library.items()
            if not (continuous and isinstance(own, UsersOwn) and is_classifier(own.estimator))
        }
        if named and len(usable) < len(library):
            raise IVRulesError(
                f"The {regression} regression has a continuous target, but its learners include a classifier "
                f"({', '.join(library.keys() - usable.keys())}). Give regressors."
            )
        if not usable:
            notes.append(f"The {regression} regression needs regressors, so it uses the default learners.")
        chosen[regression] = usable or DEFAULTS[regression]
    return chosen, notes


def _library(learners: list[Any] | tuple[Any, ...]) -> Library:
    if not learners:
        raise IVRulesError("learners holds an empty list. Give at least one learner, or leave it out.")
    library: dict[str, Learner] = {}
    for learner in learners:
        if isinstance(learner, str) and learner in BUILT_IN:
            library[learner] = BUILT_IN[learner]
        elif not isinstance(learner, type) and hasattr(learner, "fit") and hasattr(learner, "predict"):
            name = type(learner).__name__
            library[f"{name} {len(library) + 1}" if name in library else name] = UsersOwn(learner)
        else:
            raise IVRulesError(
                f"learners holds {learner!r}. Give an estimator instance with fit and predict, or one of "
                f"{', '.join(map(repr, BUILT_IN))}."
            )
    return library
