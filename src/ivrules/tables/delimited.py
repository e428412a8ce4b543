"""Raw columns from CSV, TSV and other delimited text, a block at a time."""

import csv
import io
import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import chain, islice
from pathlib import Path
from typing import TYPE_CHECKING

import chardet
import polars as pl

from ivrules.errors import IVRulesError
from ivrules.tables import notation
from ivrules.tables.cells import Batch
from ivrules.tables.grids import HEADER_SEARCH_ROWS, find_header, refuse_totals
from ivrules.tables.names import locate

if TYPE_CHECKING:
    from _csv import Reader

BLOCK_SIZE = 4_000_000
SAMPLE_SIZE = 65_536
SEPARATORS = ",;\t|"
NO_SEPARATOR = "\x1f"  # for files of one column, whose cells may hold commas


@dataclass(frozen=True)
class Layout:
    separator: str
    header: list[str]
    header_lines: int  # the lines up to and including the header
    width: int  # the cells in a row, which trailing separators can set apart from the header's
    decimal: str | None


def read_delimited(path: Path, columns: Sequence[str]) -> Iterator[Batch]:
    with path.open(encoding=_encoding(path)) as file:
        layout = _layout(list(islice(file, HEADER_SEARCH_ROWS)), columns, path)
        positions = locate(columns, layout.header, str(path))
        file.seek(0)
        for _ in range(layout.header_lines):
            file.readline()
        lines_read, tail = layout.header_lines, ""
        while block := file.read(BLOCK_SIZE) + file.readline():
            block = block.removesuffix("\n") + "\n"
            batch, lines = _regular_block(block, layout, positions) or _irregular_block(
                block, file, layout, positions, path, lines_read
            )
            lines_read += lines
            tail = (tail + block[-SAMPLE_SIZE:])[-SAMPLE_SIZE:]
            yield batch
    last_rows = _records(io.StringIO(tail), layout.separator, strict=False)
    refuse_totals([row for row in last_rows if "".join(row).strip()], str(path))


def _encoding(path: Path) -> str:
    """Ask chardet about the first stretch that is not ASCII, as nothing before it tells encodings apart."""
    with path.open("rb") as file:
        stretches = iter(lambda: file.read(SAMPLE_SIZE) + file.readline(SAMPLE_SIZE), b"")
        sample = next((stretch for stretch in stretches if not stretch.isascii()), b"")
    encodings = ["utf-8", "utf-8-sig", "utf-16", "cp1252"]
    encoding = chardet.detect(sample, include_encodings=encodings)["encoding"]
    if encoding is None:
        raise IVRulesError(
            f"{path} is not a text table. Save it as CSV in UTF-8, or give it the extension of its format."
        )
    return encoding


def _records(lines: Iterable[str], separator: str, *, strict: bool) -> "Reader":
    padding = re.compile(rf'" +(?={re.escape(separator)}|$)')
    unpadded = (padding.sub('"', line) for line in lines)
    return csv.reader(unpadded, delimiter=separator, skipinitialspace=True, strict=strict)


def _layout(lines: list[str], columns: Sequence[str], path: Path) -> Layout:
    """Find the separator and the row under which the named columns appear."""
    declared = re.fullmatch(r'"?sep=(.)"?\s*', lines[0], re.IGNORECASE) if lines else None
    if declared:
        lines = ["\n", *lines[1:]]
    if not any(line.strip() for line in lines):
        raise IVRulesError(f"{path} is empty. It needs a row of column names and a row for each person.")
    separators = declared[1] if declared else SEPARATORS
    grids = [list(_records(lines, separator, strict=False)) for separator in separators]
    choice, row = find_header(grids, columns)
    header = grids[choice][row]
    separator = separators[choice] if len(header) > 1 else NO_SEPARATOR

    records = _records(lines, separator, strict=False)
    next(islice(records, row, None))
    header_lines = records.line_num
    body = [record for record in records if "".join(record).strip()]
    first = body[0] if body else header
    shared = min(len(first), len(header))
    width = len(header) if "".join(first[shared:] + header[shared:]).strip() else len(first)
    return Layout(separator, header, header_lines, width, _decimal_mark(body, separator))


def _decimal_mark(body: list[list[str]], separator: str) -> str | None:
    """The mark for columns whose own cells, such as 1,234, don't settle it."""
    if separator == ",":
        return None
    cells = pl.Series(list(chain.from_iterable(body)), dtype=pl.String).str.strip_chars()
    marks = notation.decimal_marks(cells)
    if len(marks) == 1:
        return marks.pop()
    if separator != ";":
        return None
    return "," if not marks and cells.str.contains("^[+-]?[0-9]+,[0-9]+$").any() else notation.UNDECIDED


def _regular_block(block: str, layout: Layout, positions: list[int]) -> tuple[Batch, int] | None:
    """Parse with polars, which is fast but passes over ragged rows, if every row is full and well quoted."""
    content, separator = block.encode(), layout.separator.encode()
    if len(separator) > 1:
        return None
    punctuation = content.translate(None, bytes(set(range(256)) - set(separator + b'"\n')))
    skeleton = re.sub(rb'"[^"]*"', b"", punctuation.replace(b'""', b""))
    height = skeleton.count(b"\n")
    if skeleton != (separator * (layout.width - 1) + b"\n") * height:
        return None
    mark = rf"\x{ord(separator):02x}"
    empty_row, padded_quote = rf'\n[\s"{mark}]*\n', rf'[\n{mark}] +"'
    text = pl.Series(["\n" + block])
    if text.str.contains(empty_row).item() or (' "' in block and text.str.contains(padded_quote).item()):
        return None
    try:
        frame = pl.read_csv(
            content,
            has_header=False,
            separator=layout.separator,
            infer_schema=False,
            columns=sorted(positions) or [0],
        )
    except pl.exceptions.PolarsError:
        return None
    if frame.height != height:
        return None
    by_position = dict(zip(sorted(positions), frame, strict=False))
    batch = Batch([by_position[position] for position in positions], height, layout.decimal)
    return batch, punctuation.count(b"\n")


def _irregular_block(
    block: str, rest: Iterable[str], layout: Layout, positions: list[int], path: Path, lines_read: int
) -> tuple[Batch, int]:
    """Parse row by row, reading on into `rest` if the block ends inside a quoted cell."""
    records = _records(chain(io.StringIO(block), rest), layout.separator, strict=True)
    lines = block.count("\n")
    rows = []
    while records.line_num < lines:
        line = lines_read + records.line_num + 1
        try:
            record = next(records)
        except csv.Error as error:
            raise IVRulesError(
                f"Line {line} of {path} has a quotation mark that is not closed at the end of its cell. "
                'Close it, and write a quotation mark inside a quoted cell as "".'
            ) from error
        if not "".join(record).strip():
            continue
        if len(record) not in (layout.width, len(layout.header)):
            raise IVRulesError(
                f"Line {line} of {path} has {len(record)} cells, but the header has {len(layout.header)}: "
                f"{layout.separator.join(record)[:80]!r}. Give it one cell for each column, with quotation "
                f"marks around any that holds {layout.separator!r}, or delete the line if it is a note."
            )
        rows.append([record[position] for position in positions])
    cells = [pl.Series([row[index] for row in rows], dtype=pl.String) for index in range(len(positions))]
    return Batch(cells, len(rows), layout.decimal), records.line_num
