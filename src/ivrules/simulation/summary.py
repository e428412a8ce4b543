"""What a simulation found, with Monte Carlo errors."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np
from scipy.special import ndtri

from ivrules.results.display import Result, Row, number

if TYPE_CHECKING:
    from matplotlib.figure import Figure

SHARES = ("coverage", "optimal_coverage", "lower_bound_coverage", "power")
AMOUNTS = ("optimal_gain", "delivered_gain", "regret", "bias", "width")


def summarise(results: Sequence[Any], reference: int, level: float) -> dict[str, float]:
    """One rule against one reference. All but `refused` is among the samples that were not refused."""
    answered = np.array([result[reference] for result in results if not isinstance(result, str)]).reshape(
        -1, 5
    )
    estimate, low, high, delivered, optimal = answered.T
    rounding = 1e-9 * (np.abs(estimate).max(initial=0) + np.abs(optimal).max(initial=0)) + 1e-14
    measures = {
        "refused": np.array([isinstance(result, str) for result in results]),
        "optimal_gain": optimal,
        "delivered_gain": delivered,
        "regret": optimal - delivered,
        "bias": estimate - delivered,
        "coverage": (low - rounding <= delivered) & (delivered <= high + rounding),
        "optimal_coverage": (low - rounding <= optimal) & (optimal <= high + rounding),
        "lower_bound_coverage": low - rounding <= delivered,
        "optimal_lower_bound_coverage": low - rounding <= optimal,
        "power": low > rounding,
        "width": high - low,
    }
    row = {}
    for name, values in measures.items():
        row[name] = float(values.mean()) if len(values) else np.nan
        row[f"{name}_error"] = float(values.std(ddof=1) / np.sqrt(len(values))) if len(values) > 1 else np.nan
    needed = 2 * ndtri((1 + level) / 2) * np.sqrt(np.mean(measures["bias"] ** 2)) if len(estimate) else 0.0
    return row | {"width_ratio": float(row["width"] / needed) if needed > rounding else np.nan}


@dataclass(frozen=True, repr=False)
class Simulation(Result):
    """One entry for each size, rule and reference. Each measure has its Monte Carlo error as `<name>_error`.

    `power` is the share of samples whose lower bound is above zero. `width_ratio` is the mean width over
    that of a normal interval for the root mean squared error.
    """

    title: str
    level: float
    entries: tuple[Row, ...]
    refusals: tuple[str, ...]  # one example for each rule that was ever refused

    def rows(self) -> Sequence[Row]:
        return self.entries

    def sections(self) -> list[str | Sequence[Row]]:
        def table(names: Sequence[str], show: Any) -> list[Row]:
            return [
                {key: row[key] for key in ("n", "rule", "versus")}
                | {name: f"{show(row[name])} ±{show(row[f'{name}_error'])}" for name in names}
                for row in self.entries
            ]

        return [
            self.title,
            "Per cent of samples, ± Monte Carlo error",
            table((*SHARES, "refused"), lambda share: "-" if np.isnan(share) else f"{100 * share:.1f}"),
            "",
            "In the outcome's units",
            table(AMOUNTS, lambda value: number(0.0 if abs(value) < 1e-12 else value)),
            *(f"An example of a refusal: {text}" for text in self.refusals),
        ]

    def plot(self) -> "Figure":
        from ivrules.simulation.plot import plot_simulation

        return plot_simulation(self.title, self.level, self.entries)
