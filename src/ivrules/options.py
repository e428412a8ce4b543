"""Checks of the options that several calls share."""

import math
from collections.abc import Iterable
from numbers import Integral, Real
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


def check_names(option: str, names: Any) -> list[str]:
    if not isinstance(names, Iterable):
        raise IVRulesError(f"{option} is {names!r}. Give a list of column names.")
    return [names] if isinstance(names, str) else sorted(names) if isinstance(names, set) else list(names)


def check_amount(name: str, value: Any, fix: str) -> float:
    """A finite number of 0 or more."""
    if isinstance(value, bool) or not isinstance(value, Real) or not 0 <= float(value) < math.inf:
        raise IVRulesError(f"{name} is {value!r:.60}. {fix}")
    return float(value)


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
