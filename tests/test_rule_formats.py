"""What each format holds, and files whose checksum is right but whose contents are not."""

import hashlib
import json
from dataclasses import fields, is_dataclass, replace
from pathlib import Path

import lightgbm
import numpy as np
import pandas as pd
import pytest

import ivrules
from ivrules import IVRulesError
from ivrules.learners import trees
from ivrules.learners.model import Model
from ivrules.policy import storage
from ivrules.policy.trimming import trimmed
from ivrules.scores.problem import Budget
from ivrules.tables.regions import Condition, Region

FIXTURES = Path(__file__).parent / "fixtures"
PEOPLE = pd.read_csv(FIXTURES / "people.csv")
LEFT_OUT = (
    Region((Condition((("x2", 1.0), ("price", -0.5)), low=0.25, missing=True),)),
    Region((Condition((("site", 1.0),), levels=("east",)), Condition((("x1", 1.0),), high=-1.0))),
)


@pytest.mark.parametrize("name", ["flexible", "tree"])
def test_format_1_decides_alike_after_saving_again(name, tmp_path):
    old = ivrules.load(FIXTURES / f"{name}-1.ivr")
    old.save(tmp_path / "rule.ivr")
    new = ivrules.load(tmp_path / "rule.ivr")
    assert (new.priority(PEOPLE) == old.priority(PEOPLE)).all()
    assert (new.predict(PEOPLE) == old.predict(PEOPLE)).all()


def missing_fields(value, stored):
    if is_dataclass(value):
        for field in fields(value):
            if field.name in stored:
                yield from missing_fields(getattr(value, field.name), stored[field.name])
            else:
                yield field.name
    elif isinstance(value, tuple):
        for pair in zip(value, stored, strict=True):
            yield from missing_fields(*pair)
    elif isinstance(stored, dict):
        for name in stored:
            yield from missing_fields(value[name], stored[name])


@pytest.mark.parametrize("name", ["flexible", "tree"])
def test_the_newest_format_holds_every_field(name, tmp_path):
    policy = storage.load(FIXTURES / f"{name}-1.ivr")
    coded = [replace(c, codes=tuple(zip(c.levels[1:], "123", strict=False))) for c in policy.covariates]
    policy = trimmed(replace(policy, covariates=tuple(coded), left_out=LEFT_OUT))
    storage.save(policy, tmp_path / "rule.ivr")
    loaded = storage.load(tmp_path / "rule.ivr")
    assert (loaded.left_out, loaded.covariates) == (LEFT_OUT, policy.covariates)
    assert {"x1", "x2", "price", "site"} <= {each.name for each in loaded.covariates}
    stored = json.loads((tmp_path / "rule.ivr").read_text())["rule"]
    assert set(missing_fields(policy, stored)) <= {"estimators", "wild"}


def test_trimming_keeps_the_decisions_and_the_cost():
    policy = storage.load(FIXTURES / "flexible-1.ivr")
    fork = trees.Fork(3, -1, (1,), 0.5, trees.Fork(3, -1, (2,), -1.0, 2.0))
    model = Model(0.1, {2: 1.5}, trees=((0.5, (fork,)),))
    policy = replace(
        policy,
        problem=replace(policy.problem, budgets=(Budget(0.4, "treated", "price"),)),
        models=dict.fromkeys(policy.models, model),
    )
    assert [each.name for each in trimmed(policy).covariates] == ["x3", "site", "price"]
    few = PEOPLE[["x3", "site", "price"]]
    assert (ivrules.Rule(trimmed(policy)).priority(few) == ivrules.Rule(policy).priority(PEOPLE)).all()


@pytest.mark.parametrize("least", [5, 5000])
def test_boosted_trees_predict_exactly_as_lightgbm_does(least):
    rng = np.random.default_rng(0)
    codes = rng.integers(0, [[65], [9], [100], [3]], (4, 4000)).astype(np.int16)
    target = np.sin(codes[0] / 9) * codes[3] + rng.normal(size=100)[codes[2]] + rng.normal(size=4000)
    inputs = codes[[0, 2, 3]].T.astype(np.float32)
    options = {"verbosity": -1, "num_threads": 1, "num_leaves": 14, "min_data_in_leaf": least}
    booster = lightgbm.train(options, lightgbm.Dataset(inputs, target, categorical_feature=[1, 2]), 30)
    ours = trees.from_lightgbm(booster.model_to_string(), [0, 2, 3])
    assert (trees.predict(ours, codes) == booster.predict(inputs, raw_score=True, num_threads=1)).all()


TEXT = ("models", "effect", "trees", 0, 2)


@pytest.mark.parametrize(
    ("name", "where", "change"),
    [
        ("flexible", TEXT, lambda text: text[:2000]),
        ("flexible", TEXT, lambda text: text.replace("left_child=2", "left_child=0", 1)),
        ("flexible", TEXT, lambda text: text.replace("split_feature=0", "split_feature=-1", 1)),
        ("flexible", TEXT, lambda text: text.replace("leaf_value=", "leaf_value=1 ", 1)),
        ("flexible", ("models", "effect", "slopes"), lambda _: [[99, 1.0]]),
        ("flexible", ("models", "effect", "tables"), lambda _: [[0, [1.0]]]),
        ("flexible", ("models", "effect", "intercept"), lambda _: float("nan")),
        ("flexible", ("models",), lambda _: {}),
        ("flexible", ("basis", "columns", 0, "scale"), lambda _: 0),
        ("flexible", ("basis", "edges", 0), lambda edges: edges * 3),
        ("flexible", ("covariates",), lambda covariates: covariates[1:]),
        ("flexible", ("problem", "criterion"), lambda _: "best"),
        ("flexible", ("cost",), lambda _: "site"),
        ("tree", ("tree", "question", "covariate"), lambda _: -1),
        ("tree", ("tree", "branches"), lambda branches: branches[:1]),
        ("tree", ("cut", "tie"), lambda _: 2),
        ("tree", ("unit",), lambda _: "1"),
        ("tree-3", ("tree", "branches", 0, "cost"), lambda _: [[1.0, 1.0]]),
        ("tree-3", ("prices", "lottery"), lambda lottery: lottery[:1]),
        ("tree-3", ("prices", "price"), lambda price: price * 2),
        ("flexible-3", ("problem", "budgets"), lambda _: []),
        ("flexible-3", ("problem", "budgets", 0, "cost"), lambda _: -1),
        ("flexible-3", ("learned_on", 0, "votes"), lambda votes: votes + "2"),
        ("flexible-3", ("learned_on", 0, "unique"), lambda _: 0),
    ],
)
def test_a_right_checksum_does_not_excuse_wrong_contents(name, where, change, tmp_path):
    document = json.loads((FIXTURES / (name + "-1" * ("-" not in name) + ".ivr")).read_text())
    holder = document["rule"]
    for key in where[:-1]:
        holder = holder[key]
    holder[where[-1]] = change(holder[where[-1]])
    signed = json.dumps(document["rule"], sort_keys=True, separators=(",", ":")).encode()
    (tmp_path / "rule.ivr").write_text(json.dumps(document | {"sha256": hashlib.sha256(signed).hexdigest()}))
    with pytest.raises(IVRulesError, match="does not hold a whole rule"):
        ivrules.load(tmp_path / "rule.ivr")
