"""Numbers that stand for "missing", such as -99: naming them, and noticing those that were not named."""

from collections.abc import Collection, Iterable, Mapping, Sequence
from math import isfinite
from numbers import Real
from typing import Any, NoReturn

import numpy as np

from ivrules.errors import IVRulesError
from ivrules.tables.names import nearest_name
from ivrules.tables.spelling import spelling

Declared = dict[str, tuple[str, ...]]  # by column, the spellings of its codes; none means "all are real"

SPIKE = 5  # so many people on one code are no accident of a long tail
STRAYS = 2  # wild cells beyond a code don't hide it
NEAR, FAR = 0.25, 3.0  # distances from the other values, in multiples of their range
NEGATIVE_NINES = (-99.0, -999.0, -9999.0, -99999.0)


def _usual_codes() -> np.ndarray:
    nines = [10**digits - less for digits in range(2, 11) for less in (1, 2, 3, 4, 5)]
    runs = [int(digit * length) for digit in "678" for length in range(2, 9)]
    points = [10**digits - less for digits in range(2, 8) for less in (0.1, 0.01)]
    both = np.array([7, 8, 9, *nines, *runs, *points])
    extremes = [32767, -32768, 2**31 - 1, -(2**31), -100, -1000]
    codes = np.concatenate([both, -both, -np.arange(1, 7), extremes])
    single = codes.astype(np.float32)  # as Stata stores them
    return np.unique(np.concatenate([codes, single[single % 1 != 0]]))


CODES = _usual_codes()


def plain_codes(missing_values: Any) -> Any:
    """Check the option `missing_values`, and return it as a list, or a dict of lists, of plain values."""
    if isinstance(missing_values, Mapping):
        return {name: _plain_list(codes) for name, codes in missing_values.items()}
    return _plain_list(missing_values)


def _plain_list(codes: Any) -> list[str | float]:
    listed: list[Any] = list(codes) if isinstance(codes, Iterable) and not isinstance(codes, str) else [codes]
    for code in listed:
        if isinstance(code, bool) or not (
            isinstance(code, str) or (isinstance(code, Real) and isfinite(code))
        ):
            raise IVRulesError(
                f"missing_values holds {code!r:.60}. Give a list of finite numbers or labels, such as "
                "[-99, 'Refused'], or a dict of such lists by column."
            )
    plain = [code.item() if isinstance(code, np.generic) else code for code in listed]
    return sorted(plain, key=str) if isinstance(codes, set | frozenset) else plain


def declared_codes(missing_values: Any, columns: Sequence[str], others: Collection[str] = ()) -> Declared:
    """The option `missing_values` by column. A list applies to `columns`; a dict may also name `others`."""
    if missing_values is None:
        return {}
    plain = plain_codes(missing_values)
    by_column = plain if isinstance(plain, dict) else dict.fromkeys(columns, plain)
    for name in by_column:
        if name not in columns and name not in others:
            raise IVRulesError(
                f"missing_values names {name!r}, which is not one of the columns in use."
                f"{nearest_name(str(name), [*columns, *others]) or ' Leave it out.'}"
            )
    return {name: tuple(map(spelling, codes)) for name, codes in by_column.items()}


def suspects(values: np.ndarray, counts: np.ndarray, *, lone: bool) -> list[float]:
    """Those of the sorted, distinct `values` that are usual codes and stand apart from the rest.

    A code that one person has counts only among two other values, or if `lone`.
    """
    found: list[float] = []
    for side in (-1, 1, -1):
        kept = ~np.isin(values, found)
        found += _beyond(values[kept][::side], counts[kept][::side], side, lone)
    kept = ~np.isin(values, found)
    return sorted(found + _negative(values[kept], counts[kept]))


def _beyond(values: np.ndarray, counts: np.ndarray, side: int, lone: bool) -> list[float]:
    """The codes at the end of `values`, which run towards that `side`."""
    start = max(2, len(values) - 12)
    usual = np.isin(values[start:], CODES) & (side * values[start:] > 0)
    for offset in np.flatnonzero(usual):
        at = start + offset
        if counts[at:][~usual[offset:]].sum() > STRAYS:
            continue
        gap, spread = abs(values[at] - values[at - 1]), abs(values[at - 1] - values[0])
        step = np.abs(np.diff(values[max(0, at - 6) : at])).max()
        people = counts[at:][np.abs(values[at:] - values[at]) <= 4].sum()  # 97, 98 and 99 go together
        far = gap > FAR * spread and gap >= 3 and (people > 1 or lone or (at == 2 and abs(values[at]) < 100))
        off_scale = values[at] == 9 and step == 1 and gap == 2 and people >= 2 * SPIKE  # 1 to 7, then 9
        if far or off_scale or (gap >= 3 * step and is_spike(values[at], people, gap, spread)):
            return values[at:][usual[offset:]].tolist()
    return []


def is_spike(code: float, people: int, gap: float, spread: float) -> bool:
    """Whether so many people on a code, at this `gap` from values of this `spread`, are no mere tail."""
    return (people >= SPIKE and gap >= NEAR * spread) or (people > 1 and gap > spread and abs(code) > 9)


def _negative(values: np.ndarray, counts: np.ndarray) -> list[float]:
    """Codes that need not be far: the only values below zero, or a spike at -99 among other debts."""
    below = int(np.searchsorted(values, 0))
    usual, rest = np.isin(values[:below], CODES), values[below:]
    if len(values) == 2 and values[0] in NEGATIVE_NINES:
        return values[:1].tolist()
    if below and usual.all() and len(rest) > 1:
        continues = rest[0] == 0 and rest[1] == 1 and values[below - 1] >= -2  # as a difference does
        mirrored = values[0] == -rest[-1]
        repeated = counts[:below].sum() >= (2 if values[0] <= -9 else SPIKE)
        if repeated and not mirrored:
            return [value for value in values[:below].tolist() if not continues or value <= -77]
    return [
        float(values[at])
        for at in np.flatnonzero(np.isin(values, NEGATIVE_NINES)).tolist()
        if counts[at] >= 2 * SPIKE * np.delete(counts[max(0, at - 3) : at + 4], min(at, 3)).max(initial=1)
        and len(values) > 20
    ]


def wild(values: np.ndarray, counts: np.ndarray) -> list[float]:
    """Those of the sorted, distinct `values` that very few have, at many times the range of the others."""
    found: list[float] = []
    ranks = np.cumsum(counts)
    if not len(values) or ranks[-1] < 10 * SPIKE:
        return found
    low, high = np.searchsorted(ranks, [SPIKE, ranks[-1] - SPIKE + 1])
    for side, edge, other in ((1, high, low), (-1, low, high)):
        tail = values[edge::side]
        leaps = np.abs(np.diff(tail)) > 5 * np.abs(tail[:-1] - values[other])
        if high > low and leaps.any():
            found += tail[1 + leaps.argmax() :].tolist()
    return found


def shown(number: float) -> str:
    """Without the digits that single precision adds to 99.9."""
    return (
        f"{number:.0f}" if number.is_integer() else f"{number:.7g}" if abs(number) < 1e4 else f"{number:.12g}"
    )


def refuse_suspects(name: str, values: np.ndarray, counts: np.ndarray, *, lone: bool) -> None:
    if codes := suspects(values, counts, lone=lone):
        people = int(counts[np.isin(values, codes)].sum())
        refuse_codes(name, list(map(shown, codes)), people, "apart from its other values")


def refuse_codes(name: str, codes: Sequence[str], people: int, why: str) -> NoReturn:
    listed = ", ".join(codes)
    raise IVRulesError(
        f"Column {name!r} holds {listed} for {people:,} {'person' if people == 1 else 'people'}, {why}. If "
        f"that means missing, say missing_values={{{name!r}: [{listed}]}} (--missing-values "
        f'"{name}={",".join(codes)}"). If its values are all real, say missing_values={{{name!r}: []}} '
        f'(--missing-values "{name}=").'
    )
