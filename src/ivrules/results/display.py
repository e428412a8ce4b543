"""Numbers and tables as text and as HTML."""

import html
import math
from collections.abc import Mapping, Sequence
from dataclasses import asdict, is_dataclass
from typing import Any

import polars as pl

Row = Mapping[str, Any]


def number(value: float) -> str:
    """Three significant digits, but every digit before the point."""
    if math.isnan(value):
        return "-"
    if math.isinf(value):
        return "∞" if value > 0 else "-∞"
    if value == 0 or not 1e-5 <= abs(value) < 1e15:
        return f"{value + 0.0:.3g}"
    return f"{value:,.{max(0, 2 - math.floor(math.log10(abs(value))))}f}"


def cell(value: Any) -> str:
    if isinstance(value, tuple):
        return f"[{', '.join(map(cell, value))}]"
    if isinstance(value, bool) or not isinstance(value, int | float):
        return "-" if value is None else str(value)
    return f"{value:,}" if isinstance(value, int) else number(value)


def text_table(rows: Sequence[Row]) -> str:
    if not rows:
        return "(none)"
    lines = [[name.replace("_", " ") for name in rows[0]], *([cell(v) for v in row.values()] for row in rows)]
    widths = [max(map(len, column)) for column in zip(*lines, strict=True)]
    pads = [str.ljust if isinstance(value, str) else str.rjust for value in rows[0].values()]
    return "\n".join(
        "  ".join(pad(text, width) for pad, text, width in zip(pads, line, widths, strict=True)).rstrip()
        for line in lines
    )


def html_table(rows: Sequence[Row]) -> str:
    head = "".join(f"<th>{html.escape(name.replace('_', ' '))}</th>" for name in (rows[0] if rows else ()))
    body = ("".join(f"<td>{html.escape(cell(value))}</td>" for value in row.values()) for row in rows)
    lines = "".join(f"<tr>{row}</tr>" for row in body)
    return f"<table><thead><tr>{head}</tr></thead><tbody>{lines}</tbody></table>"


def plain(value: Any) -> Any:
    """As JSON holds it: an unbounded or undefined number becomes None."""
    if is_dataclass(value) and not isinstance(value, type):
        return plain(asdict(value))
    if isinstance(value, Mapping):
        return {key: plain(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [plain(item) for item in value]
    return None if isinstance(value, float) and not math.isfinite(value) else value


class Shown:
    """Prints in a terminal and a notebook, from a list of paragraphs and tables."""

    def sections(self) -> list[str | Sequence[Row]]:
        raise NotImplementedError

    def __repr__(self) -> str:
        return "\n".join(part if isinstance(part, str) else text_table(part) for part in self.sections())

    def _repr_html_(self) -> str:
        return "".join(
            f"<p>{html.escape(part)}</p>" if isinstance(part, str) else html_table(part)
            for part in self.sections()
        )


class Result(Shown):
    """A titled table."""

    title: str

    def rows(self) -> Sequence[Row]:
        raise NotImplementedError

    def sections(self) -> list[str | Sequence[Row]]:
        return [self.title, self.rows()]

    def to_frame(self) -> pl.DataFrame:
        """A polars frame, with each interval as two columns."""
        flat = [
            {key: item for name, value in row.items() for key, item in _ends(name, value)}
            for row in self.rows()
        ]
        return pl.DataFrame(flat, infer_schema_length=None)

    def to_dict(self) -> dict[str, Any]:
        return plain(self)


def _ends(name: str, value: Any) -> list[tuple[str, Any]]:
    return (
        [(f"{name}_low", value[0]), (f"{name}_high", value[1])]
        if isinstance(value, tuple)
        else [(name, value)]
    )
