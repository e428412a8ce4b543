"""Rule files and reports give away no value that few people have, and a few wild cells sway nothing."""

import json
import re

import numpy as np
import pytest
from sklearn.linear_model import LinearRegression
from worlds import fit, world

from ivrules.learners.features import learn_basis
from ivrules.report import gather
from ivrules.report.text import as_json
from ivrules.results.people import compare
from ivrules.tables.anonymity import public_cut, public_range


def column(seed):
    """Continuous, skewed, whole, mostly zero, a few common values among rare ones, or of extreme size."""
    rng = np.random.default_rng(seed)
    n = int(rng.choice([3, 12, 25, 60, 300, 2000]))
    cents = rng.lognormal(7, 1, n).round(2)
    return [
        rng.normal(size=n),
        cents,
        rng.normal(45, 12, n).round(),
        cents * (np.arange(n) < rng.integers(1, 45)),
        np.where(rng.random(n) < 0.03, cents, rng.choice([500.0, 1000, 2500], n)),
        -cents * 10.0 ** rng.integers(-30, 30),
        1.7e9 + rng.integers(0, 400, n),
    ][seed % 7]


def rare(values):
    distinct, counts = np.unique(values, return_counts=True)
    return set(distinct[counts < 5]) - {0.0}


def numbers_of(values):
    basis = learn_basis([values], [0])
    columns = [n for c in basis.columns for n in (c.centre, c.scale, c.low, c.high, c.fill)]
    return [*basis.edges[0], *columns, *public_range(values)]


def numbers_in(text):
    return np.array(re.findall(r"-?\d+\.?\d*(?:e[+-]?\d+)?", re.sub(r'"sha256": "\w+"', "", text)), float)


def test_no_stored_number_is_rare_or_depends_on_the_order_and_every_bin_holds_five():
    for seed in range(350):
        values = column(seed)
        stored = numbers_of(values)
        assert np.isfinite(stored).all()
        assert not rare(values) & set(stored), seed
        assert stored == numbers_of(np.random.default_rng(0).permutation(values))
        if len(edges := learn_basis([values], [0]).edges[0]):
            assert np.bincount(np.searchsorted(edges, values), minlength=len(edges) + 1).min() >= 5


def test_nothing_stored_follows_a_rare_value_to_the_cent():
    """No arithmetic can give back a value that the numbers don't depend on."""
    changed = []
    for seed in [seed for seed in range(140) if seed % 7 in (1, 3, 4)]:
        values = column(seed)
        stored = numbers_of(values)
        for value in sorted(rare(values))[:: 1 + len(rare(values)) // 6]:
            changed.append(numbers_of(np.where(values == value, value + 0.01, values)) != stored)
    assert len(changed) > 150
    assert np.mean(changed) < 0.02  # a nudge can still cross a round number


def test_a_cut_separates_about_as_asked():
    ordered = np.sort(np.random.default_rng(0).lognormal(7, 1, 500).round(2))
    for below in range(10, 490, 7):
        cut = public_cut(ordered, below)
        assert abs((ordered <= cut).sum() - below) <= 2
        assert cut not in ordered
    assert (ordered <= public_cut(ordered, 1)).sum() >= 5
    assert (ordered > public_cut(ordered, 499)).sum() >= 5
    assert public_cut(np.repeat([63.0, 64, 65, 66], 20), 40) == 64
    assert public_cut(np.repeat([0.0, 1], [30, 70]), 50) == 0


@pytest.mark.parametrize(
    ("ordered", "below"),
    [(np.ones(50), 25), (np.arange(9.0), 4), (np.arange(50.0), 0), (np.r_[np.zeros(99), 7.5, 8.5], 99)],
)
def test_there_may_be_no_cut(ordered, below):
    assert public_cut(ordered, below) is None


@pytest.mark.parametrize("draw", ["normal", "lognormal", "uniform", "exponential", "poisson"])
def test_the_range_holds_nearly_everyone_and_no_wild_value(draw):
    outside = []
    for seed in range(30):
        values = getattr(np.random.default_rng(seed), draw)(size=1000).astype(float)
        low, high, _ = public_range(values)
        outside.append(((values < low) | (values > high)).sum())
        assert public_range(np.r_[values, 9999, 9999, 1e6, 1e300])[1] < 1000
    assert max(outside) <= 4
    assert np.mean(outside) < 1


@pytest.mark.parametrize("paid", [1, 6, 40])
def test_payouts_are_in_neither_the_rule_nor_the_results(paid, tmp_path):
    data, rng = world(1000), np.random.default_rng(paid)
    payouts = rng.lognormal(8, 1, paid).round(2)
    data["payout"] = np.r_[payouts, np.zeros(1000 - paid)]
    data["seldom"] = np.r_[np.full(997, np.nan), 1234.56, 1234.56, 1234.56]
    data["y"] += 6 * data.a * (data.payout > 0)
    study = fit(data, covariates=["x1", "payout", "seldom"])
    for rule in (study.treatment_rule(0.1), study.treatment_rule(0.1, max_depth=3)):
        rule.save(tmp_path / "rule.ivr")
        found = numbers_in((tmp_path / "rule.ivr").read_text() + as_json(gather(rule)) + str(rule))
        chosen = rule.predict(data).sum()
        derived = np.concatenate([found * factor for factor in (1, 2, 1000, chosen, 1000 - chosen)])
        assert np.abs(derived[:, None] - np.r_[payouts, 1234.56]).min() > 0.004


def test_a_mean_hides_the_one_payout_in_its_group():
    first, everyone = 1.0 * (np.arange(1000) < 200), np.ones(1000)
    values = np.r_[0.0, np.zeros(979), np.linspace(1000, 3000, 20) + 0.37]
    means = {compare(np.r_[paid, values[1:]], first, 1 - first, everyone)[:2] for paid in (1234.56, 2345.67)}
    assert means == {(0.0, values[200:].mean())}


def test_a_threshold_cannot_be_solved_for_someones_value():
    data = world(1001)
    rule = fit(data, covariates=["x1"]).treatment_rule(0.25)
    assert (rule.priority(data) != 0).all()
    assert rule.predict(data).sum() == 250


def test_a_trees_thresholds_are_no_ones_value():
    data = world(300).assign(x1=lambda f: (100 * f.x1).round(), x2=lambda f: (30 * f.x2).round())
    study, asked = fit(data, covariates=["x1", "x2"]), set()
    for budget in (0.05, 0.1, 0.2, 0.3, 0.4, 0.5):
        policy = study.treatment_rule(budget, max_depth=4).policy
        questions = [question for path, _ in policy.tree.leaves() for question, _ in path]
        asked |= {(policy.covariates[each.covariate].name, each.threshold) for each in questions}
    assert len(asked) >= 4
    assert all(threshold not in rare(data[name]) for name, threshold in asked)


def test_a_rule_stores_only_what_it_reads(study, people, tmp_path):
    rule = study.treatment_rule(0.25, max_depth=1)
    rule.save(tmp_path / "rule.ivr")
    stored = json.loads((tmp_path / "rule.ivr").read_text())["rule"]
    assert [each["name"] for each in stored["covariates"]] == ["x1"]
    assert stored["basis"] == {"levels": [0], "edges": [[]], "columns": []}


@pytest.mark.parametrize("learners", [None, LinearRegression()])
def test_a_few_wild_cells_change_little(learners):
    clean = world(800, seed=1).assign(x3=lambda f: (45 + 10 * f.x3).round())

    def answers(data):
        study = fit(data, learners=learners, missing_values=[])
        effect, profile = study.average_effect(), study.treatment_rule(0.3).profile().entries
        balance = [row["before_weighting"] for row in study.diagnostics().balance.entries]
        return effect, balance, [row["standardised_difference"] for row in profile]

    expected = answers(clean)
    for name, cells in (("x1", [9999]), ("x2", [9999, 9999, 1e6, 1e15]), ("x3", [-99, 9999, 9999, 1e12])):
        data = clean.copy()
        data.loc[: len(cells) - 1, name] = cells
        effect, balance, profile = answers(data)
        assert abs(effect.estimate - expected[0].estimate) < 0.5 * expected[0].std_error
        assert effect.std_error == pytest.approx(expected[0].std_error, rel=0.15)
        assert balance == pytest.approx(expected[1], abs=0.05)
        assert profile == pytest.approx(expected[2], abs=0.25)
