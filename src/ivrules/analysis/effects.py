"""What a study says of the treatment and of its instrument, whatever the rule."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np

from ivrules.comparisons.settle import Comparisons
from ivrules.errors import IVRulesError
from ivrules.inference import averages
from ivrules.inference.intervals import critical_value
from ivrules.inference.two_stage import two_stage_least_squares
from ivrules.options import is_tmle
from ivrules.parallel import one_thread
from ivrules.results import diagnostics, estimates
from ivrules.results.cautions import dead_instrument
from ivrules.results.diagnostics import Diagnostics
from ivrules.results.display import Result, Row, number
from ivrules.results.estimates import Bounds, Estimate, RatioEstimate, Table
from ivrules.scores.crossfit import CrossFit
from ivrules.tables.covariates import Covariate
from ivrules.tables.read import nearest_name
from ivrules.tables.sample import Sample


@dataclass(frozen=True, repr=False, eq=False)
class Effects(Result):
    """A `Study` without its rules, which are built on this."""

    title: str
    comparisons: Comparisons
    fitted: CrossFit
    settings: dict[str, Any]  # the arguments that reproduce it
    given: dict[str, Any]  # those of them that a call must spell out
    warnings: tuple[str, ...]
    from_pandas: bool
    with_compliers: Self | None = None  # the study again, without those among whom hardly anyone complies

    @property
    def sample(self) -> Sample:
        return self.comparisons.sample

    @property
    def repeats(self) -> int:
        return len(self.fitted.splits)

    def average_effect(self, *, level: float = 0.95, estimator: str = "tmle") -> Estimate:
        """The mean effect of treatment over everyone, as treated minus untreated."""
        if self.with_compliers is not None:
            return self.with_compliers.average_effect(level=level, estimator=estimator)
        critical, scale = critical_value(self.sample.records, level), self.sample.scale
        self.need_live_instrument("The average effect")
        effect = averages.average_effect(self.fitted, is_tmle(estimator)).scaled(scale.direction * scale.unit)
        title = f"Average effect on {self.sample.roles.outcome}{self.leaving_out}"
        return estimates.estimates(title, effect, critical, level, scale.span)[0]

    def complier_effect(self, *, level: float = 0.95) -> RatioEstimate:
        """The mean effect among those who follow the instrument. Its interval survives a weak one."""
        critical, scale = critical_value(self.sample.records, level), self.sample.scale
        parts = averages.reduced_form(self.fitted).scaled(np.array([scale.direction * scale.unit, 1]))
        title = f"Effect on {self.sample.roles.outcome} among compliers{self.leaving_out}"
        return estimates.ratio(title, replace(parts, reach=scale.span), critical, level)

    def offer_effect(self, *, level: float = 0.95) -> Estimate:
        """The mean effect of the instrument itself, whether or not it is followed: the intention to treat."""
        critical, scale = critical_value(self.sample.records, level), self.sample.scale
        self.need_instrument("The offer's effect")
        parts = averages.reduced_form(self.fitted).scaled(np.array([scale.direction * scale.unit, 1]))
        title = f"Effect of {self.sample.roles.instrument} on {self.sample.roles.outcome}{self.leaving_out}"
        return estimates.estimates(title, parts, critical, level, scale.span)[0]

    def two_stage_least_squares(self, *, level: float = 0.95) -> Estimate:
        """The textbook estimate, with the strata absorbed and the covariates as lines or indicators."""
        records, scale = replace(self.sample.records, cluster=self.comparisons.cluster), self.sample.scale
        critical, inputs = critical_value(records, level), self.comparisons.covariates
        self.need_instrument("Two-stage least squares")
        order, text = self.sample.order, inputs.basis.levels
        numbers = [values[order] for values, levels in zip(inputs.values, text, strict=True) if not levels]
        labels = [values[order] for values, levels in zip(inputs.values, text, strict=True) if levels]
        with one_thread():
            effect = two_stage_least_squares(records.take(order), numbers, labels)
        title = f"Effect on {self.sample.roles.outcome} by two-stage least squares{self.leaving_out}"
        return estimates.estimates(
            title, effect.scaled(scale.direction * scale.unit), critical, level, scale.span
        )[0]

    def effect_bounds(self, *, level: float = 0.95) -> Bounds:
        """Balke-Pearl bounds on the average effect, which need only a valid instrument."""
        critical, scale, span = (
            critical_value(self.sample.records, level),
            self.sample.scale,
            self.outcome_span(),
        )
        ends = averages.effect_bounds(self.fitted).scaled(scale.direction * scale.unit)
        return estimates.bounds(
            f"Bounds on the average effect on {self.sample.roles.outcome}", ends, critical, level, span
        )

    def diagnostics(self) -> Diagnostics:
        """The checks on the instrument."""
        return diagnostics.diagnose(self.comparisons, self.fitted, self.warnings)

    def learner_weights(self) -> Table:
        """Each regression's Super Learner weights, averaged over folds and repeats."""
        totals: dict[tuple[str, str], float] = {}
        for split in self.fitted.splits:
            for regression, weights in split.learner_weights.items():
                for learner, weight in weights.items():
                    totals[regression, learner] = (
                        totals.get((regression, learner), 0.0) + weight / self.repeats
                    )
        rows = [
            {"regression": name, "learner": learner, "weight": weight}
            for (name, learner), weight in totals.items()
        ]
        return Table("Super Learner weights", tuple(rows))

    def rows(self) -> Sequence[Row]:
        return diagnostics.take_up(self.sample).rows()

    def to_dict(self) -> dict[str, Any]:
        names = ("who", "reason", "people", "strata")
        return {
            "people": len(self.sample.order),
            "clusters": self.comparisons.clusters,
            "strata": [dict(row) for row in diagnostics.strata(self.comparisons).entries],
            "left_out": [
                {name: getattr(each, name) for name in names} for each in self.comparisons.omissions
            ],
            "meanings": list(self.sample.meanings),
            "repeats": self.repeats,
            "settings": self.settings,
            "warnings": list(self.warnings),
        }

    def sections(self) -> list[str | Sequence[Row]]:
        roles = self.sample.roles
        size = (
            f"{self.size}; covariates: {len(roles.covariates)}; folds: {self.fitted.plan.folds}; "
            f"repeats: {self.repeats}"
        )
        strength = (
            f"Strength of '{roles.instrument}': first-stage F = {number(self.fitted.strength.f_statistic)}"
        )
        check = strength if roles.instrument else diagnostics.NO_INSTRUMENT
        warned = (f"Warning: {line}" for line in self.warnings)
        return [self.title, size, *self.sample.meanings, self.rows(), check, *warned]

    # What rules ask of their study

    @property
    def size(self) -> str:
        """Its people, clusters and strata, in words."""
        clusters, strata = self.comparisons.clusters, diagnostics.strata(self.comparisons).entries
        within = " and ".join(f"{row['strata']:,} strata of {row['of']}" for row in strata)
        size = f"{len(self.sample.order):,} people" + (f" in {clusters:,} clusters" if clusters else "")
        return size + (f", compared within {within}" if within else "")

    @property
    def leaving_out(self) -> str:
        """For a title: whom the estimates don't describe."""
        who = dict.fromkeys(
            f"people with {each.who}" if each.region else each.who for each in self.comparisons.omissions
        )
        return f", leaving out {' and '.join(who)}" if who else ""

    def covariate_frame(self) -> Any:
        """The covariates, in pandas if that is how they came, and otherwise in polars."""
        people = self.sample.people
        if not self.from_pandas:
            return people.clone()
        import pandas

        return pandas.DataFrame(
            {name: people[name].to_numpy() for name in self.sample.roles.covariates},
            index=range(people.height),
        )

    def covariate(self, option: str, name: object) -> Covariate:
        names = self.sample.roles.covariates
        if not isinstance(name, str) or name not in names:
            raise IVRulesError(
                f"{option} is {name!r:.60}, which is not one of the study's covariates."
                f"{nearest_name(str(name), names)} If it was known before the instrument was set, fit again "
                "with it among the covariates."
            )
        return self.sample.covariates[names.index(name)]

    def need_instrument(self, what: str) -> None:
        if self.sample.roles.instrument is None:
            raise IVRulesError(
                f"{what} needs an instrument, and this study has instrument=None. Fit again with one."
            )

    def need_live_instrument(self, what: str) -> None:
        if not self.fitted.strength.alive:
            raise IVRulesError(
                f"{what} can't be estimated. {dead_instrument(self.sample, self.fitted)} You can still "
                'learn whom to encourage, with encouragement_rule(counts="encouraged") (--encourage BUDGET '
                "--counts encouraged), and see what the data allow with complier_effect() and "
                "effect_bounds()."
            )

    def outcome_span(self) -> float:
        """The width of the outcome's known range, without which there are no bounds."""
        self.need_instrument("A bound")
        scale = self.sample.scale
        if scale.limits is None:
            raise IVRulesError(
                f"Bounds need an outcome with known limits, and '{self.sample.roles.outcome}' is not "
                "binary. Fit again with outcome_range=(lowest, highest) (--outcome-range LOW HIGH)."
            )
        return scale.span
