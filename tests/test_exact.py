"""Four groups whose answers are known exactly, and linear programmes that recompute them."""

import numpy as np
import pytest
from scipy.optimize import linprog
from worlds import CELLS, GROUPS, cell_probabilities, fit, four_groups

from ivrules.allocation.held_out import HeldOut
from ivrules.inference import references, violations
from ivrules.inference.gain import gain
from ivrules.inference.rules import given_decisions, held_out_decisions
from ivrules.inference.values import outcome_value
from ivrules.learners.super_learner import Regression
from ivrules.learners.task import Folds
from ivrules.nuisance.fits import Nuisances
from ivrules.nuisance.split import Split
from ivrules.nuisance.strength import ComplianceFloor
from ivrules.scores import doubly_robust as scores
from ivrules.scores.problem import Budget, Problem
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
        rows,
        Folds(np.array([0, len(z)])),
        records,
        nuisances,
        rankers,
        ComplianceFloor(1, 1e-6),
        None,
        {},
        {},
        0,
    )


def asked(counts, budget, prices):
    budgets = (Budget(budget, counts or "encouraged", None if prices is None else "price"),)
    costs = {} if prices is None else {"price": prices[CELLS[:, 0]]}
    return Problem("encouragement" if counts else "expected", budgets), costs


def true_allocation(problem, costs, least=0.0):
    split = true_split()

    def menu(predictions, rows):
        return problem.menu(predictions, split.floor, costs, rows)

    return HeldOut(split, split.rankers, menu, problem.spending(split, costs), least).allocate(problem.bounds)


def over(rule, versus, encourages, tmle=True, value=None):
    split = true_split()
    if isinstance(versus, str):
        versus = references.REFERENCES[versus].decide(references.Setting(0, split, rule, encourages, tmle))
    return gain(split, value or outcome_value(split, encourages), rule, versus, tmle)


def true_gain(counts, budget, versus, tmle=True, prices=None):
    allocation = true_allocation(*asked(counts, budget, prices))
    return allocation, over(held_out_decisions(allocation), versus, bool(counts), tmle)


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


def programme(law, counts, budget, versus, prices, rule=None):
    share, g, uptake, moved, raised = regressions(law)
    benefit = raised if counts else raised / moved
    cost = prices * {"treated": moved, "encouraged_and_treated": uptake[:, 1]}.get(counts, np.ones(4))
    anyway = share @ (prices * uptake[:, 0]) if counts == "treated" else 0
    if rule is None:
        rule = linprog(-share * benefit, [share * cost], [budget - anyway], bounds=(0, 1)).x
    lottery, current = share @ (rule * cost) / (share @ cost), g if counts else uptake[:, 0] + g * moved
    named = {"nobody": 0, "everyone": 1, "random": lottery, "current": current}
    return share @ ((rule - named.get(versus, 0 if counts else uptake[:, 0])) * benefit)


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
        assert allocation.chance[::8, 0] == pytest.approx(rule, abs=5e-5)
        assert allocation.price[0, 0] == pytest.approx(threshold, abs=5e-6)
        assert result.estimate == pytest.approx(expected, abs=5e-7)
        assert np.sqrt(cell_probabilities() @ centred(result.influence) ** 2) == pytest.approx(
            spread, abs=5e-6
        )


@pytest.mark.parametrize("versus", [*REFERENCES, "unencouraged"])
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


def is_derivative(result, functional):
    assert result.estimate == pytest.approx(functional(cell_probabilities()), abs=1e-9)
    return centred(result.influence) == pytest.approx(derivatives(functional), abs=2e-6)


@pytest.mark.parametrize("versus", [*REFERENCES, "unencouraged"])
@pytest.mark.parametrize("counts", [None, "treated", "encouraged_and_treated"])
def test_a_given_rules_influence_function_is_its_derivative(counts, versus):
    chance = np.array([1, 0, 0.5, 1])
    rule = given_decisions(true_split(), chance[CELLS[:, :1]], *asked(counts, None, PRICES))
    result = over(rule, versus, bool(counts))
    assert is_derivative(result, lambda law: programme(law, counts, None, versus, PRICES, chance))


def test_a_difference_between_rules_has_the_difference_of_their_derivatives():
    both = ("treated", 0.4), ("encouraged_and_treated", 0.3)
    one, other = (held_out_decisions(true_allocation(*asked(*each, None))) for each in both)

    def difference(law):
        return np.subtract(*(programme(law, *each, "nobody", np.ones(4)) for each in both))

    assert is_derivative(over(one, other, True), difference)


@pytest.mark.parametrize("members", [[1, 1, 0, 0], [0, 0, 1, 1]])
def test_a_groups_gain_moves_with_the_budget_only_if_it_holds_the_margin(members):
    def total(law):
        share, _, _, moved, raised = regressions(law)
        rule = linprog(-share * raised / moved, [share], [0.3], bounds=(0, 1)).x
        return share @ (members * rule * raised / moved)

    value = outcome_value(true_split(), False).times(np.array(members)[CELLS[:, :1]])
    rule = held_out_decisions(true_allocation(*asked(None, 0.3, None)))
    assert is_derivative(over(rule, "nobody", False, value=value), total)


@pytest.mark.parametrize(("budget", "chosen"), [(0.3, [0, 1, 0.2, 0]), (0.9, [0, 1, 1, 0])])
def test_a_net_gain_is_the_value_of_the_programme_that_pays_for_its_spend(budget, chosen):
    def net(law):
        share, _, _, moved, raised = regressions(law)
        return -linprog(-share * (raised / moved - 0.3), [share], [budget], bounds=(0, 1)).fun

    allocation = true_allocation(*asked(None, budget, None), least=0.3)
    assert allocation.chance[::8, 0] == pytest.approx(chosen)
    rule = held_out_decisions(allocation)
    value = outcome_value(true_split(), False).less(rule.cost.times(0.3))
    assert is_derivative(over(rule, "nobody", False, value=value), net)


@pytest.mark.parametrize(
    ("score", "regression"),
    [
        (lambda s: scores.effect_score(s.records, s.nuisances), lambda moved, raised: raised / moved),
        (lambda s: scores.encouragement_score(s.records, s.nuisances), lambda moved, raised: raised),
        (lambda s: scores.compliance_score(s.records, s.nuisances), lambda moved, raised: moved),
        (lambda s: violations.direct_effect(s).score[:, 0], lambda moved, raised: 1 / moved),
        (lambda s: violations.complier_gap(s).score[:, 0], lambda moved, raised: 1 - moved),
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
