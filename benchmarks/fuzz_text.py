"""Fuzz the text reader: any bytes must give a table or a refusal that names a cause, and whole and batched
reads must agree.

pip install -e ".[fuzz]"
python benchmarks/fuzz_text.py [-max_total_time=120]
"""

import csv
import sys
import tempfile
from pathlib import Path

import atheris
import polars as pl

with atheris.instrument_imports(include=["ivrules"]):
    from ivrules.errors import IVRulesError
    from ivrules.tables import delimited
    from ivrules.tables.read import read_batches, read_table

SEEDS = [
    "x,y,z\n1,a,2.5\n2,b,NA\n",
    'Title\n\nx;y\n1.234,5;"a;\n""b"""\n\n2;é\nTotal;3\n',
    '"x" "y"\n"1" 01 "a \\"b"\n"2" -99 NA\n',
    "sep=|\r\nx|y|\r\n2024-01-31|TRUE|\r\n",
    '  x   y\n 10  "a"\n',
    'x\ty\n "1" \t83 years\n',
]
EXPECTED_CAUSES = (type(None), UnicodeError, csv.Error, delimited.pyarrow.ArrowInvalid)


def attempt(read):
    try:
        return read()
    except IVRulesError as refusal:
        if not isinstance(refusal.__cause__, EXPECTED_CAUSES):  # a fault, passed off as a damaged file
            raise
        return None


def check(path, content):
    path.write_bytes(content)
    delimited.BLOCK_SIZE = 4_000_000
    attempt(lambda: read_table(path, []))
    attempt(lambda: read_table(path, ["x", "y"], missing_values={"x": ("-99", "a")}))
    options = {"verbatim": ["x", "y"], "numbered": True}
    whole = attempt(lambda: read_table(path, ["x", "y"], **options))
    delimited.BLOCK_SIZE = 7
    parts = attempt(lambda: pl.concat(read_batches(path, ["x", "y"], **options)))
    assert parts is None if whole is None else whole.equals(parts)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        (corpus := Path(folder, "corpus")).mkdir()
        for number, seed in enumerate(SEEDS):
            for encoding in ("utf-8", "utf-16", "cp1252"):
                (corpus / f"{number}-{encoding}").write_bytes(seed.encode(encoding))
        flags = ["-max_total_time=120", "-max_len=300", *sys.argv[1:]]
        atheris.Setup(
            [sys.argv[0], str(corpus), *flags], lambda content: check(Path(folder, "a.csv"), content)
        )
        atheris.Fuzz()
