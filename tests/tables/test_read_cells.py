from datetime import date, datetime

import polars as pl
import pytest

from ivrules.errors import IVRulesError
from ivrules.tables.read import nearest_name, read_table


def typed(cells, role=None):
    options = {role: ["x"]} if role else {}
    return read_table(pl.DataFrame({"x": cells}), ["x"], **options)["x"].to_list()


@pytest.mark.parametrize(
    ("cells", "expected"),
    [
        (["1", " 2.5 ", "-1e3", "−4", "+.5"], [1, 2.5, -1000, -4, 0.5]),
        (["1", "NA", "n/a", "NaN", "NULL", ".", "#N/A", "", "None", "-"], [1] + [None] * 9),
        (["1", "nan", "-inf"], [1, None, float("-inf")]),
        (["TRUE", "false", ""], [1, 0, None]),
        (["1,5", "1.234", "2.000,25"], [1.5, 1234, 2000.25]),
        (["1,234.5", "1,234", "1,000,000"], [1234.5, 1234, 1e6]),
        (["1\u202f234", "12"], [1234, 12]),
        (["None", " Some ", "NA", "e\u0301"], ["None", "Some", None, "é"]),
        (["01", "17", "NA"], ["01", "17", None]),
        (["038.9", "250", "250.0"], ["038.9", "250", "250.0"]),
        (["0", "0.5", "10"], [0, 0.5, 10]),
        ([".a", ".a", ".b", "41"], [None, None, None, 41]),
        (["WAHR", "FALSCH"], [1, 0]),
        (["East\xa0Bank", "East Bank\u200b"], ["East Bank", "East Bank"]),
        (["5 mg", "10 mg"], ["5 mg", "10 mg"]),
        ([f"{n}th" for n in range(4, 20)], [f"{n}th" for n in range(4, 20)]),
        (["None", "None"], ["None", "None"]),
        (["None", "None", "None", "1-2", "3"], ["None", "None", "None", "1-2", "3"]),
        (["true", "false", "unsure"], ["true", "false", "unsure"]),
        (["2024-02-29", "NA"], [date(2024, 2, 29), None]),
        (["2024-02-30", "2024-01-01"], ["2024-02-30", "2024-01-01"]),
        (
            ["2024-01-02T03:04:05Z", "2024-01-02 03:04", "2024-01-02", "2024-01-02T03:00:00.5+02:00"],
            [
                datetime(2024, 1, 2, 3, 4, 5),
                datetime(2024, 1, 2, 3, 4),
                datetime(2024, 1, 2),
                datetime(2024, 1, 2, 1, 0, 0, 500000),
            ],
        ),
    ],
)
def test_types_are_inferred(cells, expected):
    assert typed(cells) == expected


@pytest.mark.parametrize(
    ("cells", "role", "message"),
    [
        (["1", "2", "12k"], None, "'x' has '12k' in data row 3"),
        (["<5", "7", "8"], None, "'<5' in data row 1"),
        (["$1,200", "$30"], None, "looks numeric"),
        ([f"{age} years" for age in range(20, 40)], None, "'20 years' in data row 1"),
        ([f"{kilos}kg" for kilos in range(60, 80)], None, "'60kg' in data row 1"),
        (["not asked"] * 50 + [str(age) for age in range(20, 40)], None, "'not asked' in data row 1"),
        (["12", "1,234"], None, "1234 or 1.234"),
        (["1,5", "2.5", "3"], None, "'1,5' in data row 1"),
        (["yes", "no"], "numeric", "'yes' in data row 1, but must hold numbers"),
        ([date(2024, 1, 2)], "numeric", "'2024-01-02' in data row 1"),
        ([[1], [2]], None, "of type List"),
    ],
)
def test_refusals_name_the_cell(cells, role, message):
    with pytest.raises(IVRulesError, match=message):
        typed(cells, role)


@pytest.mark.parametrize("cells", [[3, None], [3.0, float("nan")], ["3", "NA"], [" 3.0", ""]])
def test_text_spells_whole_numbers_one_way(cells):
    assert typed(cells, "text") == ["3", None]


def test_text_keeps_long_ids_and_fractions():
    assert typed([2**60 + 1], "text") == typed([str(2**60 + 1)], "text") == ["1152921504606846977"]
    assert typed([2.5, 1e16], "text") == ["2.5", "10000000000000000"]


def test_verbatim_is_as_typed():
    assert typed(["007", "NA", "3.0", ""], "verbatim") == ["007", "NA", "3.0", None]


def test_nearest_name():
    assert nearest_name("incme", ["age", "Income"]) == " Did you mean 'Income'?"
    assert nearest_name("zzz", ["age"]) == ""


def test_categorical_labels_that_differ_stay_apart():
    assert typed(pl.Series(["250", "250.0"], dtype=pl.Categorical)) == ["250", "250.0"]
    assert typed(["250", "250.0"], "categories") == ["250", "250.0"]
