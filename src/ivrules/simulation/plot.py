"""A simulation as a picture: one row for each size, rule and reference."""

from collections.abc import Sequence

import numpy as np
from matplotlib.figure import Figure

from ivrules.results.display import Row


def plot_simulation(heading: str, level: float, entries: Sequence[Row]) -> Figure:
    rows = sorted(entries, key=lambda row: (row["rule"], row["versus"], row["n"]))
    figure = Figure(figsize=(12, 2.2 + 0.28 * len(rows)), layout="constrained")
    panels = {
        "Coverage": {"coverage": "delivered gain", "optimal_coverage": "optimal gain"},
        "Share of samples": {"power": "lower bound above zero", "refused": "refused"},
        "In the outcome's units": {"bias": "bias", "regret": "regret", "width": "width"},
    }
    places = np.arange(len(rows))
    axes = figure.subplots(1, 3, sharey=True)
    for axis, (title, measures) in zip(axes, panels.items(), strict=True):
        for i, (name, words) in enumerate(measures.items()):
            values, errors = (np.array([row[key] for row in rows]) for key in (name, f"{name}_error"))
            shift = 0.22 * (i - (len(measures) - 1) / 2)
            axis.errorbar(values, places + shift, xerr=1.96 * errors, fmt="osD"[i], markersize=4, label=words)
        axis.set_xlabel(title)
        axis.legend(loc="lower left", bbox_to_anchor=(0, 1), frameon=False, fontsize=9)
        axis.grid(color="0.92")
        axis.spines[["top", "right"]].set_visible(False)
    axes[0].axvline(level, color="0.4", linestyle="--", linewidth=1)
    axes[0].set_xlim(right=1.01)
    axes[1].set_xlim(-0.03, 1.03)
    axes[2].axvline(0, color="0.4", linewidth=1)
    labels = [f"{row['rule']} vs {row['versus']}, n = {row['n']:,}" for row in rows]
    axes[0].set_yticks(places, labels, parse_math=False, fontsize=9)
    axes[0].set_ylim(len(rows) - 0.4, -0.6)
    figure.suptitle(f"{heading}; bars are 95% Monte Carlo intervals", parse_math=False)
    return figure
