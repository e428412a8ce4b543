"""Awkward data work; bad data are refused with the cause."""

import numpy as np
import pandas as pd
import pytest
from worlds import fit, near, world

import ivrules
from ivrules import IVRulesError, IVRulesWarning

DATA = world(600)
N = np.arange(len(DATA))


def with_covariate(values):
    return DATA.assign(extra=values), {"covariates": ["x1", "extra"]}


@pytest.mark.parametrize(
    ("data", "options", "message"),
    [
        (DATA, {"outcome": "yy"}, "no column 'yy'.*Did you mean 'y'"),
        (
            DATA.assign(a=DATA.a.map({0: "untrained", 1: "trained"})),
            {},
            "'trained', 'untrained'. Which label means treated",
        ),
        (DATA.assign(z=DATA.z + 1), {}, "holds 1, 2. Which label means encouraged"),
        (DATA.assign(a=DATA.a + 1), {"treated": 3}, "treated=3 is not in"),
        (DATA.assign(a=N % 3), {}, "exactly two values, but holds 0, 1, 2"),
        (DATA.assign(z=1), {}, "exactly two values, but holds 1"),
        (DATA.assign(z=DATA.z.mask(N == 4)), {}, "'z' is missing for 1 of 600 people, first in row 5"),
        (DATA.assign(z=1 * (N < 5)), {}, "5 people have z = 1 and 595"),
        (
            DATA.assign(y=DATA.y.mask(N % 5 == 0)),
            {},
            'missing for 120 of 600 people. Give missing_outcome="weight"',
        ),
        (
            DATA.assign(y=DATA.y.mask(DATA.a > DATA.z)),
            {"missing_outcome": "weight"},
            "instrument 0 and treatment 1",
        ),
        (DATA.assign(y=DATA.y.mask(N == 2, np.inf)), {}, "'y' holds inf in row 3"),
        (DATA.assign(y=3), {}, "'y' is 3 for everyone"),
        (DATA.assign(y=DATA.site), {}, "'y' holds 'east', 'north', 'south'"),
        (DATA, {"outcome_range": (0, 1)}, r"beyond outcome_range=\(0, 1\)"),
        (DATA, {"outcome_range": (1, 0)}, "outcome_range is"),
        (DATA, {"covariates": ["x1", "y"]}, "'y' is the outcome"),
        (DATA, {"covariates": ["a"]}, "'a' is the treatment"),
        (DATA, {"covariates": ["z"]}, "'z' is the instrument"),
        (DATA, {"covariates": ["x1", "x1"]}, "'x1' is named 2 times"),
        (DATA, {"covariates": [f"c{i}" for i in range(501)]}, "the limit is 500"),
        (DATA, {"covariates": None}, "Name the covariates"),
        (DATA, {"instrument": "a"}, "say instrument=None"),
        (DATA, {"decide_on": ["sit"]}, "Did you mean 'site'"),
        (*with_covariate([f"P{i}" for i in N]), "'extra' has 600 different values.*id"),
        (*with_covariate(N + 1000), "'extra' numbers the rows"),
        (*with_covariate(pd.date_range("2020-01-01", periods=600)), "'extra' holds dates"),
        (*with_covariate(np.nan), "'extra' is missing for all 600"),
        (*with_covariate(3 - 2 * DATA.y), "'extra' is a copy of the outcome"),
        (*with_covariate(DATA.z + 0.01 * DATA.x3), "all but decide 'z'"),
        (
            DATA.assign(z=DATA.z.mask(DATA.site == "east", 1)),
            {},
            f"All {sum(DATA.site == 'east')} people with site = 'east' have z = 1",
        ),
        (
            DATA.assign(c=N % 6, z=1 * (N % 6 == 0)),
            {"cluster": "c"},
            "6 clusters: 1 with z = 1 and 5 with z = 0",
        ),
        (DATA.assign(w=N - 1), {"weights": "w"}, "'w' holds -1"),
        (DATA, {"instrument_probability": 1}, "strictly between 0 and 1"),
        (DATA, {"instrument_probability": "x1"}, "column 'x1' holds"),
        (DATA, {"instrument_probability": 0.9}, "averages 0.900, but z = 1 for a share of 0.[45]"),
        (DATA.head(30), {}, "30 usable rows"),
        (DATA, {"folds": 2}, "folds is 2"),
        (DATA, {"repeats": "many"}, "is 'many'"),
        (DATA, {"n_jobs": 0}, "n_jobs is 0"),
        (DATA, {"seed": -1}, "seed is -1"),
        (DATA, {"missing_outcome": "ignore"}, "missing_outcome is 'ignore'"),
        (DATA, {"higher_is_better": "no"}, "higher_is_better is 'no'"),
    ],
)
def test_fit_refuses(data, options, message):
    with pytest.raises(IVRulesError, match=message):
        fit(data, **options)


def test_going_without_an_instrument_must_be_said():
    with pytest.raises(IVRulesError, match="instrument=None"):
        ivrules.fit(DATA, outcome="y", treatment="a", covariates=[])


@pytest.mark.parametrize(
    ("ask", "message"),
    [
        (lambda s: s.treatment_rule(25), "budget is 25, but a share"),
        (lambda s: s.treatment_rule(-0.1), "budget is -0.1"),
        (lambda s: s.treatment_rule(float("nan")), "budget is nan"),
        (lambda s: s.treatment_rule(1, cost="x9"), "cost is 'x9'"),
        (lambda s: s.treatment_rule(1, cost="x1"), "'x1' is missing or negative for"),
        (lambda s: s.treatment_rule(1, cost="site"), "'site' holds text"),
        (lambda s: s.treatment_rule(max_depth=0), "max_depth is 0"),
        (lambda s: s.treatment_rule(criterion="best"), "criterion is 'best'"),
        (lambda s: s.treatment_rule(criterion="worst_case"), "outcome_range"),
        (lambda s: s.encouragement_rule(counts="all"), "counts is 'all'"),
        (lambda s: s.encouragement_rule().tipping_points(), "for treatment rules"),
        (lambda s: s.treatment_rule().gain("a"), "observed treatment itself is not a valid reference"),
        (lambda s: s.treatment_rule().gain(lambda w: w["a"]), "covariates only"),
        (lambda s: s.treatment_rule().gain(lambda w: w["x1"]), "Return values from 0 to 1"),
        (lambda s: s.treatment_rule().gain(lambda w: [0, 1]), r"shape \(2,\)"),
        (lambda s: s.treatment_rule().gain(level=95), "level is 95"),
        (lambda s: s.treatment_rule().gain(estimator="aipw"), "estimator is 'aipw'"),
        (lambda s: s.treatment_rule().assign(DATA, slots=-1), "slots is -1"),
        (lambda s: s.treatment_rule().leaves(), "max_depth"),
    ],
)
def test_questions_refuse(study, ask, message):
    with pytest.raises(IVRulesError, match=message):
        ask(study)


def test_constants_copies_and_rare_levels_do_no_harm(people):
    data = people.assign(one=1, copy=people.x1, site=people.site.mask(people.index < 2, "moon"))
    with pytest.warns(IVRulesWarning) as caught:
        study = fit(data, covariates=["x1", "x2", "one", "copy", "site"])
    assert [str(w.message) for w in caught] == list(study.warnings)
    assert "'one' does not vary" in str(study)
    assert "2 people have levels of 'site'" in str(study)
    assert np.corrcoef(study.treatment_rule(0.25).priority(data), data.effect)[0, 1] > 0.98


def test_missingness_of_a_covariate_can_drive_the_rule():
    data = world(4000, effect=lambda w: np.where(w.x3 > 0.7, 2, -1))
    data["x1"] = data.x1.mask(data.x3 > 0.7)
    study = fit(data, covariates=["x1", "x2"])
    for rule in (study.treatment_rule(), study.treatment_rule(max_depth=1)):
        assert (rule.predict(data) == data.x1.isna()).mean() > 0.99
    assert rule.leaves().rows()[0]["who"] == "x1 is missing"


def test_missing_outcomes_are_modelled_where_dropping_them_misleads():
    data = world(8000)
    data["y"] = data.y.mask(np.random.default_rng(1).random(8000) < 0.1 + 0.5 * (data.x1 > 0) + 0.1 * data.a)
    assert near(fit(data, missing_outcome="weight").average_effect(), 0.5)
    with pytest.warns(IVRulesWarning, match=f"missing for {data.y.isna().sum():,} of 8,000"):
        assert not near(fit(data, missing_outcome="drop").average_effect(), 0.5)


def test_a_log_normal_outcome_gives_finite_gains_and_a_good_rule(people):
    rule = fit(people.assign(y=np.exp(people.y / 2))).treatment_rule(0.25)
    assert 0 < rule.gain().lower_bound < rule.gain().interval[1] < np.inf
    assert people.effect[rule.predict(people) == 1].mean() > 1.5


def test_a_binary_outcomes_average_effect_stays_within_one():
    data = world(400, compliance=lambda w: 0.3)
    effect = fit(data.assign(y=data.z)).average_effect()  # the Wald ratio is above 3
    assert effect.estimate == effect.interval[1] == 1


def test_diagnostics_match_direct_calculations(study, people):
    checks = study.diagnostics()
    assert [row["share_treated"] for row in checks.take_up.rows()] == pytest.approx(
        people.groupby("z").a.mean().tolist()
    )
    balance = {row["covariate"]: row for row in checks.balance.rows()}["x2"]
    assert balance["before_weighting"] == pytest.approx(
        people.groupby("z").x2.mean().diff()[1] / people.x2.std(ddof=0)
    )
    assert abs(balance["after_weighting"]) < 0.05
    assert checks.feasible_budgets == pytest.approx((0.2, 0.8), abs=0.025)
    assert sum(row["encouraged"] for row in checks.overlap.rows()) == people.z.sum()
    assert checks.inequality_p_value > 0.05


def test_the_inequalities_expose_a_gross_direct_effect():
    data = world(3000, without=0.1, compliance=lambda w: 0.2)
    with pytest.warns(IVRulesWarning, match="contradict 'z' being a valid instrument"):
        fit(data.assign(y=data.y + 10 * data.z))


def test_the_complier_set_inverts_the_test_of_a_transformed_outcome():
    data = world(3000, compliance=lambda w: 0.07)
    effect = fit(data, covariates=[]).complier_effect()
    assert effect.interval[1] - effect.estimate != pytest.approx(
        effect.estimate - effect.interval[0], rel=0.2
    )
    for end in effect.interval:
        arms = (data.y - end * data.a).groupby(data.z)
        assert abs(arms.mean().diff()[1]) / np.sqrt((arms.var() / arms.size()).sum()) == pytest.approx(
            1.96, abs=0.03
        )
