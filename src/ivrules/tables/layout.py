"""What the opening lines of a text file say: its separator, its header and its decimal mark."""

import csv
import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from itertools import chain, islice, pairwise
from typing import TYPE_CHECKING

import polars as pl

from ivrules.errors import IVRulesError
from ivrules.tables import notation
from ivrules.tables.decoding import SAMPLE_SIZE, Text, refuse_binary
from ivrules.tables.grids import HEADER_SEARCH_ROWS, find_header, refuse_extra_headers
from ivrules.tables.limits import MOST_LINE
from ivrules.tables.names import tidy_name

if TYPE_CHECKING:
    from _csv import Reader

SEPARATORS = ",;\t|"
NO_SEPARATOR = "\x1f"  # for files of one column, whose cells may hold commas
LINES_SNIFFED = 30
NAMES_SOUGHT = 20  # enough to tell the header from a title


@dataclass(frozen=True)
class Layout:
    separator: str
    aligned: bool  # whether a run of spaces is one separator
    header: list[str]  # a name for each cell of a row
    header_lines: int  # the lines up to and including the header
    decimal: str | None


def find_layout(text: Text, columns: Sequence[str]) -> Layout:
    lines = _opening(text)
    declared = re.fullmatch(r'"?sep=([^"\n])"?\s*', lines[0], re.IGNORECASE) if lines else None
    if declared:
        lines[0] = "\n"
    if not any(line.strip() for line in lines):
        raise IVRulesError(f"{text.file} is empty. It needs a row of column names and a row for each person.")
    separator = declared[1] if declared else _separator(lines, columns)
    grid = list(outline(lines, separator))
    row = find_header([grid], columns)[1]
    header = grid[row]
    if len(header) < 2:
        separator = NO_SEPARATOR

    records = outline(lines, separator)
    next(islice(records, row, None), None)
    header_lines = records.line_num
    body = [record for record in records if "".join(record).strip()]
    if len(lines) == HEADER_SEARCH_ROWS and len(body) > 1:
        body.pop()  # it may be cut short
    aligned = separator == " " and _is_aligned(lines[header_lines - 1 :])
    if separator != " ":
        header = _without_spare_separator(header, body)
    unnamed_first = separator == " " and not aligned and lines[header_lines - 1].startswith(" ")
    if unnamed_first or (body and _has_row_names(header, body, lines[header_lines], separator)):
        header = ["", *header]
    refuse_extra_headers(body, str(text.file))
    return Layout(separator, aligned, header, header_lines, _decimal_mark(body, separator))


def outline(lines: Iterable[str], separator: str) -> "Reader":
    """Rows of any length, by which to tell where a table starts and ends. No person is read from them."""
    if separator == " ":
        lines = (line.replace('\\"', '""').strip(" \n") + "\n" for line in lines)
    return csv.reader(lines, delimiter=separator, skipinitialspace=True)


def _opening(text: Text) -> list[str]:
    opening = ""
    for block in text.blocks(SAMPLE_SIZE):
        opening += block
        if opening.count("\n") >= HEADER_SEARCH_ROWS or len(opening) > MOST_LINE:
            break
    if "\0" in opening:
        refuse_binary(text.file)
    return [line + "\n" for line in opening.split("\n", HEADER_SEARCH_ROWS)[:-1]]


def _separator(lines: list[str], columns: Sequence[str]) -> str:
    """Ask clevercsv, about the marks that stand between the named columns."""
    names = sorted((re.escape(tidy_name(column)) for column in columns[:NAMES_SOUGHT]), key=len, reverse=True)
    edge = f'[^{SEPARATORS} "]'
    named = re.compile(f"(?<!{edge})(?:{'|'.join(names) or '(?!)'})(?!{edge})", re.IGNORECASE)
    counts = [len(set(named.findall(tidy_name(line)))) for line in lines]
    most = max(counts)
    between = "".join(named.sub("", line) for line, count in zip(lines, counts, strict=True) if count == most)
    between = re.sub(rf'(?<![^{SEPARATORS} \n])"(?:\\"|""|[^"\n])*+"', "", between)
    marks = [mark for mark in SEPARATORS if mark in between]
    if len(marks) < 2:
        return marks[0] if marks else " " if " " in between else NO_SEPARATOR
    from clevercsv import Detector

    sample = "".join(lines[counts.index(most) :][:LINES_SNIFFED])[:SAMPLE_SIZE]
    dialect = Detector().detect(sample, delimiters=marks)
    return dialect.delimiter if dialect and dialect.delimiter in marks else marks[0]


def _is_aligned(lines: list[str]) -> bool:
    """Whether spaces pad the cells. Where they don't, two in a row enclose an empty cell."""
    header, *body = list(csv.reader((line.replace('\\"', '""') for line in lines), delimiter=" ")) or [[]]
    return "" in header[1:] or any(len(row) > len(header) and "" in row for row in body)


def _without_spare_separator(header: list[str], body: list[list[str]]) -> list[str]:
    """Fit the header to the rows, where only it or only they end in separators."""
    width = len(body[0]) if body else len(header)
    spare = chain(header[width:], *(row[len(header) :] for row in body if len(row) == width))
    return header if "".join(spare).strip() else (header + [""] * width)[:width]


def _has_row_names(header: list[str], body: list[list[str]], line: str, separator: str) -> bool:
    """R's write.table starts each row with its quoted name or its number, and gives that column no name."""
    if any(len(row) != len(header) + 1 for row in body[:LINES_SNIFFED]):
        return False
    names = [row[0] for row in body[:LINES_SNIFFED]]
    if line.startswith('"'):
        return len(set(names)) == len(names)
    numbered = all(re.fullmatch("[0-9]{1,12}", name) for name in names)
    return separator != "," and numbered and all(int(a) < int(b) for a, b in pairwise(names))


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
