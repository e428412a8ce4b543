"""The parser, and how the text of a flag becomes a value."""

import argparse
import csv
import math
import re
from typing import Any, NoReturn

import ivrules
from ivrules.errors import IVRulesError


class Parser(argparse.ArgumentParser):
    """Refuses as the rest of the package does, in one message."""

    def __init__(self, **options: Any) -> None:
        super().__init__(allow_abbrev=False, **options)
        self._negative_number_matcher = re.compile(r"^-\.?\d")  # argparse takes -1e6 for a flag

    def error(self, message: str) -> NoReturn:
        raise IVRulesError(f"{message[0].upper()}{message[1:]}. See {self.prog} --help.")


class ShowVersion(argparse.Action):
    """Looks the version up only when asked."""

    def __call__(self, parser: argparse.ArgumentParser, *_: Any, **__: Any) -> NoReturn:
        print(f"ivrules {ivrules.__version__}")
        parser.exit()


def names(text: str) -> list[str]:
    """Separated by commas; a name that holds one goes in double quotes."""
    cells = next(csv.reader([text.replace("\n", " ").replace("\r", " ")], skipinitialspace=True), [])
    return [name.strip() for name in cells if name.strip()]


def add_reading(group: argparse._ArgumentGroup) -> None:
    add = group.add_argument
    add(
        "--missing-values",
        action="append",
        metavar="CODES",
        help='such as -99,999 for all columns, or age=-99 for one, which may be repeated; "" or age= says '
        "that all values are real",
    )
    add("--encoding", metavar="NAME", help="such as cp1251 (default: UTF-8, UTF-16 or Windows-1252)")
    add(
        "--decimal",
        choices=(".", ","),
        metavar="MARK",
        help="the decimal mark, . or , where 1,234 is in doubt",
    )


def add_allow_unfamiliar(group: argparse._ActionsContainer) -> None:
    group.add_argument(
        "--allow-unfamiliar",
        type=names,
        metavar="A,B",
        help="covariates in which most people really are unlike the study's, such as new sites",
    )


def missing_values(flags: list[str] | None) -> list[float | str] | dict[str, list[float | str]] | None:
    if flags is None:
        return None
    by_column: dict[str, list[float | str]] = {}
    for column, _, codes in (flag.rpartition("=") for flag in flags):
        by_column.setdefault(column.strip(), []).extend(map(_code, names(codes)))
    if "" in by_column and len(by_column) > 1:
        raise IVRulesError(
            "--missing-values is given both for all columns and for one. Give it for each column that needs "
            "it, as in --missing-values age=-99 --missing-values income=-99,-98."
        )
    return by_column.get("", by_column)


def _code(text: str) -> float | str:
    if re.fullmatch(r"-?[0-9]{1,15}(\.[0-9]+)?", text):
        return float(text) if "." in text else int(text)
    return text


def number_or_name(text: str) -> float | str:
    try:
        return float(text)
    except ValueError:
        return text


def count_or_auto(text: str) -> int | str:
    return int(text) if text.isdecimal() else text


def budget(text: str) -> float | None:
    if text.lower() == "none":
        return None
    value = number_or_name(text)
    if isinstance(value, str) or not 0 <= value < math.inf:
        raise argparse.ArgumentTypeError(
            f"the budget is {text!r}. Give a number of 0 or more, such as 0.25, or none for no limit"
        )
    return value


def level(text: str) -> float:
    value = number_or_name(text)
    if isinstance(value, str) or not 0 < value < 1:
        raise argparse.ArgumentTypeError(
            f"the level is {text!r}. Give a number between 0 and 1, such as 0.95"
        )
    return value
