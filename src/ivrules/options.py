"""Checks of the options that several calls share."""

import math
from collections.abc import Iterable
from numbers import Integral
from typing import Any

from ivrules.errors import IVRulesError


def check_count(name: str, value: Any, least: int, most: float = math.inf) -> int:
    if isinstance(value, bool) or not isinstance(value, Integral) or not least <= int(value) <= most:
        span = f"of {least} or more" if math.isinf(most) else f"from {least} to {most:,}"
        raise IVRulesError(f"{name} is {value!r}. Give a whole number {span}.")
    return int(value)


def check_choice(name: str, value: Any, choices: Iterable[str]) -> str:
    if not isinstance(value, str) or value not in choices:
        raise IVRulesError(f"{name} is {value!r}. Give one of {', '.join(map(repr, choices))}.")
    return value


def is_tmle(estimator: str) -> bool:
    return check_choice("estimator", estimator, ("tmle", "one_step")) == "tmle"


def check_notation(encoding: Any, decimal: Any) -> None:
    if decimal is not None:
        check_choice("decimal", decimal, (".", ","))
    if encoding is not None:
        try:
            "a".encode(encoding)
        except (LookupError, TypeError, ValueError) as error:
            raise IVRulesError(
                f"encoding is {encoding!r}. Give the name of a text encoding, such as 'utf-8', 'cp1251' or "
                "'shift_jis'."
            ) from error
