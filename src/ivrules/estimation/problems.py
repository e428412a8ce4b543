"""The table of rules: what each one maximises, and what its budget counts."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass

import numpy as np

from ivrules.estimation import scores
from ivrules.estimation.scores import Nuisances
from ivrules.estimation.strength import Guard
from ivrules.tables.records import Records

Known = Mapping[str, np.ndarray]  # regressions on the covariates that a rule may use, by name
Spend = tuple[np.ndarray, np.ndarray]


def _encouragement(known: Known, guard: Guard) -> np.ndarray:
    return (
        known["encouragement"] if "encouragement" in known else known["effect"] * guard(known["compliance"])
    )


BENEFITS: dict[str, Callable[[Known, Guard], np.ndarray]] = {
    "expected": lambda known, guard: known["effect"],
    "worst_case": lambda known, guard: known["lower"],
    "minimax_regret": lambda known, guard: np.maximum(known["upper"], 0) + np.minimum(known["lower"], 0),
    "compliers": lambda known, guard: _encouragement(known, guard) * np.sign(guard(known["compliance"])),
    "encouragement": _encouragement,
}

NEEDS = {  # the regressions that a criterion or a way to count may read
    "expected": {"effect"},
    "worst_case": {"lower"},
    "minimax_regret": {"lower", "upper"},
    "compliers": {"effect", "compliance", "encouragement"},
    "encouragement": {"effect", "compliance", "encouragement"},
    "treated": {"compliance"},
    "encouraged": set(),
    "encouraged_and_treated": {"uptake"},
}


@dataclass(frozen=True)
class Counting:
    """The cost c of choosing someone, and the scores (C, S) of that cost and of what is spent anyway."""

    cost: Callable[[Known, Guard], np.ndarray | float]
    scores: Callable[[Records, Nuisances], Spend]


COUNTS = {
    "treated": Counting(
        lambda known, guard: guard(known["compliance"]),
        lambda records, nuisances: (
            scores.compliance_score(records, nuisances),
            scores.uptake_score(records, nuisances, 0),
        ),
    ),
    "encouraged": Counting(
        lambda known, guard: 1.0,
        lambda records, _: (np.ones_like(records.weight), np.zeros_like(records.weight)),
    ),
    "encouraged_and_treated": Counting(
        lambda known, guard: known["uptake"].clip(guard.floor, 1),
        lambda records, nuisances: (
            scores.uptake_score(records, nuisances, 1),
            np.zeros_like(records.weight),
        ),
    ),
}


@dataclass(frozen=True)
class Problem:
    """A treatment rule pays for everyone that it chooses, which is the row "encouraged" of COUNTS."""

    criterion: str
    counts: str = "encouraged"

    @property
    def encourages(self) -> bool:
        return self.criterion == "encouragement"

    @property
    def needs(self) -> set[str]:
        return NEEDS[self.criterion] | NEEDS[self.counts]

    @property
    def cautious(self) -> bool:
        """Whether the rule ranks by bounds, and so needs only a valid instrument."""
        return "lower" in self.needs

    def benefit_and_cost(self, known: Known, guard: Guard, price: np.ndarray | float) -> Spend:
        benefit = BENEFITS[self.criterion](known, guard).astype(float, copy=False)
        return benefit, np.ones(len(benefit)) * COUNTS[self.counts].cost(known, guard) * price

    def spend_scores(self, records: Records, nuisances: Nuisances, price: np.ndarray | float) -> Spend:
        cost, anyway = COUNTS[self.counts].scores(records, nuisances)
        return cost * price, anyway * price
