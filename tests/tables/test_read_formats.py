import sys
import zipfile
from datetime import date, datetime

import pandas as pd
import polars as pl
import pyreadstat
import pytest
from saving import save, save_sheets, trial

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
    path = save_sheets(tmp_path / "people.xlsx", cover=[["Notes"], ["pay", "in euros"]], people=rows)
    table = read_table(path, ["id", "pay", "day", "ok"], verbatim=["id"])
    assert table.rows() == [("7", 1.5, day, 1), ("008", None, None, 0)]
    assert read_table(path, []).height == 2


@pytest.mark.parametrize(
    ("rows", "message"),
    [([["a", 1], ["Total", 1]], "row of totals"), ([["0,5", "1.200"]], "could mean 1200 or 1.200")],
)
def test_workbook_refusals(tmp_path, rows, message):
    with pytest.raises(IVRulesError, match=message):
        read_table(save_sheets(tmp_path / "people.xlsx", people=[["other", "pay"], *rows]), ["pay"])


def test_two_sheets_of_people_are_refused(tmp_path):
    rows = [["id", "pay"], [1, 2]]
    with pytest.raises(IVRulesError, match="'north' and 'south'"):
        read_table(save_sheets(tmp_path / "people.xlsx", north=rows, south=rows), ["id", "pay"])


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


def test_one_named_column_on_two_sheets_is_refused(tmp_path):
    path = save_sheets(tmp_path / "people.xlsx", north=[["id", "pay"], [1, 2]], south=[["pay"], [3]])
    with pytest.raises(IVRulesError, match="'north' and 'south'"):
        read_table(path, ["pay"])


def test_a_year_as_a_header(tmp_path):
    path = save_sheets(tmp_path / "people.xlsx", people=[["id", 2019, 2019.5], [1, 2, 3]])
    assert read_table(path, ["2019", "2019.5"]).rows() == [(2, 3)]


SPSS_MARCH = (date(2020, 3, 1) - date(1582, 10, 14)).days * 86_400
DAYS = (date(2020, 3, 1) - date(1960, 1, 1)).days


@pytest.mark.parametrize(
    ("extension", "shown", "stored", "expected"),
    [
        ("dta", "%td", DAYS, date(2020, 3, 1)),
        ("dta", "%tdDD/NN/CCYY", DAYS, date(2020, 3, 1)),
        ("dta", "%-tdMon_dd", DAYS, date(2020, 3, 1)),
        ("dta", "%tcCCYY-NN-DD_HH:MM", DAYS * 86_400_000 + 60_000, datetime(2020, 3, 1, 0, 1)),
        ("dta", "%tm", 60 * 12 + 2, date(2020, 3, 1)),
        ("dta", "%tq", -1, date(1959, 10, 1)),
        ("dta", "%th", 121, date(2020, 7, 1)),
        ("dta", "%tw", 53, date(1961, 1, 8)),
        ("dta", "%ty", 2020, 2020),
        ("sav", "MOYR8", SPSS_MARCH, date(2020, 3, 1)),
        ("sav", "QYR8", SPSS_MARCH, date(2020, 3, 1)),
        ("sav", "DOLLAR8", 12, 12),
        ("xpt", "MONYY7.", DAYS, date(2020, 3, 1)),
        ("xpt", "WORDDATE18.", DAYS, date(2020, 3, 1)),
        ("xpt", "YYQ6.", DAYS, date(2020, 3, 1)),
        ("xpt", "DTDATE9.", DAYS * 86_400, datetime(2020, 3, 1)),
        ("xpt", "BEST12.", 12, 12),
    ],
)
def test_dates_in_any_display_format(tmp_path, extension, shown, stored, expected):
    frame = pd.DataFrame({"x": [float(stored), None], "y": [1, 2]})
    path = save(frame, tmp_path / f"people.{extension}", variable_format={"x": shown})
    assert read_table(path, ["x"])["x"].to_list() == [expected, None]


@pytest.mark.parametrize("version", [5, 8])
@pytest.mark.parametrize("lost", [1, 80, 1000, 1040])
def test_a_transport_file_cut_short(tmp_path, version, lost):
    path = save(trial(50)[["age", "inc", "y"]], tmp_path / "people.xpt", file_format_version=version)
    assert read_table(path, ["y"]).height == 50
    path.write_bytes(path.read_bytes()[:-lost])
    with pytest.raises(IVRulesError, match="cut short"):
        read_table(path, ["y"])


@pytest.mark.parametrize("name", ["a.dta", "a.sav", "a.parquet", "a.xlsx", "a.rds", "a.csv.gz", "a.csv.zip"])
def test_other_files_cut_short(tmp_path, name):
    path = save(trial(50), tmp_path / name)
    path.write_bytes(path.read_bytes()[:-160])
    with pytest.raises(IVRulesError, match=name):
        read_table(path, ["y"])


def test_a_zip_of_two_tables_is_refused(tmp_path):
    with zipfile.ZipFile(tmp_path / "people.zip", "w") as archive:
        for name in ("north.csv", "south.csv", "README.txt"):
            archive.writestr(name, "x\n1\n")
    with pytest.raises(IVRulesError, match=r"holds 2 \('north.csv', 'south.csv'\)"):
        read_table(tmp_path / "people.zip", ["x"])


@pytest.mark.filterwarnings("error")
def test_rs_factors_dates_and_value_labels(tmp_path):
    import rdata
    from rdata.conversion import convert_python_to_r_data, convert_python_to_r_object
    from rdata.conversion.to_r import build_r_list, build_r_object
    from rdata.parser import RObjectType

    def give(vector, **attributes):
        pairs = [
            (build_r_object(RObjectType.SYM, value=convert_python_to_r_object(name).value[0]), value)
            for name, value in attributes.items()
        ]
        vector.attributes, vector.info.attributes = build_r_list(pairs), True
        vector.info.object = "class" in attributes
        return vector

    r = convert_python_to_r_object
    frame = pd.DataFrame({"f": pd.Categorical(["2", None]), "day": [1.0, None], "arm": [1.0, 2.0]})
    frame["big"] = pd.Series([7, -(2**63)]).to_numpy().view(float)
    stored = convert_python_to_r_data(frame)
    give(stored.object.value[1], **{"class": r("Date")})
    labels = give(r(frame.arm.to_numpy()), names=r(pd.Series(["No", "Yes"]).to_numpy(dtype=str)))
    give(stored.object.value[2], labels=labels, **{"class": r("haven_labelled")})
    give(stored.object.value[3], **{"class": r("integer64")})
    rdata.unparser.unparse_file(tmp_path / "people.rds", stored)
    table = read_table(tmp_path / "people.rds", list(frame), labelled=["arm"])
    assert table.rows() == [("2", datetime(1970, 1, 2), "No", 7), (None, None, "Yes", None)]


def test_rds_needs_its_package_and_a_data_frame(tmp_path, monkeypatch):
    import rdata

    rdata.write_rds(tmp_path / "list.rds", [1, 2])
    with pytest.raises(IVRulesError, match="does not hold a data frame"):
        read_table(tmp_path / "list.rds", ["x"])
    monkeypatch.setitem(sys.modules, "rdata", None)
    with pytest.raises(IVRulesError, match=r"ivrules\[r\]"):
        read_table(tmp_path / "list.rds", ["x"])


@pytest.mark.parametrize(
    ("text", "decimal", "expected"), [("2,5", None, 2.5), ("2.500", ",", 2500), ("NA", ",", None)]
)
def test_a_number_cell_among_text_with_decimal_commas(tmp_path, text, decimal, expected):
    frame = pd.DataFrame({"x": [1.234, text], "y": 1})
    for source in (frame, save(frame, tmp_path / "people.xlsx")):
        assert read_table(source, ["x"], decimal=decimal)["x"].to_list() == [1.234, expected]
