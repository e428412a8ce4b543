import numpy as np
import pytest
from scipy.optimize import linprog

from ivrules.assignment import draw, fill_slots
from ivrules.estimation.knapsack import Knapsack


@pytest.mark.parametrize("seed", range(150))
def test_matches_a_linear_programme(seed):
    rng = np.random.default_rng(seed)
    n = rng.integers(1, 40)
    benefit, cost = (
        rng.integers(-3, 4, (2, n)) / 2 if seed % 2 else rng.normal(0.3, 1, (2, n))
    )  # ties and zeros
    share = rng.dirichlet(np.ones(n))
    capacity = share @ np.minimum(cost, 0) + rng.choice([0, rng.random()], p=[0.1, 0.9]) * (
        share @ np.abs(cost)
    )
    cut = Knapsack(benefit, cost, share * 7).cut(capacity)
    chosen, priority = cut.decide(benefit, cost), cut.priority(benefit, cost)
    best = linprog(-share * benefit, [share * cost], [capacity], bounds=(0, 1))
    assert share @ (chosen * benefit) == pytest.approx(-best.fun, abs=1e-8)
    assert share @ (chosen * cost) <= capacity + 1e-9
    assert (chosen[priority > 0] == 1).all()
    assert (chosen[priority < 0] == 0).all()
    if cut.threshold > 0:
        assert share @ (chosen * cost) == pytest.approx(capacity, abs=1e-9)


def test_the_threshold_is_the_smallest_that_meets_the_budget():
    knapsack = Knapsack(np.array([4.0, 3, 2, -1]), np.ones(4), np.ones(4))
    assert [knapsack.cut(capacity).threshold for capacity in (0.25, 0.4, 0.5, 0.75, 1)] == [3, 3, 2, 0, 0]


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
