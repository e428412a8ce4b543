"""Asking a rule and its study everything that a report holds."""

import os
from collections.abc import Callable, Iterable, Mapping
from dataclasses import replace
from typing import Any, TypeVar

import numpy as np

from ivrules.analysis.asked import Asked
from ivrules.analysis.effects import Effects
from ivrules.analysis.gains import Gains
from ivrules.analysis.versus import UNRESTRICTED, Versus
from ivrules.errors import IVRulesError
from ivrules.inference import estimands
from ivrules.inference.references import REFERENCES
from ivrules.options import check_names
from ivrules.report.page import as_html
from ivrules.results import estimates
from ivrules.results.estimates import Estimate, Table
from ivrules.results.findings import Findings, RuleSummary, StudySummary
from ivrules.tables.output import atomic_path

Answer = TypeVar("Answer")
Others = Versus | Mapping[str, Versus] | None
MOST_LEVELS_SHOWN = 50  # of a covariate whose groups no one asked for


class Gatherer:
    """Asks questions at one level, and keeps the reason for each refusal."""

    def __init__(self, level: float) -> None:
        self.level = level
        self.unavailable: dict[str, str] = {}

    def ask(
        self, name: str, question: Callable[..., Answer], applies: bool = True, **options: Any
    ) -> Answer | None:
        try:
            return question(level=self.level, **options) if applies else None
        except IVRulesError as refusal:
            self.unavailable[name] = str(refusal)
            return None


class Reported(Gains):
    def report(
        self,
        path: str | os.PathLike[str],
        *,
        level: float = 0.95,
        estimator: str = "tmle",
        by: str | Iterable[str] | None = None,
        versus: Others = None,
    ) -> None:
        """Write one self-contained HTML page.

        by: the covariates to show groups of; by default, the one that most sets the chosen apart.
        versus: another rule to compare with, or a dict of them by name.
        """
        with atomic_path(path) as temporary:
            found = self.findings(level=level, estimator=estimator, by=by, versus=versus)
            temporary.write_bytes(as_html(found).encode())

    def findings(
        self,
        *,
        level: float = 0.95,
        estimator: str = "tmle",
        by: str | Iterable[str] | None = None,
        versus: Others = None,
    ) -> Findings:
        """All that `report` shows."""
        origin, study, gatherer = self.origin, self.origin.study, Gatherer(level)
        # A bad option must be refused here, not recorded as the reason that a part is unavailable.
        asked = Asked(origin, "current", level, estimator)
        if not origin.problem.cautious:
            self._need_effect()
        named = None if by is None else [study.covariate("by", name).name for name in check_names("by", by)]
        comparisons = self._comparisons(versus, level, estimator)
        instrumented, ask = study.sample.roles.instrument is not None, gatherer.ask
        doubted = instrumented and not origin.problem.encourages  # needs more than a valid instrument
        references = [name for name, each in REFERENCES.items() if instrumented or not each.needs_instrument]

        def against_each(
            name: str, question: Callable[..., Answer], applies: bool, **options: Any
        ) -> dict[str, Answer]:
            answers = {each: ask(name, question, applies, versus=each, **options) for each in references}
            return {each: answer for each, answer in answers.items() if answer is not None}

        gains, profile = against_each("gains", self.gain, True, estimator=estimator), self.profile()
        ranking = self._ranking(gatherer, estimator)
        if named is None:
            named = _most_telling(study, ranking.get("drivers"), profile) if np.ptp(origin.chosen) else []
        groups = {name: ask("by_group", self.by_group, by=name) for name in named}
        priced = origin.problem.min_benefit is not None
        return Findings(
            study=_summary(study, origin.warnings),
            rule=self._summary(),
            level=level,
            estimator=estimator,
            gains=gains,
            net_gains=against_each("net_gains", self.net_gain, priced, estimator=estimator),
            comparisons=comparisons,
            lottery_gain=_lottery_over_current(asked, gains, level) if gains else None,
            average_effect=ask("average_effect", study.average_effect, estimator=estimator),
            complier_effect=ask("complier_effect", study.complier_effect, instrumented),
            offer_effect=ask("offer_effect", study.offer_effect, instrumented),
            two_stage_least_squares=ask(
                "two_stage_least_squares", study.two_stage_least_squares, instrumented
            ),
            profile=profile,
            by_group={name: table for name, table in groups.items() if table is not None},
            **ranking,
            diagnostics=study.diagnostics(),
            effect_bounds=ask("effect_bounds", study.effect_bounds, instrumented),
            gain_bounds=against_each("gain_bounds", self.gain_bounds, doubted),
            complier_gains=against_each("complier_gains", self.complier_gain, doubted),
            tipping_points=ask("tipping_points", self.tipping_points, doubted),
            learner_weights=study.learner_weights(),
            unavailable=gatherer.unavailable,
        )

    def _comparisons(self, versus: Others, level: float, estimator: str) -> dict[str, Estimate]:
        origin = self.origin
        if versus is None and origin.restricted:
            alive = origin.problem.encourages or origin.study.fitted.strength.alive
            versus = {"the unrestricted rule": UNRESTRICTED} if alive else None
        if versus is not None and not isinstance(versus, Mapping):
            versus = {Asked(origin, versus, level).name: versus}
        return {
            str(name): self.gain(each, level=level, estimator=estimator)
            for name, each in (versus or {}).items()
        }

    def _ranking(self, gatherer: Gatherer, estimator: str) -> dict[str, Any]:
        """The findings that only a rule with a ranking has."""
        return {}

    def _summary(self) -> RuleSummary:
        raise NotImplementedError


def _lottery_over_current(asked: Asked, gains: Mapping[str, Estimate], level: float) -> Estimate:
    """The part of the gain over the study's own mix that is not owed to choosing better."""
    found = estimands.lottery_over_current(asked.comparison).scaled(asked.scale.unit)
    found.estimates[0] = gains["current"].estimate - gains["random"].estimate  # so that the parts add up
    title = f"Gain in {asked.outcome} of a lottery over current"
    return estimates.estimates(title, replace(found, reach=asked.scale.span), asked.critical, level)[0]


def _most_telling(study: Effects, drivers: Table | None, profile: Table) -> list[str]:
    """The covariate that most sets the chosen apart, other than a column that is the rule itself."""
    names = [each.name for each in study.sample.covariates if len(each.levels) <= MOST_LEVELS_SHOWN]
    if drivers is not None:
        return [
            row["covariate"] for row in drivers.entries if row["importance"] and row["covariate"] in names
        ][:1]
    rows = [row for row in profile.entries if abs(row["standardised_difference"]) > 0]
    for row in sorted(rows, key=lambda row: -abs(row["standardised_difference"])):
        for name in names if {row["chosen"], row["not_chosen"]} != {0, 1} else ():
            if row["covariate"] == name or row["covariate"].startswith(f"{name} = "):
                return [name]
    return []


def _summary(study: Effects, about_rule: tuple[str, ...]) -> StudySummary:
    sample, records, warnings = study.sample, study.sample.records, (*study.warnings, *about_rule)
    return StudySummary(
        roles=sample.roles,
        size=study.size,
        in_points=sample.scale.binary and sample.scale.unit == 1,
        share_treated=records.mean(records.treatment),
        share_encouraged=records.mean(records.instrument) if sample.roles.instrument else None,
        alive=study.fitted.strength.alive,
        omissions=study.comparisons.omissions,
        some_never_comply=study.with_compliers is not None,
        meanings=sample.meanings,
        warnings=warnings,
        call=study.given,
        stored=study.to_dict() | {"warnings": list(warnings)},
    )
