"""Raw columns from Excel and OpenDocument workbooks."""

import io
import re
import zipfile
from collections.abc import Iterator, Sequence
from typing import IO

import numpy as np
import polars as pl
from python_calamine import CalamineWorkbook, SheetTypeEnum, SheetVisibleEnum

from ivrules.errors import IVRulesError
from ivrules.tables.cells import Batch, from_objects
from ivrules.tables.files import CHUNK, File, Request
from ivrules.tables.grids import HEADER_SEARCH_ROWS, Grid, find_header, refuse_extra_headers, refuse_totals
from ivrules.tables.limits import MOST_SHEET_CELLS, refuse_packing
from ivrules.tables.names import locate, tidy_name
from ivrules.tables.notation import UNDECIDED, decimal_marks

Sheet = dict[int, Sequence[object]]  # the rows that hold anything, by position


def read_workbook(file: File, request: Request) -> Iterator[Batch]:
    source = file.seekable()
    _refuse_vast(source(), file)
    with CalamineWorkbook.from_object(source()) as workbook:
        sheets = {
            sheet.name: rows
            for sheet in workbook.sheets_metadata
            if sheet.typ == SheetTypeEnum.WorkSheet
            and sheet.visible == SheetVisibleEnum.Visible
            and (rows := _filled_rows(workbook, sheet.name))
        }
    if not sheets:
        raise IVRulesError(f"{file} is empty. It needs a row of column names and a row for each person.")
    tops = {name: list(rows.values())[:HEADER_SEARCH_ROWS] for name, rows in sheets.items()}
    choice, header_row = find_header(list(tops.values()), request.columns)
    name = list(sheets)[choice]
    where, header = f"sheet {name!r} of {file}", tops.pop(name)[header_row]
    positions = locate(request.columns, header, where)
    for other, top in tops.items():
        if _is_rival(top, header, request.columns):
            raise IVRulesError(
                f"Sheets {name!r} and {other!r} of {file} both hold the named columns. "
                "Put all the people on one sheet, and hide or delete the other."
            )
    body = list(sheets[name].values())[header_row + 1 :]
    refuse_extra_headers(body, where)
    refuse_totals(body[-HEADER_SEARCH_ROWS:], where)
    cells = [[None if row[position] == "" else row[position] for row in body] for position in positions]
    numbers = np.array(list(sheets[name])[header_row:])
    yield Batch(
        [from_objects(values, request.decimal) for values in cells],
        numbers[1:] - numbers[0],
        _decimal_mark(body),
    )


def _is_rival(top: Grid, header: Sequence[object], columns: Sequence[str]) -> bool:
    """A single name can also turn up in a codebook, so it counts only in a first row or a like header."""
    wanted, ours = set(map(tidy_name, columns)), set(map(tidy_name, header))
    return any(
        wanted <= names and (len(wanted) > 1 or names == ours or (len(wanted) == 1 and position == 0))
        for position, names in enumerate(set(map(tidy_name, row)) for row in top[:-1])
    )


def _refuse_vast(source: str | io.BytesIO, file: File) -> None:
    """The library would abort the process on a sheet that it has no room for."""
    if not zipfile.is_zipfile(source):
        return
    with zipfile.ZipFile(source) as archive:
        refuse_packing(
            sum(each.file_size for each in archive.infolist()), file.path.stat().st_size, str(file)
        )
        for member in filter(re.compile(r"xl/worksheets/[^/]*\.xml").fullmatch, archive.namelist()):
            with archive.open(member) as sheet:
                height, width = _extent(sheet)
            if height * width > MOST_SHEET_CELLS:
                raise IVRulesError(
                    f"A sheet of {file} spans {height:,} rows and {width:,} columns; the limit is "
                    f"{MOST_SHEET_CELLS:,} cells. Delete any stray cell far from the table."
                )


def _extent(sheet: IO[bytes]) -> tuple[int, int]:
    """How far the filled cells reach. The extent that a sheet states also covers cells with only a format."""
    height = width = 0
    while chunk := sheet.read(CHUNK):
        tags = pl.Series([chunk.decode("latin-1")]).str.extract_all('c r="[A-Z]{1,3}[0-9]{1,9}"[^>/]*>')[0]
        if len(tags):
            height = max(height, int(tags[-1].split('"')[1].lstrip("ABCDEFGHIJKLMNOPQRSTUVWXYZ")))
            for letters in tags.str.extract("([A-Z]+)").unique():
                width = max(width, sum((ord(c) - 64) * 26**i for i, c in enumerate(reversed(letters))))
    return height, width


def _decimal_mark(body: Grid) -> str | None:
    """Where numbers are stored as text with decimal commas, the point of 1.200 is in doubt."""
    words = [cell.strip() for row in body[:HEADER_SEARCH_ROWS] for cell in row if isinstance(cell, str)]
    return UNDECIDED if "," in decimal_marks(pl.Series(words, dtype=pl.String)) else None


def _filled_rows(workbook: CalamineWorkbook, name: str) -> Sheet:
    sheet = workbook.get_sheet_by_name(name, load_merged_cells=False)
    return {position: row for position, row in enumerate(sheet.to_python()) if any(map(tidy_name, row))}
