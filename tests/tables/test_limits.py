"""A table past the limits is refused before it is loaded."""

import gzip
import zipfile

import openpyxl
import polars as pl
import pytest
from saving import sample, save, trial

from ivrules import IVRulesError
from ivrules.tables import decoding, limits
from ivrules.tables.read import read_table


@pytest.mark.parametrize("name", ["a.parquet", "a.dta", "a.sav", "a.xpt", "a.csv", "a.csv.gz", "a.dta.zip"])
def test_no_row_is_read_from_a_file_past_the_cell_limit(tmp_path, monkeypatch, name):
    path = save(trial(700), tmp_path / name)
    monkeypatch.setattr(limits, "MOST_CELLS", 700 * 7)
    assert sample(path).people.height == 700
    monkeypatch.setattr(limits, "MOST_CELLS", 699 * 7)
    for module in ("parquet", "statistical", "delimited"):
        monkeypatch.setattr(f"ivrules.tables.{module}.Batch", None)
    with pytest.raises(
        IVRulesError, match="rows of 7 columns; the limits are 50,000,000 rows and 4,893 cells"
    ):
        sample(path)


def test_a_lazy_frame_is_counted_first(monkeypatch):
    monkeypatch.setattr(limits, "MOST_ROWS", 100)
    frame = pl.from_pandas(trial()).lazy().with_columns(y=pl.col("id").cast(pl.Float64))  # fails if computed
    with pytest.raises(IVRulesError, match="400 rows"):
        sample(frame)


@pytest.mark.parametrize("name", ["a.csv.gz", "a.dta.gz", "a.rds", "a.zip", "a.xlsx"])
def test_a_file_that_unpacks_out_of_all_proportion(tmp_path, monkeypatch, name):
    monkeypatch.setattr(limits, "FREELY_UNPACKED", 100_000)
    path, content = tmp_path / name, b"x\n" + b"1\n" * 1_000_000
    if name.endswith(("zip", "xlsx")):
        with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED) as archive:
            archive.writestr("a.csv", content)
    else:
        path.write_bytes(gzip.compress(content))
    with pytest.raises(IVRulesError, match="unpacks to"):
        read_table(path, ["x"])


def test_an_endless_line(tmp_path, monkeypatch):
    monkeypatch.setattr(decoding, "MOST_LINE", 1000)
    (tmp_path / "a.csv").write_text("x\n" + "1" * 100_000)
    with pytest.raises(IVRulesError, match="a line of over 1,000 characters"):
        read_table(tmp_path / "a.csv", ["x"])


def test_a_far_cell_counts_only_if_it_holds_something(tmp_path):
    workbook = openpyxl.Workbook()
    sheet = workbook.active
    sheet["A1"], sheet["A2"], sheet["XFD1048576"].number_format = "x", 1, "0.00"
    workbook.save(tmp_path / "a.xlsx")
    assert read_table(tmp_path / "a.xlsx", ["x"]).item() == 1
    sheet["XFD1048576"] = 1
    workbook.save(tmp_path / "a.xlsx")
    with pytest.raises(IVRulesError, match="1,048,576 rows and 16,384 columns"):
        read_table(tmp_path / "a.xlsx", ["x"])
