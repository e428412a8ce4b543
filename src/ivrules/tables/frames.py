"""Raw columns from data frames."""

import sys
from typing import Any

import numpy as np
import polars as pl

from ivrules.errors import IVRulesError
from ivrules.tables.cells import Batch, from_objects, numbered
from ivrules.tables.files import Request
from ivrules.tables.grids import TOP_ROWS, refuse_extra_headers
from ivrules.tables.names import locate

WHERE = "the data"


def read_frame(frame: Any, request: Request, where: str = WHERE) -> Batch:
    pandas = sys.modules.get("pandas")
    if not isinstance(frame, pl.DataFrame) and not (pandas and isinstance(frame, pandas.DataFrame)):
        frame = _collect(frame, request)
    positions = locate(request.columns, frame.columns, where)
    request.admit(len(frame))
    if isinstance(frame, pl.DataFrame):
        columns = [frame.to_series(position) for position in positions]
    else:
        columns = [_from_pandas(frame.iloc[:, position], request.decimal) for position in positions]
    tops = (column.head(TOP_ROWS).to_list() for column in columns if column.dtype == pl.String)
    refuse_extra_headers([[cell or "" for cell in row] for row in zip(*tops, strict=True)], where)
    return Batch(columns, numbered(len(frame)))


def _collect(source: Any, request: Request) -> pl.DataFrame:
    import narwhals

    frame = narwhals.from_native(source, pass_through=True)
    if not isinstance(frame, narwhals.DataFrame | narwhals.LazyFrame):
        raise IVRulesError(
            "The data must be a path or a data frame, such as one of pandas or polars, "
            f"but is of type {type(source).__name__}."
        )
    try:
        names = frame.collect_schema().names()
        positions = locate(request.columns, names, WHERE) or [0]
        if request.limited:
            request.admit(frame.lazy().select(narwhals.len()).collect().item())
        if isinstance(source, pl.LazyFrame):  # by position, as polars takes a name such as * for a pattern
            return source.select(pl.nth(positions)).collect()
        wanted = frame.select([names[position] for position in positions])
        return (wanted.collect() if isinstance(wanted, narwhals.LazyFrame) else wanted).to_polars()
    except (narwhals.exceptions.NarwhalsError, pl.exceptions.PolarsError, OSError) as error:
        raise IVRulesError(f"The data frame could not be computed: {error}") from error


def _from_pandas(column: Any, decimal: str | None) -> pl.Series:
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
    return from_objects(values.tolist(), decimal)
