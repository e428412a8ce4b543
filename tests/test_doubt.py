"""Bounds, cautious rules, compliers and tipping points."""

from itertools import product

import numpy as np
import pandas as pd
import pytest
from scipy.optimize import linprog
from worlds import fit, near, world

from ivrules.scores.bounds import lower_terms, upper_terms

TYPES = list(product((0, 1), repeat=4))  # A(0), A(1), Y(0), Y(1)
SEEN = np.array(
    [[t[z] == a and t[2 + a] == y for t in TYPES] for y, a, z in product((0, 1), repeat=3)], float
)
EFFECT = np.array([t[3] - t[2] for t in TYPES])


@pytest.mark.parametrize("seed", range(200))
def test_closed_form_bounds_match_the_linear_programme(seed):
    law = SEEN @ np.random.default_rng(seed).dirichlet(np.full(16, [0.1, 1][seed % 2]))
    lower, upper = (sign * linprog(sign * EFFECT, A_eq=SEEN, b_eq=law).fun for sign in (1, -1))
    assert lower_terms(law.reshape(2, 2, 2)).max() == pytest.approx(lower, abs=1e-6)
    assert upper_terms(law.reshape(2, 2, 2)).min() == pytest.approx(upper, abs=1e-6)


def test_balke_and_pearls_vitamin_a_example():
    counts = {
        (0, 0, 0): 74,
        (0, 0, 1): 11_514,
        (1, 0, 0): 34,
        (1, 0, 1): 2_385,
        (1, 1, 0): 12,
        (1, 1, 1): 9_663,
    }
    data = pd.DataFrame(np.repeat(list(counts), list(counts.values()), axis=0), columns=["z", "a", "y"])
    bounds = fit(data, covariates=[]).effect_bounds()
    assert (bounds.lower, bounds.upper) == pytest.approx((-0.1946, 0.0054), abs=1e-4)
    assert bounds.interval[0] < bounds.lower < bounds.upper < bounds.interval[1]
    flipped = fit(data, covariates=[], higher_is_better=False).effect_bounds()
    assert (flipped.lower, flipped.upper) == pytest.approx((-0.1946, 0.0054), abs=1e-4)


def two_groups(n=12_000):
    """In "sure", most comply and all gain. In "trap", the few compliers gain and the rest are harmed."""
    rng = np.random.default_rng(0)
    sure, z = rng.random(n) < 0.4, rng.random(n) < 0.5
    complier = rng.random(n) < np.where(sure, 0.9, 0.3)
    effect = np.where(sure, 0.4, np.where(complier, 0.6, -0.6))
    y = rng.random(n) < np.where(effect > 0, 0.2, 0.8) + (z & complier) * effect
    return pd.DataFrame(
        {"group": np.where(sure, "sure", "trap"), "z": z, "a": z & complier, "y": y, "effect": effect}
    )


def test_the_cautious_rule_treats_only_the_sure_group_where_the_ordinary_rule_does_harm():
    data = two_groups()
    study, groups = fit(data, covariates=["group"]), pd.DataFrame({"group": ["sure", "trap"]})
    ordinary, cautious = study.treatment_rule(0.5), study.treatment_rule(0.5, criterion="worst_case")
    assert list(cautious.predict(groups)) == [1, 0]
    assert list(study.treatment_rule(criterion="minimax_regret").predict(groups)) == [1, 0]
    assert cautious.gain_bounds("nobody").interval[0] > 0
    assert (ordinary.predict(data) * data.effect).mean() < 0 < ordinary.gain("nobody").lower_bound
    for rule, (versus, reference) in product(
        (ordinary, cautious), {"nobody": 0, "everyone": 1, "random": None}.items()
    ):
        chosen, (low, high) = rule.predict(data), rule.gain_bounds(versus).interval
        assert (
            low < ((chosen - (chosen.mean() if reference is None else reference)) * data.effect).mean() < high
        )
    # By hand: the sure group's effect lies in [0.34, 0.44], the trap's in [-0.38, 0.32].
    effect, gain = study.effect_bounds(), cautious.gain_bounds("random")
    assert (effect.lower, effect.upper) == pytest.approx(
        (0.4 * 0.34 - 0.6 * 0.38, 0.4 * 0.44 + 0.6 * 0.32), abs=0.025
    )
    assert (gain.lower, gain.upper) == pytest.approx((0.24 * (0.34 - 0.32), 0.24 * (0.44 + 0.38)), abs=0.015)


def test_bounds_scale_with_an_outcome_of_known_range():
    data = two_groups(4000)
    data["score"] = 10 + 40 * data.y + np.random.default_rng(1).normal(0, 1e-3, 4000).clip(-0.004, 0.004)
    binary = fit(data, covariates=["group"]).effect_bounds()
    ranged = fit(data, covariates=["group"], outcome="score", outcome_range=(9.99, 50.01)).effect_bounds()
    assert (ranged.lower, ranged.upper) == pytest.approx((40 * binary.lower, 40 * binary.upper), abs=0.1)


def test_the_rule_for_compliers_and_its_gain_among_them():
    data = two_groups()
    rule = fit(data, covariates=["group"]).treatment_rule(0.3, criterion="compliers")
    assert rule.predict(pd.DataFrame({"group": ["sure", "trap"]})) == pytest.approx([0.75, 0], abs=0.02)
    assert near(rule.complier_gain("nobody"), 0.3 * 0.9 * 0.4 / (0.4 * 0.9 + 0.6 * 0.3))


def test_tipping_points_recover_a_planted_direct_effect():
    data = world(20_000, effect=lambda w: 0.0)
    rule = fit(data.assign(y=data.y + 0.4 * data.z)).treatment_rule(0.5)
    point = rule.tipping_points("nobody").direct_effect
    assert point.erases_gain == pytest.approx(0.4, abs=0.07)
    assert 0.2 < point.erases_lower_bound < point.erases_gain
    assert point.adjusted(np.array([0.0]))[1] == pytest.approx(rule.gain("nobody").lower_bound)
    assert point.adjusted(np.array([point.erases_lower_bound]))[1] == pytest.approx(0, abs=1e-9)
    lower = fit(data.assign(y=data.y - 0.4 * data.z), higher_is_better=False).treatment_rule(0.5)
    assert lower.tipping_points("nobody").direct_effect.erases_gain == pytest.approx(-0.4, abs=0.07)


def test_tipping_points_recover_a_planted_violation_that_flatters_the_rule():
    data = world(20_000, effect=lambda w: 1.0)
    data = data.assign(y=data.y + 0.3 * data.z * np.sign(data.x1), half=data.x1 > 0)
    points = fit(data, covariates=["half", "x2"]).treatment_rule(0.5).tipping_points()
    assert points.worst_direct_effect.erases_gain == pytest.approx(0.3, abs=0.06)
    assert abs(points.direct_effect.erases_gain) > 3


def test_tipping_points_recover_a_planted_gap():
    """Compliers gain 1 and the others lose 1, so treating at random gains nothing."""
    rng = np.random.default_rng(0)
    z, complier = rng.random((2, 20_000)) < 0.5
    data = pd.DataFrame({"z": z, "a": z & complier, "y": (z & complier) + rng.standard_normal(20_000)})
    points = fit(data, covariates=[]).treatment_rule(0.5).tipping_points("nobody")
    assert points.complier_gap.erases_gain == pytest.approx(2, abs=0.2)
