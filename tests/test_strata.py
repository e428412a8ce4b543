"""Strata, named and found, and confounders that prediction alone would shrink away."""

import json
from itertools import combinations

import numpy as np
import pandas as pd
import pytest
from linearmodels.iv import IV2SLS
from scipy.special import expit
from scipy.stats import ttest_rel
from sklearn.linear_model import LogisticRegression
from worlds import fit, near, numbers, respond, sites

from ivrules import IVRulesError, IVRulesWarning
from ivrules.comparisons.imbalance import imbalance
from ivrules.comparisons.pilot import Pilot
from ivrules.learners.features import learn_basis
from ivrules.learners.fixed_effects import logistic
from ivrules.nuisance import strata
from ivrules.report import gather
from ivrules.report.text import as_json, as_text
from ivrules.tables.records import Records


def quick(data, **options):
    return fit(data, **{"covariates": ["x1"], "learners": ["linear"]} | options)


def answers(study):
    gains = study.treatment_rule(0.3).gain(), study.encouragement_rule(0.4).gain("current")
    return [number for each in (study.average_effect(), *gains) for number in numbers(each)]


@pytest.mark.parametrize("size", [2, 3, 7, 60])
def test_the_offers_effect_is_the_mean_of_the_strata_differences(size):
    data = sites(1200 // size, size, odds=size > 2)
    arms = data.groupby(["site", "z"]).y.mean().unstack()
    both = arms.dropna()
    with pytest.warns(IVRulesWarning) if len(both) < len(arms) else np.errstate():
        study = quick(data, covariates=[], strata="site")
    effect = study.offer_effect()
    assert effect.estimate == pytest.approx(
        (both[1] - both[0]).mean(), abs=(0.1 if size > 20 else 0.01) * effect.std_error
    )
    left_out = [(each["people"], each["strata"]) for each in study.to_dict()["left_out"]]
    assert left_out == [(size * lost, lost) for lost in [len(arms) - len(both)] if lost]
    if size == 2:
        assert effect.interval == pytest.approx(ttest_rel(both[1], both[0]).confidence_interval(), abs=0.002)


@pytest.mark.parametrize(("size", "offers"), [(2, 1), (3, 1), (3, 2), (4, 2), (6, 2)])
def test_a_stratums_level_is_the_same_on_average_in_either_arm(size, offers):
    without, given = np.random.default_rng(size).standard_normal((2, size))
    totals = np.zeros((2, size))
    for chosen in combinations(range(size), offers):
        z = np.isin(range(size), chosen) * 1.0
        records = Records(z, z, z, np.ones(size), strata=np.zeros((size, 1), int))
        level = strata.level(
            records, np.zeros(size, int), np.where(z, given, without), np.full(size, offers / size)
        )
        totals += level * np.array([(1 - z) / (size - offers), z / offers])
    assert totals[0] == pytest.approx(totals[1], abs=1e-12)
    assert totals.any() == (size > 2)


def test_logistic_regression_with_levels_matches_indicators():
    rng, n = np.random.default_rng(0), 6000
    x, one, other = rng.standard_normal((2, n)), rng.integers(0, 30, n), rng.integers(0, 5, n)
    z = 1.0 * (rng.random(n) < expit(x[0] + np.sin(one) + other / 4 - 0.5))
    design = np.column_stack([x.T, np.eye(30)[one], np.eye(5)[other]])
    theirs = LogisticRegression(C=1e6, tol=1e-8, max_iter=999).fit(design, z).predict_proba(design)[:, 1]
    assert logistic(z, np.ones(n), x, [one, other]).chance == pytest.approx(theirs, abs=0.004)


def test_strata_ignore_their_levels_their_names_and_the_order_of_rows():
    data = sites(150, 8).assign(half=lambda f: f.code % 2, rest=lambda f: f.code // 2)
    expected = answers(quick(data, strata="code"))
    assert answers(quick(data.sample(frac=1, random_state=0), strata="code")) == pytest.approx(
        expected, abs=1e-5
    )
    shifted = data.assign(y=data.y + 5 * np.sin(data.code))
    for other in (quick(shifted, strata="code"), quick(data, strata=["half", "rest"])):
        assert other.average_effect().estimate == pytest.approx(expected[0], abs=0.1 * expected[1])
        assert other.average_effect().std_error == pytest.approx(expected[1], rel=0.03)


@pytest.mark.parametrize(
    ("count", "size", "options"),
    [
        (500, 10, {"covariates": ["x1", "site"]}),
        (40, 120, {"covariates": ["x1", "site"], "cluster": "site"}),
        (40, 120, {"cluster": "code"}),
        (100, 50, {"covariates": ["x1", "code"]}),
        (100, 50, {"covariates": ["x1", "code"], "categories": ["code"]}),
        (240, 20, {"covariates": ["x1", "school", "year"]}),
        (1500, 3, {"strata": "site", "weights": "w", "cluster": "school"}),
        (100, 50, {"strata": "site", "missing_outcome": "weight", "outcome": "gaps"}),
        (100, 50, {"strata": "site", "instrument_probability": "even"}),
    ],
)
def test_unequal_odds_are_adjusted_for(count, size, options):
    data, rng = sites(count, size), np.random.default_rng(1)
    data = data.assign(
        school=np.char.add("k", (data.code // 12).to_numpy(str)),
        year=np.char.add("y", (data.code % 12).to_numpy(str)),
        w=rng.uniform(0.5, 2, len(data)),
        gaps=data.y.mask(rng.random(len(data)) < 0.2),
        even=data.z.mean(),
    )
    assert not near(quick(data).average_effect(), 0.2, 8)
    study = quick(data, **options)
    for effect in (study.average_effect(), study.complier_effect()):
        assert near(effect, 0.2)
        assert effect.std_error < 0.11
    assert near(study.treatment_rule(0.25).gain(), 0)


def test_weights_that_follow_the_arm_are_kept():
    data = sites(200, 12, odds=0, fixed=True).assign(w=lambda f: 1 + 2 * f.z)
    assert near(quick(data, strata="site", weights="w").complier_effect(), 0.2)


def test_a_rule_learns_the_effect_of_a_site_that_is_also_its_cluster():
    data = sites(30, 150)
    data = respond(data, data.x1, effect=(effect := 2 * np.sin(5.0 * data.code)))
    rule = quick(data, covariates=["x1", "site"], cluster="site").treatment_rule(0.25)
    truth = ((rule.predict(data) - 0.25) * effect).mean()
    assert truth > 0.35
    assert near(rule.gain(), truth, 2)


def test_a_rule_does_not_read_the_names_of_small_lotteries():
    with pytest.warns(IVRulesWarning, match="Rules don't read 'site'"):
        rule = quick(sites(200, 10, fixed=True), covariates=["x1", "site"]).treatment_rule(0.25)
    assert len(rule.predict(pd.DataFrame({"x1": [0.0, 1.0]}))) == 2


def whole_villages(seed=0):
    data = sites(60, 20, seed)
    return respond(data.assign(z=1 * (data.code % 2 == 0)), data.x1 + np.sin(data.code), seed=seed)


@pytest.mark.parametrize(
    ("data", "options", "message"),
    [
        (whole_villages(), {"covariates": ["site"]}, "60 strata of 'site'.*name them as cluster"),
        (whole_villages(), {"strata": "site"}, "assigned whole are clusters"),
        (
            whole_villages().assign(z=lambda f: f.z.mask(f.index % 200 == 0, 0)),
            {"cluster": "site"},
            "give each person their cluster's assignment",
        ),
        (
            sites(40, 50).assign(g=lambda f: f.z.mean()),
            {"covariates": ["code"], "instrument_probability": "g"},
            "differs by 'code' far more than instrument_probability allows",
        ),
        (
            sites(40, 5).assign(site=lambda f: f.site.mask(f.index == 3)),
            {"strata": "site"},
            "'site' is missing",
        ),
    ],
)
def test_refusals_name_the_column_and_the_fix(data, options, message):
    with pytest.raises(IVRulesError, match=message):
        quick(data, **options)


@pytest.mark.parametrize("seed", range(4))
def test_sound_studies_lose_no_rows(seed):
    rng, villages = np.random.default_rng(seed), whole_villages(seed)
    home = np.repeat(np.arange(1200), rng.integers(1, 4, 1200))[:1200]
    homes = sites(60, 20, seed, odds=0).assign(home=home, age=rng.integers(18, 90, 1200))
    for data, options in (
        (villages, {"cluster": "site", "covariates": ["x1", "site"]}),
        (villages.assign(district=villages.code // 3), {"cluster": "district", "covariates": ["code"]}),
        (homes, {"cluster": "home", "covariates": ["x1", "age", "site"]}),
    ):
        assert quick(data, **options).to_dict()["people"] == len(data)


@pytest.mark.parametrize(("chance", "size"), [(0.5, 2), (0.5, 30), (0.03, 10)])
def test_equal_odds_give_a_standard_normal_score(chance, size):
    rng, n = np.random.default_rng(0), 1500
    features, scores = learn_basis([], []).features([], n), []
    for _ in range(300):
        z = 1.0 * (rng.random(n) < chance)
        test = imbalance(
            Pilot(Records(z, z, rng.standard_normal(n), np.ones(n)), features, ()), np.arange(n) // size
        )
        scores.append([test.odds, test.along_outcome])
    odds, along = np.transpose(scores)
    assert abs(odds.mean()) < 0.3
    assert (odds > 1.645).mean() < 0.08
    assert (along > 1.96).mean() < 0.08


def test_a_skewed_confounder():
    rng = np.random.default_rng(0)
    log = rng.standard_normal(100_000)
    data = pd.DataFrame({"x1": np.exp(10 + 1.3 * log), "z": 1 * (rng.random(len(log)) < expit(0.8 * log))})
    study = fit(respond(data, 2 * log), covariates=["x1"])
    assert near(study.average_effect(), 0.2)
    assert near(study.treatment_rule(0.1).gain(), 0)


def test_many_weak_confounders_are_balanced():
    rng = np.random.default_rng(0)
    x = rng.standard_normal((1500, 60))
    index, names = x.sum(axis=1) / np.sqrt(60), [f"x{j}" for j in range(60)]
    data = pd.DataFrame(x, columns=names).assign(z=1 * (rng.random(1500) < expit(0.4 * index)))
    split = quick(respond(data, index), covariates=names).fitted.splits[0]
    contrast = 1 / (split.records.instrument + split.nuisances.instrument_probability - 1)
    assert abs((contrast * index[split.rows]).mean()) < 0.04  # 0.38 before weighting


@pytest.mark.parametrize("options", [{}, {"weights": "w"}, {"cluster": "team"}])
def test_two_stage_least_squares_matches_linearmodels(options):
    data, rng = sites(60, 10, fixed=True), np.random.default_rng(0)
    data = data.assign(
        w=rng.uniform(0.5, 2, 600),
        team=rng.integers(0, 50, 600),
        sex=rng.choice(["f", "m"], 600),
        x2=np.where(rng.random(600) < 0.2, np.nan, 1e4 * rng.random(600)),
        of_site=np.cos(data.code),
    )
    ours = quick(data, covariates=["x1", "x2", "sex", "of_site"], strata="site", **options)
    controls = pd.get_dummies(data[["x1", "site"]], dtype=float).assign(
        x2=data.x2.fillna(0), gap=1.0 * data.x2.isna(), male=1.0 * (data.sex == "m")
    )
    errors = {"cov_type": "clustered", "clusters": data.team} if "cluster" in options else {}
    model = IV2SLS(data.y, controls, data.a, data.z, weights=data.w if "weights" in options else None)
    theirs = model.fit(debiased=True, **errors)
    assert numbers(ours.two_stage_least_squares()) == pytest.approx(
        [theirs.params["a"], theirs.std_errors["a"]]
    )


def test_the_report_counts_strata_and_balances_within_them():
    data = sites(150, 8).assign(x2=lambda f: f.groupby("site").z.transform("mean"))
    lost = data.groupby("site").z.nunique().eq(1).sum()
    with pytest.warns(IVRulesWarning, match=f"{8 * lost} people in {lost} of the 150 strata of 'site'"):
        study = quick(data, covariates=["x1", "x2"], strata="site")
    found = gather(study.treatment_rule(0.25))
    text, results = " ".join(as_text(found).split()), json.loads(as_json(found))
    assert f"within {150 - lost} strata of 'site'" in text
    assert f"leaves out {8 * lost} people in {lost} strata" in text
    assert results["two_stage_least_squares"] == study.two_stage_least_squares().to_dict()
    assert results["offer_effect"]["estimate"] == study.offer_effect().estimate
    balance = {row["covariate"]: row for row in results["diagnostics"]["balance"]["entries"]}
    for name in ("x2", "strata of 'site'"):
        assert balance[name]["before_weighting"] > 0.5
        assert abs(balance[name]["within_strata"]) < 1e-3


def test_odds_that_differ_within_named_strata_are_found():
    data = sites(300, 20).assign(site=lambda f: f.code // 10, year=lambda f: f.code % 10)
    study = quick(data, covariates=["x1", "year"], strata="site")
    assert "'site' × 'year'" in study.size
    assert near(study.average_effect(), 0.2)


def test_cells_that_only_predict_the_outcome_cost_no_rows():
    data = sites(300, 6, odds=0).assign(site=lambda f: f.code // 10, year=lambda f: f.code % 10)
    assert data.groupby("code").z.nunique().min() == 1
    study = quick(data, covariates=["x1", "year"], strata="site")
    assert study.to_dict()["people"] == len(data)
    assert near(study.average_effect(), 0.2)
    assert study.average_effect().std_error < 0.12  # 0.15 without the cells' levels
