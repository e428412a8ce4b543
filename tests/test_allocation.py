import numpy as np
import pytest
from scipy.optimize import linprog

from ivrules import IVRulesError
from ivrules.allocation.solver import Solver
from ivrules.policy.assignment import draw, fill_slots
from ivrules.scores.menu import Menu


def random_problem(seed, options, limits):
    """With ties, zeros and costs of any sign. Some rule meets the capacities."""
    rng = np.random.default_rng([seed, options, limits])
    shape = (1 + limits, rng.integers(1, 40), options)
    benefit, *cost = rng.integers(-3, 4, shape) / 2 if seed % 2 else rng.normal(0.3, 1, shape)
    menu, share = Menu(benefit, np.stack(cost, axis=2)), rng.dirichlet(np.ones(len(benefit)))
    some_rule = rng.dirichlet(np.ones(options + 1), len(benefit))[:, 1:] * rng.random()
    capacity = np.einsum("n,nk,nkm->m", share, some_rule, menu.cost)
    if limits == 1 and seed % 10 == 0:
        capacity = np.array([share @ np.minimum(cost[0].min(axis=1), 0)])
    return menu, share, capacity


def optimum(menu, share, capacity):
    people, options, limits = menu.cost.shape
    spend = (share[:, None, None] * menu.cost).reshape(-1, limits).T
    one_each = np.kron(np.eye(people), np.ones(options))
    gains = (share[:, None] * menu.benefit).ravel()
    return -linprog(-gains, np.vstack([spend, one_each]), np.r_[capacity, np.ones(people)]).fun


@pytest.mark.parametrize(
    ("options", "limits", "seeds"), [(1, 1, 150), (2, 1, 60), (4, 1, 60), (1, 2, 20), (3, 3, 20), (2, 5, 8)]
)
def test_matches_a_linear_programme(options, limits, seeds):
    for seed in range(seeds):
        menu, share, capacity = random_problem(seed, options, limits)
        prices = Solver(menu, share * 7).prices(capacity)
        chance, best = prices.decide(menu), optimum(menu, share, capacity)
        spend = np.einsum("n,nk,nkm->m", share, chance, menu.cost)
        assert share @ (chance * menu.benefit).sum(axis=1) == pytest.approx(best, abs=1e-7)
        assert (spend <= capacity + 1e-8).all()
        assert chance.min() >= -1e-12
        assert chance.sum(axis=1).max() <= 1 + 1e-12
        # The prices solve the dual programme, so only a limit that is used up has one.
        surplus = np.maximum((menu.benefit - menu.cost @ prices.price).max(axis=1), 0)
        assert share @ surplus + capacity @ prices.price == pytest.approx(best, abs=1e-6)
        if options == limits == 1:
            net = prices.net_benefit(menu)
            assert (chance[net > 0] == 1).all()
            assert (chance[net < 0] == 0).all()


def test_people_who_are_all_alike_share_each_options_capacity():
    menu = Menu(np.tile([1.0, 3.0], (50, 1)), np.tile([[1.0, 0.0], [1.0, 1.0]], (50, 1, 1)))
    prices = Solver(menu, np.ones(50)).prices(np.array([0.4, 0.05]))
    assert prices.decide(menu.take([0]))[0] == pytest.approx([0.35, 0.05])
    assert prices.price == pytest.approx((1, 2))


def test_limits_that_contradict_each_other_are_refused():
    menu = Menu(np.ones((5, 1)), np.tile([1.0, -1.0], (5, 1, 1)))
    with pytest.raises(IVRulesError, match="No rule meets all"):
        Solver(menu, np.ones(5)).prices(np.array([0.3, -0.4]))


@pytest.mark.parametrize(("least", "thresholds"), [(0, [3, 3, 2, 0, 0]), (2.5, [3, 3, 2.5, 2.5, 2.5])])
def test_the_threshold_is_the_smallest_that_meets_the_budget(least, thresholds):
    solver = Solver(Menu(np.array([[4.0], [3], [2], [-1]]), np.ones((4, 1, 1))), np.ones(4), least)
    assert [solver.prices(np.array([each])).price[0] for each in (0.25, 0.4, 0.5, 0.75, 1)] == thresholds


@pytest.mark.parametrize("seed", range(30))
def test_slots_are_filled_exactly_and_in_order(seed):
    rng = np.random.default_rng(seed)
    priority, helped, slots = rng.integers(0, 5, 200) * 1.0, rng.random(200) < 0.7, int(rng.integers(0, 200))
    chosen = draw(fill_slots(priority, helped, slots), seed) == 1
    assert chosen.sum() == min(slots, helped.sum())
    assert helped[chosen].all()
    assert priority[chosen].min(initial=9) >= priority[helped & ~chosen].max(initial=-1)


def test_draws_keep_each_persons_probability():
    probability = np.array([0, 0.2, 0.2, 0.7, 0.35, 1])
    assert np.mean([draw(probability, seed) for seed in range(3000)], axis=0) == pytest.approx(
        probability, abs=0.03
    )
