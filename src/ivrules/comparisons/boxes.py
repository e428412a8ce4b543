"""The few conditions on covariates that hold the most evidence for something."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

import numpy as np

from ivrules.learners.features import BINS
from ivrules.tables.anonymity import public_cut
from ivrules.tables.regions import Condition

WIDTH = BINS + 1
SEARCH_ROWS = 50_000
MOST_CONDITIONS = 3
PROMISING = 4.0  # standard errors, for a condition that pays only with the next


@dataclass(frozen=True)
class Axis:
    """A covariate, or a weighted sum of some."""

    terms: tuple[tuple[str, float], ...]
    codes: np.ndarray  # bins, of which the last holds missing values; or levels
    values: Callable[[], np.ndarray]
    levels: tuple[str, ...] = ()


@dataclass(frozen=True)
class Side:
    """One condition of a box, with who meets it."""

    condition: Condition
    values: np.ndarray
    holds: np.ndarray


def further_borders(sides: Sequence[Side]) -> int:
    """How many more choices than one cut the search made, each of which could fit noise."""
    conditions = [side.condition for side in sides]
    ends = (max(np.isfinite([each.low, each.high]).sum(), 1) for each in conditions)
    return int(sum(ends) + sum(min(len(each.terms) - 1, 2) for each in conditions)) - 1


def best_box(axes: Sequence[Axis], evidence: np.ndarray) -> list[Side]:
    """`evidence` is a log likelihood ratio. Each condition must earn the log of the number on offer."""
    if not axes:
        return []
    search = _Search(axes, slice(None, None, 1 + len(evidence) // SEARCH_ROWS), evidence)
    bins, price = search.run(), search.price
    inside = {j: chosen[axes[j].codes] for j, chosen in bins.items()}
    sides = []
    for j, chosen in bins.items():
        others = np.all(
            [np.ones(len(evidence), bool), *(rows for k, rows in inside.items() if k != j)], axis=0
        )
        if (side := _exact(axes[j], chosen, others, evidence, price)) is None:
            return []
        sides.append(side)
        inside[j] = side.holds
    return [side for side in sides if not side.holds.all()]


Box = dict[int, np.ndarray]  # by axis, which of its bins are inside


class _Search:
    """Adds conditions greedily, then chooses each again given the others."""

    def __init__(self, axes: Sequence[Axis], rows: slice, evidence: np.ndarray) -> None:
        self.codes, self.evidence = np.array([axis.codes[rows] for axis in axes]), evidence[rows]
        self.price = float(np.log(WIDTH * len(axes)))
        self.text = np.array([bool(axis.levels) for axis in axes])
        self.toll = np.log([max(len(axis.levels), 1) for axis in axes])[:, None]  # for each level
        self.extra = np.array([len(axis.terms) - 1.0 for axis in axes])

    def run(self) -> Box:
        """From the best single condition, and from several of which none pays alone."""
        leaning: Box = {}
        while (
            len(leaning) < MOST_CONDITIONS and self._total(leaning) <= 0 and (box := self._leaning(leaning))
        ):
            for _ in range(len(box) - 1):
                box = self._leaning(_without_first(box)) or box
            leaning = box
        boxes = [self._refined(start) for start in (self._tightened({}), leaning) if start]
        return max([{}, *boxes], key=lambda box: self._total(box) - self.price * len(box))

    def _refined(self, box: Box) -> Box:
        for _ in range(2 * len(box) - 1):
            box = self._tightened(_without_first(box))
        return self._tightened(box) if 0 < len(box) < MOST_CONDITIONS else box

    def _rows(self, box: Box) -> np.ndarray | slice:
        inside = [bins[self.codes[j]] for j, bins in box.items()]
        return np.flatnonzero(np.all(inside, axis=0)) if box else slice(None)

    def _total(self, box: Box) -> float:
        return float(self.evidence[self._rows(box)].sum()) if box else 0.0

    def _sums(self, rows: np.ndarray | slice, values: np.ndarray | None) -> np.ndarray:
        return np.array([np.bincount(codes, values, WIDTH) for codes in self.codes[:, rows]])

    def _tightened(self, box: Box) -> Box:
        """With the condition that adds the most evidence, if that earns its price."""
        rows = self._rows(box)
        sums = self._sums(rows, self.evidence[rows]) - self.toll
        runs = _rises(np.column_stack([np.zeros(len(sums)), sums.cumsum(axis=1)])).max(axis=1)
        gains = np.where(self.text, np.maximum(sums, 0).sum(axis=1), runs) - self.extra
        gains[list(box)] = -np.inf
        if gains[j := int(gains.argmax())] <= max(self._total(box), 0) + self.price:
            return box
        first, last = _best_run(sums[j])
        return box | {j: sums[j] > 0 if self.text[j] else np.isin(np.arange(WIDTH), range(first, last))}

    def _leaning(self, box: Box) -> Box | None:
        """With the one side of a cut that most surely has more evidence than the other."""
        rows = self._rows(box)
        centred = self.evidence[rows] - self.evidence[rows].mean()
        sums, counts = self._sums(rows, centred), self._sums(rows, None)
        order = np.where(self.text[:, None], np.argsort(sums / (counts + 1), axis=1), np.arange(WIDTH))
        left, size = (np.take_along_axis(table, order, 1).cumsum(axis=1) for table in (sums, counts))
        scores = left / np.sqrt(size * (1 - size / len(centred)) * centred.var() + 1e-6)
        scores[[*box, *np.flatnonzero(self.extra)]] = 0
        j, last = np.unravel_index(np.abs(scores).argmax(), scores.shape)
        side = np.isin(np.arange(WIDTH), order[j, : last + 1]) == (scores[j, last] > 0)
        return box | {int(j): side} if abs(scores[j, last]) > PROMISING else None


def _without_first(box: Box) -> Box:
    return dict(list(box.items())[1:])


def _rises(running: np.ndarray) -> np.ndarray:
    return running - np.minimum.accumulate(running, axis=-1)


def _best_run(values: np.ndarray) -> tuple[int, int]:
    """The start and stop of the consecutive values with the greatest sum."""
    running = np.r_[0, values.cumsum()]
    stop = int(_rises(running).argmax())
    return int(running[: stop + 1].argmin()), stop


def _exact(
    axis: Axis, bins: np.ndarray, others: np.ndarray, evidence: np.ndarray, price: float
) -> Side | None:
    """A condition on bins, as one on the values themselves. An end is closed only if that earns its price."""
    values = axis.values()
    if axis.levels:
        levels = tuple(level for level, chosen in zip(axis.levels, bins, strict=False) if chosen)
        return Side(Condition(axis.terms, levels=levels), values, bins[axis.codes]) if levels else None
    gaps = np.isnan(values)
    condition = Condition(axis.terms, np.inf, -np.inf, missing=bool(evidence[others & gaps].sum() > 0))
    distinct, position = np.unique(values[others & ~gaps], return_inverse=True)
    sums = np.bincount(position, evidence[others & ~gaps])
    first, last = _best_run(sums)
    if sums[first:last].sum() > price * condition.missing:
        ordered, ends = np.sort(values[~gaps]), [-np.inf, np.inf]
        for end, (at, beyond) in enumerate(((first, sums[:first]), (last, sums[last:]))):
            if beyond.sum() < -price:
                cut = public_cut(ordered, int(np.searchsorted(ordered, distinct[at - 1 : at + 1].mean())))
                ends[end] = ends[end] if cut is None else cut
        condition = replace(condition, low=ends[0], high=ends[1])
    return Side(condition, values, condition.covers(values))
