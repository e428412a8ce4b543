"""Codes for missing values never pass as measurements, and real spikes are never refused."""

import json

import numpy as np
import pytest
from saving import sample, save, trial

from ivrules import IVRulesError
from ivrules.cli import main
from ivrules.tables.missing_codes import suspects

DATA = trial()
N = np.arange(len(DATA))
RNG = np.random.default_rng(1)
SOME = N % 20 == 0
EARNINGS = np.where(N % 3, RNG.lognormal(10, 1, len(N)).round(), 0)


@pytest.mark.parametrize("name", ["y", "inc"])
@pytest.mark.parametrize(
    ("values", "codes", "who"),
    [
        (DATA.mar, [9], SOME),
        (DATA.mar, [9], N == 7),
        (DATA.mar + 1, [7, 9], SOME),
        (1 + N % 5, [8, 9], SOME),
        (1 + N % 5, [-9, 99], SOME),
        (1 + N % 7, [9], SOME),
        (DATA.y, [-32768], SOME),
        (DATA.y, [-99], SOME),
        (DATA.y, [-99], N < 2),
        (DATA.y, [-999], N % 10 > 2),
        (DATA.y, [999.9], SOME),
        (DATA.age, [99], SOME),
        (DATA.age, [997, 998, 999], SOME),
        (DATA.age, [-1], SOME),
        (DATA.age.mask(N == 1, 12345), [999], SOME),
        (EARNINGS, [-9, -8], SOME),
        (EARNINGS, [9_999_999], SOME),
        (RNG.normal(0, 5000, len(N)).round(), [-99], SOME),
    ],
)
def test_codes_are_refused_by_name_until_settled(name, values, codes, who):
    cells = np.array(values, float)
    cells[who] = np.resize(codes, who.sum())
    data = DATA.assign(**{"y": RNG.normal(size=len(N)), name: cells})
    options = {"covariates": ["inc"], "missing_outcome": "weight"}
    with pytest.raises(
        IVRulesError, match=rf"'{name}' holds {', '.join(map(str, codes))} for {who.sum()} .*missing_values"
    ):
        sample(data, **options)
    for settled, gaps in (({name: codes}, who), (codes, who), ([], 0), ({name: []}, 0)):
        read = sample(data, **options, missing_values=settled)
        assert (
            np.isnan(read.records.outcome if name == "y" else read.people["inc"].to_numpy()) == gaps
        ).all()


@pytest.mark.parametrize(
    "values",
    [
        EARNINGS,
        np.minimum(EARNINGS, 99_999),
        np.where(SOME, 1_000_000, EARNINGS.clip(0, 150_000)),
        np.minimum(RNG.integers(18, 110, len(N)), 99),
        np.minimum(RNG.poisson(6, len(N)), 9),
        RNG.integers(-3, 4, len(N)),
        RNG.integers(-2, 40, len(N)),
        RNG.choice([-2, -1, 1, 2], len(N)),
        RNG.choice([-1, 1], len(N)),
        RNG.choice([0, 3, 6, 9], len(N)),
        RNG.choice([0, 499, 799, 999], len(N)),
        np.where(N == 0, 9, N % 4),
    ],
)
def test_real_spikes_pass(values):
    assert sample(DATA.assign(inc=values)).people["inc"].to_list() == list(values)


def test_long_tails_of_counts_pass():
    for seed in range(300):
        rng = np.random.default_rng(seed)
        counts = rng.negative_binomial(rng.uniform(0.3, 5), rng.uniform(0.02, 0.6), rng.integers(100, 5000))
        assert suspects(*np.unique(1.0 * counts, return_counts=True), lone=True) == []


@pytest.mark.parametrize("label", ["Refused", "Don’t know", "3. DK/NA", "Not applicable (skipped)"])
@pytest.mark.parametrize(("name", "others"), [("y", 1 + N % 2), ("inc", 10 + N % 30), ("a", DATA.a)])
def test_a_code_labelled_as_no_answer(tmp_path, name, others, label):
    path = save(DATA.assign(**{name: np.where(SOME, 3, others)}), tmp_path / "study.dta", {name: {3: label}})
    with pytest.raises(IVRulesError, match=f"'{name}' holds 3 for 20 people, labelled .*missing_values"):
        sample(path)
    if name == "inc":
        assert sample(path, missing_values=[label]).people[name].null_count() == 20
    else:
        with pytest.raises(IVRulesError, match=f"'{name}' is missing for 20 of 400"):
            sample(path, missing_values=[label])


def test_a_third_code_in_an_arm():
    with pytest.raises(IVRulesError, match=r"'z' holds 9 for 20 people.*missing_values"):
        sample(DATA.assign(z=DATA.z.mask(SOME, 9)))


def test_a_lone_code_in_the_outcome_is_refused():
    with pytest.raises(IVRulesError, match="'y' holds -99 for 1 person"):
        sample(DATA.assign(y=DATA.y.mask(N == 7, -99)))


def test_naming_one_code_lets_no_other_pass():
    data = DATA.assign(age=DATA.age.mask(N < 9, -99).mask(N > 390, 999))
    with pytest.raises(IVRulesError, match="'age' holds 999"):
        sample(data, missing_values=[-99])


def test_codes_may_be_words_or_single_precision():
    data = DATA.assign(
        age=DATA.age.astype(str).mask(N > 99, " REFUSED"), inc=DATA.inc.mask(SOME, 99.9).astype("f4")
    )
    people = sample(data, missing_values=["Refused", 99.9]).people
    assert people["age"].to_list() == DATA.age[:100].tolist() + [None] * 300
    assert people["inc"].null_count() == 20


@pytest.mark.parametrize("value", [9999, 4321, -5000])
def test_a_wild_cell_is_named_but_not_revealed(value):
    (note,) = sample(DATA.assign(age=DATA.age.mask(N == 7, value))).notes
    assert "'age' is far from everyone else's in data row 8" in note
    assert str(value) not in note


@pytest.mark.parametrize(
    ("flags", "expected"),
    [(["-99,-98"], [-99, -98]), (["age=-99", "inc="], {"age": [-99], "inc": []}), ([""], [])],
)
def test_the_flags(tmp_path, capsys, flags, expected):
    data = DATA.assign(age=DATA.age.mask(SOME, -99), note="Москва")
    path = save(data, tmp_path / "study.csv", sep=";", decimal=",", encoding="cp1251")
    command = (
        "--outcome y --treatment a --instrument z --covariates age,inc,site --categories site --treat 0.3 "
        "--encoding cp1251 --decimal , --repeats 1 --folds 3 --learners linear --json"
    )
    given = [part for flag in flags for part in ("--missing-values", flag)]
    assert main(["fit", str(path), *command.split(), *given]) == 0
    assert json.loads(capsys.readouterr().out)["study"]["settings"]["missing_values"] == expected
