"""Raw columns from Stata, SPSS and SAS files."""

import re
from collections.abc import Callable, Iterable, Iterator
from itertools import count
from math import ceil, floor
from typing import Any

import polars as pl
import pyreadstat

from ivrules.errors import IVRulesError
from ivrules.tables.calendars import as_dates
from ivrules.tables.cells import Batch, numbered
from ivrules.tables.files import File, Request
from ivrules.tables.names import locate
from ivrules.tables.spelling import spelling, tidy_text

BATCH_ROWS = 100_000
READERS: dict[str, tuple[str, Callable[..., Any]]] = {
    ".dta": ("Stata", pyreadstat.read_dta),
    ".sav": ("SPSS", pyreadstat.read_sav),
    ".zsav": ("SPSS", pyreadstat.read_sav),
    ".sas7bdat": ("SAS", pyreadstat.read_sas7bdat),
    ".xpt": ("SAS", pyreadstat.read_xport),
}
WIDEST_RANGE = 100
CARD = 80  # a transport file is a series of records of this many bytes, the last one padded with spaces


def read_statistical(file: File, request: Request) -> Iterator[Batch]:
    (program, reader), source = READERS[file.suffix], file.seekable()

    def read(**options: Any) -> tuple[pl.DataFrame, Any]:
        # The library knows few formats of dates, and takes the seconds of SAS's DTDATE for days.
        options |= {"encoding": request.encoding, "disable_datetime_conversion": True}
        return reader(source(), output_format="polars", **options)

    _, metadata = read(metadataonly=True, **({"user_missing": True} if program == "SPSS" else {}))
    names = [metadata.column_names[j] for j in locate(request.columns, metadata.column_names, str(file))]
    expected = _transport_rows(file, metadata) if file.suffix == ".xpt" else metadata.number_rows or 0
    request.admit(expected)
    labels = {
        position: {spelling(code): tidy_text(label) for code, label in known.items() if label.strip()}
        for position, name in enumerate(names)
        if (known := metadata.variable_value_labels.get(name))
    }
    missing = {j: _codes(metadata.missing_ranges.get(name, ())) for j, name in enumerate(names)}
    formats = metadata.original_variable_types
    for start in count(0, BATCH_ROWS):
        frame, _ = read(usecols=names or metadata.column_names[:1], row_offset=start, row_limit=BATCH_ROWS)
        if frame.height:
            cells = [as_dates(frame[name], program, formats.get(name) or "") for name in names]
            yield Batch(cells, numbered(frame.height, start), labels=labels, missing=missing)
        if frame.height < BATCH_ROWS:
            break
    if start + frame.height < expected:
        raise _cut_short(file)


def _codes(ranges: Iterable[dict[str, Any]]) -> tuple[str, ...]:
    """SPSS's user-defined missing values, which a rule must know if new people come in another format."""
    codes = []
    for low, high in ((each["lo"], each["hi"]) for each in ranges):
        if low == high:
            codes.append(low)
        elif high - low <= WIDEST_RANGE:
            codes += range(ceil(low), floor(high) + 1)
    return tuple(map(spelling, codes))


def _transport_rows(file: File, metadata: Any) -> int:
    """The least number of rows, from the file's length: the library doesn't notice one cut short."""
    width = sum(metadata.variable_storage_width.values())
    with file.open() as stream:
        cards = iter(lambda: stream.read(CARD), b"")
        header = next((card for card in cards if card.startswith(b"HEADER RECORD*******OBS")), b"")
        start = stream.tell()
        size = stream.seek(0, 2) - start
        stream.seek(start + size - size % width)
        if not header or size % CARD or size % width >= CARD or stream.read().strip():
            raise _cut_short(file)
    stated = re.search(rb"OBSV8 +HEADER RECORD!+ *([0-9]{1,15}) ", header)
    return int(stated[1]) if stated else max(size - CARD, 0) // width


def _cut_short(file: File) -> IVRulesError:
    return IVRulesError(
        f"{file} is cut short: it ends before its last record does, so people are missing from it. Copy or "
        "export it again."
    )
