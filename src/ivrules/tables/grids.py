"""Where the table lies in a grid of cells that people have laid out: a sheet, or the lines of a CSV file."""

import re
from collections.abc import Sequence
from statistics import mode

from ivrules.errors import IVRulesError
from ivrules.tables.names import tidy_name
from ivrules.tables.notation import MISSING, MISSING_AMONG_NUMBERS

HEADER_SEARCH_ROWS = 200
MOST_HEADER_ROWS = 4
TOP_ROWS = 20  # enough to show which columns hold numbers
_NUMBER = re.compile(r"[-+−]?[.,]?[0-9][0-9.,]*([eE][-+]?[0-9]+)?")

Grid = Sequence[Sequence[object]]


def find_header(grids: Sequence[Grid], columns: Sequence[str]) -> tuple[int, int]:
    """Return which grid (of a workbook's sheets) holds the header, and in which row.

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
            below = rows.get(row_index + 1, [])
            row_names = len(row) == usual - 1 and any(map(_NUMBER.fullmatch, below))
            regular = row_names or usual in (len(grid[row_index]), len(row), len(row) + spare_separator)
            likely = len(row) > 1 and regular and any(name[0].isalpha() for name in row)
            well_filled = 2 * len(row) > fullest
            rank = (matches, well_filled and (matches > 0 or likely), -row_index, len(row))
            candidates.append((rank, grid_index, row_index))
    return max(candidates, key=lambda candidate: candidate[0], default=((), 0, 0))[1:]


def refuse_extra_headers(body: Grid, where: str) -> None:
    """Refuse rows of questions or units under the header: words in every column that goes on in numbers."""
    rows = [[tidy_name(cell) for cell in row] for row in body[:TOP_ROWS]]
    rows = [["" if cell.lower() in MISSING else cell for cell in row] for row in rows]
    for count in range(min(MOST_HEADER_ROWS, len(rows) - 1), 0, -1):
        below = (
            [cell for cell in column if cell and cell not in MISSING_AMONG_NUMBERS]
            for column in zip(*rows[count:], strict=False)
        )
        numeric = {j for j, cells in enumerate(below) if cells and all(map(_NUMBER.fullmatch, cells))}
        above = [{cell for j, cell in enumerate(row) if cell and j in numeric} for row in rows[:count]]
        worded = all(map(_is_heading, rows, above))
        if worded or any(cell.startswith('{"ImportId"') for cell in rows[count - 1]):  # from Qualtrics
            first = ", ".join(filter(None, rows[0]))
            raise IVRulesError(
                f"Under the column names of {where} {'is a row' if count == 1 else f'are {count} rows'} of "
                f"headings, not of people, starting {first[:60]!r}. Delete the extra header rows."
            )


def _is_heading(row: list[str], over_numbers: set[str]) -> bool:
    """Whether the row has several words and no number where numbers belong, or has nothing but dashes."""
    if any(re.match(r"[-+−<>$€£(]?\s?[.,]?[0-9]", cell) for cell in over_numbers):
        return False
    worded = len(over_numbers) > 1 and any(cell.lower() not in MISSING_AMONG_NUMBERS for cell in over_numbers)
    return worded or (len(row) > 2 and re.fullmatch("[-–—=]{2,}", "".join(row)) is not None)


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
