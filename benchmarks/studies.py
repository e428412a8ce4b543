"""Do the intervals hold in the designs of `study_designs`? A stopped run resumes.

python benchmarks/studies.py [SAMPLES] [PART OF A NAME]...
"""

import json
import sys
import warnings
import zlib

import joblib
import numpy as np
from common import CACHE, markdown, setting
from study_designs import STUDIES

import ivrules
from ivrules.simulation.truth import Truth

FRESH = 20_000


def fixed_effects_error(sample, design):
    """The robust standard error of 2SLS on columns less their group's mean, clustered by that group."""
    group = np.unique(sample[design.absorb], return_inverse=True)[1]
    y, a, z, *x = (
        sample[name].to_numpy() - (np.bincount(group, sample[name]) / np.bincount(group))[group]
        for name in ("y", "a", "z", *design.covariates)
    )
    x = np.transpose(x)
    y, a, z = (column - x @ np.linalg.lstsq(x, column)[0] for column in (y, a, z))
    return np.linalg.norm(np.bincount(group, z * (y - a * (z @ y) / (z @ a)))) / abs(z @ a)


def one_sample(name, seed):
    warnings.simplefilter("ignore")
    design, rng = STUDIES[name], np.random.default_rng([zlib.crc32(name.encode()), seed])
    draw = design.world(rng)
    sample, fresh = draw(design.n).sample(rng), draw(FRESH).population()
    if "weights" in design.options:
        fresh = fresh.take(rng.choice(FRESH, FRESH, p=fresh.covariates["w"] / fresh.covariates["w"].sum()))
    roles = {"outcome": "y", "treatment": "a", "instrument": "z", "covariates": design.covariates}
    try:
        study = ivrules.fit(sample, **roles, **design.options, repeats=1, n_jobs=1, seed=seed)
        treat = study.treatment_rule(0.25, max_depth=design.depth)
        encourage = study.encouragement_rule(0.4, counts="encouraged", max_depth=design.depth)
    except ivrules.IVRulesError as refusal:
        return {"refused": str(refusal)}

    def beside(result, truth):
        return [result.estimate, *result.interval, float(truth)]

    everyone, rest = (fresh.described_by(rule.origin.study) for rule in (encourage, treat))
    complier = study.complier_effect()
    found = {
        "average": beside(study.average_effect(), rest.effect.mean()),
        "complier": beside(complier, everyone.encouragement_effect.mean() / everyone.compliance.mean()),
    }
    for rule, people in ((treat, rest), (encourage, everyone)):
        truth = Truth(people, rule.policy.problem)
        chosen = truth.delivered(rule)
        for versus in ("random", "nobody"):
            found[f"{rule.kind} {versus}"] = beside(rule.gain(versus), truth.gain(chosen, versus))
    return {
        "estimates": found,
        "kept": len(treat.origin.chosen) / design.n,
        "error": design.absorb and [complier.std_error, fixed_effects_error(sample, design)],
        "strata": [str(grouping) for grouping in study.comparisons.groupings],
    }


def run(name, samples):
    samples //= 1 + (STUDIES[name].n >= 16_000)
    path = CACHE / f"study-{zlib.crc32(repr((name, STUDIES[name].n)).encode()):08x}.json"
    done = json.loads(path.read_text()) if path.exists() else []
    done += joblib.Parallel(-1)(joblib.delayed(one_sample)(name, seed) for seed in range(len(done), samples))
    CACHE.mkdir(exist_ok=True)
    path.write_text(json.dumps(done))
    return done[:samples]


def summary(name, results):
    answered = [result for result in results if "estimates" in result]
    row = {"Design": name, "n": STUDIES[name].n, "Refused": f"{100 - 100 * len(answered) / len(results):.1f}"}
    if not answered:
        return row
    table = np.array([list(result["estimates"].values()) for result in answered])
    estimate, low, high, truth = np.moveaxis(table, 2, 0)
    covered = 100 * ((low - 1e-9 <= truth) & (truth <= high + 1e-9)).mean(axis=0)
    width = np.median(high - low, axis=0) / (3.92 * np.sqrt(np.mean((estimate - truth) ** 2, axis=0)) + 1e-12)
    errors = [result["error"] for result in answered if result["error"]]
    return row | {
        "Left out": f"{100 - 100 * np.mean([result['kept'] for result in answered]):.1f}",
        "Average effect": f"{covered[0]:.1f}",
        "Complier effect": f"{covered[1]:.1f}",
        "Gains": f"{covered[2:].min():.1f} to {covered[2:].max():.1f}",
        "False finding": f"{100 * (low[:, 2] > 1e-9).mean():.1f}" if abs(truth[:, 2]).max() < 1e-9 else None,
        "Width ratio": f"{width[0]:.2f}",
        "SE over 2SLS's": f"{np.divide(*np.mean(errors, axis=0)):.2f}" if errors else None,
    }


def table(samples, parts):
    names = [name for name in STUDIES if not parts or any(part in name for part in parts)]
    return markdown([summary(name, run(name, samples)) for name in names])


if __name__ == "__main__":
    print(table(int(sys.argv[1]) if sys.argv[1:] else 400, sys.argv[2:]), setting(), sep="\n")
