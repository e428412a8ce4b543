"""Amounts of the outcome as a reader meets them: a binary outcome's in percentage points."""

import math
from dataclasses import dataclass, replace
from typing import Any

from ivrules.results.curve import Curve
from ivrules.results.display import Row, number
from ivrules.results.estimates import Bounds, Estimate, RatioEstimate, Table
from ivrules.results.findings import Findings
from ivrules.results.tipping import TippingPoint, TippingPoints

NEGLIGIBLE = 1e-13  # what rounding leaves of an exact zero


def percent(share: float) -> str:
    return "-" if math.isnan(share) else f"{100 * share:.3g}%"


def p_value(value: float) -> str:
    return "p < 0.001" if value < 0.001 else f"p = {value:.2g}"


@dataclass(frozen=True)
class Units:
    outcome: str
    higher_is_better: bool
    in_points: bool
    level: float

    @staticmethod
    def of(found: Findings) -> "Units":
        roles = found.study.roles
        return Units(roles.outcome, roles.higher_is_better, found.study.in_points, found.level)

    @property
    def name(self) -> str:
        return f"percentage points of {self.outcome}" if self.in_points else f"units of {self.outcome}"

    @property
    def improves(self) -> str:
        return "raises" if self.higher_is_better else "lowers"

    @property
    def interval(self) -> str:
        return f"{percent(self.level)} interval"

    def shown(self, value: Any) -> Any:
        """A number, or nested tuples of them, on the scale that is displayed."""
        if isinstance(value, tuple):
            return tuple(map(self.shown, value))
        return 0.0 if abs(value) < NEGLIGIBLE else value * (100 if self.in_points else 1)

    def amount(self, value: float) -> str:
        return number(self.shown(value)) + (" percentage points" if self.in_points else "")

    def span(self, ends: tuple[float, float]) -> str:
        if all(map(math.isinf, ends)):
            return "unbounded"
        return " to ".join(map(number, self.shown(ends)))

    def per_person(self, gain: Estimate, who: str = "person") -> str:
        each = "" if self.in_points else f" per {who}"
        return f"{self.amount(gain.estimate)}{each} ({self.interval} {self.span(gain.interval)})"

    def row(self, result: Estimate | Bounds) -> Row:
        names = ("lower", "upper") if isinstance(result, Bounds) else ("estimate", "std_error")
        known = all(map(math.isfinite, result.interval))  # otherwise a number would only mislead
        known &= not isinstance(result, RatioEstimate) or result.bounded
        numbers = {name: self.shown(getattr(result, name)) if known else None for name in names}
        return numbers | {self.interval: self.span(result.interval)}

    def _titled(self, title: str) -> str:
        return f"{title} (percentage points)" if self.in_points else title

    def curve(self, curve: Curve) -> Curve:
        names = ("estimates", "std_errors", "intervals", "band")
        numbers = {name: self.shown(getattr(curve, name)) for name in names}
        return replace(curve, title=self._titled(curve.title), **numbers)

    def groups(self, groups: Table) -> Table:
        rows = [
            {name: value if name == "group" else self.shown(value) for name, value in row.items()}
            for row in groups.entries
        ]
        return Table(self._titled(groups.title), tuple(rows))

    def by_group(self, table: Table) -> Table:
        rows = [
            {
                name: self.shown(value) if name.startswith(("effect", "gain")) else value
                for name, value in row.items()
            }
            for row in table.entries
        ]
        return Table(table.title, tuple(rows))

    def tipping_points(self, points: TippingPoints) -> TippingPoints:
        if not self.in_points:
            return points

        def in_points(point: TippingPoint) -> TippingPoint:
            (own, shared), (_, other) = point.covariance
            return replace(
                point,
                erases_gain=100 * point.erases_gain,
                erases_lower_bound=100 * point.erases_lower_bound,
                gain=100 * point.gain,
                covariance=((100**2 * own, 100 * shared), (100 * shared, other)),
            )

        each: dict[str, Any] = {
            name: in_points(point) for name, point in vars(points).items() if isinstance(point, TippingPoint)
        }
        title = f"Violations that would erase the gain over {points.versus}, in {self.name}"
        return replace(points, title=title, outcome=self._titled(points.outcome), **each)
