"""Was a rule learned from these data?"""

import numpy as np
import polars as pl

from ivrules.allocation.hull import Hull
from ivrules.policy.fingerprint import Fingerprint, row_keys
from ivrules.policy.policy import Policy
from ivrules.tables.sample import Sample

RULE, STUDY, DESIGN = "the rule's covariates", "the study's covariates", "those without the outcome"


def _keys(policy: Policy, sample: Sample, people: pl.DataFrame) -> dict[str, np.ndarray]:
    """`people` holds the covariates as the rule reads them."""
    records, read = sample.records, sorted(policy.used.values(), key=lambda each: each.name)
    design: list[np.ndarray | pl.Series] = [records.treatment]
    design += [sample.people[name] for name in sorted(sample.roles.covariates)]
    keys = {STUDY: row_keys([*design, sample.outcome]), DESIGN: row_keys([*design, records.instrument])}
    if people.height == len(sample.order):
        keys[RULE] = row_keys([records.treatment, sample.outcome, *(c.encode(people[c.name]) for c in read)])
    return keys


def fingerprints(policy: Policy, sample: Sample) -> tuple[Fingerprint, ...]:
    """Of the rule's own study. The third knows the same people under another outcome."""
    study, design, rule = (Fingerprint.take(*each) for each in _keys(policy, sample, sample.people).items())
    if design.unique < len(sample.order) / 2:  # other people could have the very same rows
        return rule, study
    return rule, study, Fingerprint(DESIGN, design.digest, "", 0, 0)


def was_learned_on(policy: Policy, sample: Sample, people: pl.DataFrame) -> bool:
    if policy.learned_on:
        keys = _keys(policy, sample, people)
        return any(each.of in keys and each.overlaps(keys[each.of]) for each in policy.learned_on)
    # An older file shows its own data only by an exact match: in the outcome's spread, or at the threshold.
    if not sample.scale.binary:
        return bool(np.isclose(policy.unit, sample.scale.unit, rtol=1e-11, atol=0))
    if people.height != len(sample.order):
        return False
    menu = policy.menu(people)
    chance, threshold = policy.chance(menu), policy.prices.price[0]
    at_threshold = threshold > 0 and any((rates == threshold).any() for rates in Hull(menu).rates)
    return bool(
        at_threshold and np.ptp(chance) and abs(sample.records.mean(chance) - policy.share_chosen) < 1e-11
    )
