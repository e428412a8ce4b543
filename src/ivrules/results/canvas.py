"""The look of the figures. Matplotlib is imported only when one is drawn."""

import io
import textwrap
import threading
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

from ivrules.process import ignoring

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

BLUE, ORANGE, GREY = "#1b5e9b", "#c8620a", "#69727c"
WIDTH = 5.4  # inches: narrow enough for the text to stay legible on a phone
NAME_WIDTH = 28  # characters on a line
LITERAL: dict[str, Any] = {"parse_math": False, "usetex": False}  # a user's $ is not mathematics
_DRAWING = threading.Lock()  # Matplotlib's settings and fonts belong to the whole process


def printable(text: str) -> str:
    return "".join(character if character.isprintable() else " " for character in text)


def wrapped(text: str, width: int = 56) -> str:
    return textwrap.fill(printable(text), width, max_lines=3, placeholder="…")


def _shortened(name: str) -> str:
    """Keep both ends: the levels of one covariate differ at the end."""
    return name if len(name) <= 2 * NAME_WIDTH else f"{name[:NAME_WIDTH]}…{name[1 - NAME_WIDTH :]}"


def canvas(title: str, height: float, panels: int = 1, beside: int = 1) -> tuple["Figure", list["Axes"]]:
    from matplotlib.figure import Figure

    figure = Figure(figsize=(WIDTH, height), dpi=130, layout="constrained")
    figure.suptitle(wrapped(title, 52), x=0.01, ha="left", size=11, weight="bold", **LITERAL)
    every = list(figure.subplots(panels, beside, squeeze=False, sharey="row").flat)
    for axes in every:
        axes.spines[["top", "right"]].set_visible(False)
        axes.spines[["left", "bottom"]].set_color(GREY)
        axes.tick_params(color=GREY)
    return figure, every


def named_rows(
    title: str, names: Sequence[str], label: str, extra: float = 0.0, panels: int = 1
) -> tuple["Figure", "Axes"]:
    """A figure with a line for each name, the first at the top."""
    labels = [wrapped(_shortened(name), NAME_WIDTH) for name in names]
    lines = max((label.count("\n") + 1 for label in labels), default=1)
    figure, (axes, *others) = canvas(
        title, 1.2 + extra + (0.09 + 0.15 * lines) * max(len(names), 2), 1, panels
    )
    axes.set_yticks(range(len(names)), labels, linespacing=1, **LITERAL)
    axes.set_ylim(max(len(names), 1) - 0.4, -0.6)
    axes.set_xlabel(label)
    for each in (axes, *others):
        each.tick_params(axis="y", length=0)
    return figure, axes


def legend(figure: "Figure", axes: "Axes", columns: int = 2) -> None:
    handles = axes.get_legend_handles_labels()
    figure.legend(*handles, loc="outside lower center", ncols=columns, frameon=False, fontsize=9.5)


def as_svg(figure: "Figure") -> bytes:
    """The same bytes for the same figure. Text stays text, so the browser's fonts cover every script."""
    from matplotlib import rc_context

    image = io.BytesIO()
    with (
        _DRAWING,
        rc_context({"svg.fonttype": "none", "svg.hashsalt": "ivrules"}),
        ignoring(UserWarning, "Glyph .* missing|Matplotlib currently does not support"),
    ):
        figure.savefig(image, format="svg", metadata={"Date": None})
    return image.getvalue()
