from datetime import date

import openpyxl
import pandas as pd
import polars as pl
import pyreadstat
import pytest

from ivrules.errors import IVRulesError
from ivrules.tables import parquet, statistical
from ivrules.tables.read import read_batches, read_table

WRITERS = {
    "parquet": lambda frame, path: frame.write_parquet(path),
    "dta": pyreadstat.write_dta,
    "sav": pyreadstat.write_sav,
    "xpt": pyreadstat.write_xport,
}


@pytest.fixture(autouse=True)
def small_batches(monkeypatch):
    monkeypatch.setattr(parquet, "BATCH_ROWS", 2)
    monkeypatch.setattr(statistical, "BATCH_ROWS", 2)


def save_workbook(path, **sheets):
    workbook = openpyxl.Workbook()
    for name, rows in sheets.items():
        sheet = workbook.create_sheet(name)
        for row in rows:
            sheet.append(row)
    workbook.save(path)
    return path


@pytest.mark.parametrize("height", [3, 4])
@pytest.mark.parametrize("extension", WRITERS)
def test_round_trip(tmp_path, extension, height):
    path = tmp_path / f"people[1].{extension}"
    frame = pl.DataFrame({"pay": [1.5, 2.0, None, 4.0], "id": ["007", "NA", "c", "d"]}).head(height)
    WRITERS[extension](frame, path)
    batches = list(read_batches(path, ["id", "pay"], verbatim=["id"], numeric=["pay"]))
    assert len(batches) == 2
    assert pl.concat(batches).equals(frame.select("id", "pay"))
    assert read_table(path, ["pay"]).equals(frame.select("pay"))
    assert read_table(path, []).height == height


@pytest.mark.parametrize("extension", ["dta", "sav"])
def test_value_labels(tmp_path, extension):
    path = tmp_path / f"people.{extension}"
    frame = pd.DataFrame({"whole": [1, 2, None], "part": [1, 2, 3], "arm": [1, 2, 1]})
    labels = {name: {1: "10", 2: "20"} for name in frame}
    WRITERS[extension](frame, path, variable_value_labels=labels)
    table = read_table(path, list(frame), labelled=["whole", "part"])
    assert table.rows() == [("10", "10", 1), ("20", "20", 2), (None, "3", 1)]
    batches = read_batches(path, ["whole", "part"], text=list(frame), labelled=list(frame))
    assert pl.concat(batches).rows() == [("10", "10"), ("20", "20"), (None, "3")]


def test_user_defined_missing_values(tmp_path):
    pyreadstat.write_sav(pd.DataFrame({"x": [1, -9]}), tmp_path / "a.sav", missing_ranges={"x": [-9]})
    pyreadstat.write_dta(pd.DataFrame({"x": [1, "a"]}), tmp_path / "a.dta", missing_user_values={"x": ["a"]})
    for name in ("a.sav", "a.dta"):
        assert read_table(tmp_path / name, ["x"])["x"].to_list() == [1, None]


def test_workbook_with_cover_and_title(tmp_path):
    day = date(2024, 1, 2)
    rows = [["Survey"], [], ["id", " pay ", "day", "ok"], [7, 1.5, day, True], [], ["008", "NA", None, False]]
    path = save_workbook(tmp_path / "people.xlsx", cover=[["Notes"], ["pay", "in euros"]], people=rows)
    table = read_table(path, ["id", "pay", "day", "ok"], verbatim=["id"])
    assert table.rows() == [("7", 1.5, day, 1), ("008", None, None, 0)]
    assert read_table(path, []).height == 2


@pytest.mark.parametrize(
    ("rows", "message"),
    [([["a", 1], ["Total", 1]], "row of totals"), ([["0,5", "1.200"]], "could mean 1200 or 1.200")],
)
def test_workbook_refusals(tmp_path, rows, message):
    with pytest.raises(IVRulesError, match=message):
        read_table(save_workbook(tmp_path / "people.xlsx", people=[["other", "pay"], *rows]), ["pay"])


def test_two_sheets_of_people_are_refused(tmp_path):
    rows = [["id", "pay"], [1, 2]]
    with pytest.raises(IVRulesError, match="'north' and 'south'"):
        read_table(save_workbook(tmp_path / "people.xlsx", north=rows, south=rows), ["id", "pay"])


@pytest.mark.parametrize("extension", [*WRITERS, "xlsx", "sas7bdat"])
def test_damaged_files(tmp_path, extension):
    path = tmp_path / f"people.{extension}"
    path.write_bytes(b"not a table" * 20)
    with pytest.raises(IVRulesError, match=r"Could not read .*people"):
        read_table(path, ["x"])


def test_absent_file_and_folder(tmp_path):
    (tmp_path / "people.csv").touch()
    with pytest.raises(IVRulesError, match=r"Did you mean 'people\.csv'"):
        read_table(tmp_path / "peple.csv", ["x"])
    with pytest.raises(IVRulesError, match="is a folder"):
        read_table(tmp_path, ["x"])
