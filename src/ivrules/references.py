"""What `versus` may be."""

from collections.abc import Callable
from numbers import Real
from typing import Any

import numpy as np

from ivrules.errors import IVRulesError
from ivrules.estimation.gain import Reference

Versus = str | float | Callable[[Any], Any]
NAMED = ("random", "nobody", "everyone", "current")


def reference(versus: Versus, rows: int, covariates: Callable[[], Any]) -> tuple[Reference, str]:
    """The reference in the form that estimation takes, and a name for it."""
    if isinstance(versus, str) and versus in NAMED:
        fixed = {"nobody": 0.0, "everyone": 1.0}.get(versus)
        return versus if fixed is None else np.full(rows, fixed), versus
    if isinstance(versus, Real) and 0 <= float(versus) <= 1:
        return np.full(rows, float(versus)), f"a chance of {float(versus):g} for all"
    if not callable(versus):
        raise IVRulesError(
            f"versus is {versus!r:.60}. Give one of {', '.join(map(repr, NAMED))}, a probability, or a "
            "function from a frame of covariates to probabilities. For the study's own mix, use 'current': "
            "the observed treatment itself is not a valid reference."
        )
    people = covariates()
    try:
        chance = np.asarray(versus(people), dtype=float)
    except Exception as error:
        raise IVRulesError(
            f"The versus function failed: {error!r:.200}. It gets a {type(people).__module__.split('.')[0]} "
            f"frame of the covariates only ({', '.join(people.columns):.200}), and must return a "
            "probability for each row."
        ) from error
    if chance.shape not in ((), (rows,), (rows, 1)):
        raise IVRulesError(
            f"The versus function returned shape {chance.shape} for {rows:,} people. Return one value each."
        )
    chance = np.broadcast_to(chance.ravel(), rows)
    if len(bad := chance[~((chance >= 0) & (chance <= 1))]):
        raise IVRulesError(
            f"The versus function returned {bad[0]:g} for {len(bad):,} people. Return values from 0 to 1."
        )
    return chance, "your rule"
