"""The checks on the instrument."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import chain

import numpy as np

from ivrules.comparisons.groups import Grouping
from ivrules.comparisons.settle import Comparisons
from ivrules.inference import checks
from ivrules.inference.intervals import Span, critical_value, upper_tail
from ivrules.learners.fixed_effects import group_means
from ivrules.nuisance.odds import within_strata
from ivrules.results.display import Result, Row
from ivrules.results.estimates import Table, estimates
from ivrules.results.people import compare, traits
from ivrules.scores.crossfit import CrossFit
from ivrules.tables.sample import Sample

OVERLAP_BINS = 20
UNTESTABLE = (
    "The instrument is as good as random among people with the same covariates and stratum. Balance shows "
    "this only for what was measured.",
    "The instrument changes the outcome only by changing who is treated. The inequalities can expose only a "
    "gross violation.",
    "For treatment rules: no hidden factor changes both who follows the instrument and who benefits. Bounds "
    "and tipping points show what is left without this.",
    "One person's treatment does not change another's outcome.",
    "The people to whom the rule is applied are like the study's people with the same covariates.",
)
NO_INSTRUMENT = (
    "There is no instrument: among people with the same covariates, treatment is taken to be as good as "
    "random."
)


@dataclass(frozen=True, repr=False)
class Diagnostics(Result):
    title: str
    take_up: Table
    f_statistic: float
    dead_instrument_p_value: float
    strength: Table  # overall, and by held-out predicted compliance
    overlap: Table  # people in each arm, by their chance of encouragement
    strata: Table
    balance: Table
    inequalities: Table
    inequality_p_value: float
    clipping: Table
    feasible_budgets: Span  # shares that can end up treated under an encouragement rule
    untestable: tuple[str, ...]
    warnings: tuple[str, ...]

    def rows(self) -> Sequence[Row]:
        imbalance = [abs(row["after_weighting"]) for row in self.balance.entries]
        checks = {
            "first-stage F": self.f_statistic,
            "p-value against a dead instrument": self.dead_instrument_p_value,
            "largest imbalance after weighting": float(np.fmax.reduce([0.0, *imbalance])),
            "p-value of the instrumental inequalities": self.inequality_p_value,
            "least share treated": self.feasible_budgets[0],
            "greatest share treated": self.feasible_budgets[1],
        }
        return [{"check": name, "value": value} for name, value in checks.items()]

    def sections(self) -> list[str | Sequence[Row]]:
        parts = super().sections()
        for table in (
            self.take_up,
            self.strength,
            self.overlap,
            *([self.strata] if self.strata.entries else []),
            self.balance,
            self.inequalities,
            self.clipping,
        ):
            parts += ["", *table.sections()]
        parts += ["", "What the data cannot test:", *(f"- {line}" for line in self.untestable)]
        return parts + [f"Warning: {line}" for line in self.warnings]


def take_up(sample: Sample) -> Table:
    records, rows = sample.records, []
    for z, name in enumerate(
        ("not encouraged", "encouraged") if sample.roles.instrument else ("untreated", "treated")
    ):
        arm = records.instrument == z
        share = float(np.average(records.treatment[arm], weights=records.weight[arm]))
        rows.append({"arm": name, "people": int(arm.sum()), "share_treated": share})
    return Table("Take-up by arm", tuple(rows))


def clipping(fit: CrossFit) -> dict[str, int]:
    return {
        name: round(np.mean([split.clipped[name] for split in fit.splits])) for name in fit.splits[0].clipped
    }


def _stratum_shares(comparisons: Comparisons) -> Iterator[tuple[Grouping, int, np.ndarray]]:
    """Each grouping, its count of strata, and the share encouraged in each person's stratum."""
    records = comparisons.sample.records
    for grouping, group in zip(comparisons.groupings, records.groupings, strict=False):
        shares = group_means(records.instrument, records.weight, group)
        yield grouping, len(shares), shares[group]


def strata(comparisons: Comparisons) -> Table:
    named, rows = comparisons.sample.roles.strata, []
    for grouping, count, shares in _stratum_shares(comparisons):
        rows.append(
            {
                "of": str(grouping),
                "source": "named" if list(grouping.columns) == named else "found",
                "strata": count,
                "share_encouraged_in_the_middle_80%": tuple(np.quantile(shares, [0.1, 0.9]).tolist()),
            }
        )
    return Table("Strata, each with odds of its own", tuple(rows))


def diagnose(comparisons: Comparisons, fit: CrossFit, warnings: Sequence[str]) -> Diagnostics:
    sample = comparisons.sample
    records = sample.records
    chance = np.zeros(len(records.weight))
    for split in fit.splits:
        chance[split.rows] += split.nuisances.instrument_probability / len(fit.splits)
    clipped = [{"estimate": name, "people_clipped": count} for name, count in clipping(fit).items()]
    return Diagnostics(
        "Checks on the instrument",
        take_up(sample),
        fit.strength.f_statistic,
        fit.strength.p_value,
        _strength(fit),
        _overlap(sample, chance),
        strata(comparisons),
        _balance(comparisons, chance),
        *inequalities(sample, fit),
        Table("People whose estimates were kept away from an extreme", tuple(clipped)),
        checks.feasible_shares_treated(fit),
        UNTESTABLE if sample.roles.instrument else (NO_INSTRUMENT, *UNTESTABLE[3:]),
        tuple(warnings),
    )


def _strength(fit: CrossFit) -> Table:
    critical = critical_value(fit.records, 0.95)
    results = estimates("", checks.compliance_by_quarter(fit), critical, 0.95, 1)
    names = ["everyone", "lowest quarter", "second quarter", "third quarter", "highest quarter"]
    rows = [
        {
            "predicted_compliance": name,
            "compliance": e.estimate,
            "std_error": e.std_error,
            "interval": e.interval,
        }
        for name, e in zip(names, results, strict=True)
    ]
    return Table("How much encouragement raises take-up", tuple(rows))


def _overlap(sample: Sample, chance: np.ndarray) -> Table:
    bins = np.minimum((chance * OVERLAP_BINS).astype(int), OVERLAP_BINS - 1)
    without, given = (
        np.bincount(bins[sample.records.instrument == z], minlength=OVERLAP_BINS).tolist() for z in (0, 1)
    )
    rows = [
        {
            "chance": (i / OVERLAP_BINS, (i + 1) / OVERLAP_BINS),
            "not_encouraged": without[i],
            "encouraged": given[i],
        }
        for i in np.unique(bins).tolist()
    ]
    return Table("People by their chance of encouragement", tuple(rows))


def _balance(comparisons: Comparisons, chance: np.ndarray) -> Table:
    """With strata, also under their weights alone. A stratum itself counts by its share encouraged."""
    sample = comparisons.sample
    records, weight = sample.records, sample.records.weight
    shares = {f"strata of {grouping}": each for grouping, _, each in _stratum_shares(comparisons)}
    chances = {"before_weighting": np.full(len(weight), 0.5), "after_weighting": chance}
    if shares:
        chances["within_strata"] = within_strata(records, 0.0)
    arms = {
        name: (weight * records.instrument / g, weight * (1 - records.instrument) / (1 - g))
        for name, g in chances.items()
    }
    rows = [
        {"covariate": name, **{when: compare(values, *pair, weight)[2] for when, pair in arms.items()}}
        for name, values in chain(shares.items(), traits(sample, sample.covariates))
    ]
    return Table("Differences between the arms, in standard deviations", tuple(rows))


def inequalities(sample: Sample, fit: CrossFit) -> tuple[Table, float]:
    totals, cases = checks.inequality_sums(fit), checks.INEQUALITIES
    excess = float(((totals.estimates - 1) / (totals.std_errors + 1e-12)).max())
    rows = [
        {
            "treatment": ("untreated", "treated")[a],
            "outcome_if_not_encouraged": ("worse", "better")[y],
            "sum": total,
            "std_error": error,
        }
        for (a, y), total, error in zip(
            cases, totals.estimates.tolist(), totals.std_errors.tolist(), strict=True
        )
    ]
    p_value = min(1.0, len(cases) * upper_tail(sample.records, excess)) if sample.roles.instrument else 1.0
    return Table(
        "Instrumental inequalities: a valid instrument keeps each sum at or below 1", tuple(rows)
    ), p_value
