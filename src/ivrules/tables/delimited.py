"""Raw columns from CSV, TSV and other delimited text, a block at a time. Arrow parses every person's row."""

import io
from collections.abc import Iterator

import numpy as np
import polars as pl
import pyarrow
from pyarrow import csv

from ivrules.errors import IVRulesError
from ivrules.tables.cells import Batch
from ivrules.tables.decoding import SAMPLE_SIZE, as_text
from ivrules.tables.files import File, Request
from ivrules.tables.grids import HEADER_SEARCH_ROWS, refuse_totals
from ivrules.tables.layout import NO_SEPARATOR, Layout, find_layout, outline
from ivrules.tables.limits import MOST_LINE
from ivrules.tables.names import locate

BLOCK_SIZE = 4_000_000
_OPEN_CELL = '"(?:[^"]|"")*'


def read_delimited(file: File, request: Request) -> Iterator[Batch]:
    lines = _count_lines(file, request) if request.limited or file.unpack else 0
    text = as_text(file, request.encoding)
    layout = find_layout(text, request.columns)
    positions = locate(request.columns, layout.header, str(file))
    request.admit(lines - layout.header_lines)
    rows_read, tail = 0, ""
    for line, block in _whole_rows(text.blocks(BLOCK_SIZE, layout.header_lines), layout, file):
        cells, filled = _parse(block, layout, positions or [0], line, file)
        if _blank(cells).any():
            whole, _ = _parse(block, layout, list(range(len(layout.header))), line, file)
            blank = _blank(whole)
            cells = cells.filter(~blank)
            filled[filled] = ~blank
        rows = rows_read + 1 + np.flatnonzero(filled)
        rows_read += len(filled)
        tail = (tail + block[-SAMPLE_SIZE:])[-SAMPLE_SIZE:]
        yield Batch(cells.get_columns()[: len(positions)], rows, layout.decimal)
    last_rows = outline(io.StringIO(tail), layout.separator)
    refuse_totals([row for row in last_rows if "".join(row).strip()], str(file))


def _count_lines(file: File, request: Request) -> int:
    feeds = returns = 0
    for chunk in file.chunks():
        codes = np.frombuffer(chunk, np.uint8)
        feeds += int(np.count_nonzero(codes == ord("\n")))
        returns += int(np.count_nonzero(codes == ord("\r")))
        request.admit(max(feeds, returns) - HEADER_SEARCH_ROWS, so_far=True)
    return max(feeds, returns)


def _whole_rows(blocks: Iterator[str], layout: Layout, file: File) -> Iterator[tuple[int, str]]:
    """End each block outside quotation marks. Arrow would let one that is left open swallow later rows."""
    mark = rf"\x{{{ord(layout.separator):x}}}"
    pad = "" if layout.separator == " " else " *"
    cell = rf'{pad}(?:{_OPEN_CELL}"{pad}|[^" {mark}\n][^{mark}\n]*)?'
    whole_rows, open_row = rf"^(?:(?:{cell}{mark})*{cell}\n)*", rf"^(?:{cell}{mark})* *{_OPEN_CELL}$"
    held, line = "", layout.header_lines + 1
    for more in blocks:
        block = held + (more.replace('\\"', '""') if layout.separator == " " else more)  # as R writes it
        held = pl.Series([block]).str.replace(whole_rows, "").item() if '"' in block else ""
        if block := block.removesuffix(held):
            yield line, _unpadded(block, layout, mark)
            line += block.count("\n")
        if held and (len(held) > MOST_LINE or not pl.Series([held]).str.contains(open_row).item()):
            break
    if held:
        raise IVRulesError(
            f"Line {line} of {file} has a quotation mark that is not closed at the end of its cell. "
            'Close it, and write a quotation mark inside a quoted cell as "".'
        )


def _unpadded(block: str, layout: Layout, mark: str) -> str:
    """Remove the spaces that align cells, or that would hide a cell's opening quotation mark."""
    if layout.aligned:
        spaces = rf'({_OPEN_CELL}"|[^ \n]+)(?: *(\n)|( ) *)| +'
        return pl.Series([block]).str.replace_all(spaces, "${1}${2}${3}").item()
    if layout.separator != " " and '"' in block and pl.Series([block]).str.contains(rf'(^|[{mark}\n]) +"')[0]:
        cells = rf' *({_OPEN_CELL}") *([{mark}\n])|([^{mark}\n]*[{mark}\n])'
        return pl.Series([block]).str.replace_all(cells, "${1}${2}${3}").item()
    return block


def _parse(
    block: str, layout: Layout, positions: list[int], first_line: int, file: File
) -> tuple[pl.DataFrame, np.ndarray]:
    """The cells at `positions`, and for each row of the block whether it is among them."""
    separator = layout.separator if layout.separator.isascii() else NO_SEPARATOR  # Arrow takes one byte
    skipped, ragged = [], []

    def skip_if_blank(row: csv.InvalidRow) -> str:
        if row.text.replace(separator, "").replace('"', "").strip():
            ragged.append(row)
            return "error"
        skipped.append(row.number - 1)
        return "skip"

    names = [str(position) for position in range(len(layout.header))]
    wanted = [names[position] for position in positions]
    content = block.replace(layout.separator, separator).encode()
    try:
        table = csv.read_csv(
            pyarrow.BufferReader(content),
            csv.ReadOptions(use_threads=False, block_size=len(content) + 1, column_names=names),
            csv.ParseOptions(
                delimiter=separator,
                newlines_in_values=True,
                ignore_empty_lines=False,
                invalid_row_handler=skip_if_blank,
            ),
            csv.ConvertOptions(include_columns=wanted, column_types=dict.fromkeys(wanted, pyarrow.string())),
        )
    except pyarrow.ArrowInvalid as error:
        if not ragged:
            raise
        row = ragged[0]
        line = first_line + content.count(b"\n", 0, (b"\n" + content).find(f"\n{row.text}\n".encode()))
        raise IVRulesError(
            f"Line {line} of {file} has {row.actual_columns} cells, but the header has {len(names)}: "
            f"{row.text[:80]!r}. Give it one cell for each column, with quotation marks around any that "
            f"holds {layout.separator!r}, or delete the line if it is a note."
        ) from error
    cells = pl.DataFrame(table)
    if separator != layout.separator:
        cells = cells.select(pl.all().str.replace_all(separator, layout.separator, literal=True))
    filled = np.ones(cells.height + len(skipped), bool)
    filled[skipped] = False
    return cells, filled


def _blank(cells: pl.DataFrame) -> np.ndarray:
    blank = np.ones(cells.height, bool)
    for column in cells:
        blank &= (column.str.strip_chars() == "").to_numpy()
        if not blank.any():
            break
    return blank
