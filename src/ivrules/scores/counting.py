"""The ways in which a limit can count: each is a column of costs, as predicted and as scored."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass

import numpy as np

from ivrules.nuisance.fits import Nuisances
from ivrules.nuisance.strength import ComplianceFloor
from ivrules.scores.doubly_robust import compliance_score, uptake_score
from ivrules.tables.records import Records

Predictions = Mapping[str, np.ndarray]  # of the regressions by which rules rank people, by name
Score = Callable[[Records, Nuisances], np.ndarray | float]


@dataclass(frozen=True, kw_only=True)
class Counting:
    who: str  # completes "the share ..."
    needs: frozenset[str] = frozenset()  # the regressions that `predicted` reads
    predicted: Callable[[Predictions, ComplianceFloor], np.ndarray | float]  # c, the cost of choosing someone
    scored: Score  # C
    anyway: Score | None = None  # S, what is spent on someone who isn't chosen

    @property
    def exact(self) -> bool:
        """Whether the cost is known, and not estimated."""
        return not self.needs


CHOSEN = "encouraged"  # a treatment rule counts in this way too: it pays for everyone that it chooses
ENDS_UP_TREATED = "treated"
COUNTS = {
    ENDS_UP_TREATED: Counting(
        who="treated",
        needs=frozenset({"compliance"}),
        predicted=lambda predictions, floor: floor(predictions["compliance"]),
        scored=compliance_score,
        anyway=lambda records, nuisances: uptake_score(records, nuisances, 0),
    ),
    CHOSEN: Counting(who="encouraged", predicted=lambda *_: 1.0, scored=lambda *_: 1.0),
    "encouraged_and_treated": Counting(
        who="both encouraged and treated",
        needs=frozenset({"uptake"}),
        predicted=lambda predictions, floor: predictions["uptake"].clip(floor.size, 1),
        scored=lambda records, nuisances: uptake_score(records, nuisances, 1),
    ),
}
