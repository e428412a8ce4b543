"""Raw columns from Stata, SPSS and SAS files."""

from collections.abc import Callable, Collection, Iterator, Sequence
from itertools import count
from pathlib import Path
from typing import Any

import polars as pl
import pyreadstat

from ivrules.tables.cells import Batch
from ivrules.tables.names import locate

BATCH_ROWS = 100_000
READERS: dict[str, Callable[..., Any]] = {
    ".dta": pyreadstat.read_dta,
    ".sav": pyreadstat.read_sav,
    ".zsav": pyreadstat.read_sav,
    ".sas7bdat": pyreadstat.read_sas7bdat,
    ".xpt": pyreadstat.read_xport,
}


def read_statistical(path: Path, columns: Sequence[str], labelled: Collection[str]) -> Iterator[Batch]:
    _, metadata = _read(path, metadataonly=True)
    names = [metadata.column_names[index] for index in locate(columns, metadata.column_names, str(path))]
    labels = {
        name: metadata.variable_value_labels[name]
        for column, name in zip(columns, names, strict=True)
        if column in labelled and name in metadata.variable_value_labels
    }
    # Whether every value has a label is settled on the whole file, so that all batches agree.
    for frame in _frames(path, list(labels)) if labels else ():
        labels = {name: known for name, known in labels.items() if _values(frame[name]) <= known.keys()}
    for frame in _frames(path, names or metadata.column_names[:1]):
        cells = [_label(frame[name], labels[name]) if name in labels else frame[name] for name in names]
        yield Batch(cells, frame.height)


def _read(path: Path, **options: Any) -> tuple[pl.DataFrame, Any]:
    return READERS[path.suffix.lower()](str(path), output_format="polars", **options)


def _frames(path: Path, names: list[str]) -> Iterator[pl.DataFrame]:
    for start in count(0, BATCH_ROWS):
        frame, _ = _read(path, usecols=names, row_offset=start, row_limit=BATCH_ROWS)
        if frame.height:
            yield frame
        if frame.height < BATCH_ROWS:
            return


def _values(codes: pl.Series) -> set[object]:
    return set(codes.drop_nulls().unique()) - {""}


def _label(codes: pl.Series, labels: dict[object, str]) -> pl.Series:
    return pl.Series([labels.get(code) for code in codes], dtype=pl.Categorical)
