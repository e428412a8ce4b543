"""Where the table lies in a grid of cells that people have laid out: a sheet, or the lines of a CSV file."""

import re
from collections.abc import Sequence
from statistics import mode

from ivrules.errors import IVRulesError
from ivrules.tables.names import tidy_name
from ivrules.tables.notation import MISSING, MISSING_AMONG_NUMBERS
from ivrules.tables.spelling import means_no_answer

HEADER_SEARCH_ROWS = 200
MOST_HEADER_ROWS = 4
WIDEST_SEARCH = 200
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
    """Refuse rows of questions or units under the header, which would be read as people."""
    rows = [[tidy_name(cell)[:100] for cell in row[:WIDEST_SEARCH]] for row in body[:TOP_ROWS]]
    for count in range(min(MOST_HEADER_ROWS, len(rows) - 1), 0, -1):
        below = [
            [cell for cell in column if not _is_gap(cell)] for column in zip(*rows[count:], strict=False)
        ]
        from_qualtrics = any(cell.startswith('{"ImportId"') for cell in rows[count - 1])
        if from_qualtrics or all(_is_heading(row, below) for row in rows[:count]):
            first = ", ".join(filter(None, rows[0]))
            raise IVRulesError(
                f"Under the column names of {where} {'is a row' if count == 1 else f'are {count} rows'} of "
                f"headings, not of people, starting {first[:60]!r}. Delete the extra header rows."
            )


def _is_heading(row: list[str], below: list[list[str]]) -> bool:
    """Whether the row is all dashes, or has words and no number in the columns that go on in numbers."""
    if len(row) > 2 and re.fullmatch("[-–—=]{2,}", "".join(row)):
        return True
    columns = [(cell, cells) for cell, cells in zip(row, below, strict=False) if cells]
    over_numbers = {cell for cell, cells in columns if all(map(_NUMBER.fullmatch, cells))}
    words = [cell for cell in over_numbers if not _is_gap(cell)]
    if not words or any(re.fullmatch(r"\W*[0-9][0-9.,\s]*\S{0,2}", word) for word in words):
        return False
    if len(words) > 1 or over_numbers & set("-–—"):
        return True
    # One word may be a person's. It is a heading if the row also has none of any column's few labels.
    new = [
        cell not in cells for cell, cells in columns if 4 * len(set(cells)) <= len(cells) and cell != words[0]
    ]
    return bool(new) and all(new) and all(row) and not re.search("[0-9]", words[0])


def _is_gap(cell: str) -> bool:
    return cell.lower() in MISSING or cell.lower() in MISSING_AMONG_NUMBERS or means_no_answer(cell)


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
