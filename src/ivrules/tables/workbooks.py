"""Raw columns from Excel and OpenDocument workbooks."""

from collections.abc import Iterator, Sequence
from pathlib import Path

import polars as pl
from python_calamine import CalamineWorkbook, SheetTypeEnum, SheetVisibleEnum

from ivrules.errors import IVRulesError
from ivrules.tables.cells import Batch, from_objects
from ivrules.tables.grids import HEADER_SEARCH_ROWS, Grid, find_header, refuse_totals
from ivrules.tables.names import locate, tidy_name
from ivrules.tables.notation import UNDECIDED, decimal_marks


def read_workbook(path: Path, columns: Sequence[str]) -> Iterator[Batch]:
    with CalamineWorkbook.from_path(path) as workbook:
        sheets = {
            sheet.name: rows
            for sheet in workbook.sheets_metadata
            if sheet.typ == SheetTypeEnum.WorkSheet
            and sheet.visible == SheetVisibleEnum.Visible
            and (rows := _filled_rows(workbook, sheet.name))
        }
    if not sheets:
        raise IVRulesError(f"{path} is empty. It needs a row of column names and a row for each person.")
    tops = [rows[:HEADER_SEARCH_ROWS] for rows in sheets.values()]
    choice, header_row = find_header(tops, columns)
    name = list(sheets)[choice]
    where = f"sheet {name!r} of {path}"
    positions = locate(columns, sheets[name][header_row], where)

    # A single name can also turn up in a codebook, so it takes two to make another sheet a rival.
    wanted = set(map(tidy_name, columns))
    for other, top in zip(sheets, tops, strict=True):
        if other != name and len(wanted) > 1 and any(wanted <= set(map(tidy_name, row)) for row in top[:-1]):
            raise IVRulesError(
                f"Sheets {name!r} and {other!r} of {path} both hold the named columns. "
                "Put all the people on one sheet, and hide or delete the other."
            )
    body = sheets[name][header_row + 1 :]
    refuse_totals(body[-HEADER_SEARCH_ROWS:], where)
    cells = [[None if row[position] == "" else row[position] for row in body] for position in positions]
    yield Batch([from_objects(values) for values in cells], len(body), _decimal_mark(body))


def _decimal_mark(body: Grid) -> str | None:
    """Where numbers are stored as text with decimal commas, the point of 1.200 is in doubt."""
    words = [cell.strip() for row in body[:HEADER_SEARCH_ROWS] for cell in row if isinstance(cell, str)]
    return UNDECIDED if "," in decimal_marks(pl.Series(words, dtype=pl.String)) else None


def _filled_rows(workbook: CalamineWorkbook, name: str) -> Grid:
    sheet = workbook.get_sheet_by_name(name, load_merged_cells=False)
    return [row for row in sheet.to_python() if any(map(tidy_name, row))]
