"""How large a violation of the assumptions would erase a treatment rule's gain."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np

from ivrules.inference.intervals import ratio_set
from ivrules.means import Joint
from ivrules.results.canvas import BLUE, GREY, ORANGE, canvas, legend
from ivrules.results.display import Result, Row, number

if TYPE_CHECKING:
    from matplotlib.figure import Figure


@dataclass(frozen=True)
class TippingPoint:
    """Sizes in the outcome's units: 0 if there is nothing to erase, infinite if no size would do it."""

    erases_gain: float
    erases_lower_bound: float
    gain: float
    slope: float  # the gain lost per unit of the violation
    covariance: tuple[tuple[float, ...], ...]  # of gain and slope
    critical: float

    def adjusted(self, sizes: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The gain and its lower bound, were the violation of each size."""
        (own, shared), (_, other) = self.covariance
        gain = self.gain - sizes * self.slope
        return gain, gain - self.critical * np.sqrt(
            np.maximum(own - 2 * sizes * shared + sizes**2 * other, 0)
        )


@dataclass(frozen=True, repr=False)
class TippingPoints(Result):
    """A direct effect of the instrument on the outcome, and a gap between compliers' effects and others'.

    Each is taken as the same for everyone, with its sign; and as `worst_`, the least size that would do
    if it differed between people in the way that most flatters the rule.
    """

    title: str
    outcome: str
    versus: str
    direct_effect: TippingPoint
    complier_gap: TippingPoint
    worst_direct_effect: TippingPoint
    worst_complier_gap: TippingPoint

    def rows(self) -> Sequence[Row]:
        return [
            {
                "violation": violation,
                "pattern": pattern,
                "erases_gain": p.erases_gain,
                "erases_lower_bound": p.erases_lower_bound,
            }
            for violation, pattern, p in (
                ("direct effect of the instrument", "same for everyone", self.direct_effect),
                ("direct effect of the instrument", "least favourable", self.worst_direct_effect),
                ("compliers' effect minus others'", "same for everyone", self.complier_gap),
                ("compliers' effect minus others'", "least favourable", self.worst_complier_gap),
            )
        ]

    @property
    def sentence(self) -> str:
        direct, gap = self.worst_direct_effect, self.worst_complier_gap
        if direct.gain <= 0:
            return f"The estimated gain over {self.versus} is not positive, so there is nothing to erase."
        text = (
            f"To erase the gain over {self.versus}, the instrument would have to move {self.outcome} "
            f"directly by at least {number(direct.erases_gain)}, or compliers' effects would have to differ "
            f"from other people's by at least {number(gap.erases_gain)}. "
        )
        if direct.erases_lower_bound == 0:
            return text + "Its lower bound is not above zero even with no violation."
        sizes = f"{number(direct.erases_lower_bound)} or {number(gap.erases_lower_bound)}"
        return text + f"To erase its lower bound, {sizes} would be enough."

    def sections(self) -> list[str | Sequence[Row]]:
        return [*super().sections(), self.sentence]

    def plot(self) -> "Figure":
        figure, panels = canvas(self.title, 5.4, panels=2)
        violations = (
            ("direct effect of the instrument", self.direct_effect, self.worst_direct_effect),
            ("gap between compliers' effects and others'", self.complier_gap, self.worst_complier_gap),
        )
        for axes, (name, uniform, worst) in zip(panels, violations, strict=True):
            reach = abs(worst.erases_gain) if 0 < abs(worst.erases_gain) < np.inf else abs(worst.gain) or 1.0
            sizes = np.linspace(0, 1.5 * reach, 100)
            gain, lower_bound = worst.adjusted(sizes)
            axes.plot(sizes, gain, color=BLUE, label="gain, least favourable pattern")
            axes.plot(sizes, lower_bound, color=BLUE, linestyle="--", label="its lower bound")
            alike, _ = uniform.adjusted(np.copysign(sizes, uniform.slope))
            axes.plot(sizes, alike, color=GREY, linestyle=":", label="gain, same size for everyone")
            tips = [size for size in (worst.erases_gain, worst.erases_lower_bound) if 0 < size <= sizes[-1]]
            axes.plot(tips, np.zeros(len(tips)), "o", color=ORANGE, zorder=3, label="tipping points")
            axes.axhline(0, color=GREY, linewidth=0.8)
            axes.set(xlim=(0, sizes[-1]), xlabel=f"size of the {name}", ylabel="gain left")
        legend(figure, panels[0])
        return figure


def tipping_point(values: Joint, position: int, critical: float) -> TippingPoint:
    """From the gain, at position 0, and one slope."""
    pair = Joint(values.estimates[[0, position]], values.covariance[np.ix_([0, position], [0, position])])
    gain, slope = pair.estimates.tolist()
    flat = abs(slope) < 1e-9
    point = 0.0 if gain <= 0 else np.inf if flat else gain / slope
    edge = 0.0
    if gain > critical * pair.std_errors[0]:  # the bound is erased where the ratio's confidence set begins
        ends = [end for piece in ratio_set(pair, critical) for end in piece]
        edge = np.inf if flat and pair.std_errors[1] < 1e-9 else min(ends, key=abs)
    return TippingPoint(
        point, float(edge), gain, slope, tuple(map(tuple, pair.covariance.tolist())), critical
    )
