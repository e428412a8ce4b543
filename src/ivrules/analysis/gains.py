"""What a rule gains, whether the study learned it or was given it."""

from dataclasses import replace

import numpy as np

from ivrules.analysis.asked import Asked
from ivrules.analysis.by_group import by_group
from ivrules.analysis.origin import AnyRule
from ivrules.analysis.versus import Versus
from ivrules.errors import IVRulesError
from ivrules.inference import estimands
from ivrules.options import check_count
from ivrules.results import estimates
from ivrules.results.estimates import Bounds, Estimate, RatioEstimate, Table
from ivrules.results.people import profile
from ivrules.results.tipping import TippingPoints, tipping_point


class Gains(AnyRule):
    def gain(self, versus: Versus = "random", *, level: float = 0.95, estimator: str = "tmle") -> Estimate:
        """The gain per person in the population, in the outcome's units; positive is better."""
        asked = Asked(self.origin, versus, level, estimator)
        self._need_effect()
        values = replace(
            estimands.outcome_gain(asked.comparison).scaled(asked.scale.unit), reach=asked.reach()
        )
        title = f"Gain in {asked.outcome} over {asked.name}{self.origin.study.leaving_out}"
        return estimates.estimates(title, values, asked.critical, level)[0]

    def net_gain(
        self, versus: Versus = "nobody", *, level: float = 0.95, estimator: str = "tmle"
    ) -> Estimate:
        """The gain, less `min_benefit` for each unit of cost that is spent beyond the reference."""
        asked, charge = Asked(self.origin, versus, level, estimator), self.origin.problem.min_benefit
        if charge is None:
            raise IVRulesError(
                "net_gain needs to know what a unit of cost is worth. Give the rule a min_benefit: 1 if the "
                "cost is in the outcome's own units."
            )
        self._need_effect()
        values = estimands.outcome_gain(asked.comparison, charge / asked.scale.unit).scaled(asked.scale.unit)
        title = f"Gain in {asked.outcome} over {asked.name}, net of cost{self.origin.study.leaving_out}"
        return estimates.estimates(title, values, asked.critical, level)[0]

    def by_group(self, by: str, versus: Versus = "nobody", *, bands: int = 4, level: float = 0.95) -> Table:
        """By a covariate: the shares chosen and treated, the effect, and the gain per member."""
        asked = Asked(self.origin, versus, level, "one_step")
        self._need_effect()
        return by_group(asked, by, check_count("bands", bands, 2, 20), level)

    def profile(self) -> Table:
        """The study's chosen and other people, compared on every covariate."""
        return profile(self.origin.study.sample, self.origin.chosen)

    def gain_bounds(self, versus: Versus = "random", *, level: float = 0.95) -> Bounds:
        """Bounds on the gain that need only a valid instrument."""
        asked = Asked(self.origin, versus, level)
        title = f"Bounds on the gain in {asked.outcome} over {asked.name}"
        if self.origin.problem.encourages:  # this gain needs nothing more, so its bounds meet
            gain = self.gain(versus, level=level)
            return Bounds(title, gain.estimate, gain.estimate, gain.interval, (gain.std_error,) * 2, level)
        span = self.origin.study.outcome_span()
        ends = replace(estimands.gain_bounds(asked.comparison).scaled(asked.scale.unit), reach=asked.reach())
        return estimates.bounds(title, ends, asked.critical, level, span)

    def complier_gain(self, versus: Versus = "random", *, level: float = 0.95) -> RatioEstimate:
        """The gain per person among those who follow the instrument. Its interval survives a weak one."""
        asked = Asked(self.origin, versus, level)
        self._need_treatment("complier_gain")
        parts = estimands.complier_gain(asked.comparison).scaled(np.array([asked.scale.unit, 1]))
        title = f"Gain in {asked.outcome} over {asked.name}, among compliers"
        return estimates.ratio(title, replace(parts, reach=asked.scale.span), asked.critical, level)

    def tipping_points(self, versus: Versus = "random", *, level: float = 0.95) -> TippingPoints:
        """How large each violation of the assumptions must be to erase the gain, and its lower bound."""
        asked = Asked(self.origin, versus, level)
        self._need_treatment("tipping_points")
        self._need_effect()
        factors = np.array([asked.scale.unit, asked.scale.direction, asked.scale.direction, 1, 1])
        values = estimands.sensitivity(asked.comparison).scaled(factors)
        points = (tipping_point(values, position, asked.critical) for position in range(1, 5))
        title = f"Violations that would erase the gain over {asked.name}, in units of {asked.outcome}"
        return TippingPoints(title, asked.outcome, asked.name, *points)

    def _need_effect(self) -> None:
        if not self.origin.problem.encourages:
            self.origin.study.need_live_instrument("The gain of a treatment rule")

    def _need_treatment(self, what: str) -> None:
        self.origin.study.need_instrument(what)
        if self.origin.problem.encourages:
            raise IVRulesError(
                f"{what} is for treatment rules. An encouragement rule's gain needs only that the "
                "instrument is as good as random: use gain."
            )
