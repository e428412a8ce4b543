"""Raw columns from Excel and OpenDocument workbooks."""

from collections.abc import Iterator, Sequence
from pathlib import Path

from python_calamine import CalamineWorkbook, SheetTypeEnum, SheetVisibleEnum

from ivrules.errors import IVRulesError
from ivrules.tables.cells import Batch, from_objects
from ivrules.tables.names import HEADER_SEARCH_ROWS, find_header, locate, tidy_name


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
    positions = locate(columns, sheets[name][header_row], f"sheet {name!r} of {path}")

    # A single name can also turn up in a codebook, so it takes two to make another sheet a rival.
    wanted = set(map(tidy_name, columns))
    for other, top in zip(sheets, tops, strict=True):
        if other != name and len(wanted) > 1 and any(wanted <= set(map(tidy_name, row)) for row in top[:-1]):
            raise IVRulesError(
                f"Sheets {name!r} and {other!r} of {path} both hold the named columns. "
                "Put all the people on one sheet, and hide or delete the other."
            )
    body = sheets[name][header_row + 1 :]
    cells = [[None if row[position] == "" else row[position] for row in body] for position in positions]
    yield Batch([from_objects(values) for values in cells], len(body))


def _filled_rows(workbook: CalamineWorkbook, name: str) -> list[Sequence[object]]:
    return [row for row in workbook.get_sheet_by_name(name).to_python() if any(map(tidy_name, row))]
