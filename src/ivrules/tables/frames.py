"""Raw columns from data frames."""

import sys
from collections.abc import Sequence
from typing import Any

import numpy as np
import polars as pl

from ivrules.errors import IVRulesError
from ivrules.tables.cells import Batch, from_objects
from ivrules.tables.names import locate

WHERE = "the data"


def read_frame(frame: Any, columns: Sequence[str]) -> Batch:
    pandas = sys.modules.get("pandas")
    if pandas and isinstance(frame, pandas.DataFrame):
        positions = locate(columns, frame.columns, WHERE)
        return Batch([_from_pandas(frame.iloc[:, position]) for position in positions], len(frame))
    if isinstance(frame, pl.DataFrame):
        positions = locate(columns, frame.columns, WHERE)
        return Batch([frame.to_series(position) for position in positions], frame.height)
    return read_frame(_collect(frame, columns), columns)


def _collect(source: Any, columns: Sequence[str]) -> pl.DataFrame:
    import narwhals

    frame = narwhals.from_native(source, pass_through=True)
    if not isinstance(frame, narwhals.DataFrame | narwhals.LazyFrame):
        raise IVRulesError(
            "The data must be a path or a data frame, such as one of pandas or polars, "
            f"but is of type {type(source).__name__}."
        )
    try:
        names = frame.collect_schema().names()
        wanted = frame.select([names[position] for position in locate(columns, names, WHERE)] or names[:1])
        return (wanted.collect() if isinstance(wanted, narwhals.LazyFrame) else wanted).to_polars()
    except (narwhals.exceptions.NarwhalsError, pl.exceptions.PolarsError, OSError) as error:
        raise IVRulesError(f"The data frame could not be computed: {error}") from error


def _from_pandas(column: Any) -> pl.Series:
    """Convert through NumPy, as polars' own conversion needs pyarrow and rejects mixed columns."""
    kind = column.dtype
    if kind.name == "category":
        labels = from_objects(kind.categories.to_list())
        if labels.dtype == pl.Float64:
            labels = labels.cast(pl.String)
        codes = pl.Series(column.cat.codes.to_numpy()).cast(pl.UInt32, strict=False)  # -1 becomes null
        return labels.cast(pl.Categorical).gather(codes)
    if kind.kind in "biuf":
        if isinstance(kind, np.dtype):
            return pl.Series(column.to_numpy())
        plain = np.dtype(getattr(kind, "numpy_dtype", float))
        filled = column.to_numpy(dtype=plain, na_value=plain.type(0).item())
        return pl.Series(filled).set(pl.Series(column.isna().to_numpy()), None)
    if kind.kind in "mM" and hasattr(kind, "tz"):
        column = column.dt.tz_convert(None)
    if column.dtype.kind in "mM" and isinstance(column.dtype, np.dtype):
        return pl.Series(column.dt.as_unit("us").to_numpy())
    values = column.to_numpy(dtype=object, copy=True)
    values[column.isna().to_numpy()] = None
    return from_objects(values.tolist())
