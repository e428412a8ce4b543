from dataclasses import replace

import numpy as np
import pytest
from scipy.optimize import minimize
from scipy.special import expit
from sklearn.ensemble import RandomForestRegressor
from sklearn.linear_model import LinearRegression, LogisticRegression
from sklearn.neighbors import KNeighborsRegressor
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from worlds import fit, near, world

from ivrules import IVRulesError, IVRulesWarning
from ivrules.learners.catalogue import BUILT_IN
from ivrules.learners.features import learn_basis
from ivrules.learners.super_learner import stack, super_learn
from ivrules.learners.task import Candidate, Folds, Task
from ivrules.learners.terms import additive_terms
from ivrules.parallel import Threads

N = 3000
RNG = np.random.default_rng(0)
X, NOISE, UNIFORM = RNG.standard_normal((8, N)), RNG.standard_normal(N), RNG.random(N)
FEATURES = learn_basis(list(X), [0] * 8).features(list(X), N, plain=True)
LIBRARY = BUILT_IN


def task(target, binary=False, paired=False, companion=None):
    folds = Folds(np.arange(0, N + 1, N // 5))
    return Task(
        FEATURES,
        additive_terms(FEATURES),
        folds,
        target,
        np.ones(N),
        binary,
        paired,
        0,
        Threads(),
        companion,
        companion is not None,
    )


@pytest.mark.parametrize(
    ("truth", "best", "error"),
    [
        (X[0] - X[3], ("linear", "additive", "interactions"), 0.01),
        (np.sin(2 * X[0]) + X[1] ** 2 / 2, ("additive", "interactions"), 0.06),
        (X[0] * X[5], ("interactions",), 0.04),
        (4.0 * (X[0] > 0) * (X[1] > 0) * (X[2] > 0), ("boosting",), 0.25),
    ],
)
def test_the_stack_finds_the_learner_that_suits(truth, best, error):
    result = super_learn(task(truth + NOISE), LIBRARY)
    assert sum(result.weights.values()) == pytest.approx(1)
    assert sum(result.weights[name] for name in best) > 0.6
    assert np.mean((result.held_out[0] - truth) ** 2) < error


@pytest.mark.parametrize("kind", ["number", "text", "missing", "alone"])
def test_a_subgroup_is_found_about_as_well_as_if_it_were_known(kind):
    text, missing = np.floor(6 * UNIFORM), np.where(UNIFORM < 0.3, np.nan, X[1])
    second, inside = {
        "number": (X[1], X[1] < 0),
        "text": (text, text != 4),
        "missing": (missing, UNIFORM < 0.3),
        "alone": (None, True),
    }[kind]
    values = [X[0]] if second is None else [X[0], second, *X[2:]]
    features = learn_basis(values, [6 * (v is text) for v in values]).features(values, N)
    truth = 1.0 * (X[0] > np.median(X[0])) * inside
    problem = replace(task(truth + NOISE, paired=True), features=features, terms=additive_terms(features))
    result = super_learn(problem, {"subgroups": BUILT_IN["subgroups"]})
    assert np.mean((result.delivered.predict(features) - truth) ** 2) < 12 / N  # least squares: 2 / N
    assert np.mean((result.held_out - truth) ** 2) < 0.01


def test_pure_noise_falls_back_on_the_mean():
    result = super_learn(task(NOISE), LIBRARY)
    assert sum(result.weights.values()) == pytest.approx(1)
    assert result.held_out.std() < 0.04


def test_the_linear_learner_is_least_squares_or_logistic_regression_when_the_signal_is_strong():
    index, train, test = X[0] - 0.8 * X[1] - 2, slice(N // 5, N), slice(0, N // 5)
    ours = super_learn(task(index + NOISE), {"linear": BUILT_IN["linear"]}).held_out[0, test]
    theirs = LinearRegression().fit(X.T[train], (index + NOISE)[train]).predict(X.T[test])
    assert np.abs(ours - theirs).mean() < 0.02
    events = 1.0 * (expit(index) > UNIFORM)
    ours = super_learn(task(events, binary=True), {"linear": BUILT_IN["linear"]}).held_out[0, test]
    theirs = LogisticRegression().fit(X.T[train], events[train]).predict_proba(X.T[test])[:, 1]
    assert np.abs(ours - theirs).mean() < 0.01


def test_a_folds_ranking_ignores_its_own_targets():
    target, companion = X[0] * (X[1] > 0) + 2 * NOISE, X[0] + X[1] + NOISE[::-1]
    changed = np.where(np.arange(N) < N // 5, 1, 0) * 3 * X[4]
    before, after = (
        super_learn(task(target + c, paired=True, companion=companion + c), LIBRARY).held_out
        for c in (0, changed)
    )
    assert np.abs(after - before)[:, : N // 5].max() < 0.01
    assert np.abs(after - before)[1, N // 5 : 2 * N // 5].max() > 0.3


def test_stacking_minimises_held_out_error_on_the_simplex():
    options, target = np.array([X[0], X[1], -X[0] + X[2]]), 0.7 * X[0] + 0.4 * X[1] + 0.1 * NOISE
    ours = stack(task(target), [Candidate(option[None]) for option in options], np.full(3, 1 / 3))[0]
    best = minimize(
        lambda w: np.mean((w @ options - target)[N // 5 :] ** 2),
        np.full(3, 1 / 3),
        bounds=[(0, 1)] * 3,
        constraints={"type": "eq", "fun": lambda w: w.sum() - 1},
    )
    assert ours == pytest.approx(best.x, abs=2e-3)


@pytest.mark.parametrize(
    "learners",
    [
        LinearRegression(),
        [LogisticRegression(), make_pipeline(StandardScaler(), LinearRegression()), KNeighborsRegressor(50)],
        {
            "effect": [RandomForestRegressor(8, min_samples_leaf=60), "linear"],
            "instrument": LogisticRegression(),
        },
        RandomForestRegressor(5, min_samples_leaf=60),
        ["boosting"],
        ["subgroups"],
    ],
)
def test_users_learners(learners):
    data = world(1500)
    first, second = (fit(data, learners=learners) for _ in range(2))
    assert near(first.average_effect(), 0.5)
    assert first.average_effect() == second.average_effect()
    assert np.corrcoef(first.treatment_rule(0.25).priority(data), data.effect)[0, 1] > 0.9


def test_defaults_stand_in_where_a_classifier_cannot_serve():
    with pytest.warns(IVRulesWarning, match="regression needs regressors"):
        weights = fit(world(600), learners=[LogisticRegression()]).learner_weights().to_frame()
    assert set(weights.filter(regression="instrument")["learner"]) == {"mean", "LogisticRegression"}


@pytest.mark.parametrize(
    ("learners", "message"),
    [
        ({"outcom": "linear"}, "Did you mean 'outcome'"),
        ({"effect": LogisticRegression()}, "continuous target"),
        ([], "empty list"),
        (LinearRegression, "estimator instance"),
        (KNeighborsRegressor(10_000), "KNeighborsRegressor failed"),
    ],
)
def test_bad_learners_are_refused(learners, message):
    with pytest.raises(IVRulesError, match=message):
        fit(world(300), learners=learners)
