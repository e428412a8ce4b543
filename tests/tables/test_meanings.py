"""What the columns of a study are taken to mean."""

import numpy as np
import pandas as pd
import polars as pl
import pytest
from saving import SITES, fit, sample, save, trial

from ivrules import IVRulesError

DATA = trial()
N = np.arange(len(DATA))
GOOD = 1 * (DATA.y > 0.5)


@pytest.mark.parametrize("extension", ["dta", "sav"])
@pytest.mark.parametrize(
    ("name", "role", "option"), [("a", "treatment", "treated"), ("z", "instrument", "encouraged")]
)
@pytest.mark.parametrize(
    ("codes", "labels", "given"),
    [
        ((1, 2), ("No", "Yes"), None),
        ((1, 2), ("No", "Yes"), "Yes"),
        ((1, 2), ("No", "Yes"), True),
        ((1, 2), ("No", "Yes"), 2),
        ((2, 1), ("2. No", "1. Yes"), None),
        ((1, 0), ("No", "Yes"), None),
        ((1, 2), ("Control", "Trained"), "trained"),
        ((1, 0), ("Control", "Trained"), "Trained"),
        ((0, 1), ("Refused", "Accepted"), None),
        ((1, 2), ("0", "1"), "1"),
    ],
)
def test_value_labels_say_who_is_in_which_arm(tmp_path, extension, name, role, option, codes, labels, given):
    data = DATA.assign(**{name: np.take(codes, DATA[name])})
    path = save(data, tmp_path / f"study.{extension}", {name: dict(zip(codes, labels, strict=True))})
    read = sample(path, **{option: given})
    assert (getattr(read.records, role) == DATA[name]).all()
    assert f"In '{name}', {labels[1]!r} (code {codes[1]}) is taken as {option}" in " ".join(read.meanings)


@pytest.mark.parametrize(
    ("codes", "labels", "given", "message"),
    [
        ((1, 2), {1: "Control", 2: "Trained"}, None, r"'Control' \(code 1\).*Which label means treated"),
        ((1, 0), {1: "Control", 0: "Trained"}, None, "Which label means treated"),
        ((1, 0), {1: "Not enrolled", 0: "Enrolled"}, None, "Which label means treated"),
        ((1, 2), {}, "Yes", "treated='Yes' is not in"),
    ],
)
def test_an_arm_is_never_guessed(tmp_path, codes, labels, given, message):
    path = save(
        DATA.assign(a=np.take(codes, DATA.a)), tmp_path / "study.dta", {"a": labels} if labels else None
    )
    with pytest.raises(IVRulesError, match=message):
        sample(path, treated=given)


@pytest.mark.parametrize(
    ("cells", "labels"),
    [
        ((2, 1), ("No", "Yes")),
        ((1, 0), ("No", "Yes")),
        ((2, 1), ("Not employed", "Employed")),
        (("N", "Y"), None),
        (("F", "T"), None),
        (("nein", "Ja"), None),
        (("unemployed", "employed"), None),
    ],
)
def test_yes_is_the_outcome_1(tmp_path, cells, labels):
    named = labels and {"y": dict(zip(cells, labels, strict=True))}
    read = sample(save(DATA.assign(y=np.take(cells, GOOD)), tmp_path / "study.sav", named))
    assert (read.records.outcome == GOOD).all()
    assert (read.scale.origin, read.scale.unit) == (0, 1)
    assert read.meanings[-1].startswith(f"In 'y', {(labels or cells)[1]!r}")


def test_the_good_outcome_follows_higher_is_better(tmp_path):
    path = save(DATA.assign(y=GOOD + 1), tmp_path / "study.dta", {"y": {1: "Alive", 2: "Dead"}})
    assert "'Alive' (code 1) is taken as the good" in sample(path, higher_is_better=False).meanings[-1]
    assert sample(DATA).meanings[-1] == "A higher 'y' is taken as better."


def test_yes_no_and_maybe_are_no_scale(tmp_path):
    path = save(DATA.assign(y=1 + N % 3), tmp_path / "study.dta", {"y": {1: "Yes", 2: "No", 3: "Maybe"}})
    with pytest.raises(IVRulesError, match="Recode it as numbers"):
        sample(path)


def test_labels_make_categories_of_codes_but_not_of_quantities(tmp_path):
    data = DATA.assign(site=DATA.site.mask(N == 0, 7))
    read = sample(save(data, tmp_path / "study.dta", {"site": SITES, "age": {65: "65 or over"}}))
    assert read.people["site"].to_list() == ["7", *DATA.site[1:].map(SITES)]
    assert read.people["age"].to_list() == DATA.age.tolist()
    assert dict(read.covariates[2].codes) == {label: str(code) for code, label in SITES.items()}


@pytest.mark.parametrize(
    ("copy", "role"),
    [
        (np.log(DATA.y - DATA.y.min() + 1), "outcome"),
        (np.log(DATA.y.where(DATA.y > 0)).round(2), "outcome"),
        (-np.exp(DATA.y / 3).round(1), "outcome"),
        (DATA.y**2, "outcome"),
        (DATA.y.rank(), "outcome"),
        (GOOD, "outcome"),
        (pd.cut(DATA.y, [-99, 0, 2, 99], labels=["low", "middle", "high"]), "outcome"),
        (DATA.a.map({0: "not enrolled", 1: "enrolled"}), "treatment"),
        (np.where(DATA.a, np.where(N % 2, "completed", "dropped out"), "none"), "treatment"),
        (np.where(N == 0, 1 - DATA.a, DATA.a), "treatment"),
        (DATA.a * DATA.inc, "treatment"),
        (DATA.inc.where(DATA.a == 1), "treatment"),
        (DATA.z.map({0: "lost", 1: "won"}), "instrument"),
    ],
)
def test_a_role_in_disguise_is_refused(copy, role):
    with pytest.raises(IVRulesError, match=f"'extra' is a copy of the {role}"):
        sample(DATA.assign(extra=copy), covariates=["age", "extra"])


@pytest.mark.parametrize(
    ("outcome", "extra"),
    [
        (DATA.y, DATA.y + 0.02 * np.random.default_rng(1).normal(size=len(DATA))),
        (DATA.y, 1 * (DATA.y == DATA.y.max())),
        (GOOD, GOOD * (N % 2)),
        (GOOD, DATA.inc),
    ],
)
def test_a_strong_predictor_is_no_copy(outcome, extra):
    assert sample(DATA.assign(y=outcome, extra=extra), covariates=["extra"]).covariates[0].name == "extra"


def test_an_instrument_identical_to_the_treatment_is_said():
    assert "no longer an instrumental analysis" in str(fit(DATA.assign(z=DATA.a)))
    assert sample(DATA).notes == sample(DATA, instrument=None).notes == ()


def test_categories_and_leading_zeros_are_labels(tmp_path):
    assert sample(DATA, categories=["site"]).covariates[2].levels == ("(other)", "1", "2", "3", "4")
    padded = DATA.assign(site=DATA.site.map("{:02}".format), y=(N % 30).astype(str)).assign(
        y=lambda f: f.y.str.zfill(3)
    )
    read = sample(save(padded, tmp_path / "study.csv"))
    assert read.covariates[2].levels == ("(other)", "01", "02", "03", "04")
    assert read.scale.origin == pytest.approx(np.mean(N % 30))
    assert "'site' has leading zeros" in read.notes[0]


@pytest.mark.parametrize(
    "groups",
    [
        N % 40 + 2**60,
        (N % 40) / 8,
        pd.Timestamp("2020-01-01", tz="UTC") + pd.to_timedelta(N % 40, "D"),
        pd.to_timedelta(N % 40, "h"),
        [f"{n % 40} years" for n in N],
        [f"1.{'1' + '0' * (n % 40)}" for n in N],
        np.where(N % 40, N % 40, -99),
    ],
)
def test_groups_are_labels_whatever_their_type(groups):
    read = sample(DATA.assign(g=groups), cluster="g", strata=["g", "site"], missing_values=[-99])
    assert (
        len(set(zip(read.records.cluster, read.strata[0], N % 40, strict=True))) == read.records.units == 40
    )
    assert read.strata[0].n_unique() == 40
    assert read.strata[1].to_list() == DATA.site.astype(str).tolist()


def test_a_hundred_thousand_groups():
    read = sample(trial(200_000).assign(g=np.arange(200_000) // 2), cluster="g", strata=["g"])
    assert read.records.units == read.strata[0].n_unique() == 100_000


@pytest.mark.parametrize("name", ["^inc$", "*", "^.*$"])
@pytest.mark.parametrize("old", ["inc", "site", "y", "a"])
def test_a_name_is_never_a_pattern(tmp_path, name, old):
    data = DATA.assign(site=DATA.site.map(SITES), inc=DATA.inc.mask(N % 9 == 0))
    expected = fit(data).treatment_rule(0.3).priority(data)
    data = data.rename(columns={old: name})
    roles = {"outcome": "y", "treatment": "a"}
    roles = {role: name if column == old else column for role, column in roles.items()}
    covariates = [name if column == old else column for column in ("age", "inc", "site", "mar")]
    rule = fit(save(data, tmp_path / "study.csv"), **roles, covariates=covariates).treatment_rule(0.3)
    for people in (data, pl.from_pandas(data).lazy(), save(data, tmp_path / "people.parquet")):
        assert np.corrcoef(rule.priority(people), expected)[0, 1] > 0.95  # the names order the folds
    assert rule.profile().rows() and rule.drivers().rows()


def test_a_curve_at_one_budget():
    rule = fit(DATA).treatment_rule(0.3)
    assert list(rule.curve(budgets=0.3).estimates) == pytest.approx([rule.gain().estimate])
    with pytest.raises(IVRulesError, match="budget is 'half'"):
        rule.curve(budgets="half")


@pytest.mark.parametrize(
    ("changes", "options", "message"),
    [
        ({"site": [f"s{n // 2}" for n in N]}, {}, "looks like an id.*name it in strata"),
        ({"site": pd.to_datetime(N % 4, unit="D")}, {}, "holds dates.*name it in strata"),
        ({"a": N % 3}, {}, "Don't merge doses.*selects on the treatment"),
        ({"z": N % 3}, {}, "Keep the people of two of its arms"),
        ({"a": DATA.a.mask(N == 3)}, {}, "first in row 4. Recover it.*biases the effect"),
        ({"y": DATA.y.mask(N == 3)}, {}, "missing at random.*not for times that were censored"),
        ({"w": N, "z": DATA.z.mask(N == 3)}, {"weights": "w"}, "first in row 4"),
        ({}, {"categories": ["sit"]}, "Did you mean 'site'"),
        ({}, {"categories": ["y"]}, "must be a quantity"),
        ({}, {"strata": ["z"]}, "strata names 'z'"),
        ({}, {"missing_values": {"ag": [1]}}, "Did you mean 'age'"),
        ({}, {"missing_values": [[1]]}, r"missing_values holds \[1\]"),
        ({}, {"encoding": "klingon"}, "encoding is 'klingon'"),
        ({}, {"decimal": ";"}, "decimal is ';'"),
    ],
)
def test_refusals_give_sound_advice(changes, options, message):
    with pytest.raises(IVRulesError, match=message):
        sample(DATA.assign(**changes), **options)
