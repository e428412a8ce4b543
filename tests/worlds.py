"""Data with known truths, written without the package's own simulation code."""

from itertools import product

import numpy as np
import pandas as pd

import ivrules

# share, g, uptake without and with encouragement, base, effect
GROUPS = np.array(
    [
        [0.30, 0.5, 0.1, 0.9, 0.3, 0.2],
        [0.25, 0.4, 0.2, 0.5, 0.2, 0.5],
        [0.25, 0.6, 0.1, 0.6, 0.4, 0.4],
        [0.20, 0.5, 0.3, 0.7, 0.6, -0.2],
    ]
)
CELLS = np.array(list(product(range(4), (0, 1), (0, 1), (0, 1))))  # group, z, a, y


def cell_probabilities():
    def chance(p, value):
        return np.where(value, p, 1 - p)

    group, z, a, y = CELLS.T
    share, g, without, given, base, effect = GROUPS[group].T
    return share * chance(g, z) * chance(np.where(z, given, without), a) * chance(base + a * effect, y)


def four_groups(n=100_000):
    rows = np.repeat(CELLS, np.round(n * cell_probabilities()).astype(int), axis=0)
    return pd.DataFrame(rows, columns=["group", "z", "a", "y"]).assign(
        group=lambda f: "g" + f.group.astype(str)
    )


def world(n, seed=0, effect=lambda w: 0.5 + 1.5 * w.x1, without=0.2, compliance=lambda w: 0.6, noise=1.0):
    """A hidden factor raises take-up and the outcome; x2 raises the outcome and the chance of an offer."""
    rng = np.random.default_rng(seed)
    w = pd.DataFrame(rng.standard_normal((n, 3)), columns=["x1", "x2", "x3"])
    w["site"] = rng.choice(["north", "south", "east"], n)
    hidden = rng.choice([-1, 1], n)
    w["g"] = 1 / (1 + np.exp(-0.6 * w.x2))
    w["z"] = (rng.random(n) < w.g) * 1
    w["effect"], w["compliance"] = effect(w), compliance(w)
    w["without"] = without(w) if callable(without) else without
    swing = 0.1 * hidden * (w.without > 0)
    w["a"] = (rng.random(n) < w.without + swing + w.z * w.compliance) * 1
    w["y"] = w.x2 + 0.7 * hidden + w.a * w.effect + noise * rng.standard_normal(n)
    return w


def fit(data, **options):
    roles = {"outcome": "y", "treatment": "a", "instrument": "z", "covariates": ["x1", "x2", "x3", "site"]}
    return ivrules.fit(data, **roles | {"repeats": 1, "n_jobs": 1} | options)


def near(estimate, truth, errors=3.0):
    return abs(estimate.estimate - truth) <= errors * estimate.std_error


def numbers(estimate):
    return [estimate.estimate, estimate.std_error]


def sites(count, size, seed=0, odds=1.0, level=1.5, fixed=False):
    """Sites whose chance of an offer rises with their outcome's level. The effect is 0.2 for everyone."""
    rng, n = np.random.default_rng(seed), count * size
    code, shock = np.arange(n) // size, rng.standard_normal(count)
    w = pd.DataFrame({"x1": rng.standard_normal(n), "code": code, "site": np.char.add("s", code.astype(str))})
    luck = pd.Series(rng.random(n))
    luck = (luck.groupby(code).rank() - 0.5) / size if fixed else luck
    w["z"] = 1 * (luck < (1 / (1 + np.exp(-odds * shock))).clip(0.15, 0.85)[code])
    return respond(w, level * shock[code] + 0.5 * w.x1, seed=seed)


def respond(w, baseline, effect=0.2, compliance=0.6, seed=0):
    """Take-up and the outcome, both raised by a hidden factor."""
    rng = np.random.default_rng([seed, 1])
    hidden = rng.integers(0, 2, len(w))
    a = 1 * (rng.random(len(w)) < 0.05 + 0.2 * hidden + w.z * compliance)
    return w.assign(a=a, y=baseline + a * effect + hidden + rng.standard_normal(len(w)))
