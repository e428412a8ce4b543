"""What must not change the answer."""

import numpy as np
import pandas as pd
import polars as pl
import pytest
from worlds import fit, near, numbers, world

DATA = world(1500, seed=3)


def answers(study, unit=1.0):
    rules = study.treatment_rule(0.3), study.encouragement_rule(0.4)
    estimates = [rule.gain(versus) for rule in rules for versus in ("random", "current")]
    values = [*(n for estimate in estimates for n in numbers(estimate)), *rules[0].priority(DATA.head(50))]
    return np.array(values) / unit


@pytest.fixture(scope="module")
def expected():
    return answers(fit(DATA))


@pytest.mark.parametrize(
    ("data", "options", "unit"),
    [
        (DATA.sample(frac=1, random_state=1), {}, 1),
        (DATA, {"covariates": ["site", "x3", "x2", "x1"]}, 1),
        (pl.DataFrame({name: list(DATA[name]) for name in DATA}), {}, 1),
        (DATA.assign(y=DATA.y * 1e6), {}, 1e6),
        (DATA.assign(y=DATA.y + 1e6), {}, 1),
        (DATA.assign(y=-DATA.y), {"higher_is_better": False}, 1),
        (DATA.assign(w=1000), {"weights": "w"}, 1),
        (pd.concat([DATA.assign(w=1), world(300, 9).assign(w=0)]), {"weights": "w"}, 1),
        (
            DATA.assign(a=DATA.a.map({0: "untrained", 1: "trained"}), z=2 - DATA.z),
            {"treated": "trained", "encouraged": 1},
            1,
        ),
        (DATA.assign(a=DATA.a.map({0: "NO", 1: "Yes"}), z=DATA.z == 1), {}, 1),
    ],
    ids=["rows", "columns", "polars", "times", "plus", "lower", "weights", "zeros", "labels", "words"],
)
def test_the_same_answers(expected, data, options, unit):
    assert answers(fit(data, **options), unit) == pytest.approx(expected, abs=2e-5)


def test_a_file_gives_what_its_frame_gives(expected, tmp_path):
    DATA.to_csv(tmp_path / "study.csv", sep=";", decimal=",", index=False)
    assert answers(fit(tmp_path / "study.csv")) == pytest.approx(expected, abs=1e-9)


def test_lower_is_better_leaves_effects_as_treated_minus_untreated():
    study = fit(DATA, higher_is_better=False)
    assert near(study.average_effect(), 0.5)
    assert near(study.complier_effect(), 0.5)
    assert DATA.x1[study.treatment_rule(0.2).predict(DATA) == 1].mean() < -1


@pytest.mark.parametrize(("n", "repeats"), [(2500, 3), (2500, "auto"), (110_000, 1)])
def test_any_number_of_workers_gives_identical_numbers(n, repeats):
    data = world(n)
    one, three = (answers(fit(data, repeats=repeats, n_jobs=jobs)) for jobs in (1, 3))
    assert (one == three).all()


def test_the_seed_matters_and_repeats(expected):
    assert (answers(fit(DATA)) == expected).all()
    assert (answers(fit(DATA, seed=1)) != expected).any()


def test_weights_act_as_repetition():
    data = world(4000).assign(w=lambda f: 1 + 3 * (f.x1 > 0), id=range(4000))
    weighted, repeated = fit(data, weights="w"), fit(data.loc[data.index.repeat(data.w)], cluster="id")
    for ask in (lambda s: s.average_effect(), lambda s: s.treatment_rule(0.25).gain()):
        assert near(ask(weighted), ask(repeated).estimate, 0.7)
        assert ask(weighted).std_error == pytest.approx(ask(repeated).std_error, rel=0.1)
    assert near(weighted.average_effect(), np.average(data.effect, weights=data.w))
    assert np.average(weighted.treatment_rule(0.25).predict(data), weights=data.w) == pytest.approx(0.25)


def test_copying_rows_within_clusters_leaves_every_interval_alone():
    data = DATA.assign(id=np.arange(len(DATA)) // 2)

    def errors(frame):
        study = fit(frame, cluster="id", outcome_range=(-15, 15))
        treat, encourage = study.treatment_rule(0.3), study.encouragement_rule(0.4)
        estimates = [
            study.average_effect(),
            study.complier_effect(),
            treat.gain(),
            encourage.gain("current"),
            treat.complier_gain(),
        ]
        return [
            *(estimate.std_error for estimate in estimates),
            *study.effect_bounds().std_errors,
            *treat.gain_bounds().std_errors,
            treat.curve().std_errors[9],
            treat.groups().rows()[0]["std_error"],
            study.diagnostics().strength.rows()[0]["std_error"],
            study.diagnostics().f_statistic ** -0.5,
        ]

    assert errors(data.loc[data.index.repeat(10)]) == pytest.approx(errors(data), rel=0.15)


def test_known_probabilities_stay_aligned_under_a_shuffled_index():
    shuffled = DATA.sample(frac=1, random_state=2)
    known = fit(shuffled, instrument_probability="g")
    split = known.fitted.splits[0]
    assert (split.nuisances.instrument_probability == shuffled.g.to_numpy()[split.rows]).all()
    assert answers(known) == pytest.approx(answers(fit(DATA, instrument_probability="g")), abs=1e-6)


def test_automatic_repeats_are_more_where_the_ranking_is_unsure():
    clear, unsure = (
        fit(world(1500, effect=effect), repeats="auto").repeats
        for effect in (lambda w: 6 * w.x1, lambda w: 0.0)
    )
    assert clear <= 3
    assert unsure >= 5
