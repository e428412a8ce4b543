"""A list is right, or isn't written."""

import numpy as np
import pandas as pd
import pytest
from saving import SITES, fit, save, save_sheets, trial

import ivrules
from ivrules import IVRulesError, IVRulesWarning
from ivrules.cli import main

DATA, NEW = trial(), trial(200, seed=1)
N = np.arange(len(NEW))
LABELS = {"site": SITES, "mar": {0: "No", 1: "Yes"}}


def named(data):
    return data.assign(site=data.site.map(SITES), mar=data.mar.map({0: "no", 1: "yes"}))


@pytest.fixture(scope="module")
def rules(tmp_path_factory):
    """Saved and loaded rules, by how the study was coded."""
    folder = tmp_path_factory.mktemp("rules")
    gaps = DATA.assign(age=DATA.age.mask(DATA.index % 9 == 0, -99), site=DATA.site.mask(DATA.index < 9, 9))
    gaps["inc"] = DATA.inc.mask(DATA.index > 380, 999_999)
    studies = {
        "numbers": fit(DATA),
        "categories": fit(DATA, categories=["site", "mar"]),
        "labelled": fit(save(DATA, folder / "study.dta", LABELS)),
        "labelled from 1": fit(
            save(DATA.assign(mar=DATA.mar + 1), folder / "b.dta", {"mar": {1: "No", 2: "Yes"}})
        ),
        "words": fit(named(DATA)),
        "padded": fit(DATA.assign(site=DATA.site.map("{:02}".format))),
        "gaps": fit(gaps, categories="site", missing_values={"age": [-99], "site": [9], "inc": []}),
    }
    for name, study in studies.items():
        study.treatment_rule(0.3).save(folder / name)
    return {name: ivrules.load(folder / name) for name in studies}


@pytest.fixture
def apply(tmp_path, capsys):
    """The list that the command writes, or its refusal."""

    def run(rule, path, *flags):
        rule.save(tmp_path / "rule.ivr")
        out = tmp_path / "list.csv"
        out.unlink(missing_ok=True)
        status = main(["apply", str(tmp_path / "rule.ivr"), str(path), "--out", str(out), *flags])
        assert out.exists() == (status == 0)
        return capsys.readouterr().err if status else pd.read_csv(out)

    return run


@pytest.mark.parametrize(
    ("study", "plain", "changes", "labels"),
    [
        ("labelled", named(NEW), {"site": NEW.site, "mar": NEW.mar}, None),
        (
            "labelled",
            named(NEW),
            {"site": 5 - NEW.site},
            {"site": {5 - c: name for c, name in SITES.items()}},
        ),
        ("labelled from 1", NEW.assign(mar=NEW.mar + 1), {"mar": named(NEW).mar}, None),
        ("words", named(NEW), {"mar": NEW.mar}, None),
        ("words", named(NEW), {"mar": NEW.mar == 1}, None),
        ("words", named(NEW), {"mar": np.where(NEW.mar, "Y", "N")}, None),
        ("words", named(NEW), {"site": NEW.site, "mar": NEW.mar}, LABELS),
        ("words", named(NEW), {"site": named(NEW).site.str.replace(" ", "\xa0").str.upper()}, None),
        ("numbers", NEW, {"mar": named(NEW).mar}, None),
        ("numbers", NEW, {"site": NEW.site.map("{:02}".format)}, None),
        ("numbers", NEW, {"mar": 2 - NEW.mar}, {"site": SITES, "mar": {1: "Yes", 2: "No"}}),
        ("categories", NEW, {"site": 1.0 * NEW.site, "mar": named(NEW).mar}, None),
        ("categories", NEW, {"site": NEW.site.map("{:02}".format)}, None),
        ("categories", NEW, {}, LABELS),
        ("padded", NEW.assign(site=NEW.site.map("{:02}".format)), {"site": NEW.site}, None),
    ],
)
def test_another_coding_is_matched_where_it_is_sure(rules, apply, tmp_path, study, plain, changes, labels):
    path = save(plain.assign(**changes), tmp_path / ("new.dta" if labels else "new.csv"), labels)
    rule, listed = rules[study], apply(rules[study], path)
    assert listed.priority.to_numpy() == pytest.approx(rule.priority(plain))
    assert (rule.unfamiliar(path) == listed.unfamiliar).all() and listed.unfamiliar.mean() < 0.1


@pytest.mark.parametrize(
    ("study", "people", "message"),
    [
        (
            "words",
            NEW,
            "'site' is unfamiliar for 200 of 200 people: it holds '[1-4]', where the study had 'East",
        ),
        ("categories", named(NEW), "'site' is unfamiliar for 200"),
        ("words", named(NEW).assign(site=None), "holds a missing value"),
        (
            "words",
            named(NEW).assign(mar=1 + (N < 20)),
            "'mar' is coded from 1 to 2, but in the study from 0 to 1",
        ),
        ("numbers", NEW.assign(mar=1 + (N < 20)), "'mar' is coded from 1 to 2"),
        ("labelled from 1", NEW, "'mar' is coded from 0 to 1"),
        ("categories", NEW.assign(site=NEW.site - 1), "'site' is coded from 0 to 3"),
        ("numbers", NEW.assign(inc=NEW.inc * 100), "'inc' is unfamiliar for 200"),
        ("numbers", NEW.assign(age=NEW.age.mask(N < 2, -99)), "'age' holds -99 for 2 people.*missing_values"),
        ("numbers", NEW.assign(age=NEW.age.mask(N < 9, 99)), "'age' holds 99 for 9 people"),
        ("numbers", NEW.assign(inc=NEW.inc.mask(N < 9, -1)), "'inc' holds -1 for 9 people"),
        ("numbers", NEW.assign(mar=NEW.mar.mask(N < 2, 9)), "'mar' holds 9"),
        ("gaps", NEW.assign(age=NEW.age.mask(N < 9, 999)), "'age' holds 999"),
    ],
)
def test_an_unsure_coding_is_refused(rules, apply, tmp_path, monkeypatch, study, people, message):
    monkeypatch.setattr("ivrules.tables.delimited.BLOCK_SIZE", 2000)
    with pytest.raises(IVRulesError, match=message) as refusal:
        rules[study].assign(people)
    assert apply(rules[study], save(people, tmp_path / "new.csv")) == f"Error: {refusal.value}\n"


def test_people_from_new_sites(rules, apply, tmp_path):
    rule, people = rules["words"], named(NEW)
    some, most = (people.assign(site=people.site.mask(count > N, "Moon")) for count in (90, 190))
    assert rule.unfamiliar(some)[:90].all() and rule.unfamiliar(most)[:190].all()
    with pytest.raises(IVRulesError, match="allow_unfamiliar"):
        rule.predict(most)
    allowed = rule.priority(most, allow_unfamiliar="site")
    assert (allowed[:90] == rule.priority(some)[:90]).all()
    listed = apply(rule, save(most, tmp_path / "new.csv"), "--allow-unfamiliar", "site")
    assert listed.priority.to_numpy() == pytest.approx(allowed)


def test_one_unlabelled_code_makes_one_person_unfamiliar(rules, tmp_path):
    rule = rules["labelled"]
    path = save(NEW.assign(site=NEW.site.mask(N == 3, 7)), tmp_path / "new.dta", LABELS)
    assert (rule.unfamiliar(path) == rule.unfamiliar(named(NEW)) | (N == 3)).all()
    assert (rule.priority(path) == rule.priority(named(NEW)))[N != 3].all()


def test_the_studys_codes_for_missing_values_carry_over(rules):
    rule, gap = rules["gaps"], N < 30
    coded = NEW.assign(age=NEW.age.mask(gap, -99), site=NEW.site.mask(gap, 9), inc=NEW.inc.mask(gap, 999_999))
    blank = coded.assign(age=NEW.age.mask(gap), site=NEW.site.mask(gap), inc=NEW.inc.mask(gap, 999_999))
    assert (rule.priority(coded) == rule.priority(blank)).all()


def test_new_people_may_have_codes_and_notation_of_their_own(rules, apply, tmp_path):
    rule, coded = rules["numbers"], NEW.assign(age=NEW.age.mask(N < 9, 999), note="Москва")
    expected = rule.priority(NEW.assign(age=NEW.age.mask(N < 9)))
    path = save(coded, tmp_path / "new.csv", encoding="cp1251", decimal=",")
    assert (rule.priority(path, missing_values=[999], encoding="cp1251", decimal=",") == expected).all()
    listed = apply(rule, path, "--missing-values", "age=999", "--encoding", "cp1251", "--decimal", ",")
    assert listed.priority.to_numpy() == pytest.approx(expected)
    assert (
        rule.priority(coded, missing_values=[]) == rule.priority(coded.replace({"age": {999: 123}}))
    ).all()


def test_a_lone_code_is_scored_as_missing(rules):
    rule, people = rules["numbers"], NEW.assign(age=NEW.age.mask(N == 4, 9999))
    with pytest.warns(IVRulesWarning, match="'age' is 9999 in data row 5, which is taken to mean missing"):
        assert (rule.priority(people) == rule.priority(NEW.assign(age=NEW.age.mask(N == 4)))).all()
    assert rule.unfamiliar(people)[4]


def test_a_code_labelled_refused_is_no_measurement(rules, apply, tmp_path):
    path = save(NEW.assign(age=NEW.age.mask(N == 4, 0)), tmp_path / "new.sav", {"age": {0: "Refused"}})
    assert "'age' holds 0 for 1 person, labelled 'Refused'" in apply(rules["numbers"], path)


def test_ids_and_scores_come_from_one_sheet(rules, apply, tmp_path):
    contacts = [["id", "name"], *([each, "x"] for each in NEW.id[::-1])]
    path = save_sheets(tmp_path / "new.xlsx", contacts=contacts, people=[list(NEW), *NEW.values.tolist()])
    listed = apply(rules["numbers"], path, "--id", "id")
    assert listed.id.tolist() == NEW.id.tolist()
    assert listed.priority.to_numpy() == pytest.approx(rules["numbers"].priority(NEW))


def test_a_repeated_id_is_refused(rules, apply, tmp_path, monkeypatch):
    monkeypatch.setattr("ivrules.tables.delimited.BLOCK_SIZE", 2000)
    path = save(pd.concat([NEW, NEW[7:8]]), tmp_path / "new.csv")
    assert "The id 'P007' is in 2 rows" in apply(rules["numbers"], path, "--id", "id", "--slots", "50")


@pytest.mark.parametrize("blank", ["", ",,,,,,,", " ,", None])
def test_a_number_points_to_its_row(rules, apply, tmp_path, blank):
    if blank is None:
        rows = NEW.values.tolist()
        path = save_sheets(tmp_path / "new.xlsx", people=[["Title"], list(NEW), *rows[:5], [], *rows[5:]])
    else:
        lines = NEW.to_csv(index=False).splitlines()
        (path := tmp_path / "new.csv").write_text("\n".join([*lines[:6], blank, *lines[6:]]))
    listed = apply(rules["numbers"], path)
    assert listed.id.tolist() == [*range(1, 6), *range(7, 202)]
    with pytest.warns(IVRulesWarning, match=r"blank rows \(1\) are skipped"):
        assert listed.priority.to_numpy() == pytest.approx(rules["numbers"].priority(path))


@pytest.mark.parametrize("name", ["new.csv", "new.xlsx"])
def test_extra_header_rows_are_not_people(apply, tmp_path, name):
    headings = pd.DataFrame(
        [[f"Your {c}?" for c in NEW], [f'{{"ImportId":"{c}"}}' for c in NEW]], columns=list(NEW)
    )
    rule = fit(named(DATA), covariates=["site"]).treatment_rule(0.3)
    for count in (1, 2):
        path = save(pd.concat([headings[:count], named(NEW)]), tmp_path / name)
        assert "Delete the extra header rows" in apply(rule, path)
        with pytest.raises(IVRulesError, match="Delete the extra header rows"):
            fit(path)


def test_places_go_by_benefit_whatever_they_cost(apply, tmp_path):
    study = fit(DATA)
    rule, benefit = study.treatment_rule(600, cost="inc"), study.treatment_rule().priority(NEW)
    best = benefit >= np.sort(benefit)[-60]
    assert (best != (rule.priority(NEW) >= np.sort(rule.priority(NEW))[-60])).any()
    assert (rule.assign(NEW, slots=60) == best).all()
    listed = apply(rule, save(NEW, tmp_path / "new.csv"), "--slots", "60")
    assert (listed.decision == best).all()
    assert listed.benefit.to_numpy() == pytest.approx(benefit)


def test_codes_that_the_studys_file_declared_carry_over(tmp_path):
    data = DATA.assign(age=(1 + DATA.age % 7).mask(DATA.index < 9, 8))
    path = save(
        data, tmp_path / "study.sav", {"age": {0: "Refused"}}, missing_ranges={"age": [{"lo": 8, "hi": 9}]}
    )
    rule, people = fit(path).treatment_rule(0.3), NEW.assign(age=N % 10)
    blank = people.assign(age=people.age.where(people.age.between(1, 7)))
    assert (rule.priority(people) == rule.priority(blank)).all()


def test_a_code_among_debts_is_refused():
    rule = fit(DATA.assign(inc=DATA.inc - 3000)).treatment_rule(0.3)
    with pytest.raises(IVRulesError, match="'inc' holds -99 for 20 people"):
        rule.predict(NEW.assign(inc=(NEW.inc - 3000).mask(N < 20, -99)))
