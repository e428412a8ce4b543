"""Saved rules, and trees that say what they do."""

import json
import re
from pathlib import Path

import numpy as np
import pandas as pd
import pyreadstat
import pytest
from sklearn.linear_model import LinearRegression
from worlds import fit, near, world

import ivrules
from ivrules import IVRulesError

FIXTURES = Path(__file__).parent / "fixtures"


def subgroup(n, seed):
    data = world(n, seed, effect=lambda w: 4 * (w.x1 > 0.3) * (w.site != "east") - 1 + 2 * (w.x3 > 1))
    return data.assign(x3=data.x3.mask(data.index % 7 == 0), price=1 + data.x2.abs())


DATA, FRESH = subgroup(5000, 0), subgroup(20_000, 1)


@pytest.fixture(scope="module")
def fitted():
    return fit(DATA, covariates=["x1", "x2", "x3", "site", "price"], repeats=2, outcome_range=(-20, 20))


@pytest.mark.parametrize(
    "make",
    [
        lambda s: s.treatment_rule(0.25),
        lambda s: s.treatment_rule(0),
        lambda s: s.treatment_rule(0.4, criterion="minimax_regret"),
        lambda s: s.encouragement_rule(0.7, cost="price"),
        lambda s: s.encouragement_rule(0.3, counts="encouraged_and_treated", max_depth=3),
    ],
)
def test_a_loaded_rule_is_identical(fitted, make, tmp_path):
    rule = make(fitted)
    rule.save(tmp_path / "rule.ivr")
    loaded = ivrules.load(tmp_path / "rule.ivr")
    for call in ("priority", "predict", "assign"):
        assert (getattr(loaded, call)(FRESH) == getattr(rule, call)(FRESH)).all()
    assert str(loaded) == str(rule)
    with pytest.raises(IVRulesError, match="holds no data"):
        loaded.gain()


@pytest.mark.parametrize("name", ["flexible", "tree"])
def test_format_3_still_opens_and_knows_its_data(name):
    people, rule = pd.read_csv(FIXTURES / "people-3.csv"), ivrules.load(FIXTURES / f"{name}-3.ivr")
    assert rule.priority(people) == pytest.approx(people[name], abs=1e-6)
    assert rule.predict(people) == pytest.approx(people[f"{name}_chance"], abs=1e-6)
    with pytest.raises(IVRulesError, match="learned from these data"):
        fit(people, learners=["linear"]).evaluate(rule)


@pytest.mark.parametrize("name", ["flexible", "tree"])
def test_format_2_still_opens(name):
    people, rule = pd.read_csv(FIXTURES / "people-2.csv"), ivrules.load(FIXTURES / f"{name}-2.ivr")
    assert rule.priority(people) == pytest.approx(people[name], abs=1e-6)
    assert (rule.unfamiliar(people) == people[f"{name}_unfamiliar"]).all()


@pytest.mark.parametrize("name", ["flexible", "tree"])
def test_format_1_still_opens(name):
    people = pd.read_csv(FIXTURES / "people.csv")
    assert ivrules.load(FIXTURES / f"{name}-1.ivr").priority(people) == pytest.approx(people[name], abs=1e-6)


def test_a_rule_file_holds_no_ones_values(fitted, tmp_path):
    fitted.treatment_rule(0.25).save(tmp_path / "rule.ivr")
    stored = set(map(float, re.findall(r"-?\d+\.\d+", (tmp_path / "rule.ivr").read_text())))
    assert len(stored) > 200
    assert not stored & set(DATA[["x1", "x2", "x3", "price", "y"]].to_numpy().ravel())


@pytest.mark.parametrize(
    ("damage", "message"),
    [
        (lambda text: text[: len(text) // 2], "damaged"),
        (lambda text: "", "damaged"),
        (lambda text: text.replace("leaf_value=", "leaf_value=9", 1), "checksum"),
        (lambda text: text.replace('"version": 1', '"version": 99'), "newer than this ivrules"),
        (lambda text: "[1, 2]", "not a rule file"),
    ],
)
def test_damaged_and_newer_files_are_refused(damage, message, tmp_path):
    (tmp_path / "rule.ivr").write_text(damage((FIXTURES / "flexible-1.ivr").read_text()))
    with pytest.raises(IVRulesError, match=message):
        ivrules.load(tmp_path / "rule.ivr")


def test_reformatting_is_not_damage(tmp_path):
    document = json.loads((FIXTURES / "flexible-1.ivr").read_text())
    (tmp_path / "rule.ivr").write_text(json.dumps(document, indent=1), newline="\r\n")
    assert ivrules.load(tmp_path / "rule.ivr").budget == document["rule"]["budget"]


def test_a_users_ranking_learner_is_refused_and_the_old_file_kept(tmp_path):
    path = tmp_path / "rule.ivr"
    fit(DATA.head(600), learners={"outcome": LinearRegression()}).treatment_rule(0.25).save(path)
    before = path.read_bytes()
    with pytest.raises(IVRulesError, match=r"LinearRegression.*pickle"):
        fit(DATA.head(600), learners=LinearRegression()).treatment_rule(0.25).save(path)
    assert path.read_bytes() == before
    assert list(tmp_path.iterdir()) == [path]


def test_value_labels_are_read_for_new_people_as_for_the_study(tmp_path):
    codes = {"north": 1, "south": 2, "east": 3}
    labels = {"site": {code: name for name, code in codes.items()}}
    pyreadstat.write_dta(
        DATA.assign(site=DATA.site.map(codes)), str(tmp_path / "study.dta"), variable_value_labels=labels
    )
    rule = fit(tmp_path / "study.dta").treatment_rule(0.25)
    assert (rule.priority(tmp_path / "study.dta") == rule.priority(DATA)).all()


@pytest.mark.parametrize(("budget", "depth"), [(0.25, 1), (0.25, 2), (0.35, 3), (None, 4)])
def test_a_tree_as_printed_is_the_tree(fitted, budget, depth):
    rule = fitted.treatment_rule(budget, max_depth=depth)
    people = pd.concat(
        [FRESH, FRESH.head(3000).round(1), FRESH.head(50).assign(site="west")], ignore_index=True
    )
    printed = np.full(len(people), np.nan)
    for leaf in rule.leaves().rows():
        assert leaf["who"] in str(rule)
        query = leaf["who"].replace("{", "[").replace("}", "]").replace("or missing", "or x3 != x3")
        inside = people.eval(
            query.replace("x3 is missing", "x3 != x3").replace("x3 is not missing", "x3 == x3")
        )
        assert np.isnan(printed[inside]).all()
        printed[inside] = leaf["probability"]
    assert (printed == rule.predict(people)).all()
    assert len(rule.leaves().rows()) <= 2**depth
    assert rule.predict(DATA).mean() <= (budget or 1) + 1e-9


def test_a_tree_finds_the_subgroup_and_has_its_own_gain(fitted):
    shallow, deep = (fitted.treatment_rule(0.25, max_depth=depth) for depth in (1, 2))
    for rule in (shallow, deep):
        chosen = rule.predict(FRESH)
        assert near(rule.gain(), ((chosen - chosen.mean()) * FRESH.effect).mean())
    assert deep.gain().estimate > shallow.gain().estimate + 0.15
    assert re.fullmatch(r"x1 > 0\.\d{1,2} and site (not )?in .*", deep.leaves().rows()[0]["who"])
