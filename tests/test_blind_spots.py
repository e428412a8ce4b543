"""People whose effect the data can't show, and intervals that claim no more than they can."""

import pickle

import numpy as np
import pandas as pd
import pytest
from scipy.special import expit
from worlds import fit, four_groups, near, respond, world

import ivrules
from ivrules import IVRulesError, IVRulesWarning
from ivrules.report import gather
from ivrules.report.verdict import judge

NAMES = ["x1", "x2", "x3", "site"]
FRESH = world(20_000, seed=9)
REGIONS = {
    "above a cut-off": lambda w: w.x2 > 0.8,
    "a band": lambda w: w.x3.between(0, 0.5),
    "two conditions": lambda w: (w.x2 > 0) & (w.x3 < -0.3),
    "a level and a cut-off": lambda w: (w.site == "east") & (w.x3 > 0),
    "a sum": lambda w: w.x2 - w.x3 > 1.3,
}


def people(n, seed=0):
    return world(n, seed)[NAMES].assign(z=np.random.default_rng(seed).integers(0, 2, n))


@pytest.mark.parametrize("arm", [0, 1])
@pytest.mark.parametrize("name", REGIONS)
def test_people_with_no_comparison_are_left_out_and_flagged(name, arm, tmp_path):
    data = people(3000, arm)
    inside = REGIONS[name](data)
    data = respond(data.assign(z=data.z.mask(inside, arm)), data.x1 + inside, effect=0.5 - 3 * inside)
    with pytest.warns(IVRulesWarning, match=f"have z = {arm}, so they have no comparison"):
        study = fit(data, learners=["linear"])
    assert near(study.average_effect(), 0.5)
    assert "leaving out people with" in study.average_effect().title
    for depth in (None, 1):
        study.treatment_rule(0.25, max_depth=depth).save(tmp_path / "rule.ivr")
        flagged = ivrules.load(tmp_path / "rule.ivr").unfamiliar(FRESH)
        assert (flagged != REGIONS[name](FRESH)).mean() < 0.025


def test_people_who_lack_a_covariate_may_have_no_comparison():
    data = people(2000)
    data = respond(
        data.assign(x3=data.x3.mask(data.index < 300), z=data.z.mask(data.index < 300, 1)), data.x1
    )
    with pytest.warns(IVRulesWarning, match="All 300 people with x3 missing have z = 1"):
        rule = fit(data, learners=["linear"]).treatment_rule(0.25)
    assert rule.unfamiliar(data)[:300].all()


@pytest.mark.parametrize(
    ("inside", "message"),
    [
        (lambda w: w.x1**2 + w.x2**2 > 3, "several kinds of people.*x[12] > 1"),
        (lambda w: w.x1**2 + w.x2**2 + w.x3**2 < 1.2, "for at least.*x1 is middling"),
    ],
)
def test_no_overlap_that_has_no_plain_border_is_refused_and_described(inside, message):
    data = people(2000)
    with pytest.raises(IVRulesError, match=f"all but decide 'z'.*{message}"):
        fit(respond(data.assign(z=data.z.mask(inside(data), 1)), data.x1))


@pytest.mark.parametrize("seed", range(3))
def test_odds_and_compliance_that_vary_mildly_leave_everyone_in(seed):
    data = people(2000, seed)
    data["z"] = 1 * (np.random.default_rng([seed, 2]).random(2000) < expit(1.5 * data.x2))
    study = fit(respond(data, data.x2, compliance=0.3 + 0.4 * expit(2 * data.x1)), learners=["linear"])
    assert not study.warnings or "left out" not in "".join(study.warnings)
    assert study.with_compliers is None


@pytest.fixture(scope="module")
def unmoved():
    data = people(6000)
    inside = data.x2 > 0.7
    with pytest.warns(IVRulesWarning, match=r"people with x2 > 0\.[67]\d*, too little to show their effect"):
        return fit(respond(data, data.x1, 1 + 0.5 * data.x1 - 3 * inside, np.where(inside, 0.02, 0.6)))


def test_effects_of_treatment_leave_out_those_with_no_compliers(unmoved):
    assert near(unmoved.average_effect(), 1)
    assert "leaving out people with x2 >" in unmoved.average_effect().title
    rule = unmoved.treatment_rule(0.25)
    assert (rule.unfamiliar(FRESH) != (FRESH.x2 > 0.7)).mean() < 0.02
    with pytest.warns(IVRulesWarning, match="could not show the effect for such people"):
        rule.predict(FRESH)
    assert any("of whom hardly any comply" in line for line in judge(gather(rule)).details)


def test_encouragement_still_covers_those_with_no_compliers(unmoved):
    rule = unmoved.encouragement_rule(0.3, counts="encouraged")
    assert rule.unfamiliar(FRESH).mean() < 0.01
    assert rule.predict(FRESH)[FRESH.x2 > 0.8].mean() < 0.02
    assert unmoved.to_dict()["people"] == 6000


def test_a_trees_gain_is_that_of_the_tree_delivered():
    errors = []
    for seed in range(6):
        data = people(3000, seed)
        study = fit(respond(data, 0, effect=2 * data.x1 + 1.9 * data.x2 + 1.8 * data.x3), learners=["linear"])
        tree = study.treatment_rule(0.25, max_depth=1)
        chosen, gain = tree.predict(FRESH), tree.gain()
        truth = ((chosen - chosen.mean()) * (2 * FRESH.x1 + 1.9 * FRESH.x2 + 1.8 * FRESH.x3)).mean()
        errors.append((gain.estimate - truth) / gain.std_error)
    assert np.sqrt(np.mean(np.square(errors))) < 1.5
    assert pickle.loads(pickle.dumps(tree)).gain() == gain


def test_no_interval_passes_the_range_of_a_binary_outcome():
    data = world(300, compliance=lambda w: 0.22)
    study = fit(data.assign(y=1 * (data.y + data.z > 1)))
    rule = study.treatment_rule(0.1)
    spans = [
        study.complier_effect().interval,
        study.two_stage_least_squares().interval,
        rule.gain("everyone").interval,
        rule.complier_gain("everyone").interval,
        *rule.curve("nobody").band,
        *(row["interval"] for row in rule.groups().rows()),
    ]
    assert np.abs(spans).max() == 1
    assert rule.gain("nobody").interval[1] == pytest.approx(0.1)  # a tenth of people can gain at most 1 each


def test_the_least_feasible_budget_is_the_one_that_rules_accept():
    data = world(3000, without=0.4, compliance=lambda w: np.where(w.x3 > 0.6, -0.25, 0.45))
    study = fit(data, decide_on=["x1"])
    least = study.diagnostics().feasible_budgets[0]
    assert study.encouragement_rule(least + 1e-6).share_treated == pytest.approx(least, abs=1e-4)
    with pytest.raises(IVRulesError, match="least feasible budget"):
        study.encouragement_rule(least - 1e-6)


def test_a_rule_for_compliers_needs_an_instrument():
    with pytest.raises(IVRulesError, match="needs an instrument"):
        fit(pd.DataFrame(world(300)), instrument=None).treatment_rule(0.25, criterion="compliers")


@pytest.mark.parametrize("seed", range(3))
def test_many_identical_rows_are_not_taken_for_a_region(seed):
    study = fit(four_groups(30_000), covariates=["group"], strata="group" if seed else None, seed=seed)
    assert study.to_dict()["left_out"] == []
