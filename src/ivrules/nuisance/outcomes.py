"""Kinds of outcome. Each is one transform, on whose result every other estimate runs unchanged."""

from collections.abc import Callable

import numpy as np

from ivrules.learners.fixed_effects import explained
from ivrules.learners.inputs import Inputs
from ivrules.nuisance.regressions import Regressions, Request
from ivrules.nuisance.strata import observed_level
from ivrules.tables.records import Records

LEAST_CHANCE = 0.02  # of being observed

Transformed = tuple[np.ndarray, dict[str, int]]  # the outcome, and how many people had each estimate clipped


def stand_in_for_missing(
    records: Records, inputs: Inputs, regressions: Regressions, binary: bool
) -> Transformed | None:
    """q + observed·(Y - q)/p, with q and p fitted in each cell of (Z, A)."""
    if not np.isnan(records.outcome).any():
        return None
    observed = 1.0 - np.isnan(records.outcome)
    outcome = np.nan_to_num(records.outcome)
    mean, chance, clipped = np.zeros(len(outcome)), np.ones(len(outcome)), 0
    for z, a in ((0, 0), (0, 1), (1, 0), (1, 1)):
        cell = (records.instrument == z) & (records.treatment == a)
        if observed[cell].all():
            mean[cell] = outcome[cell].sum() / max(cell.sum(), 1)
            continue
        weight = records.weight * cell
        requests = {
            f"observed, Z={z}, A={a}": Request("observed", inputs, observed, weight, binary=True),
            f"outcome, Z={z}, A={a}": Request("outcome", inputs, outcome, weight * observed, binary),
        }
        seen, mean[cell] = (fit.held_out[0, cell] for fit in regressions.run(requests).values())
        least = max(LEAST_CHANCE, observed[cell].mean() / np.sqrt(cell.sum()))
        clipped += int((seen < least).sum())
        chance[cell] = np.maximum(seen, least)
    if records.strata is not None:  # the learners saw a mix of strata that depends on who was observed
        arms = records.instrument, records.treatment, records.instrument * records.treatment
        columns = np.vstack([inputs.features.linear, 2 * np.array(arms)], dtype=np.float32)
        mean += explained(columns, outcome - mean, records.weight * observed + 1e-9, records.groupings[0])
        mean += np.nanmean(records.outcome - mean)
        mean += observed_level(records, records.outcome - mean)
    return mean + observed * (outcome - mean) / chance, {"chance of an observed outcome": clipped}


# Applied in order. One that has nothing to do returns None.
TRANSFORMS: list[Callable[[Records, Inputs, Regressions, bool], Transformed | None]] = [stand_in_for_missing]
