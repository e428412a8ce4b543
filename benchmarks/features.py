"""Coverage under each feature of a study's design, and when the assumptions fail. About 7 minutes.

python benchmarks/features.py [REPLICATES] [FEATURE]...
"""

import sys
import warnings
from dataclasses import replace

import joblib
import numpy as np
import polars as pl
from common import fit, markdown, setting
from scipy import special

import ivrules
from ivrules.simulation.design import ROLES
from ivrules.simulation.ranking_designs import additive, normals
from ivrules.simulation.truth import Truth

N = 2000
WORLD = additive(
    "features",
    "",
    normals(4, 0.2, x4=lambda x: np.exp(0.4 * x)),
    effect=lambda w: 0.4 + 0.6 * w["x1"] + 0.4 * w["x2"],
    baseline=lambda w: w["x1"] + np.abs(w["x2"]) - 0.5 * w["x3"],
    compliance=lambda w: 0.35 + 0.4 * special.expit(w["x2"]),
    instrument=lambda w: special.expit(0.5 * w["x3"]),
)
COVARIATES = ["x1", "x2", "x3", "x4"]


def survey(rng):
    """People who gain more are sampled more often."""
    sample = WORLD.sample(2 * N, rng)
    chance = 0.15 + 0.7 * special.expit(1.5 * sample["x1"].to_numpy())
    return sample.with_columns(w=1 / chance).filter(rng.random(2 * N) < chance), {"weights": "w"}


def clusters(rng):
    """Villages of 20 share their offer, a covariate, a shock to the outcome and a shock to the effect."""
    village = np.arange(N) // 20
    shared, offer, shock, gain = rng.standard_normal((4, N // 20))[:, village]
    people = WORLD.people(rng, N) | {"x3": shared}
    sample = replace(
        WORLD, people=lambda *_: people, instrument=lambda w: 1.0 * (offer + 0.3 * shared > 0)
    ).sample(N, rng)
    outcome = sample["outcome"] + 0.5 * shock + 0.4 * gain * sample["treatment"].to_numpy()
    return sample.with_columns(outcome=outcome, village=village), {"cluster": "village"}


def known_probability(rng):
    sample = WORLD.sample(N, rng)
    return sample.with_columns(g=WORLD.instrument(sample)), {"instrument_probability": "g"}


def with_gaps(people, rng):
    return people.with_columns(
        pl.when(pl.Series(rng.random(len(people)) > 0.25)).then(name).alias(name) for name in ("x1", "x2")
    )


def missing_outcomes(rng):
    sample = WORLD.sample(N, rng)
    seen = rng.random(N) < special.expit(
        1.5 - 0.8 * sample["x1"].to_numpy() + 0.5 * sample["treatment"].to_numpy()
    )
    return sample.with_columns(outcome=pl.when(pl.Series(seen)).then("outcome")), {
        "missing_outcome": "weight"
    }


def labelled_and_lower(rng):
    arms = pl.col("treatment").replace_strict({1.0: "trained", 0.0: "untrained"})
    sample = WORLD.sample(N, rng).with_columns(
        arms, outcome=-pl.col("outcome"), instrument=2 - pl.col("instrument")
    )
    return sample, {"higher_is_better": False, "treated": "trained", "encouraged": 1}


def plain(**options):
    return lambda rng: (WORLD.sample(N, rng), options)


# name: how to draw a sample and its options for fit; then the rules' options
FEATURES = {
    "survey weights": (survey, {}),
    "clusters": (clusters, {}),
    "known probability": (known_probability, {}),
    "missing covariates": (lambda rng: (with_gaps(WORLD.sample(N, rng), rng), {}), {}),
    "missing outcomes": (missing_outcomes, {}),
    "labels, lower is better": (labelled_and_lower, {}),
    "decide_on": (plain(decide_on=["x1", "x4"]), {}),
    "cost": (plain(), {"cost": "x4"}),
    "tree": (plain(), {"max_depth": 2}),
}


def covers(estimate, truth):
    return estimate.interval[0] - 1e-12 <= truth <= estimate.interval[1] + 1e-12


def one_feature(name, seed):
    warnings.simplefilter("ignore")
    rng = np.random.default_rng([list(FEATURES).index(name), seed])
    draw, rule_options = FEATURES[name]
    (sample, options), fresh = draw(rng), WORLD.population(40_000, rng)
    if name == "missing covariates":
        fresh = replace(fresh, covariates=with_gaps(fresh.covariates, rng))
    if name == "clusters":  # there, x3 is drawn apart from the other covariates
        fresh = replace(fresh, covariates=fresh.covariates.with_columns(x3=rng.standard_normal(40_000)))
    study = ivrules.fit(
        sample,
        **{role: role for role in ROLES},
        covariates=COVARIATES,
        repeats=1,
        n_jobs=1,
        seed=seed,
        **options,
    )
    sign = 1 if options.get("higher_is_better", True) else -1
    found = {
        "average effect": covers(study.average_effect(), sign * fresh.effect.mean()),
        "complier effect": covers(
            study.complier_effect(), sign * fresh.encouragement_effect.mean() / fresh.compliance.mean()
        ),
    }
    for rule in (study.treatment_rule(0.25, **rule_options), study.encouragement_rule(0.38, **rule_options)):
        truth = Truth(fresh, rule.policy.problem)
        chosen = truth.delivered(rule)
        for versus in ("random", "nobody", "current"):
            found[f"{rule.kind[:-4]}. v {versus}"] = covers(rule.gain(versus), truth.gain(chosen, versus))
    return found


# The hidden factor makes 30% of people compliers, who gain; it harms the rest. Where x1 > 1, nearly all
# comply and all gain.
TRAP = ivrules.Design(
    "trap",
    normals(3),
    lambda w: special.expit(0.4 * w["x2"]),
    lambda w, z, u: z * np.where(w["x1"] > 1, 0.9, 0.02 + 0.93 * (u < 3)),
    lambda w, a, u: (
        0.05 * np.tanh(w["x2"])
        + np.where(w["x1"] > 1, 0.25 + 0.4 * a, np.where(u < 3, 0.2 + 0.6 * a, 0.8 - 0.6 * a))
    ),
    hidden=range(10),
)


def one_trap(seed):
    warnings.simplefilter("ignore")
    fresh = TRAP.population(20_000, [seed, 1])
    study = ivrules.fit(
        TRAP.sample(4000, seed),
        **{role: role for role in ROLES},
        covariates=["x1", "x2", "x3"],
        repeats=1,
        n_jobs=1,
        seed=seed,
    )
    rows = []
    for criterion in ("expected", "worst_case", "minimax_regret"):
        rule = study.treatment_rule(0.5, criterion=criterion)
        truth = Truth(fresh, rule.policy.problem)
        chosen = truth.delivered(rule)
        gains = {versus: truth.gain(chosen, versus) for versus in ("nobody", "random")}
        rows.append(
            {
                "true gain over nobody": gains["nobody"],
                "sure group treated": chosen[fresh.covariates["x1"] > 1].mean(),
            }
            | {
                f"bounds cover, v {versus}": covers(rule.gain_bounds(versus), gain)
                for versus, gain in gains.items()
            }
            | {"effect bounds cover": covers(study.effect_bounds(), fresh.effect.mean())}
        )
    return rows


def one_null(seed):
    """How often each test rejects what is true, with an instrument that is dead, feeble or strong."""
    warnings.simplefilter("ignore")

    def study(compliance):
        world = additive("null", "", normals(4), lambda w: 0.5, lambda w: w["x1"], lambda w: compliance)
        return fit(world.sample(N, [seed, int(100 * compliance)]), repeats=1, n_jobs=1, seed=seed)

    curve = study(0.5).treatment_rule(0.25).curve()
    return {
        "dead instrument accepted (1%)": study(0.0).fitted.strength.alive,
        "complier set misses, F near 3 (5%)": not any(
            a <= 0.5 <= b for a, b in study(0.035).complier_effect().confidence_set
        ),
        "targeting found where there is none (2.5%)": curve.p_value < 0.025,
        "simultaneous band misses (5%)": any(
            not low - 1e-12 <= 0 <= high + 1e-12 for low, high in curve.band
        ),
    }


def means(results, show):
    return {name: show(np.mean([result[name] for result in results])) for name in results[0]}


def main(replicates, wanted):
    def repeat(task, *arguments):
        return joblib.Parallel(-1)(joblib.delayed(task)(*arguments, seed) for seed in range(replicates))

    if names := [name for name in FEATURES if name in wanted]:
        print(
            markdown(
                [
                    {"feature": name} | means(repeat(one_feature, name), lambda share: f"{100 * share:.1f}")
                    for name in names
                ]
            )
        )
    if "trap" in wanted:
        by_rule = zip(
            ("expected", "worst_case", "minimax_regret"), zip(*repeat(one_trap), strict=True), strict=True
        )
        print("\n" + markdown([{"criterion": name} | means(rows, "{:.3f}".format) for name, rows in by_rule]))
    if "null" in wanted:
        print("\n" + markdown([means(repeat(one_null), lambda share: f"{100 * share:.1f}")]))
    print(setting())


if __name__ == "__main__":
    main(int(sys.argv[1]) if sys.argv[1:] else 400, sys.argv[2:] or [*FEATURES, "trap", "null"])
