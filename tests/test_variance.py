"""Each term of the variance in docs/variance.md, against what it stands for."""

from dataclasses import replace
from itertools import product
from types import SimpleNamespace

import numpy as np
import pytest
from test_exact import asked, over, true_allocation, true_split
from worlds import CELLS, GROUPS, fit, world

from ivrules.allocation.held_out import HeldOut
from ivrules.inference.margin import Margin
from ivrules.inference.rules import held_out_decisions
from ivrules.inference.values import Value
from ivrules.inference.variance import (
    Linearised,
    combine,
    instability,
    rare_arm_factor,
    seed_part,
    shared_part,
)
from ivrules.learners.task import Folds
from ivrules.means import mean_of
from ivrules.scores.crossfit import CrossFit
from ivrules.scores.menu import Menu
from ivrules.scores.problem import Spending
from ivrules.tables.records import Records


def records(n, **options):
    return Records(*np.zeros((3, n)), **{"weight": np.ones(n)} | options)


def test_the_usual_variance_is_the_jackknifes_over_clusters():
    rng, cluster = np.random.default_rng(0), np.arange(4000) % 400
    weight, score = rng.uniform(0.5, 1.5, 4000), rng.standard_normal(400)[cluster] + rng.standard_normal(4000)
    without = [np.average(score[cluster != c], weights=weight[cluster != c]) for c in range(400)]
    ours = mean_of(records(4000, weight=weight / weight.mean(), cluster=cluster), score)
    assert ours.covariance[0, 0] == pytest.approx(399 * np.var(without), rel=0.005)


def noise_ranking(x, score, rows, count):
    """Choose where a held-out regression of the scores is positive: each person's term, and its moves."""
    folds = Folds(np.arange(count + 1) * (len(rows) // count))
    x, score, fold = x[rows], score[rows], folds.spread(np.arange(count))
    sums = np.array([score[each] @ x[each] for each in folds])
    own = np.einsum("np,np->n", x, sums.sum(axis=0) - sums[fold])
    without = own - (sums @ x.T) * (np.arange(count)[:, None] != fold)
    return folds, ((own > 0) - 0.5) * score, (1.0 * (own > 0) - (without > 0)) * score


@pytest.mark.parametrize("count", [3, 5, 10])
@pytest.mark.parametrize("directions", [1, 20])
def test_the_covariance_between_folds_reaches_its_bound_with_one_direction_of_error(count, directions):
    rng, totals, unstable = np.random.default_rng([count, directions]), [], []
    for sample in range(3000):
        x, score = rng.choice([-1.0, 1], (150, directions)), rng.standard_normal(150)
        folds, terms, moves = noise_ranking(x, score, np.arange(150), count)
        totals.append([terms[fold].sum() / 150 for fold in folds])
        if sample < 600:
            unstable.append(instability(records(150), folds, moves))
    covariance = np.cov(totals, rowvar=False)
    ratio = (covariance.sum() - covariance.trace()) / np.mean(unstable)
    least = np.sqrt(2 * count - 3) / (count - 1) if directions > 1 else 1
    assert ratio == pytest.approx(least * shared_part(count), rel=0.15)


@pytest.mark.parametrize("count", [3, 5, 10])
def test_the_variance_between_splits_follows_the_instability(count):
    rng, between, unstable = np.random.default_rng(count), [], []
    for _ in range(150):
        x, score = rng.standard_normal((300, 30)), rng.standard_normal(300)
        splits = [noise_ranking(x, score, rng.permutation(300), count) for _ in range(6)]
        between.append(np.var([terms.mean() for _, terms, _ in splits], ddof=1))
        unstable.append(instability(records(300), splits[0][0], splits[0][2]))
    assert np.mean(between) / np.mean(unstable) == pytest.approx(seed_part(count), rel=0.2)


def combined(orders, folds, parts):
    splits = [SimpleNamespace(rows=rows, folds=folds, records=records(len(rows))) for rows in orders]
    return combine(CrossFit(None, splits, None, None), lambda i: [parts[i]])


@pytest.mark.parametrize("repeats", [1, 4])
def test_the_whole_variance_is_that_of_the_estimate_when_a_ranking_is_all_noise(repeats):
    rng, found = np.random.default_rng(repeats), []
    for _ in range(700):
        x, score = rng.standard_normal((100, 1)), rng.standard_normal(100)
        orders, parts = [rng.permutation(100) for _ in range(repeats)], []
        for folds, terms, moves in (noise_ranking(x, score, rows, 5) for rows in orders):
            parts.append(Linearised(terms.mean(), terms, instability=instability(records(100), folds, moves)))
        result = combined(orders, folds, parts)
        usual = combined(orders, folds, [replace(part, instability=0) for part in parts])
        found.append((result.estimates[0], result.covariance[0, 0], usual.covariance[0, 0]))
    estimates, ours, without_q = np.transpose(found)
    assert 0.8 < ours.mean() / estimates.var() < 1.25
    assert without_q.mean() / estimates.var() < 0.7


@pytest.mark.parametrize("cluster", [None, "village"])
def test_probing_some_of_a_large_study_finds_the_same_variance(cluster, monkeypatch):
    data = world(12_000, effect=lambda w: 0.5).assign(village=np.arange(12_000) // 4)
    study = fit(data, cluster=cluster, learners=["linear"])
    whole = study.treatment_rule(0.3).gain()
    monkeypatch.setattr("ivrules.nuisance.folds.PROBED_ROWS", 800)
    probed = study.treatment_rule(0.3).gain()
    assert probed.estimate == whole.estimate
    assert 0 < abs(probed.std_error / whole.std_error - 1) < 0.05


def test_drift_adds_the_mean_square_of_an_error_anywhere_up_to_it():
    result = combined([np.arange(5)], Folds(np.arange(6)), [Linearised(1.0, np.zeros(5), drift=-0.6)])
    assert result.covariance[0, 0] == pytest.approx(np.mean(np.linspace(0, 0.6, 10_001) ** 2), rel=1e-3)


def test_the_rare_arm_factor_restores_what_a_sample_lacks():
    chance, contrast = np.array([0.05, 0.5, 0.9]), np.array([1.0, -0.5, 0.25])
    arms = np.array(list(product((0.0, 1.0), repeat=3)))
    sums = (contrast**2 / np.where(arms, chance, 1 - chance) ** 2).sum(axis=1)
    expected = np.where(arms, chance, 1 - chance).prod(axis=1) @ sums
    factors = [rare_arm_factor(Records(z, z, z, np.ones(3)), chance, contrast) for z in arms]
    assert factors * sums == pytest.approx(np.maximum(sums, expected))


@pytest.mark.parametrize("budget", [0.02, 0.3])
@pytest.mark.parametrize("surprise", [0.0, 0.5])
def test_the_slope_is_what_a_little_more_budget_buys(budget, surprise):
    rng, n = np.random.default_rng(0), 40_000
    benefit, cost = rng.standard_normal((n, 2)), rng.uniform(0.5, 1.5, (n, 2, 1))
    menu, other = Menu(benefit, cost), 1 + 0.5 * benefit + cost[..., 0]  # a value that it doesn't rank by
    split = SimpleNamespace(rows=np.arange(n), folds=Folds(np.array([0, n])), records=records(n))
    held_out = HeldOut(split, {}, lambda *_: menu, Spending(cost, np.zeros((n, 1))))
    truth = other + surprise * cost[..., 0]
    less, more = ((held_out.allocate(np.array([budget * by])).chance * truth).sum() / n for by in (0.7, 1.3))
    value = Value.of(split, other, truth + rng.standard_normal((n, 2)))
    slope = Margin(held_out.allocate(np.array([budget]))).slopes(value)[0]
    assert slope == pytest.approx((more - less) / (0.6 * budget), rel=0.06)


def test_the_estimate_is_of_the_delivered_rule_where_the_folds_rules_differ_from_it():
    allocation, delivered = true_allocation(*asked(None, None, None)), np.array([0, 1, 1, 0.5])
    rule = held_out_decisions(allocation, (delivered[CELLS[:, :1]], allocation.held_out.menu))
    share, effect = GROUPS[:, 0], GROUPS[:, 5]
    result, folds = over(rule, "nobody", False), allocation.chance[::8, 0]
    assert result.estimate == pytest.approx(share @ (delivered * effect))
    if_all_alike = share @ (folds * effect) + share @ (delivered - folds) * (share @ effect)
    assert result.estimate + result.drift == pytest.approx(if_all_alike)
    assert true_split().records.mean(result.influence) == pytest.approx(share @ (folds * effect))
