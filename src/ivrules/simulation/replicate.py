"""One replicate: draw a sample, fit it once, and set every rule's gains beside their truths."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from ivrules.errors import IVRulesError, IVRulesWarning
from ivrules.fitting import fit
from ivrules.process import ignoring
from ivrules.rule import Rule
from ivrules.simulation.design import ROLES, Design
from ivrules.simulation.truth import Truth
from ivrules.study import Study

RuleRequest = Mapping[str, Any]  # {"treat": budget} or {"encourage": budget}, and the rule's other options


@dataclass(frozen=True)
class Setup:
    design: Design
    rules: tuple[RuleRequest, ...]
    versus: tuple[str, ...]
    level: float
    estimator: str
    seed: int
    fit_options: Mapping[str, Any]


def label(request: RuleRequest) -> str:
    kind = "treat" if "treat" in request else "encourage"
    budget = "freely" if request[kind] is None else f"{request[kind]:g}"
    return ", ".join(
        [f"{kind} {budget}", *(f"{name}={value}" for name, value in request.items() if name != kind)]
    )


def make_rule(study: Study, request: RuleRequest) -> Rule:
    options = dict(request)
    if "treat" in options:
        return study.treatment_rule(options.pop("treat"), **options)
    return study.encouragement_rule(options.pop("encourage"), **options)


@ignoring(IVRulesWarning)
def run_replicate(setup: Setup, n: int, number: int) -> dict[str, Any]:
    """`results[rule]` is a refusal's text, or [estimate, low, high, delivered, optimal] by reference."""
    sample = setup.design.sample(n, [setup.seed, n, number])
    roles = {role: role for role in ROLES} | {
        "covariates": [name for name in sample.columns if name not in ROLES]
    }
    population = setup.design.population(int(np.clip(10 * n, 20_000, 200_000)), [setup.seed, n, number, 1])

    def answer(study: Study, request: RuleRequest) -> list[list[float]] | str:
        try:
            rule = make_rule(study, request)
            gains = [
                rule.gain(versus, level=setup.level, estimator=setup.estimator) for versus in setup.versus
            ]
        except IVRulesError as refusal:
            return str(refusal)
        truth = Truth(population.described_by(rule.origin.study), rule.policy.problem)
        chosen = truth.delivered(rule), truth.best()
        return [
            [gain.estimate, *gain.interval, *(truth.gain(each, versus) for each in chosen)]
            for gain, versus in zip(gains, setup.versus, strict=True)
        ]

    try:
        study = fit(sample, **{**roles, "seed": number, "n_jobs": 1, **setup.fit_options})
    except IVRulesError as refusal:
        return {"n": n, "number": number, "results": [str(refusal)] * len(setup.rules)}
    return {"n": n, "number": number, "results": [answer(study, request) for request in setup.rules]}
