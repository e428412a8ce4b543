"""The words in which a file format is written out. Each kind of entry can be read, checked, and written."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np


@dataclass(frozen=True)
class Kind:
    read: Callable[[Any], Any]  # from JSON; raises if the entry is not of this kind
    write: Callable[[Any], Any]


def _typed(stored: Any, *types: type) -> Any:
    if type(stored) not in types:
        raise ValueError(f"{stored!r:.40} is not of type {types[0].__name__}")
    return stored


def _number(stored: Any) -> float:
    if not math.isfinite(_typed(stored, float, int)):
        raise ValueError(f"{stored} is not a finite number")
    return float(stored)


def _limit(stored: Any) -> float:
    return float(stored) if stored in ("inf", "-inf") else _number(float(_typed(stored, str)))


TEXT = Kind(lambda stored: _typed(stored, str).encode().decode(), str)  # refuses half a surrogate pair
FLAG = Kind(lambda stored: _typed(stored, bool), bool)
WHOLE = Kind(lambda stored: _typed(stored, int), int)
NUMBER = Kind(_number, float)
LIMIT = Kind(_limit, lambda value: repr(float(value)))  # as text, because JSON has no infinity


def optional(kind: Kind) -> Kind:
    return Kind(
        lambda stored: None if stored is None else kind.read(stored),
        lambda value: None if value is None else kind.write(value),
    )


def many(kind: Kind) -> Kind:
    """A list of any length, read as a tuple."""
    return Kind(
        lambda stored: tuple(map(kind.read, _typed(stored, list))), lambda value: list(map(kind.write, value))
    )


def row(*kinds: Kind) -> Kind:
    """A list with one entry of each kind, read as a tuple."""
    return Kind(
        lambda stored: tuple(kind.read(each) for kind, each in zip(kinds, _typed(stored, list), strict=True)),
        lambda value: [kind.write(each) for kind, each in zip(kinds, value, strict=True)],
    )


def array(kind: Kind) -> Kind:
    """A list of numbers, or of such lists, read as an array."""
    return Kind(lambda stored: np.array(many(kind).read(stored), float), many(kind).write)


def by_name(kind: Kind) -> Kind:
    return Kind(
        lambda stored: {name: kind.read(each) for name, each in _typed(stored, dict).items()},
        lambda value: {name: kind.write(each) for name, each in value.items()},
    )


def by_position(kind: Kind) -> Kind:
    """A list of [position, entry], read as a dict in that order."""
    rows = many(row(WHOLE, kind))
    return Kind(lambda stored: dict(rows.read(stored)), lambda value: rows.write(value.items()))


def by_pair(kind: Kind) -> Kind:
    """A list of [position, position, entry], read as a dict in that order."""
    rows = many(row(WHOLE, WHOLE, kind))
    return Kind(
        lambda stored: {(i, j): each for i, j, each in rows.read(stored)},
        lambda value: rows.write((*pair, each) for pair, each in value.items()),
    )


def record(build: Callable[..., Any], /, **keys: Kind) -> Kind:
    """An object with these keys. Whatever else `build` takes is left at its default."""
    return Kind(
        lambda stored: build(**{key: kind.read(_typed(stored, dict)[key]) for key, kind in keys.items()}),
        lambda value: {key: kind.write(getattr(value, key)) for key, kind in keys.items()},
    )


def later(kind: Callable[[], Kind]) -> Kind:
    """For a kind that holds its own kind."""
    return Kind(lambda stored: kind().read(stored), lambda value: kind().write(value))
