import subprocess
import sys
from datetime import datetime

import numpy as np
import pandas as pd
import polars as pl
import pytest

from ivrules.errors import IVRulesError
from ivrules.tables.read import read_table


def check_pandas_dtypes():
    noon = datetime(2024, 1, 2, 12)
    cases = {
        "float": (np.array([1.5, np.nan], dtype="float32"), [1.5, None]),
        "nullable": (pd.array([1, None], dtype="Int64"), [1, None]),
        "boolean": (pd.array([True, None], dtype="boolean"), [1, None]),
        "bool": ([True, False], [1, 0]),
        "string": (pd.array([" a", None], dtype="string"), ["a", None]),
        "str": (["a", None], ["a", None]),
        "mixed numbers": ([1, "2.5"], [1, 2.5]),
        "mixed text": ([3.0, "b"], ["3", "b"]),
        "object truth": ([True, pd.NA], [1, None]),
        "nothing": ([None, None], [None, None]),
        "category": (pd.Categorical([2.0, None]), ["2", None]),
        "empty category": (pd.Categorical([None, None]), [None, None]),
        "sparse": (pd.arrays.SparseArray([2.0, np.nan]), [2, None]),
        "stamp": (pd.to_datetime([noon, None]), [noon, None]),
        "zoned": (pd.to_datetime(["2024-01-02 13:00+01:00", None]), [noon, None]),
        "day": ([noon.date(), None], [noon.date(), None]),
    }
    frame = pd.DataFrame({name: cells for name, (cells, _) in cases.items()}, index=[9, 2])
    expected = {name: values for name, (_, values) in cases.items()}
    assert read_table(frame, list(cases)).to_dict(as_series=False) == expected


def test_pandas_dtypes():
    check_pandas_dtypes()


def test_pandas_dtypes_without_pyarrow():
    script = "import runpy, sys; sys.modules['pyarrow'] = None; runpy.run_path(sys.argv[1])[sys.argv[2]]()"
    subprocess.run([sys.executable, "-c", script, __file__, "check_pandas_dtypes"], check=True)


def test_half_precision_as_text():
    frame = pd.DataFrame({"x": np.array([1.5, 2], dtype="float16")})
    assert read_table(frame, ["x"], text=["x"])["x"].to_list() == ["1.5", "2"]


def test_nullable_ids_stay_exact():
    frame = pd.DataFrame({"id": pd.array([2**60 + 1, None], dtype="Int64")})
    assert read_table(frame, ["id"], text=["id"])["id"].to_list() == [str(2**60 + 1), None]


@pytest.mark.parametrize("make", [pl.DataFrame, lambda data: pd.DataFrame(data, copy=False)])
def test_result_does_not_follow_later_changes(make):
    numbers, stamps = np.array([1.0, np.nan]), np.array([0, 0], dtype="datetime64[us]")
    table = read_table(make({"x": numbers, "when": stamps}), ["x", "when"])
    numbers[0], stamps[0] = 5, np.datetime64("2020-01-01")
    assert table.row(0) == (1, datetime(1970, 1, 1))


@pytest.mark.parametrize("make", [pl.DataFrame, pl.LazyFrame, pd.DataFrame])
def test_selection(make):
    frame = make({"age": [1, 2], " income ": [3, 4], "^other$": ["a", "b"]})
    assert read_table(frame, ["income", "age"]).rows() == [(3, 1), (4, 2)]
    assert read_table(frame, []).to_dict(as_series=False) == {"": [None, None]}
    with pytest.raises(IVRulesError, match="Did you mean 'age'"):
        read_table(frame, ["Age"])


def test_arrow_tables_and_dtypes():
    pyarrow = pytest.importorskip("pyarrow")
    frame = pd.DataFrame({"x": [1, None], "y": [True, None]}).convert_dtypes(dtype_backend="pyarrow")
    assert read_table(frame, ["x", "y"]).rows() == [(1, 1), (None, None)]
    assert read_table(pyarrow.table({"x": [1, None]}), ["x"]).rows() == [(1,), (None,)]


def test_polars_categories_stay_text_unless_numeric():
    frame = pl.DataFrame({"x": ["1", "2"]}, schema={"x": pl.Categorical})
    assert read_table(frame, ["x"])["x"].to_list() == ["1", "2"]
    assert read_table(frame, ["x"], numeric=["x"])["x"].to_list() == [1, 2]


@pytest.mark.parametrize(
    ("source", "columns", "message"),
    [
        (np.zeros((2, 2)), ["x"], "of type ndarray"),
        (pd.DataFrame([[1, 2]], columns=["x", "x"]), ["x"], "2 columns named 'x'"),
        (pl.DataFrame({"x": [1]}), ["x", "x"], "named more than once"),
    ],
)
def test_refusals(source, columns, message):
    with pytest.raises(IVRulesError, match=message):
        read_table(source, columns)
