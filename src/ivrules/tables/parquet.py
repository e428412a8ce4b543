"""Raw columns from Parquet files."""

from collections.abc import Iterator

import polars as pl

from ivrules.tables.cells import Batch, numbered
from ivrules.tables.files import File, Request
from ivrules.tables.names import locate

BATCH_ROWS = 131_072


def read_parquet(file: File, request: Request) -> Iterator[Batch]:
    table = pl.scan_parquet(file.seekable()(), glob=False)
    names = table.collect_schema().names()
    wanted = table.select(pl.nth(locate(request.columns, names, str(file)) or [0]))
    rows = table.select(pl.len()).collect().item()  # from the metadata
    request.admit(rows)
    # Slices, because polars' own batches read far ahead of a slow consumer.
    for start in range(0, rows, BATCH_ROWS):
        frame = wanted.slice(start, BATCH_ROWS).collect()
        yield Batch(frame.get_columns()[: len(request.columns)], numbered(frame.height, start))
