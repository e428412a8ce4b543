"""Whom each method picks, on the same samples, judged on fresh people with known effects.

python benchmarks/rule_quality.py [SEEDS] [DESIGN]...
"""

import sys
import warnings

import joblib
import numpy as np
import peers
from common import fit, markdown, setting

from ivrules.scores.problem import Budget, Problem
from ivrules.simulation.ranking_designs import RANKING_DESIGNS
from ivrules.simulation.truth import Truth

TUNING = {
    "linear": 2000,
    "smooth": 3000,
    "step": 5000,
    "product": 4000,
    "wide": 4000,
    "sites": 6000,
    "binary": 8000,
    "rare": 20000,
}
KEPT_ASIDE = {"dense": 5000, "peak": 3000, "subgroup": 6000, "skewed": 8000}
SHARE, FRESH = 0.25, 10_000


def regret(truth, ranking, cost, budget):
    """With the budget spent exactly: `ranking` is a benefit per cost, lifted so that everyone has some."""
    best = truth.benefit / truth.cost
    gains = [
        truth.gain(truth.cut((r - r.min() + 1) * c, c, budget), "random")
        for r, c in ((ranking, cost), (best, truth.cost))
    ]
    return 1 - gains[0] / gains[1]


def one_sample(design, n, seed, versions):
    warnings.simplefilter("ignore")
    sample, fresh = design.sample(n, seed), design.population(FRESH, 10**6 + seed)
    treat, encourage = (
        Truth(fresh, Problem("expected")),
        Truth(fresh, Problem("encouragement", (Budget(counts="treated"),))),
    )
    budget = encourage.anyway + SHARE * encourage.cost.mean()  # what encouraging a random quarter would spend
    study = fit(sample, n_jobs=1)
    rules = study.treatment_rule(SHARE), study.encouragement_rule(budget)
    menu = rules[1].policy.menu(fresh.covariates)
    benefit, cost = menu.benefit.ravel(), menu.cost.ravel()
    rankings = {
        peer: peers.ranking(peer, version, design.name, seed, sample, fresh.covariates)
        for peer, version in versions.items()
    }
    ours = rules[0].priority(fresh.covariates), benefit / cost
    overspent = [
        truth.anyway + np.mean(rule.predict(fresh.covariates) * truth.cost) - rule.budget
        if rule.threshold > 0
        else np.nan
        for rule, truth in zip(rules, (treat, encourage), strict=True)
    ]
    return (
        [regret(treat, ranking, treat.cost, SHARE) for ranking in (ours[0], *rankings.values())],
        [regret(encourage, ranking, cost, budget) for ranking in (ours[1], *rankings.values())],
        overspent,
    )


def main(seeds, names):
    designs = [design for design in RANKING_DESIGNS if design.name in names]
    versions, sizes = peers.versions(), TUNING | KEPT_ASIDE
    calls = [
        joblib.delayed(one_sample)(d, sizes[d.name], seed, versions) for d in designs for seed in range(seeds)
    ]
    *regrets, overspent = (
        np.reshape(part, (len(designs), seeds, -1)) for part in zip(*joblib.Parallel(-1)(calls), strict=True)
    )
    aside = np.array([design.name in KEPT_ASIDE for design in designs])
    for kind, table, miss in zip(
        ("Treatment", "Encouragement"), regrets, np.moveaxis(overspent, 2, 0), strict=True
    ):
        means = table.mean(axis=1)
        ratio = means[:, 0] / means[:, 1:].min(axis=1)
        rows = [
            {"design": design.name + " *" * (design.name in KEPT_ASIDE), "n": sizes[design.name]}
            | {name: f"{value:.3f}" for name, value in zip(("ivrules", *versions), row, strict=True)}
            | {"ratio to best peer": f"{value:.2f}"}
            for design, row, value in zip(designs, means, ratio, strict=True)
        ]
        print(f"{kind} rules\n\n{markdown(rows)}\n\nMean regret: {means.mean(axis=0).round(3).tolist()}")
        for label, some in (("all designs", ratio), ("those kept aside", ratio[aside])):
            if len(some):
                print(f"Geometric mean ratio over {label}: {np.exp(np.log(some).mean()):.2f}")
        print(
            f"Mean distance of spend from budget: {np.nanmean(abs(miss)):.4f} in {np.isfinite(miss).sum()} "
            "binding rules\n"
        )
    print(setting(), versions)


if __name__ == "__main__":
    main(int(sys.argv[1]) if sys.argv[1:] else 3, sys.argv[2:] or TUNING | KEPT_ASIDE)
