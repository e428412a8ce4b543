"""Do the intervals hold for given rules, differences between rules, net gains and groups?

python benchmarks/comparisons.py [SAMPLES] [DESIGN]...
"""

import sys
import warnings
import zlib

import joblib
import numpy as np
from common import fit, markdown, setting
from study_designs import STUDIES

import ivrules
from ivrules.simulation.designs import DESIGNS
from ivrules.simulation.truth import Truth

FRESH = 20_000
SIZES = {"same_effect": 1000, "strong_heterogeneity": 1000, "later_talk": 2000}
REAL = ("100 villages assigned whole, as text too", "`strata` of 6, with weights and clusters")


def draw(name, rng, seed):
    """A study, and fresh people."""
    options = {"repeats": 1, "n_jobs": 1, "seed": seed}
    if name in SIZES:
        return fit(DESIGNS[name].sample(SIZES[name], rng), **options), DESIGNS[name].population(FRESH, rng)
    design = STUDIES[name]
    world = design.world(rng)
    sample, fresh = world(design.n).sample(rng), world(FRESH).population()
    if "weights" in design.options:
        fresh = fresh.take(rng.choice(FRESH, FRESH, p=fresh.covariates["w"] / fresh.covariates["w"].sum()))
    roles = {"outcome": "y", "treatment": "a", "instrument": "z", "covariates": design.covariates}
    return ivrules.fit(sample, **roles, **design.options, **options), fresh


def one_sample(name, seed):
    """By kind of estimate, whether each interval covers."""
    warnings.simplefilter("ignore")
    study, fresh = draw(name, np.random.default_rng([zlib.crc32(name.encode()), seed, 11]), seed)
    first = study.settings["covariates"][0]
    flexible = study.treatment_rule(0.25)
    fresh = fresh.described_by(flexible.origin.study)
    x, effect, least = fresh.covariates[first].to_numpy(), fresh.effect, 0.8 * fresh.effect.mean()

    def covers(interval, truth):
        return interval[0] - 1e-9 <= truth <= interval[1] + 1e-9

    def chosen(rule):
        return Truth(fresh, rule.policy.problem).delivered(rule)

    def given(lever):
        rule = study.evaluate(lambda w: w[first] > 0.5, lever=lever)
        truth = Truth(fresh, rule.origin.problem)
        return [
            covers(rule.gain(versus).interval, truth.gain(x > 0.5, versus))
            for versus in ("random", "nobody", "current", "unencouraged")
        ]

    def differs(rule, other, benefit=effect):
        return [covers(rule.gain(other).interval, np.mean((chosen(rule) - chosen(other)) * benefit))]

    best, worth_it = chosen(flexible), study.treatment_rule(min_benefit=least)
    offers = [
        study.encouragement_rule(0.4, counts=counts) for counts in ("encouraged", "encouraged_and_treated")
    ]
    rows = flexible.by_group(first, bands=2).entries
    group = x > float(rows[0]["group"].removeprefix("up to "))
    return {
        "Given rules": given("treatment") + given("encouragement"),
        "Tree": differs(study.treatment_rule(0.25, max_depth=2), flexible),
        "One covariate": differs(study.treatment_rule(0.25, decide_on=[first]), flexible),
        "Offers": differs(*offers, fresh.encouragement_effect),
        "Learned v given": [
            covers(flexible.gain(lambda w: w[first] > 0.5).interval, np.mean((best - (x > 0.5)) * effect))
        ],
        "Unencouraged": [
            covers(flexible.gain("unencouraged").interval, np.mean((best - fresh.uptake[0]) * effect))
        ],
        "Gross and net": [
            covers(ask("nobody").interval, np.mean(chosen(worth_it) * (effect - charge)))
            for ask, charge in ((worth_it.gain, 0), (worth_it.net_gain, least))
        ],
        "Groups": [
            covers(row[f"{column}_interval"], truth[group == side].mean())
            for side, row in enumerate(rows)
            for column, truth in (("effect", effect), ("gain", best * effect))
        ],
    }


def summary(name, samples):
    results = joblib.Parallel(-1)(joblib.delayed(one_sample)(name, seed) for seed in range(samples))
    row = {"Design": name}
    for kind in results[0]:
        covered = 100 * np.mean([result[kind] for result in results], axis=0)
        row[kind] = f"{covered.min():.1f}" + f" to {covered.max():.1f}" * (len(covered) > 1)
    return row


if __name__ == "__main__":
    count = int(sys.argv[1]) if sys.argv[1:] else 400
    print(markdown([summary(name, count) for name in sys.argv[2:] or [*SIZES, *REAL]]), setting(), sep="\n")
