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
