"""Rules choose the right people, keep to their budgets, and gain what they say."""

import numpy as np
import pandas as pd
import polars as pl
import pytest
from worlds import fit, near, numbers, world

from ivrules import IVRulesError, IVRulesWarning

FRESH = world(40_000, seed=99)


def test_a_treatment_rule_is_nearly_best_and_its_gains_are_true(study):
    rule = study.treatment_rule(0.25)
    chosen, effect = rule.predict(FRESH), FRESH.effect
    assert chosen.mean() == pytest.approx(0.25, abs=0.02)
    assert effect[chosen > 0.5].mean() > 0.95 * effect.nlargest(10_000).mean()
    assert rule.threshold == pytest.approx(effect.quantile(0.75), abs=0.3)
    references = {"nobody": 0, "everyone": 1, "random": 0.25, "current": 0.2 + 0.6 * FRESH.g, 0.6: 0.6}
    for versus, reference in references.items():
        assert near(rule.gain(versus), ((chosen - reference) * effect).mean())
    assert near(rule.gain(lambda w: w["x1"] < 0), ((chosen - (FRESH.x1 < 0)) * effect).mean())


@pytest.mark.parametrize(
    ("counts", "anyway", "cost"),
    [("treated", 0.2, 0.6), ("encouraged", 0, 1), ("encouraged_and_treated", 0, 0.8)],
)
def test_each_way_to_count_spends_its_budget(study, counts, anyway, cost):
    rule = study.encouragement_rule(0.4, counts=counts)
    chosen = rule.predict(FRESH)
    assert anyway + cost * chosen.mean() == pytest.approx(0.4, abs=0.025)
    assert rule.share_treated == pytest.approx(0.2 + 0.6 * chosen.mean(), abs=0.025)
    assert near(rule.gain("current"), ((chosen - FRESH.g) * 0.6 * FRESH.effect).mean())


def test_the_instrument_removes_the_bias_of_ignoring_confounding(study, people):
    assert near(study.average_effect(), 0.5)
    assert near(study.complier_effect(), 0.5)
    assert not near(fit(people, instrument=None).average_effect(), 0.5)


def test_without_an_instrument_an_unconfounded_effect_is_found(people):
    assert near(fit(people, treatment="z", instrument=None).average_effect(), 0.3)


def test_no_covariates_gives_the_wald_ratio_and_a_lottery(people):
    study = fit(people, covariates=[])
    means = people.groupby("z")[["y", "a"]].mean().diff().iloc[1]
    assert study.complier_effect().estimate == pytest.approx(means.y / means.a, rel=2e-3)
    rule = study.treatment_rule(0.3)
    assert rule.predict(people) == pytest.approx(0.3)
    assert numbers(rule.gain()) == pytest.approx([0, 0], abs=1e-12)


@pytest.mark.parametrize("options", [{"covariates": []}, {"decide_on": []}])
def test_a_rule_that_sees_nothing_gains_exactly_nothing_over_a_lottery(people, options):
    """With no effect on average, the folds disagree on whether to treat at all."""
    study = fit(people.assign(y=1e6 * (people.y - 0.5 * people.a)), **options)
    for rule in (study.treatment_rule(0.3), study.treatment_rule(None), study.encouragement_rule(0.5)):
        assert (rule.gain().estimate, rule.gain().std_error) == (0, 0)
        assert rule.curve().p_value == 1


@pytest.mark.parametrize("side", ["no one unencouraged", "all encouraged"])
def test_one_sided_noncompliance_needs_no_option(side):
    data = world(3000, without=0.0)
    if side == "all encouraged":
        data = data.assign(z=1 - data.z, a=1 - data.a)
    study = fit(data)
    assert near(study.average_effect(), 0.5 if side == "no one unencouraged" else -0.5)
    assert {
        "regression": f"treatment, Z={int(side == 'all encouraged')}",
        "learner": "mean",
        "weight": 1,
    } in study.learner_weights().rows()


@pytest.mark.parametrize("backwards", [lambda w: w.x1 < 9, lambda w: w.site == "north", lambda w: w.x3 > 0])
def test_an_instrument_that_works_backwards(backwards):
    shape = {"without": lambda w: 0.2 + 0.6 * backwards(w), "compliance": lambda w: 0.6 - 1.2 * backwards(w)}
    study, fresh = fit(world(8000, **shape)), world(20_000, 5, **shape)
    assert near(study.average_effect(), 0.5)
    assert study.average_effect().std_error < 0.1
    assert np.corrcoef(study.treatment_rule(0.25).priority(fresh), fresh.effect)[0, 1] > 0.95
    rule = study.encouragement_rule(0.45)
    chosen = rule.predict(fresh)
    assert (fresh.without + chosen * fresh.compliance).mean() == pytest.approx(0.45, abs=0.03)
    assert near(rule.gain("nobody"), (chosen * fresh.compliance * fresh.effect).mean())


def test_budgets_at_the_extremes(study):
    nobody, unlimited = study.treatment_rule(0), study.treatment_rule(1)
    assert not nobody.predict(FRESH).any()
    assert numbers(nobody.gain("nobody")) == pytest.approx([0, 0], abs=1e-12)
    assert unlimited.threshold == 0
    assert (unlimited.predict(FRESH) == study.treatment_rule().predict(FRESH)).all()
    assert (unlimited.predict(FRESH) == (FRESH.effect > 0)).mean() > 0.93
    assert not study.encouragement_rule(0, counts="encouraged_and_treated").predict(FRESH).any()


def test_when_every_effect_is_negative_nobody_is_treated():
    rule = fit(world(3000, effect=lambda w: -2 + 0.3 * np.tanh(w.x1))).treatment_rule(0.5)
    assert not rule.predict(FRESH).any()
    assert not rule.assign(FRESH, slots=100).any()


def test_a_tie_at_the_cut_off_shares_one_probability():
    data = world(6000, effect=lambda w: np.select([w.x1 > 1.28, w.x1 > -0.52], [4, 2], -2))
    data["band"] = data.effect.astype(str) + " units"
    rule = fit(data, covariates=["band", "x2"], decide_on=["band"]).treatment_rule(0.4)
    chosen = rule.predict(data)
    assert len(set(chosen[data.effect == 2])) == 1
    assert chosen.mean() == pytest.approx(0.4, abs=1e-12)
    assert (rule.priority(data)[data.effect == 2] == 0).all()
    assert rule.assign(data).sum() == 2400
    assert (rule.assign(data, seed=1) != rule.assign(data)).any()


@pytest.mark.parametrize("effect", [1.0, -1.0])
def test_with_one_effect_for_all_the_gain_over_random_is_centred_on_zero(effect):
    gains = [fit(world(800, seed, lambda w: effect)).treatment_rule(0.25).gain() for seed in range(16)]
    typical = np.sqrt(np.mean([gain.std_error**2 for gain in gains]))
    assert abs(np.mean([gain.estimate for gain in gains])) < 3 * typical / 4


def test_an_infeasible_budget_names_the_least_one():
    with pytest.raises(IVRulesError, match=r"at least 0\.(49|5[0-2])\d of people.*encouraged_and_treated"):
        fit(world(6000, without=0.51, compliance=lambda w: 0.35)).encouragement_rule(0.25)


@pytest.mark.parametrize("shuffled", [False, True])
def test_a_dead_instrument_gives_no_treatment_rule(shuffled):
    data = world(4000) if shuffled else world(4000, without=0.3, compliance=lambda w: 0.01)
    if shuffled:
        data["z"] = np.random.default_rng(0).permutation(data.z)
    with pytest.warns(IVRulesWarning, match="too weak"):
        study = fit(data)
    for ask in (study.treatment_rule, study.average_effect, study.encouragement_rule):
        with pytest.raises(IVRulesError, match=r"too weak: take-up is 0\.\d+ without.*counts=.encouraged"):
            ask()
    assert study.complier_effect().interval == (-np.inf, np.inf)
    assert near(study.encouragement_rule(0.25, counts="encouraged").gain("nobody"), 0.0)


def test_a_cost_per_person():
    data, fresh = (f.assign(price=np.where(f.x3 > 0, 400, 100)) for f in (world(5000), FRESH))
    study = fit(data, covariates=["x1", "x2", "price"])
    rule = study.treatment_rule(50, cost="price")
    chosen = rule.predict(fresh)
    assert (rule.predict(data) * data.price).mean() == pytest.approx(50)
    assert chosen[fresh.price == 100].mean() > 3 * chosen[fresh.price == 400].mean()
    assert near(rule.gain(), ((chosen - 50 / 250) * fresh.effect).mean())
    offers = study.encouragement_rule(90, cost="price").predict(fresh)
    assert (fresh.price * (0.2 + 0.6 * offers)).mean() == pytest.approx(90, abs=7)


def test_decide_on_ranks_by_the_plain_mean_given_those_covariates():
    """In the north, high compliers gain most, so weighting by compliance would put the north first."""
    shape = {
        "effect": lambda w: np.select([w.site == "north", w.site == "south"], [4 * np.sign(w.x3), 1.5], -1),
        "compliance": lambda w: np.where(w.x3 > 0, 0.7, 0.25),
    }
    rule = fit(world(15_000, **shape), decide_on=["site"]).treatment_rule(0.3)
    sites = pd.DataFrame({"site": ["north", "south", "east"]})
    assert rule.priority(sites) + rule.threshold == pytest.approx([0, 1.5, -1], abs=0.5)
    assert near(rule.gain("nobody"), 0.3 * 1.5)


def test_new_people_are_matched_by_name_and_scored_alone(study):
    rule, batch = study.encouragement_rule(0.4), FRESH.head(500)
    expected = rule.priority(batch)
    assert (rule.priority(batch[batch.columns[::-1]].assign(extra=1)) == expected).all()
    assert (rule.priority(pl.DataFrame({name: list(batch[name]) for name in batch})) == expected).all()
    assert [rule.priority(batch.iloc[[i]])[0] for i in range(20)] == list(expected[:20])
    assert ((expected > 0) == (rule.predict(batch) == 1)).all()
    assert (rule.priority(batch.assign(site=batch.site.str.upper())) == expected).all()
    assert len(rule.predict(batch.head(0))) == 0
    with pytest.raises(IVRulesError, match="no column 'x3'"):
        rule.predict(batch.drop(columns="x3"))


def test_values_first_seen_at_prediction_are_counted(study, people):
    rule, batch = study.treatment_rule(0.25), FRESH.head(10).copy()
    batch.loc[:2, "site"], batch.loc[8:, "x1"] = "west", np.nan
    with pytest.warns(IVRulesWarning) as caught:
        priority = rule.priority(batch)
    assert {str(w.message)[:20] for w in caught} == {"3 people have a leve", "2 people lack 'x1', "}
    fill = rule.policy.covariates[0].fill
    assert abs((people.x1 <= fill).sum() - len(people) / 2) <= 2
    assert priority == pytest.approx(rule.priority(batch.fillna({"x1": fill})), abs=1e-5)
    assert list(np.flatnonzero(rule.unfamiliar(batch))) == [0, 1, 2, 8, 9]


def test_people_unlike_the_study_never_exceed_the_slots(study):
    rule, older = study.treatment_rule(0.25), FRESH.head(2000).assign(x1=lambda w: w.x1 + 1)
    chosen = rule.assign(older, slots=250)
    assert chosen.sum() == 250
    assert rule.priority(older)[chosen == 1].min() >= rule.priority(older)[chosen == 0].max()
    with pytest.warns(IVRulesWarning, match=r"share of 0\.6\d+ of these people.*budget of 0\.25"):
        rule.assign(older)


def test_the_curve_agrees_with_the_gain_at_each_budget(study):
    for make in (study.treatment_rule, study.encouragement_rule):
        curve = make(0.33).curve()
        for i in (0, 7, curve.budgets.index(0.33), -1):
            gain = make(curve.budgets[i]).gain()
            assert [curve.estimates[i], curve.std_errors[i]] == pytest.approx(numbers(gain), rel=1e-9)
        widths = np.diff(curve.band) / np.diff(curve.intervals)
        assert 1.1 < widths.min() <= widths.max() < 1.6  # Bonferroni's would be 1.55
        assert curve.p_value < 1e-6
    assert fit(world(3000, effect=lambda w: 1.0)).treatment_rule(0.25).curve().p_value > 0.05


def test_who_is_chosen_and_why(study, people):
    rule = study.treatment_rule(0.25)
    profile = {row["covariate"]: row for row in rule.profile().rows()}
    assert profile["x1"]["chosen"] == pytest.approx(np.average(people.x1, weights=rule.predict(people)))
    assert rule.drivers().rows()[0]["covariate"] == "x1"
    assert rule.drivers().rows()[0]["importance"] > 0.9
    truth = np.sort(FRESH.effect)[::-1].reshape(5, -1).mean(axis=1)
    for row, mean in zip(rule.groups().rows(), truth, strict=True):
        assert abs(row["estimate"] - mean) < 3 * row["std_error"]


def test_results_print_and_convert(study):
    rule = study.treatment_rule(0.25)
    for result in (study, rule, rule.gain(), rule.curve(), study.diagnostics(), study.complier_effect()):
        assert result.title in str(result)
        assert "<table>" in result._repr_html_()
        assert result.to_frame().height == len(result.rows())
    assert rule.gain().to_frame()["interval_low"][0] == rule.gain().lower_bound


def test_offers_that_work_without_moving_treatment_are_ranked_whichever_sign_a_split_guesses():
    half = world(1000, compliance=lambda w: 0.0)
    twins = half.assign(z=1, y=half.y + 2 * half.x1, **(half[["x1", "x2", "x3"]] + 1e-6))  # else, pairs
    data = pd.concat([half.assign(z=0), twins])  # take-up is exactly equal
    signs = set()
    for seed in range(4):
        study = fit(data, repeats=2, seed=seed)
        signs.add(tuple(split.floor.sign for split in study.fitted.splits))
        benefit = study.encouragement_rule(counts="encouraged").priority(FRESH)
        assert np.polyfit(FRESH.x1, benefit, 1)[0] == pytest.approx(2, rel=0.25)
    assert {(1, -1), (-1, 1)} & signs
