"""Rules that a study didn't learn, and the refusal of a rule on its own data."""

import json
import pickle
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from saving import save
from worlds import fit, four_groups, near, numbers, world

import ivrules
from ivrules import IVRulesError, IVRulesWarning
from ivrules.cli import main
from ivrules.policy.fingerprint import Fingerprint, row_keys

FRESH = world(200_000, seed=99)
OWN_DATA = "learned from these data"


@pytest.fixture(scope="module")
def cohort():
    data = world(4000, seed=1)
    return data.assign(
        flagged=1 * (data.x1 + data.x3 > 0.5), said=np.where(data.x1 + data.x3 > 0.5, "Yes", "No")
    )


@pytest.fixture(scope="module")
def later(cohort):
    return fit(cohort, covariates=["x1", "x2", "x3", "site", "flagged", "said"])


@pytest.fixture(scope="module")
def saved(study, tmp_path_factory):
    path = tmp_path_factory.mktemp("rule") / "rule.ivr"
    study.treatment_rule(0.25).save(path)
    return path


@pytest.mark.parametrize("lever", ["treatment", "encouragement"])
def test_a_given_rules_gains_are_the_true_ones(later, lever):
    given, chosen = later.evaluate("flagged", lever=lever), FRESH.x1 + FRESH.x3 > 0.5
    offers = lever == "encouragement"
    benefit = FRESH.effect * (FRESH.compliance if offers else 1)
    references = {
        "nobody": 0,
        "random": chosen.mean(),
        "current": FRESH.g if offers else FRESH.without + FRESH.g * FRESH.compliance,
        "unencouraged": 0 if offers else FRESH.without,
    }
    for versus, chance in references.items():
        assert near(given.gain(versus), ((chosen - chance) * benefit).mean())
    assert given.share_treated == pytest.approx(
        0.2 + 0.6 * chosen.mean() if offers else chosen.mean(), abs=0.03
    )


def test_a_column_its_labels_and_a_function_are_one_rule(later):
    ways = "flagged", "said", lambda w: w["x1"] + w["x3"] > 0.5
    first, *others = (numbers(later.evaluate(way).gain()) for way in ways)
    assert others == [first, first]


@pytest.mark.parametrize(
    "labels", [{0: "Passed over", 1: "Priority"}, {1: "Yes", 2: "No"}, {1: "Flagged", 2: "Not flagged"}]
)
def test_a_column_with_value_labels_means_what_they_say(cohort, labels, tmp_path):
    data = cohort.head(600).assign(flagged=lambda f: f.flagged if 0 in labels else 2 - f.flagged)
    study = fit(save(data, tmp_path / "next.dta", {"flagged": labels}), covariates=["x2", "flagged"])
    assert (study.evaluate("flagged").origin.chosen == cohort.flagged.head(600)).all()


def test_a_rule_that_reads_nothing_or_codes_is_applied_as_predict_does(people, cohort, study):
    coded = {"north": 1, "south": 2, "east": 3}
    first, second = (
        each.assign(site=each.site.map(coded), y=each.y + 3 * each.a * (each.site == "east"))
        for each in (people, cohort)
    )
    by_site = fit(first, categories="site").treatment_rule(0.3, decide_on=["site"])
    for rule, covariates in ((by_site, ["x2", "site"]), (study.treatment_rule(0.3, decide_on=[]), [])):
        assert (fit(second, covariates=covariates).evaluate(rule).origin.chosen == rule.predict(second)).all()


def test_a_dead_instrument_leaves_a_given_rule_only_what_needs_no_effect(tmp_path):
    with pytest.warns(IVRulesWarning, match="too weak"):
        given = fit(world(800, compliance=lambda w: 0.0)).evaluate(lambda w: w["x1"] > 0)
    assert not given.complier_gain().bounded
    with pytest.raises(IVRulesError, match="too weak"):
        given.report(tmp_path / "report.html")
    assert not list(tmp_path.iterdir())


def test_treating_everyone_gains_the_average_effect(later):
    everyone = later.evaluate(lambda w: 1)
    assert numbers(everyone.gain("nobody")) == pytest.approx(numbers(later.average_effect()))
    assert numbers(everyone.gain("random")) == [0, 0]


def test_a_saved_rule_is_judged_on_the_next_cohort(later, saved, cohort):
    rule = ivrules.load(saved)
    given = later.evaluate(rule)
    assert given.share_chosen == pytest.approx(rule.predict(cohort).mean())
    assert near(given.gain("nobody"), (rule.predict(FRESH) * FRESH.effect).mean())
    assert numbers(pickle.loads(pickle.dumps(given)).gain()) == numbers(later.evaluate(rule.predict).gain())
    new = later.treatment_rule(0.25)
    assert numbers(new.gain(rule)) == numbers(new.gain(given))
    assert given.gain(new).estimate == pytest.approx(-new.gain(given).estimate)


def test_a_function_may_prepare_people_for_a_saved_rule(cohort, saved):
    rule, renamed = ivrules.load(saved), cohort.rename(columns={"x1": "first"})
    study = fit(renamed, covariates=["first", "x2", "x3", "site"], learners=["linear"])
    given = study.evaluate(lambda w: rule.predict(w.rename(columns={"first": "x1"})))
    assert (given.origin.chosen == rule.predict(cohort)).all()


def test_a_saved_rule_keeps_its_lever_and_its_costs(study, later):
    given = later.evaluate(study.encouragement_rule(30, cost=100, min_benefit=0.001))
    assert (given.kind, given.to_dict()["counts"]) == ("encouragement", "treated")
    assert given.spend == pytest.approx(100 * given.share_treated)
    assert given.net_gain().estimate < given.gain("nobody").estimate


@pytest.mark.parametrize(
    "change",
    [
        lambda data: data,
        lambda data: data.sample(frac=1, random_state=0).round(6),
        lambda data: data.head(2000),
        lambda data: pd.concat([data, world(4000, seed=5)]),
        lambda data: data.assign(y=np.exp(data.y / 4)),
    ],
    ids=["same", "shuffled and rounded", "half", "with others", "another outcome"],
)
def test_a_saved_rule_is_refused_on_its_own_people(people, saved, change):
    again, rule = fit(change(people), learners=["linear"], seed=3), ivrules.load(saved)
    for ask in (again.evaluate, again.treatment_rule(0.3).gain):
        for way in (rule, rule.predict, lambda w: rule.priority(w) > 1):
            with pytest.raises(IVRulesError, match=OWN_DATA):
                ask(way)


def test_a_tree_on_few_values_knows_its_own_data_from_a_like_cohort():
    pool = four_groups().sample(8000, random_state=0)
    own, other = (fit(half, covariates=["group"]) for half in (pool[:4000], pool[4000:]))
    tree = own.treatment_rule(0.3, max_depth=1)
    assert other.evaluate(tree).gain().estimate > 0
    with pytest.raises(IVRulesError, match=OWN_DATA):
        fit(pool[:4000], covariates=["group"], seed=1).evaluate(tree)


@pytest.mark.parametrize("columns", [6, 10, 13, 16, 30])
def test_cohorts_whose_rows_coincide_by_chance_are_not_taken_for_each_other(columns):
    for seed in range(15):
        one, other = (
            row_keys(each) for each in np.random.default_rng(seed).random((2, columns, 20_000)) < 0.3
        )
        assert not Fingerprint.take("", one).overlaps(other)
        assert Fingerprint.take("", one).overlaps(one[::-1])


def test_a_fingerprint_says_little_of_any_one_person():
    keys = row_keys(np.random.default_rng(0).standard_normal((3, 30_000)))
    votes = np.array(list(Fingerprint.take("", keys).votes), int)
    agrees = votes[(keys >> np.uint64(1)) % np.uint64(len(votes))] == keys % np.uint64(2)
    assert 0.5 < agrees.mean() < 0.61  # a stranger's row agrees half of the time


def test_an_older_file_is_refused_by_its_outcomes_spread_and_otherwise_warns(study, later, saved):
    old = ivrules.Rule(replace(ivrules.load(saved).policy, learned_on=()))
    with pytest.raises(IVRulesError, match=OWN_DATA):
        study.evaluate(old)
    with pytest.warns(IVRulesWarning, match="doesn't record whom"):
        given = later.evaluate(old)
    assert "doesn't record whom" in given.findings().to_dict()["study"]["warnings"][-1]


@pytest.mark.filterwarnings("ignore:This rule's file is from before")
def test_an_older_file_of_a_binary_outcome_is_refused_by_its_threshold(people, cohort):
    own, other = (fit(each.assign(y=1 * (each.y > 0)), learners=["linear"]) for each in (people, cohort))
    with pytest.raises(IVRulesError, match=OWN_DATA):
        own.evaluate(ivrules.Rule(own.treatment_rule(0.3).policy))
    for budget, names in ((0.3, None), (0, ["site"]), (0.3, [])):
        given = other.evaluate(ivrules.Rule(own.treatment_rule(budget, decide_on=names).policy))
        assert given.share_chosen == pytest.approx(budget, abs=0.05)


@pytest.mark.parametrize(
    ("rule", "options", "message"),
    [
        ("flaged", {}, "not one of the study's covariates.*flagged"),
        ("x1", {}, "beyond 0 and 1"),
        ("site", {}, "not decisions"),
        ("flagged", {"lever": "offer"}, "lever is 'offer'"),
        ("flagged", {"counts": "treated"}, "counts is for encouragement"),
        ("flagged", {"cost": "price"}, "cost is 'price'"),
        (np.ones(4000), {}, "rule is a ndarray"),
        (lambda w: w["y"] > 0, {}, "rule function failed"),
        (lambda w: w["x1"], {}, "from 0 to 1"),
    ],
)
def test_what_is_not_a_rule_is_refused(later, rule, options, message):
    with pytest.raises(IVRulesError, match=message):
        later.evaluate(rule, **options)


def test_a_rule_that_reads_what_the_study_lacks_is_refused(cohort, saved):
    with pytest.raises(IVRulesError, match="reads 'x1'"):
        fit(cohort, covariates=["x2"]).evaluate(ivrules.load(saved))


def test_the_command_judges_a_saved_rule_and_a_column(people, cohort, later, saved, tmp_path, capsys):
    people.to_csv(tmp_path / "own.csv", index=False)
    cohort.to_csv(tmp_path / "next.csv", index=False)
    flags = "--outcome y --treatment a --instrument z --repeats 1 --covariates x1,x2,x3,site".split()  # noqa: SIM905
    out = tmp_path / "judged"

    def run(rule, file, *more):
        return main(["evaluate", str(rule), str(tmp_path / file), *flags, *more])

    assert run(saved, "own.csv", "--out", str(out)) == 2
    assert OWN_DATA in capsys.readouterr().err
    assert not out.exists()
    assert run(saved, "next.csv", "--out", str(out), "--by", "site") == 0
    results = json.loads((out / "results.json").read_text())
    assert sorted(path.name for path in out.iterdir()) == ["report.html", "results.json"]
    expected = fit(cohort).evaluate(ivrules.load(saved)).gain()
    assert results["gains"]["random"]["estimate"] == pytest.approx(expected.estimate, rel=1e-3)
    assert (results["verdict"]["finding"], results["curve"]) == ("better", None)
    assert [row["group"] for row in results["by_group"]["site"]["entries"]] == ["east", "north", "south"]
    capsys.readouterr()
    assert run("flagged", "next.csv", "--lever", "encouragement", "--json") == 0
    assert json.loads(capsys.readouterr().out)["rule"]["share_encouraged"] == pytest.approx(
        cohort.flagged.mean()
    )
    assert run(saved, "next.csv", "--out", str(saved.parent)) == 2
    assert "would be overwritten" in capsys.readouterr().err
