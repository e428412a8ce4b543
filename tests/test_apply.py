"""`ivrules apply`."""

import os

import numpy as np
import polars as pl
import pytest

import ivrules
from ivrules.cli import main


@pytest.fixture(scope="module")
def study():
    rng, n = np.random.default_rng(0), 1500
    x, z, site = rng.normal(size=n), rng.random(n) < 0.5, rng.choice(["north", "south"], n)
    a = rng.random(n) < 0.1 + 0.8 * z
    data = pl.DataFrame({"x": x, "site": site, "z": z, "a": a, "y": 2 * a * x + rng.normal(size=n)})
    roles = {"outcome": "y", "treatment": "a", "instrument": "z", "covariates": ["x", "site"]}
    return ivrules.fit(data, **roles, repeats=1, folds=3, learners=["linear"])


@pytest.fixture
def apply(study, tmp_path, monkeypatch):
    """Run the command on a file with this text, in many small batches, and read its output as text."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr("ivrules.tables.delimited.BLOCK_SIZE", 2000)

    def run(text, *flags, rule=None):
        (rule or study.treatment_rule(0.25)).save("rule.ivr")
        (tmp_path / "people.csv").write_text(text)
        status = main(["apply", "rule.ivr", "people.csv", "--out", "out.csv", *flags])
        return status or pl.read_csv("out.csv", schema_overrides={"id": pl.String})

    return run


@pytest.mark.parametrize("slots", [None, 0, 37, 1000])
@pytest.mark.parametrize("max_depth", [None, 1])
def test_decisions_are_those_of_assign(study, apply, slots, max_depth):
    people = pl.DataFrame({"site": ["north", "south"] * 200, "x": np.random.default_rng(1).normal(size=400)})
    rule = study.treatment_rule(0.25, max_depth=max_depth)
    flags = [] if slots is None else ["--slots", str(slots)]
    out = apply(people.write_csv(), "--seed", "5", *flags, rule=rule)
    assert out.columns == ["id", "priority", "probability", "decision", "unfamiliar"]
    assert out["id"].to_list() == [str(row) for row in range(1, 401)]
    assert out["decision"].to_list() == rule.assign(people, slots, seed=5).tolist()
    assert out["priority"].to_numpy() == pytest.approx(rule.priority(people))
    if slots is None:
        assert out["probability"].to_list() == rule.predict(people).tolist()
    else:
        assert out["decision"].sum() == min(slots, (rule.priority(people) + rule.threshold > 0).sum())


def test_ids_are_kept_as_typed_but_never_as_formulas(apply):
    out = apply("who,x,site\n007,1,north\nNA,1,north\n=1+1,1,north\n-5,1,north\n,1,north\n", "--id", "who")
    assert out["id"].to_list() == ["007", "NA", "'=1+1", "-5", None]


def test_the_id_may_be_a_covariate(apply):
    out = apply("x,site\n02.0,north\n-1.50,south\n", "--id", "x")
    assert out.select("id", "decision").rows() == [("02.0", 1), ("-1.50", 0)]


def test_unfamiliar_people_are_flagged_and_counted(apply, capsys):
    out = apply("x,site\n0,north\n99,north\n,east\n-2,south\n")
    assert out["unfamiliar"].to_list() == [0, 1, 1, 0]
    told = capsys.readouterr().err
    assert "Chose 1 of 4 people, a share of 0.250" in told
    assert "a budget of 0.25" in told
    assert "By covariate: x 2, site 1." in told


@pytest.mark.parametrize(
    ("text", "flags", "message"),
    [
        ("x,site\n1,north\n", ["--out", "./people.csv"], "overwrite the file of people"),
        ("x,site\n1,north\n", ["--out", "rule.ivr"], "overwrite the rule"),
        ("x,site\n1,north\n", ["--slots", "-1"], "slots is -1"),
        ("x,site,name\n1,north,a\n", ["--id", "nme"], "Did you mean 'name'"),
        ("x\n1\n", [], "no column 'site'"),
        ("x,site\n" + "1,north\n" * 900 + "many,north\n", [], "data row 901"),
    ],
    ids=["input", "rule", "slots", "id", "covariate", "late row"],
)
def test_a_refusal_writes_nothing(apply, capsys, tmp_path, text, flags, message):
    assert apply(text, *flags) == 2
    assert message in capsys.readouterr().err
    assert sorted(os.listdir()) == ["people.csv", "rule.ivr"]
    assert (tmp_path / "people.csv").read_text() == text
