"""Several options under several limits: two offers on an exact law, against a linear programme."""

from itertools import product
from types import SimpleNamespace

import numpy as np
import pytest
from scipy.optimize import linprog
from worlds import fit, near, world

import ivrules
from ivrules.allocation.held_out import HeldOut
from ivrules.allocation.tree import grow
from ivrules.analysis.learning import learn
from ivrules.inference.decisions import Decisions
from ivrules.inference.gain import gain
from ivrules.inference.references import Setting, lottery
from ivrules.inference.rules import held_out_decisions
from ivrules.inference.values import Value
from ivrules.learners.features import learn_basis
from ivrules.learners.task import Folds
from ivrules.scores.menu import Menu
from ivrules.scores.problem import Budget, Problem, Spending
from ivrules.tables.records import Records

CELLS = np.array(list(product(range(4), range(3), (0, 1), (0, 1))))  # group, arm, treated, outcome
UPTAKE = np.array([[0.1, 0.5, 0.9], [0.2, 0.4, 0.6], [0.1, 0.6, 0.7], [0.3, 0.4, 0.8]])
OUTCOME = np.array([[0.2, 0.4, 0.75], [0.3, 0.55, 0.6], [0.4, 0.5, 0.7], [0.5, 0.45, 0.62]])
GROUP, ARM, TREATED, GOOD = CELLS.T
LAW = np.array([0.3, 0.25, 0.25, 0.2])[GROUP] * np.array([0.4, 0.35, 0.25])[ARM]
LAW *= np.abs(1 - TREATED - UPTAKE[GROUP, ARM]) * np.abs(1 - GOOD - OUTCOME[GROUP, ARM])


def programme(law, bounds, versus):
    """The share treated is limited, and so is the share given the second offer."""
    table = law.reshape(4, 3, 2, 2)
    share, arms = table.sum(axis=(1, 2, 3))[:, None], table.sum(axis=(2, 3))
    uptake, outcome = table[:, :, 1].sum(axis=2) / arms, table[..., 1].sum(axis=2) / arms
    cost, benefit = (share * (each[:, 1:] - each[:, :1]) for each in (uptake, outcome))
    limits = np.vstack([cost.ravel(), (share * [0, 1]).ravel(), np.kron(np.eye(4), [1, 1])])
    room = np.r_[bounds[0] - share[:, 0] @ uptake[:, 0], bounds[1], np.ones(4)]
    rule = linprog(-benefit.ravel(), limits, room).x.reshape(4, 2)
    return ((rule - (versus == "random") * (rule * cost).sum(axis=0) / cost.sum(axis=0)) * benefit).sum()


def estimated(bounds, versus):
    inverse = (ARM[:, None] == np.arange(3)) / np.array([0.4, 0.35, 0.25])
    uptake, outcome = (
        means[GROUP] + inverse * (seen[:, None] - means[GROUP])
        for means, seen in ((UPTAKE, TREATED), (OUTCOME, GOOD))
    )

    def relative(values):
        return values[:, 1:] - values[:, :1]

    def costs(treated):
        return np.stack([relative(treated), np.tile([0.0, 1.0], (len(CELLS), 1))], axis=2)

    split = SimpleNamespace(
        rows=np.arange(len(CELLS)),
        folds=Folds(np.array([0, len(CELLS)])),
        records=Records(1.0 * (ARM > 0), 1.0 * TREATED, 1.0 * GOOD, LAW / LAW.mean()),
        nuisances=SimpleNamespace(instrument_probability=np.full(len(CELLS), 0.6)),
    )
    menu = Menu(relative(OUTCOME[GROUP]), costs(UPTAKE[GROUP]))
    spending = Spending(costs(uptake), np.column_stack([uptake[:, 0], 0 * LAW]))
    rule = held_out_decisions(HeldOut(split, {}, lambda *_: menu, spending).allocate(np.array(bounds)))
    other = lottery(Setting(0, split, rule, True, True)) if versus == "random" else Decisions(0 * rule.chance)
    return gain(split, Value.of(split, menu.benefit, relative(outcome)), rule, other, tmle=False)


@pytest.mark.parametrize("versus", ["nobody", "random"])
@pytest.mark.parametrize("bounds", [(0.3, 0.9), (0.9, 0.2), (0.45, 0.1), (0.53, 0.41)])
def test_the_influence_function_is_the_programmes_derivative(bounds, versus):
    result, step = estimated(bounds, versus), 1e-6
    slopes = [
        np.subtract(*(programme(LAW + by * (cell - LAW), bounds, versus) for by in (step, -step)))
        / (2 * step)
        for cell in np.eye(len(LAW))
    ]
    assert result.estimate == pytest.approx(programme(LAW, bounds, versus), abs=1e-8)
    assert result.influence - LAW @ result.influence == pytest.approx(slopes, abs=1e-5)


def test_a_tree_separates_people_by_their_best_option():
    x = np.random.default_rng(0).integers(0, 9, (2, 900)).astype(float)
    best = np.searchsorted([2.5, 5.5], x[1])
    benefit = np.where(best[:, None] == [1, 2], 1.0, -1.0)
    menu, features = Menu(benefit, np.ones((900, 2, 1))), learn_basis(x, [0, 0]).features(x, 900)
    tree = grow(features, x, menu, benefit, np.ones(900), 2)
    assert (tree.menu(x, 900).benefit == benefit).all()


@pytest.mark.parametrize("depth", [None, 2])
def test_two_budgets_hold_on_fresh_people_and_survive_saving(depth, tmp_path):
    data, fresh = (
        world(n, seed).assign(high=lambda f: 1.0 * (f.x1 > 0.8)) for n, seed in ((4000, 0), (50_000, 1))
    )
    study = fit(data, covariates=["x1", "x2", "high"], learners=["linear"])
    problem = Problem("encouragement", (Budget(0.4, "treated"), Budget(0.1, cost="high")))
    rule = ivrules.Rule(*learn(study, problem, max_depth=depth))
    chosen = rule.predict(fresh)
    assert (0.2 + 0.6 * chosen.mean(), (chosen * fresh.high).mean()) == pytest.approx((0.4, 0.1), abs=0.02)
    assert near(rule.gain("nobody"), 0.6 * (chosen * fresh.effect).mean())
    assert rule.gain(study.encouragement_rule(0.4)).interval[1] < 0
    rule.save(tmp_path / "rule.ivr")
    assert (ivrules.load(tmp_path / "rule.ivr").predict(fresh) == chosen).all()
