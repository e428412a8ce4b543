"""The demo's world: job training, with offers made by lottery.

Motivation is hidden. It raises take-up, and it raises earnings most for people with more schooling, so a
comparison of trainees with others credits training with too much, and for the wrong people. It does not
change how far an offer moves anyone.
"""

from typing import Any

import numpy as np
from scipy.special import expit

from ivrules.simulation.design import Design, People

COLUMNS = {"instrument": "offered", "treatment": "trained", "outcome": "earnings"}


def _people(rng: np.random.Generator, n: int) -> People:
    school = np.round(rng.normal(12, 2.2, n)).clip(6, 18)
    return {
        "age": np.round(18 + 44 * rng.beta(1.8, 2.8, n)),
        "years_of_school": school,
        "months_unemployed": np.round(rng.gamma(2, 4.5, n)).clip(0, 48),
        "prior_earnings": np.round(rng.lognormal(9.6 + 0.06 * (school - 12), 0.4), -2),
        "has_children": (rng.random(n) < 0.45).astype(float),
        "region": rng.choice(["city", "suburbs", "coast", "countryside"], n, p=[0.4, 0.25, 0.15, 0.2]),
    }


def _treatment(w: People, z: Any, u: Any) -> Any:
    compliance = 0.5 + 0.1 * expit((w["months_unemployed"] - 9) / 4) - 0.08 * w["has_children"]
    return 0.02 + 0.36 * u + z * compliance


def _outcome(w: People, a: Any, u: Any) -> Any:
    school = w["years_of_school"] - 12
    effect = (
        900
        + 2200 * np.tanh((w["months_unemployed"] - 9) / 8)
        - 350 * school
        - 45 * (w["age"] - 35)
        + 900 * (w["region"] == "city")
    )
    untrained = 14_000 + 0.55 * w["prior_earnings"] + 400 * school - 90 * w["months_unemployed"]
    return untrained + a * effect + (u - 0.5) * 19_000 * expit(1.2 * school - 0.5)


TRAINING = Design(
    "training",
    _people,
    instrument=lambda w: 0.4 + 0.15 * (w["region"] == "city"),
    treatment=_treatment,
    outcome=_outcome,
    noise=lambda rng, n: rng.normal(0, 2500, n),
    about="job training offered by lottery, with hidden motivation",
)
