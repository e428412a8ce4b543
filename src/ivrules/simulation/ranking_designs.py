"""Varied designs for judging whom a rule picks. A hidden factor confounds every one of them."""

from collections.abc import Callable
from typing import Any

import numpy as np
from scipy.special import expit, ndtr

from ivrules.simulation.design import Design, Draw, People


def normal_noise(rng: np.random.Generator, n: int) -> np.ndarray:
    return rng.standard_normal(n)


def normals(count: int, correlation: float = 0.0, **shapes: Callable[[np.ndarray], Any]) -> Draw:
    """Covariates x1, x2, ... with neighbours correlated; `shapes` transforms some of them by name."""

    def draw(rng: np.random.Generator, n: int) -> People:
        values = rng.standard_normal((count, n))
        for j in range(1, count):
            values[j] = correlation * values[j - 1] + np.sqrt(1 - correlation**2) * values[j]
        return {f"x{j}": shapes.get(f"x{j}", np.asarray)(row) for j, row in enumerate(values, 1)}

    return draw


def binary(share: float) -> Callable[[np.ndarray], np.ndarray]:
    return lambda x: (ndtr(x) < share).astype(float)


def _levels(count: int) -> Callable[[np.ndarray], np.ndarray]:
    names = np.array([f"s{level:02d}" for level in range(count)])
    return lambda x: names[np.minimum((ndtr(x) ** 1.5 * count).astype(int), count - 1)]


def _level_effect(names: np.ndarray, seed: int) -> np.ndarray:
    table = np.random.default_rng(seed).standard_normal(100)
    return table[np.char.lstrip(names, "s").astype(int)]


def additive(
    name: str,
    about: str,
    people: Draw,
    effect: Callable[[People], Any],
    baseline: Callable[[People], Any],
    compliance: Callable[[People], Any] = lambda w: 0.5,
    instrument: Callable[[People], Any] = lambda w: 0.5,
    noise: Draw = normal_noise,
) -> Design:
    """A continuous outcome. The hidden factor raises both take-up and the outcome."""
    return Design(
        name,
        people,
        instrument,
        treatment=lambda w, z, u: (1 - compliance(w)) * (0.1 + 0.6 * u) + z * compliance(w),
        outcome=lambda w, a, u: baseline(w) + a * effect(w) + 1.5 * (u - 0.5),
        noise=noise,
        about=about,
    )


def logistic(
    name: str,
    about: str,
    people: Draw,
    effect: Callable[[People], Any],
    baseline: Callable[[People], Any],
    compliance: Callable[[People], Any] = lambda w: 0.6,
    instrument: Callable[[People], Any] = lambda w: 0.5,
) -> Design:
    """The same with a binary outcome, whose log odds are what `additive` takes as the mean."""
    base = additive(name, about, people, effect, baseline, compliance, instrument)
    return Design(
        name, people, instrument, base.treatment, lambda w, a, u: expit(base.outcome(w, a, u)), about=about
    )


RANKING_DESIGNS = [
    additive(
        "linear",
        "a linear effect of 3 among 10 normal covariates",
        normals(10),
        effect=lambda w: 0.3 + 0.5 * w["x1"] - 0.35 * w["x2"] + 0.2 * w["x3"],
        baseline=lambda w: w["x1"] + 0.5 * w["x4"] - 0.5 * w["x5"],
        instrument=lambda w: expit(0.5 * w["x4"]),
    ),
    additive(
        "smooth",
        "a curved effect of 2 among 5 covariates; compliance varies",
        normals(5, 0.3),
        effect=lambda w: 0.2 + 0.9 * np.sin(1.5 * w["x1"]) + 0.4 * (w["x3"] ** 2 - 1),
        baseline=lambda w: np.abs(w["x2"]) + 0.7 * w["x1"],
        compliance=lambda w: 0.25 + 0.5 * expit(1.5 * w["x2"]),
    ),
    additive(
        "step",
        "an effect with two jumps, among 20 correlated covariates",
        normals(20, 0.5),
        effect=lambda w: -0.2 + 1.0 * (w["x3"] > 0.5) + 0.8 * (w["x3"] > -0.3) * (w["x11"] < 0),
        baseline=lambda w: 0.8 * w["x1"] + (w["x7"] > 0) + 0.3 * w["x2"] * w["x9"],
        instrument=lambda w: expit(0.6 * w["x1"] - 0.3),
    ),
    additive(
        "product",
        "an effect that is mostly a product of 2 among 12 covariates",
        normals(12, 0.2, x6=binary(0.4)),
        effect=lambda w: 0.2 + 0.7 * w["x2"] * w["x5"] + 0.4 * w["x6"],
        baseline=lambda w: w["x1"] - 0.5 * w["x2"] + 0.5 * np.tanh(2 * w["x8"]),
        compliance=lambda w: 0.4 + 0.25 * w["x6"],
    ),
    additive(
        "wide",
        "an effect of 3 among 100 correlated covariates",
        normals(100, 0.5),
        effect=lambda w: 0.2 + 0.5 * w["x10"] + 0.6 * np.maximum(w["x40"], 0) - 0.3 * w["x75"],
        baseline=lambda w: sum(w[f"x{j}"] / j for j in range(1, 21)),
        instrument=lambda w: expit(0.4 * w["x1"] - 0.4 * w["x20"]),
    ),
    additive(
        "sites",
        "an effect that varies over 30 sites and with a skewed income; 8 covariates",
        normals(8, 0.3, x1=np.exp, x2=binary(0.3), x4=_levels(30), x7=np.exp, x8=_levels(6)),
        effect=lambda w: 0.3 - 0.5 * np.log(w["x1"]) + 0.45 * _level_effect(w["x4"], 1),
        baseline=lambda w: np.sqrt(w["x1"]) + 0.5 * _level_effect(w["x4"], 2) + w["x3"],
        compliance=lambda w: 0.55 - 0.2 * w["x2"],
        noise=lambda rng, n: rng.standard_t(4, n) / np.sqrt(2),
    ),
    logistic(
        "binary",
        "a binary outcome; 15 covariates, 4 of them binary",
        normals(15, 0.3, x1=binary(0.5), x2=binary(0.2), x9=binary(0.7), x10=binary(0.5)),
        effect=lambda w: 0.1 + 0.8 * w["x4"] + 0.9 * w["x1"] - 0.5 * np.abs(w["x7"]),
        baseline=lambda w: -0.3 + 0.6 * w["x3"] - 0.5 * w["x2"] + 0.4 * w["x12"],
        compliance=lambda w: 0.35 + 0.4 * expit(w["x5"]),
    ),
    logistic(
        "rare",
        "an outcome that 5% lack; 17 binary covariates",
        normals(17, 0.4, **{f"x{j}": binary(0.1 + 0.03 * j) for j in range(1, 18)}),
        effect=lambda w: -0.3 + 1.2 * w["x5"] + 0.7 * w["x12"],
        baseline=lambda w: 3.6 - 0.9 * w["x5"] - 0.6 * w["x2"] - 0.5 * w["x15"],
        instrument=lambda w: expit(0.6 + 0.4 * w["x9"]),
    ),
    additive(
        "dense",
        "small effects of 12 among 30 covariates",
        normals(30, 0.3),
        effect=lambda w: 0.2 + sum((-1) ** (j // 4) * 0.17 * w[f"x{j}"] for j in range(2, 26, 2)),
        baseline=lambda w: sum(0.3 * w[f"x{j}"] for j in range(1, 11)),
        compliance=lambda w: 0.3 + 0.4 * expit(w["x30"]),
    ),
    additive(
        "peak",
        "an effect that peaks in the middle of 2 among 6 uniform covariates",
        normals(6, **{f"x{j}": ndtr for j in range(1, 7)}),
        effect=lambda w: -0.3 + 2.2 * np.exp(-((w["x1"] - 0.4) ** 2 + (w["x2"] - 0.6) ** 2) / 0.12),
        baseline=lambda w: 2 * np.sin(np.pi * w["x3"] * w["x4"]) + w["x5"],
        instrument=lambda w: 0.25 + 0.5 * w["x3"],
    ),
    additive(
        "subgroup",
        "one subgroup, defined by 3 among 25 covariates, benefits",
        normals(25, 0.2, x2=binary(0.6), x8=np.exp, x14=lambda x: np.round(12 + 2 * x)),
        effect=lambda w: -0.1 + 1.5 * w["x2"] * (w["x8"] < 1.6) * (w["x14"] >= 12),
        baseline=lambda w: 0.2 * w["x14"] + np.log1p(w["x8"]) - 0.6 * w["x20"],
        compliance=lambda w: 0.3 + 0.3 * (w["x5"] > -0.5),
    ),
    logistic(
        "skewed",
        "a binary outcome; a product and a skewed term among 40 covariates",
        normals(40, 0.4, x3=np.exp, x4=np.exp, x10=binary(0.5), x25=_levels(12)),
        effect=lambda w: -0.4 + 1.2 * w["x10"] * w["x17"] + 0.9 * np.log1p(w["x3"]),
        baseline=lambda w: -0.8 + 0.5 * w["x1"] + 0.3 * _level_effect(w["x25"], 3),
        instrument=lambda w: expit(0.5 * w["x1"]),
    ),
]
