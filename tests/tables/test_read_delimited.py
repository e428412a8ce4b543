import polars as pl
import pytest

from ivrules.errors import IVRulesError
from ivrules.tables import delimited
from ivrules.tables.read import read_batches, read_table

CLEAN = "town,pay,note\nOrléans,1.5,a\nBern,,b\n"


@pytest.fixture
def save(tmp_path):
    def save(content, encoding="utf-8"):
        path = tmp_path / "people.csv"
        path.write_bytes(content.encode(encoding))
        return path

    return save


@pytest.mark.parametrize(
    "content",
    [
        CLEAN,
        CLEAN.rstrip(),
        CLEAN.replace("\n", "\r\n"),
        CLEAN.replace("\n", "\r"),
        CLEAN.replace(",", "\t"),
        CLEAN.replace(",", ";").replace(".", ","),
        CLEAN.replace(",", " , "),
        CLEAN.replace("\n", ",\n"),
        CLEAN.replace("\n", "\n\n,,\n"),
        "sep=:\n" + CLEAN.replace(",", ":"),
        "Survey of pay, 2024\n\n" + CLEAN,
        'town,pay,note\n"Orléans" , "1.5" ,"a, ""b""\nc"\nBern,NA,5" nail\n',
        '"town","pay","note"\n"Orléans","1,5","a,\n\nb"\n"Bern","","b"\n',
        "town,pay,note\nOrléans,1.5,a,\nBern,,b,\n",
    ],
)
def test_ways_of_saving(save, content):
    assert read_table(save(content), ["pay", "town"]).rows() == [(1.5, "Orléans"), (None, "Bern")]
    assert read_table(save(content), []).height == 2


@pytest.mark.parametrize("content", ["a;b\n1,5;2,5\n3,5;4,5\n", "a\n1,5\n2,5\n", "0,1\n2,3\n4,5\n"])
def test_rows_are_counted_without_named_columns(save, content):
    assert read_table(save(content), []).height == 2


def test_binary_content_is_refused(save):
    with pytest.raises(IVRulesError, match="not a text table"):
        read_table(save("\0\1\2ÿ" * 50, "latin-1"), ["pay"])


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
def test_an_accent_far_down_the_file(save, encoding):
    path = save("town\n" + "Bern\n" * 60_000 + "Orléans\n", encoding)
    assert read_table(path, ["town"])["town"][-1] == "Orléans"


@pytest.mark.parametrize(
    ("content", "expected"),
    [
        ("x\n1,5\n\n2\n", [1.5, 2]),
        ("x,y\n,a\n1,b\n", [None, 1]),
        ("y,x\ntotal,1\ntotal,2\n", [1, 2]),
        ("x;y\n1,234;a\n", [1.234]),
        ("x;y\n1.234;0,5\n", [1234]),
        ("x;y\n1.234;0.5\n", [1.234]),
        ("x\ty\n1,234\t0.5\n", [1234]),
    ],
)
def test_values(save, content, expected):
    assert read_table(save(content), ["x"])["x"].to_list() == expected


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("", "is empty"),
        ("pay,age\n", "no rows"),
        ("Title\npai;age\n1;2\n", "Did you mean 'pai'"),
        ("pay,pay\n1,2\n", "2 columns named 'pay'"),
        ("pay,age\n1,2\n\n3\n", "Line 4 .* has 1 cells, but the header has 2"),
        ("pay,age\n1,2\n3,500,\n", "Line 3 .* has 3 cells"),
        ('pay,age\n1,"2\n3,4\n', "Line 2 .* quotation mark"),
        ('pay,age\n"1,234",2\n', "could mean 1234 or 1.234"),
        ("pay;age\n1.234;2\n", "could mean 1234 or 1.234"),
        ("id,pay\na,1\nb,2\nTotal,3\n\n", "row of totals"),
    ],
)
def test_refusals(save, content, message):
    with pytest.raises(IVRulesError, match=message):
        read_table(save(content), ["pay"])


def test_batches_agree_with_the_table_and_count_rows(save, monkeypatch):
    monkeypatch.setattr(delimited, "BLOCK_SIZE", 20)
    content = "id,pay,note\n" + "".join(f'{row:03},{row}.5,"a\nb"\n' for row in range(12))
    options = {"numeric": ["pay"], "verbatim": ["id"]}
    batches = list(read_batches(save(content), ["id", "pay"], **options))
    assert len(batches) > 3
    assert pl.concat(batches).rows() == [(f"{row:03}", row + 0.5) for row in range(12)]
    with pytest.raises(IVRulesError, match="'many' in data row 13"):
        list(read_batches(save(content + "x,many,c\n"), ["id", "pay"], **options))
    with pytest.raises(IVRulesError, match="Line 26 "):
        read_table(save(content + "x\n"), ["pay"])


def test_a_type_is_inferred_from_the_whole_column(save, monkeypatch):
    monkeypatch.setattr(delimited, "BLOCK_SIZE", 2)
    assert read_table(save("x\n1\n2\na\nb\nc\n"), ["x"])["x"].to_list() == list("12abc")
