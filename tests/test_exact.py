"""Four groups whose answers are known exactly, and linear programmes that recompute them."""

import numpy as np
import pytest
from scipy.optimize import linprog
from worlds import CELLS, GROUPS, cell_probabilities, fit, four_groups

from ivrules.estimation import scores, violations
from ivrules.estimation.allocation import Ranking
from ivrules.estimation.gain import gain, outcome_value
from ivrules.estimation.problems import Problem
from ivrules.estimation.scores import Nuisances
from ivrules.estimation.split import Split
from ivrules.estimation.strength import Guard
from ivrules.learners.super_learner import Regression
from ivrules.learners.task import Folds
from ivrules.tables.records import Records

REFERENCES = ("nobody", "everyone", "random", "current")
# (counts, budget): the rule, its threshold, and (gain, SD of the influence function) by reference
TABLE = {
    (None, 0.3): (
        [0, 1, 0.2, 0],
        0.4,
        [(0.145, 1.45246), (-0.1, 1.50295), (0.0715, 1.08381), (0.055, 1.19920)],
    ),
    (None, 1): ([1, 1, 1, 0], 0, [(0.285, 1.85372), (0.04, 1.09836), (0.089, 0.96045), (0.195, 1.31464)]),
    ("treated", 0.4): (
        [0.1458, 1, 1, 0],
        0.2,
        [(0.0945, 0.68515), (-0.025, 0.65380), (0.040495, 0.45086), (0.0335, 0.46013)],
    ),
    ("treated", 1): (
        [1, 1, 1, 0],
        0,
        [(0.1355, 0.88173), (0.016, 0.44693), (0.034385, 0.42378), (0.0745, 0.50324)],
    ),
    ("encouraged", 0.4): (
        [0.5, 0, 1, 0],
        0.16,
        [(0.074, 0.56602), (-0.0455, 0.72110), (0.0262, 0.40577), (0.013, 0.36954)],
    ),
    ("encouraged_and_treated", 0.4): (
        [0.4630, 1, 1, 0],
        0.17778,
        [(0.109722, 0.72079), (-0.009778, 0.54426), (0.039941, 0.39461), (0.048722, 0.41392)],
    ),
}
PRICES = np.array([1.0, 0.5, 2.5, 0.8])


def true_split():
    group, z, a, y = CELLS.T
    _, g, without, given, base, effect = GROUPS[group].T
    treated, weight = without + g * (given - without), cell_probabilities()
    records = Records(1.0 * z, 1.0 * a, 1.0 * y, weight / weight.mean())
    nuisances = Nuisances(g, treated, without, given - without, base + treated * effect, effect)
    known = {"effect": effect, "compliance": given - without, "uptake": given}
    rankers = {name: Regression(values[None], {}, None) for name, values in known.items()}
    rows = np.arange(len(z))
    return Split(
        rows, Folds(np.array([0, len(z)])), records, nuisances, rankers, Guard(1, 1e-6), None, {}, {}, 0
    )


def true_gain(counts, budget, versus, tmle=True, prices=None, value=None):
    split, problem = true_split(), Problem("encouragement", counts) if counts else Problem("expected")
    price = None if prices is None else prices[CELLS[:, 0]]

    def appraise(known, rows):
        return problem.benefit_and_cost(known, split.guard, 1.0 if price is None else price)

    allocation = Ranking(split, problem, appraise, price).allocate(budget)
    fixed = {"nobody": 0.0, "everyone": 1.0}.get(versus)
    reference = versus if fixed is None else np.full(len(CELLS), fixed)
    return allocation, gain(
        allocation, value(split) if value else outcome_value(split, problem.criterion), reference, tmle
    )


def regressions(law):
    table = law.reshape(4, 2, 2, 2)
    arms = table.sum(axis=(2, 3))
    uptake, outcome = table[:, :, 1].sum(axis=2) / arms, table[..., 1].sum(axis=2) / arms
    return (
        arms.sum(axis=1),
        arms[:, 1] / arms.sum(axis=1),
        uptake,
        np.diff(uptake)[:, 0],
        np.diff(outcome)[:, 0],
    )


def programme(law, counts, budget, versus, prices):
    share, g, uptake, moved, raised = regressions(law)
    benefit = raised if counts else raised / moved
    cost = prices * {"treated": moved, "encouraged_and_treated": uptake[:, 1]}.get(counts, np.ones(4))
    anyway = share @ (prices * uptake[:, 0]) if counts == "treated" else 0
    rule = linprog(-share * benefit, [share * cost], [budget - anyway], bounds=(0, 1)).x
    lottery, current = share @ (rule * cost) / (share @ cost), g if counts else uptake[:, 0] + g * moved
    return share @ (
        (rule - {"nobody": 0, "everyone": 1, "random": lottery, "current": current}[versus]) * benefit
    )


def derivatives(functional):
    law, step = cell_probabilities(), 1e-6
    return [
        (functional(law + step * (cell - law)) - functional(law - step * (cell - law))) / (2 * step)
        for cell in np.eye(len(law))
    ]


def centred(values):
    return values - cell_probabilities() @ values


@pytest.mark.parametrize("tmle", [True, False])
@pytest.mark.parametrize(("counts", "budget"), TABLE)
def test_the_table_from_true_regressions(counts, budget, tmle):
    rule, threshold, gains = TABLE[counts, budget]
    for versus, (expected, spread) in zip(REFERENCES, gains, strict=True):
        allocation, result = true_gain(counts, budget, versus, tmle)
        assert allocation.chosen[::8] == pytest.approx(rule, abs=5e-5)
        assert allocation.cuts[0].threshold == pytest.approx(threshold, abs=5e-6)
        assert result.estimate == pytest.approx(expected, abs=5e-7)
        assert np.sqrt(cell_probabilities() @ centred(result.influence) ** 2) == pytest.approx(
            spread, abs=5e-6
        )


@pytest.mark.parametrize("versus", REFERENCES)
@pytest.mark.parametrize(
    ("counts", "budget", "prices"),
    [*((*key, None) for key in TABLE), (None, 0.3, PRICES), ("treated", 0.4, PRICES)],
)
def test_influence_function_is_the_programmes_derivative(counts, budget, prices, versus):
    result = true_gain(counts, budget, versus, prices=prices)[1]

    def value(law):
        return programme(law, counts, budget, versus, np.ones(4) if prices is None else prices)

    assert result.estimate == pytest.approx(value(cell_probabilities()), abs=1e-10)
    assert centred(result.influence) == pytest.approx(derivatives(value), abs=1e-6)


@pytest.mark.parametrize(
    ("score", "regression"),
    [
        (lambda s: scores.effect_score(s.records, s.nuisances), lambda moved, raised: raised / moved),
        (lambda s: scores.encouragement_score(s.records, s.nuisances), lambda moved, raised: raised),
        (lambda s: scores.compliance_score(s.records, s.nuisances), lambda moved, raised: moved),
        (lambda s: violations.direct_effect(s).score, lambda moved, raised: 1 / moved),
        (lambda s: violations.complier_gap(s).score, lambda moved, raised: 1 - moved),
    ],
)
def test_each_score_is_its_means_derivative(score, regression):
    def value(law):
        share, _, _, moved, raised = regressions(law)
        return share @ regression(moved, raised)

    assert centred(score(true_split())) == pytest.approx(derivatives(value), abs=1e-6)


@pytest.fixture(scope="module")
def fitted():
    return fit(four_groups(), covariates=["group"])


@pytest.mark.parametrize(("counts", "budget"), TABLE)
def test_the_table_through_fit(fitted, counts, budget):
    chosen, threshold, gains = TABLE[counts, budget]
    rule = fitted.encouragement_rule(budget, counts=counts) if counts else fitted.treatment_rule(budget)
    assert rule.predict(four_groups().drop_duplicates("group")) == pytest.approx(chosen, abs=0.02)
    assert rule.threshold == pytest.approx(threshold, abs=0.015)
    for versus, (expected, spread) in zip(REFERENCES, gains, strict=True):
        for estimator in ("tmle", "one_step"):
            result = rule.gain(versus, estimator=estimator)
            assert result.estimate == pytest.approx(expected, abs=spread / np.sqrt(1e5))
            assert result.std_error == pytest.approx(spread / np.sqrt(1e5), rel=0.05)


def test_averages_through_fit(fitted):
    share, _, _, moved, raised = regressions(cell_probabilities())
    assert fitted.average_effect().estimate == pytest.approx(share @ (raised / moved), abs=0.002)
    assert fitted.complier_effect().estimate == pytest.approx(share @ raised / (share @ moved), abs=0.002)


def test_shares_encouraged_and_treated(fitted):
    rule = fitted.encouragement_rule(0.4, counts="encouraged")
    assert rule.share_encouraged == pytest.approx(0.4)
    assert rule.share_treated == pytest.approx(0.165 + 0.15 * 0.8 + 0.25 * 0.5, abs=0.002)
    assert fitted.encouragement_rule(0.4).share_treated == pytest.approx(0.4, abs=1e-9)
