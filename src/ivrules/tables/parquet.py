"""Raw columns from Parquet files."""

from collections.abc import Iterator, Sequence
from pathlib import Path

import polars as pl

from ivrules.tables.cells import Batch
from ivrules.tables.names import locate

BATCH_ROWS = 131_072


def read_parquet(path: Path, columns: Sequence[str]) -> Iterator[Batch]:
    table = pl.scan_parquet(path, glob=False)
    names = table.collect_schema().names()
    wanted = table.select(pl.nth(locate(columns, names, str(path)) or [0]))
    # Slices, because polars' own batches read far ahead of a slow consumer.
    for start in range(0, table.select(pl.len()).collect().item(), BATCH_ROWS):
        frame = wanted.slice(start, BATCH_ROWS).collect()
        yield Batch(frame.get_columns()[: len(columns)], frame.height)
