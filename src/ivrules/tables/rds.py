"""Raw columns from a data frame that R's saveRDS wrote."""

from collections.abc import Iterator, Mapping
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from ivrules.errors import IVRulesError
from ivrules.tables.calendars import DAY, SECOND
from ivrules.tables.cells import Batch
from ivrules.tables.files import UNPACKERS, File, Request
from ivrules.tables.frames import read_frame
from ivrules.tables.names import locate
from ivrules.tables.spelling import spelling, tidy_text

SIGNATURES = {b"\x1f\x8b": ".gz", b"BZ": ".bz2", b"\xfd7": ".xz"}


def read_rds(file: File, request: Request) -> Iterator[Batch]:
    try:
        import rdata
    except ImportError as error:
        raise IVRulesError(
            f'Reading {file} needs the package rdata. Install it with pip install "ivrules[r]".'
        ) from error
    with file.open() as stream:
        packing = SIGNATURES.get(stream.read(2))
    if packing and not file.unpack:  # here, so that the limit on unpacking holds
        file = replace(file, unpack=partial(UNPACKERS[packing], file.path))
    parsed = rdata.parser.parse_file(file.seekable()(), extension=".rds")
    convert = partial(
        rdata.conversion.convert, constructor_dict=_Classes(), default_encoding=request.encoding or "utf-8"
    )
    frame = convert(parsed)
    if not hasattr(frame, "columns"):
        raise IVRulesError(f"{file} does not hold a data frame. Save one with saveRDS.")
    batch = read_frame(frame, request, str(file))
    columns = [parsed.object.value[j] for j in locate(request.columns, frame.columns, str(file))]
    labels = {j: known for j, column in enumerate(columns) if (known := _value_labels(column, convert))}
    yield replace(batch, labels=labels)


class _Classes(dict[Any, Any]):
    """Has a constructor for every class, where the library would warn of each, such as a tibble's."""

    def get(self, *_: Any) -> Any:
        return _construct


def _construct(values: Any, attributes: Mapping[str, Any]) -> Any:
    import pandas
    import rdata

    classes = set(attributes["class"])
    if "data.frame" in classes:
        return rdata.conversion.dataframe_constructor(values, attributes)
    if "factor" in classes:  # the library's own loops over the rows
        return pandas.Categorical.from_codes(np.ma.filled(values, 0).clip(0) - 1, attributes["levels"])
    if classes & {"Date", "POSIXct"}:
        ticks = np.ma.filled(np.ma.asarray(values).astype(float), np.nan)
        return (ticks * (DAY if "Date" in classes else SECOND)).astype("datetime64[ms]")
    if "integer64" in classes:  # the package bit64 keeps whole numbers in the bits of doubles
        whole = np.asarray(values, float).view(np.int64)
        return pandas.arrays.IntegerArray(whole, whole == np.iinfo(np.int64).min)
    return values


def _value_labels(column: Any, convert: Any) -> dict[str, str]:
    """Those that the package haven keeps from a Stata or SPSS file: a vector of codes, named by label."""
    codes = _attribute(column, "labels")
    if codes is None or (names := _attribute(codes, "names")) is None:
        return {}
    pairs = zip(convert(replace(codes, attributes=None)), convert(names), strict=True)
    return {spelling(code): tidy_text(str(label)) for code, label in pairs}


def _attribute(owner: Any, name: str) -> Any:
    link = owner.attributes
    while link is not None and link.tag is not None:
        if (link.tag.referenced_object or link.tag).value.value == name.encode():
            return link.value[0]
        link = link.value[1]
    return None
