"""Rules of one study beside each other: their own covariates, costs, differences and groups."""

import json
import re

import numpy as np
import pytest
from scipy.stats import binomtest
from worlds import fit, near, numbers, sites, world

import ivrules
from ivrules import IVRulesError
from ivrules.cli import main
from ivrules.report import gather
from ivrules.report.verdict import judge

FRESH = world(200_000, seed=98)


def true_gain(rule):
    return (rule.predict(FRESH) * FRESH.effect).mean()


def test_a_rule_neither_beats_nor_loses_to_itself(study):
    rule = study.treatment_rule(0.3)
    for itself in (rule, rule.predict, lambda w: rule.predict(w), study.treatment_rule(0.3), "unrestricted"):
        assert numbers(rule.gain(itself)) == [0, 0]
    assert study.evaluate(rule.predict) is rule


def test_predictions_made_earlier_are_known_for_the_rule_and_its_unrestricted_form(study, people):
    flexible, tree = study.treatment_rule(0.3), study.treatment_rule(0.3, max_depth=2)
    earlier = flexible.predict(people)
    assert numbers(flexible.gain(lambda w: earlier)) == [0, 0]
    assert numbers(tree.gain(lambda w: earlier)) == numbers(tree.gain(flexible))


def test_a_difference_is_the_true_one_and_reverses(study):
    flexible, blind = study.treatment_rule(0.3), study.treatment_rule(0.3, decide_on=["x2", "site"])
    assert near(flexible.gain(blind), true_gain(flexible) - true_gain(blind))
    one, other = (a.gain(b, estimator="one_step") for a, b in ((flexible, blind), (blind, flexible.predict)))
    assert numbers(one) == pytest.approx([-other.estimate, other.std_error])
    parts = [rule.gain("nobody", estimator="one_step").estimate for rule in (flexible, blind)]
    assert one.estimate == pytest.approx(parts[0] - parts[1])


def test_a_tree_is_not_found_worse_where_everyone_gains_alike():
    for seed in range(4):
        study = fit(world(1000, seed, effect=lambda w: 0.5))
        assert near(study.treatment_rule(0.3, max_depth=2).gain(study.treatment_rule(0.3).predict), 0, 2.5)


def test_what_would_flatter_or_mismatch_is_refused(study, people):
    rule = study.treatment_rule(0.3)
    with pytest.raises(IVRulesError, match="asks a rule that this study learned"):
        rule.gain(lambda w: rule.priority(w) > 0.5)
    with pytest.raises(IVRulesError, match="'unencouraged', which is the same baseline"):
        rule.gain(study.encouragement_rule(0.4))
    with pytest.raises(IVRulesError, match="learn both from one study"):
        rule.gain(fit(people, decide_on=["x1"]).treatment_rule(0.3))


@pytest.mark.parametrize("names", [["x2", "x1"], []])
def test_a_rules_own_covariates_give_the_rule_of_a_study_with_those(study, people, names):
    narrow = fit(people, decide_on=names)
    for make in ("treatment_rule", "encouragement_rule"):
        ours, theirs = getattr(study, make)(0.4, decide_on=names), getattr(narrow, make)(0.4)
        assert (ours.predict(people[[*names, "g"]]) == theirs.predict(people)).all()
        assert numbers(ours.gain("nobody")) == pytest.approx(numbers(theirs.gain("nobody")), rel=0.03)
    with pytest.raises(IVRulesError, match="decide_on names 'x3'"):
        narrow.treatment_rule(decide_on=["x3"])


def test_asking_for_rules_changes_nothing_in_the_study(people):
    study = fit(people.assign(y=1 * (people.y > 0)))
    before = gather(study.treatment_rule(0.3)).to_dict()
    study.treatment_rule(0.3, decide_on=["x2"], criterion="worst_case")
    rule = study.treatment_rule(0.3)
    assert gather(rule).to_dict() == before
    with pytest.raises(AttributeError):
        rule.threshold = 0


def test_min_benefit_treats_only_where_it_pays(study, people, tmp_path):
    rule, free = study.treatment_rule(min_benefit=1.2), study.treatment_rule()
    assert rule.threshold == pytest.approx(1.2)
    assert (rule.predict(people) == (free.priority(people) > 1.2)).all()
    assert near(rule.net_gain(), (rule.predict(FRESH) * (FRESH.effect - 1.2)).mean())
    gross, net = (ask("nobody", estimator="one_step").estimate for ask in (rule.gain, rule.net_gain))
    assert gross - net == pytest.approx(1.2 * rule.share_chosen)
    rule.save(tmp_path / "rule.ivr")
    assert (ivrules.load(tmp_path / "rule.ivr").assign(people, slots=4000) == rule.predict(people)).all()
    assert study.treatment_rule(0.1, min_benefit=1.2).threshold == study.treatment_rule(0.1).threshold


@pytest.mark.parametrize("make", ["treatment_rule", "encouragement_rule"])
def test_a_cost_for_all_only_changes_the_units(study, people, make):
    shares = getattr(study, make)(0.4, min_benefit=0.2)
    money = getattr(study, make)(200, cost=500, min_benefit=0.2 / 500)
    assert money.predict(people) == pytest.approx(shares.predict(people), abs=1e-6)
    assert (money.spend, money.share_treated) == pytest.approx((500 * shares.spend, shares.share_treated))
    assert numbers(money.net_gain()) == pytest.approx(numbers(shares.net_gain()))
    assert max(money.curve().budgets) == pytest.approx(500 * max(shares.curve().budgets), rel=0.01)


@pytest.mark.parametrize(
    "options",
    [{"cost": 0}, {"cost": -1}, {"cost": True}, {"cost": [1]}, {"min_benefit": "5"}, {"min_benefit": np.nan}],
)
def test_a_cost_must_be_an_amount(study, options):
    with pytest.raises(IVRulesError, match=f"{next(iter(options))} is .*Give a number"):
        study.treatment_rule(0.3, **options)


def test_what_a_rule_lacks_is_refused(study, people):
    with pytest.raises(IVRulesError, match="Give the rule a min_benefit"):
        study.treatment_rule(0.3).net_gain()
    with pytest.raises(IVRulesError, match="'unencouraged' needs an instrument"):
        fit(people, instrument=None).treatment_rule(0.3).gain("unencouraged")


@pytest.mark.parametrize("offers", [False, True])
def test_groups_hold_the_truth_and_add_up(study, people, offers):
    rule = study.encouragement_rule(0.4) if offers else study.treatment_rule(0.3)
    table, chosen = rule.by_group("x1").to_frame(), rule.predict(FRESH)
    cuts = [float(name.rpartition("up to ")[2]) for name in table["group"][:-1]]
    group, benefit = np.searchsorted(cuts, FRESH.x1), FRESH.effect * (0.6 if offers else 1)
    treated = 0.2 + 0.6 * chosen if offers else chosen
    for name, values in {
        "share_chosen": chosen,
        "share_treated": treated,
        "effect": benefit,
        "gain": chosen * benefit,
    }.items():
        width = table[f"{name}_interval_high"] - table[f"{name}_interval_low"]
        truth = np.bincount(group, values) / np.bincount(group)
        assert (np.abs(table[name].to_numpy() - truth) <= 0.8 * width.to_numpy() + 1e-3).all()
    assert table["people"].to_list() == np.bincount(np.searchsorted(cuts, people.x1)).tolist()
    assert (table["share_chosen"][0], table["gain"][0]) == (0, 0)
    assert table["share_chosen_interval_high"][0] == pytest.approx(
        binomtest(0, table["people"][0]).proportion_ci().high
    )
    whole = rule.gain("nobody", estimator="one_step")
    assert table["gain"].dot(table["share_of_people"]) == pytest.approx(
        whole.estimate, abs=0.1 * whole.std_error
    )


def test_small_groups_are_pooled_and_gaps_have_a_row(people):
    kind = np.repeat(["many", "some", "few", "one"], [3000, 900, 99, 1])
    data = people.assign(kind=kind, x3=people.x3.where(people.index % 10 > 0))
    rule = fit(data, covariates=["x1", "x2", "x3", "kind"]).treatment_rule(0.3)
    assert [(row["group"], row["people"]) for row in rule.by_group("kind").entries] == [
        ("many", 3000), ("some", 900), ("(other)", 100),
    ]  # fmt: skip
    *bands, gaps = rule.by_group("x3", bands=3).entries
    assert (len(bands), gaps["group"], gaps["people"]) == (3, "(missing)", 400)


def test_a_group_that_is_one_cluster_gets_no_interval():
    study = fit(sites(40, 60), covariates=["x1", "site"], cluster="site")
    assert study.treatment_rule(0.3).by_group("site").to_frame()["gain_interval_low"].is_nan().all()


def test_every_gain_in_the_verdict_has_an_interval(study):
    found = gather(study.treatment_rule(0.3, max_depth=2, min_benefit=0.5))
    text = " ".join([judge(found).headline, *judge(found).details])
    assert len(re.findall(r"per person \(95% interval", text)) == text.count("per person") == 7
    lottery = 0.3 - FRESH.without - FRESH.g * FRESH.compliance
    assert near(gather(study.treatment_rule(0.3)).lottery_gain, (lottery * FRESH.effect).mean())


def test_the_command_takes_a_rules_options(people, study, tmp_path, capsys):
    people.to_csv(tmp_path / "people.csv", index=False)
    flags = "--outcome y --treatment a --instrument z --repeats 1 --covariates x1,x2,x3,site --json"
    rule = "--treat none --cost 10 --min-benefit 0.03 --decide-on x3 --versus unrestricted --by x1,site"
    assert main(["fit", str(tmp_path / "people.csv"), *flags.split(), *rule.split()]) == 0
    results = json.loads(capsys.readouterr().out)
    same = study.treatment_rule(cost=10, min_benefit=0.03, decide_on=["x3"])
    difference = same.gain(study.treatment_rule(cost=10, min_benefit=0.03)).estimate
    assert results["comparisons"]["the unrestricted rule"]["estimate"] == pytest.approx(difference, rel=1e-3)
    assert results["net_gains"]["nobody"]["estimate"] == pytest.approx(same.net_gain().estimate, rel=1e-3)
    assert (list(results["by_group"]), results["rule"]["decide_on"]) == (["x1", "site"], ["x3"])
