"""Numbers that describe a column, for a rule file or a report. None gives away a value that few people have.

A value is common if at least `CROWD` people share it, and otherwise rare. Whatever is published is a common
value, or the plainest number in a stretch that several people span. `ordered` is a column's values, sorted
and without NaN.
"""

import math

import numpy as np

CROWD = 5
LEAST_DESCRIBED = 4 * CROWD  # of fewer values, only the common ones are described


def _sharing(ordered: np.ndarray, value: float) -> int:
    return int(ordered.searchsorted(value, "right") - ordered.searchsorted(value))


def is_common(ordered: np.ndarray, value: float) -> bool:
    return _sharing(ordered, value) >= CROWD


def plainest(ordered: np.ndarray, low: float, high: float, near: float) -> float | None:
    """The roundest number from `low` up to, but not, `high` that is not a rare value.

    Among equally round ones, it is the nearest to `near`.
    """
    low, high = float(low), float(high)
    if not 1e-290 < high - low < 1e290:
        return None
    coarsest = math.ceil(math.log10(high - low))
    for power in range(coarsest, coarsest - 4, -1):
        for step in (10, 5):
            first, last = (math.floor(end / 10.0 ** (power - 1) / step) for end in (low, high))
            numbers = (float(f"{step * i}e{power - 1}") for i in range(first, last + 2))
            for number in sorted(numbers, key=lambda number: abs(number - near)):
                if low <= number < high and not 0 < _sharing(ordered, number) < CROWD:
                    return number
    return None


def public_cut(ordered: np.ndarray, below: int) -> float | None:
    """A plain number that about the first `below` values are at most, and the rest exceed.

    It may miss by two people, or by as many as it takes to keep equal values together and to leave `CROWD`
    on each side. It is None if no such number can be published.
    """
    count = len(ordered)
    if not 0 < below < count or count < 2 * CROWD:
        return None
    start, stop = (int(ordered.searchsorted(ordered[below], side)) for side in ("left", "right"))
    below = start if stop == count or 0 < start >= 2 * below - stop else stop  # an end of the tie
    first, last = (
        max(min(below - 3, count - 2 * CROWD), CROWD - 1),
        min(max(below + 2, 2 * CROWD - 1), count - CROWD),
    )
    if not (0 < below < count and first < last):
        return None
    low, high = ordered[first], ordered[last]
    if last - first < CROWD and not (is_common(ordered, low) and is_common(ordered, high)):
        return None
    cut = plainest(ordered, low, high, near=ordered[below - 1] / 2 + ordered[below] / 2)
    return float(low) if cut is None and low < high and is_common(ordered, low) else cut


def public_limits(ordered: np.ndarray, ignored: int = CROWD - 1, stretch: float = 1.5) -> tuple[float, float]:
    """Plain ends for a column, which the `ignored` most extreme values on each side can't move.

    An end is a common value, or continues the tail beyond the last value that counts. It does so by about
    `stretch` times the length that the next three times as many people span, and more if the tail is heavy.
    """
    if len(ordered) < LEAST_DESCRIBED:
        common = [float(value) for value in ordered if is_common(ordered, value)] or [0.0]
        return common[0], common[-1]
    return 0.0 - _end(-ordered[::-1], ignored, stretch), _end(ordered, ignored, stretch) + 0.0


def _end(ordered: np.ndarray, ignored: int, stretch: float) -> float:
    edge = float(ordered[-1 - ignored])
    inner, body = (float(ordered[-min(times * (ignored + 1), len(ordered) // 2)]) for times in (4, 16))
    heaviness = min(max((edge - inner) / (inner - body), 1), 3) if inner > body else 1
    beyond = stretch * heaviness * (edge - inner)
    end = plainest(ordered, edge + beyond, edge + 2 * beyond, near=edge)
    end = edge if end is None else end
    if is_common(ordered, ordered[-1]):
        return float(ordered[-1] if ignored < CROWD else min(end, ordered[-1]))
    return min(end, 0.0) if ordered[-1] <= 0 else end  # a column of one sign keeps it


def public_middle(ordered: np.ndarray) -> float:
    """The median if it is common, and otherwise a plain number near it."""
    if len(ordered) and is_common(ordered, middle := float(ordered[len(ordered) // 2])):
        return middle
    cut = public_cut(ordered, len(ordered) // 2) if len(ordered) >= LEAST_DESCRIBED else None
    return sum(public_limits(ordered)) / 2 if cut is None else cut


def public_range(values: np.ndarray) -> tuple[float, float, float]:
    """A range that holds nearly everyone, but no wild value, and about the median. NaN is missing."""
    ordered = np.sort(values[~np.isnan(values)])
    return *public_limits(ordered), public_middle(ordered)


def rare_values(ordered: np.ndarray) -> np.ndarray:
    starts = np.flatnonzero(np.r_[True, ordered[1:] > ordered[:-1]][: len(ordered)])
    return ordered[starts[np.diff(starts, append=len(ordered)) < CROWD]]


def are_few(rare: np.ndarray, values: np.ndarray) -> bool:
    """Whether some of `values`, but not a crowd, are `rare_values`. A sum would then give those away."""
    found = 0
    for start in range(0, len(values) if len(rare) else 0, 4096):
        some = values[start : start + 4096]
        found += int((rare.take(rare.searchsorted(some), mode="clip") == some).sum())
        if found >= CROWD:
            return False
    return found > 0


def blurred(ordered: np.ndarray, number: float, by: float) -> float:
    """The plainest number within `by` of this one."""
    plain = plainest(ordered, number - by, number + by, near=number)
    return number if plain is None else plain


def blurred_mean(ordered: np.ndarray, values: np.ndarray, weight: np.ndarray) -> float:
    """A weighted mean of some of the column, rounded by as much as any one person could move it."""
    by = (ordered[-1] - ordered[0]) * weight.max() / weight.sum()
    return blurred(ordered, float(np.average(values, weights=weight)), by)
