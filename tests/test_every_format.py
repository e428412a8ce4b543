"""One random table, in every format and coding, gives one answer and one list."""

import csv

import numpy as np
import pandas as pd
import pytest
from saving import SITES, fit, save, trial

from ivrules.applying import apply_rule

WAYS = [
    ("a.csv", {}),
    ("a.csv", {"sep": ";", "decimal": ",", "encoding": "cp1252", "lineterminator": "\r\n"}),
    ("a.csv", {"decimal": ",", "encoding": "utf-8-sig", "quoting": csv.QUOTE_ALL}),
    ("a.tsv", {"sep": "\t", "encoding": "utf-16", "na_rep": "NULL"}),
    ("a.txt", {"sep": "|", "na_rep": "."}),
    ("a.txt", {"sep": " ", "index": True, "index_label": False, "na_rep": "NA"}),
    *((f"a.{extension}", {}) for extension in ("csv.gz", "csv.zip", "xlsx", "parquet", "xpt", "rds")),
    *((f"a.{extension}", {}) for extension in ("dta", "sav", "dta.zip", "sav.gz")),
]
ANSWERS = [(0, 1), (False, True), ("no", "yes"), ("N", "Y"), ("FALSE", "TRUE")]


def recoded(data, rng, labelled):
    """The same people in another coding, with its value labels."""
    data, labels = data.copy(), {}
    for name in ("y", "a", "z"):
        if labelled:
            codes = rng.choice([0, 1, 2, 5], 2, replace=False).tolist()
            labels[name] = dict(zip(codes, ("No", "Yes"), strict=True))
        else:
            codes = ANSWERS[rng.integers(len(ANSWERS))]
        data[name] = np.take(codes, data[name])
    if labelled:
        labels["site"] = dict(zip(rng.permutation(9)[:4].tolist(), SITES.values(), strict=True))
        data["site"] = data.site.map({site: code for code, site in labels["site"].items()})
    if rng.random() < 0.5:
        data["age"] = data.age.fillna(-99)
    return data[rng.permutation(data.columns)], labels


@pytest.mark.parametrize("seed", range(2))
def test_one_answer_and_one_list(tmp_path, seed):
    rng, data = np.random.default_rng(seed), trial(300, seed)
    data = data.assign(
        y=1 * (data.y > 1), site=data.site.map(SITES), age=data.age.mask(rng.random(300) < 0.1)
    )
    study = fit(data, missing_values=[-99])
    rule = study.treatment_rule(0.3)
    expected = rule.assign(data, slots=70)
    assert expected.sum() == 70
    for name, options in WAYS:
        coded, labels = recoded(data, rng, "dta" in name or "sav" in name)
        path = save(coded, tmp_path / name, labels, **options)
        again = fit(path, missing_values=[-99])
        assert again.average_effect().estimate == pytest.approx(study.average_effect().estimate), path
        for each in (rule, again.treatment_rule(0.3)):
            apply_rule(each, path, tmp_path / "list.csv", id_column="id", slots=70)
            listed = pd.read_csv(tmp_path / "list.csv")
            assert (listed.id == data.id).all() and (listed.decision == expected).all(), path
