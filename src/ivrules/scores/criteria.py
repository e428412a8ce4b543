"""What a rule can maximise."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from ivrules.nuisance.strength import ComplianceFloor
from ivrules.scores.counting import Predictions

ENCOURAGEMENT = "encouragement"
_OFFER = frozenset({"effect", "compliance", "encouragement"})


@dataclass(frozen=True)
class Criterion:
    needs: frozenset[str]  # the regressions that `benefit` may read
    benefit: Callable[[Predictions, ComplianceFloor], np.ndarray]


def _offer(predictions: Predictions, floor: ComplianceFloor) -> np.ndarray:
    """ΔY. Given all covariates it is a product, and given fewer it has a regression of its own."""
    if "encouragement" in predictions:
        return predictions["encouragement"]
    return predictions["effect"] * floor(predictions["compliance"])


CRITERIA = {
    "expected": Criterion(frozenset({"effect"}), lambda p, _: p["effect"]),
    "worst_case": Criterion(frozenset({"lower"}), lambda p, _: p["lower"]),
    "minimax_regret": Criterion(
        frozenset({"lower", "upper"}), lambda p, _: np.maximum(p["upper"], 0) + np.minimum(p["lower"], 0)
    ),
    "compliers": Criterion(_OFFER, lambda p, floor: _offer(p, floor) * np.sign(floor(p["compliance"]))),
    ENCOURAGEMENT: Criterion(_OFFER, _offer),
}
