"""Where the table lies in a grid of cells that people have laid out: a sheet, or the lines of a CSV file."""

import re
from collections.abc import Sequence
from statistics import mode

from ivrules.errors import IVRulesError
from ivrules.tables.names import tidy_name

HEADER_SEARCH_ROWS = 200

Grid = Sequence[Sequence[object]]


def find_header(grids: Sequence[Grid], columns: Sequence[str]) -> tuple[int, int]:
    """Return which grid (a sheet, or one way to split the lines) holds the header, and in which row.

    The header is the first row with the most of `columns`. If no row has any, it is the first well-filled
    row that has words and the usual number of cells.
    """
    wanted = {tidy_name(column).casefold() for column in columns}
    candidates = []
    for grid_index, grid in enumerate(grids):
        names = ([name.casefold() for name in map(tidy_name, row) if name] for row in grid)
        rows = {row_index: row for row_index, row in enumerate(names) if row}
        fullest = max(map(len, rows.values()), default=0)
        usual = mode([len(grid[row_index]) for row_index in rows] or [0])
        spare_separator = all(row[-1:] == [""] for row in grid if len(row) == usual)
        for row_index, row in rows.items():
            matches = len(wanted.intersection(row))
            regular = len(grid[row_index]) in (usual, usual - spare_separator)
            likely = len(row) > 1 and regular and any(name[0].isalpha() for name in row)
            well_filled = 2 * len(row) > fullest
            rank = (matches, well_filled and (matches > 0 or likely), -row_index, len(row))
            candidates.append((rank, grid_index, row_index))
    return max(candidates, key=lambda candidate: candidate[0], default=((), 0, 0))[1:]


def refuse_totals(last_rows: Grid, where: str) -> None:
    """Refuse a table that ends in a row of totals, which would be read as one enormous person."""
    if not last_rows:
        return
    *others, last = ([tidy_name(cell) for cell in row] for row in last_rows)
    label = next(filter(None, last), "")
    is_total = re.fullmatch(r"(grand )?totals?:?|sum:?", label, re.IGNORECASE)
    if is_total and not any(label in row for row in others):
        raise IVRulesError(
            f"The last row of {where} starts with {label!r}, so it looks like a row of totals. "
            "Delete it, or move it up if it is a person."
        )
