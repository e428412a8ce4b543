"""The named designs, each with the rules that it is usually asked about."""

from dataclasses import replace
from typing import Any

import numpy as np
from scipy.special import expit

from ivrules.simulation.design import Design, People
from ivrules.simulation.ranking_designs import RANKING_DESIGNS, additive, binary, normals


def _three_covariates(share: float) -> Any:
    return lambda rng, n: {
        "w1": rng.uniform(-1, 1, n),
        "w2": (rng.random(n) < share) * 1.0,
        "w3": rng.standard_normal(n),
    }


def _paper_instrument(w: People) -> np.ndarray:
    return expit(2.5 * w["w1"] + 0.5 * w["w2"] * w["w3"])


def _both_kinds(treated: float) -> tuple[dict[str, Any], ...]:
    """Binding and slack budgets; `treated` is a share that encouragement can reach."""
    return {"treat": 0.25}, {"treat": None}, {"encourage": treated}, {"encourage": None}


def _plain(name: str, about: str, treated: float = 0.35, **changes: Any) -> Design:
    parts: dict[str, Any] = {
        "effect": lambda w: 0.3 + 0.5 * w["x1"] + 0.3 * (w["x2"] > 0),
        "baseline": lambda w: w["x1"] + 0.5 * np.abs(w["x2"]) - 0.5 * w["x3"],
        "instrument": lambda w: expit(0.5 * w["x3"]),
    }
    return replace(additive(name, about, normals(5, 0.2), **parts | changes), rules=_both_kinds(treated))


_NAMED = [
    Design(
        "slides",
        _three_covariates(0.5),
        _paper_instrument,
        lambda w, z, u: 0.6 * expit(2 * z + w["w1"] - w["w2"] + 0.7 * w["w3"]) + 0.2 + 0.4 * (u - 0.5),
        lambda w, a, u: expit(a * w["w1"] + 0.2 * w["w2"] - 0.5 * w["w3"] + 4 * (u - 0.5)),
        about="from the slides of Qiu's talk on the method: strong confounding, a faint signal",
        rules=(
            {"treat": 0.25},
            {"treat": 1},
            *({"encourage": b, "counts": "encouraged_and_treated"} for b in (0.25, None)),
        ),
    ),
    Design(
        "later_talk",
        _three_covariates(0.8),
        _paper_instrument,
        lambda w, z, u: expit(
            2 * z - 1 - w["w1"] + 0.2 * w["w2"] + 0.7 * w["w3"] + 2 * w["w1"] * w["w2"] + 0.5 * u
        ),
        lambda w, a, u: expit(-0.3 * a + a * w["w2"] - w["w1"] + 0.2 * w["w2"] - 0.9 * w["w3"] + 0.3 * a * u),
        about="a reconstruction of the design in Qiu's 2021 talk",
        rules=_both_kinds(0.68),
    ),
    _plain("no_effect", "treatment does nothing", effect=lambda w: 0.0),
    _plain("same_effect", "everyone gains the same", effect=lambda w: 0.5),
    _plain(
        "strong_heterogeneity", "effects differ greatly", effect=lambda w: 0.5 + 2 * w["x1"] + (w["x2"] > 0)
    ),
    _plain("weak_10", "a first-stage F near 10 at n = 2,000", 0.395, compliance=lambda w: 0.066),
    _plain("weak_30", "a first-stage F near 30 at n = 2,000", 0.39, compliance=lambda w: 0.117),
    _plain(
        "poor_overlap",
        "a sixth of people have under a 5% chance of one arm",
        instrument=lambda w: expit(2.1 * w["x3"]),
    ),
    _plain(
        "heavy_tails",
        "log-normal noise",
        noise=lambda rng, n: np.exp(1.2 * rng.standard_normal(n)) - np.exp(0.72),
    ),
    Design(
        "application",
        normals(17, 0.3, **{f"x{j}": binary(0.05 + 0.03 * j) for j in range(1, 18)}),
        lambda w: expit(0.7 + 0.4 * w["x3"] + 0.3 * w["x9"] - 0.1 * w["x15"]),
        lambda w, z, u: 0.02 + 0.05 * u + 0.03 * w["x2"] + z * (0.45 + 0.1 * w["x12"]),
        lambda w, a, u: expit(
            3.8 - 0.8 * w["x1"] - 0.5 * w["x6"] - 0.3 * w["x14"] + 0.5 * u + a * (0.3 * w["x6"] - 0.05)
        ),
        about="shaped like the study in Qiu's slides (n = 55,272): 69% encouraged, 2.4% bad outcomes",
        rules=tuple({kind: budget} for kind in ("treat", "encourage") for budget in (0.5, 0.25, 0.1)),
    ),
]
DESIGNS = {design.name: design for design in (*_NAMED, *RANKING_DESIGNS)}
