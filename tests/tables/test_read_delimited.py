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
        "town,pay,note,\nOrléans,1.5,a\nBern,,b\n",
        "sep=§\n" + CLEAN.replace(",", "§"),
        CLEAN.replace(",", " "),
        '"town" "pay" "note"\n"1" "Orléans" 1.5 "a \\"b\\", c"\n"2" "Bern" NA "b"\n',
        "town pay note\n1 Orléans 1.5 a\n7 Bern NA b\n",
        "town\tpay\tnote\n1\tOrléans\t1.5\ta\n7\tBern\tNA\tb\n",
        " town pay note\n0 Orléans 1.5 a\n1 Bern  b\n",
        '   town  pay note\nOrléans  1.5 "a  b" \n   Bern    .    b\n',
        '"a\nb",town,pay,"c\nd"\n1,Orléans,1.5,a\n2,Bern,,b\n',
        "town;pay;note, if any\nOrléans;1,5;a, b\nBern;;b\n",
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
        ("x,y,z\n-,Refused,Don't know\n1,2,3\n", [None, 1]),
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
        ('pay,note\n1,"a\n2,"b\n3,c\n', "Line 2 .* quotation mark"),
        ("id,pay\n1,1,5\n2,2,5\n", "Line 2 .* has 3 cells"),
        ("pay,age\nEUR,years\n1,2\n", "is a row of headings.*Delete the extra header rows"),
        ("id,pay,age\n,-,-\na,1,2\n", "Delete the extra header rows"),
        ("id,pay,age\n,EUR,-\na,1,2\n", "Delete the extra header rows"),
        ("pay,age\n1. Your pay?,2. Your age?\n1,2\n", "Delete the extra header rows"),
        ("n,pay\nResponse,Your pay band\n" + "1,low\n2,high\n" * 9, "Delete the extra header rows"),
        ("pay,age\n1,2\npay,age\n3,4\n", "Data row 2 .* repeats the column names"),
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


@pytest.mark.parametrize("cell", ['say "a" , b', 'a, "b"', "two\n\nlines", '"', 'x,  ""  ,y'])
@pytest.mark.parametrize("elsewhere", ["", "\n", " \n,\n", '3, "padded" \n'])
def test_no_cell_depends_on_other_lines(save, cell, elsewhere):
    quoted = cell.replace('"', '""')
    assert read_table(save(f'n,note\n1,"{quoted}"\n{elsewhere}2,b\n'), ["note"])["note"][0] == cell


@pytest.mark.parametrize("stray_first", [True, False])
@pytest.mark.parametrize("between", [0, 30_000])
def test_utf_8_with_a_stray_byte_is_refused(tmp_path, stray_first, between):
    parts = [b"Caf\xe9\n", b"Bern\n" * between, "Orléans\nZürich\n".encode() * 20]
    (tmp_path / "people.csv").write_bytes(b"town\n" + b"".join(parts if stray_first else parts[::-1]))
    with pytest.raises(IVRulesError, match=r"(?i)line .* byte.*encoding="):
        read_table(tmp_path / "people.csv", ["town"])


@pytest.mark.parametrize(
    ("town", "encoding"),
    [("Москва", "cp1251"), ("Αθήνα", "cp1253"), ("東京都", "shift_jis"), ("Bern", "utf-16-le")],
)
def test_other_encodings_are_read_once_named(save, town, encoding):
    path = save(f"town,pay\n{town},1\n", encoding)
    with pytest.raises(IVRulesError, match="encoding="):
        read_table(path, ["town"])
    assert read_table(path, ["town"], encoding=encoding).item() == town


def test_western_accents_are_not_taken_for_another_encoding(save):
    towns = ["SÃO PAULO", "« été »", "«\xa0café\xa0»", "Größe", "l’Île", "ÅRE", "coração", "café…"]
    read = read_table(save("n;town\n" + "".join(f"1;{town}\n" for town in towns), "cp1252"), ["town"])
    assert read["town"].to_list() == [town.replace("\xa0", " ") for town in towns]


@pytest.mark.parametrize(
    ("content", "decimal", "expected"),
    [('x,y\n"1,234",a\n', ".", 1234), ('x,y\n"1,234",a\n', ",", 1.234), ("x;y\n1.234;a\n", ",", 1234)],
)
def test_the_decimal_mark_may_be_given(save, content, decimal, expected):
    assert read_table(save(content), ["x"], decimal=decimal).item() == expected


def test_a_cell_that_contradicts_the_decimal_mark_is_refused(save, monkeypatch):
    with pytest.raises(IVRulesError, match=r"'1\.5' in data row 1"):
        read_table(save("x;y\n1.5;a\n"), ["x"], decimal=",")
    monkeypatch.setattr(delimited, "BLOCK_SIZE", 2)
    with pytest.raises(IVRulesError, match="'2,5' in data row 2"):
        list(read_batches(save('x,y\n1.234,a\n"2,5",b\n'), ["x"], numeric=["x"]))
