"""How one column of new people differs from the study's, added up over batches."""

from collections import Counter

import numpy as np
import polars as pl

from ivrules.errors import IVRulesError
from ivrules.tables.covariates import Covariate
from ivrules.tables.matching import MISSING, OTHER
from ivrules.tables.missing_codes import CODES, FAR, NEGATIVE_NINES, SPIKE, is_spike, refuse_codes, shown
from ivrules.tables.spelling import are_yes_and_no, spelling

LEAST_REFUSED = 5  # fewer unfamiliar people say nothing of how a file is coded
MOST_CODES = 100


class Strangeness:
    def __init__(self, covariate: Covariate, real: bool) -> None:
        """`real` says that none of these people's numbers is a code. The study spoke only for its own."""
        self.covariate, self._real = covariate, real
        self.lone_codes: list[str] = []
        self._people = self._gaps = self._strange = 0
        self._example: object = None
        self._codes: Counter[float] = Counter()  # people on each usual code outside the study's range
        self._company = np.zeros(len(CODES), int)  # other people who lie about as far out as each code
        wide = covariate.high - covariate.low > 1000 and not (real or covariate.real)  # so no value is common
        self._inside = {code: 0 for code in NEGATIVE_NINES if wide and covariate.low <= code}
        self._study_codes = _whole_codes(covariate)
        self._seen: set[str] = set()

    def add(self, column: pl.Series, rows: np.ndarray) -> pl.Series:
        """Count a batch, and return it with gaps for any values that can only be codes for missing."""
        cells = column.alias("")
        strange = self.covariate.unfamiliar(cells)
        self._people += len(cells)
        if self._study_codes and len(self._seen) <= MOST_CODES:
            self._seen |= set(map(spelling, cells.drop_nulls().unique().head(MOST_CODES + 1)))
        for code in self._inside:
            self._inside[code] += int((cells == code).sum())
        if not strange.any():
            return column
        self._strange += int(np.count_nonzero(strange))
        if cells.has_nulls():
            gaps = strange & cells.is_null().to_numpy()
            self._gaps += int(np.count_nonzero(gaps))
            strange = strange & ~gaps
        if self._example is None and strange.any():
            self._example = cells[int(strange.argmax())]
        if self.covariate.levels or self._real:
            return column
        values = cells.to_numpy()
        if not (sure := list(filter(self._is_sure, self._count_codes(np.sort(values[strange]))))):
            return column
        for code in sure:
            self.lone_codes.append(
                f"'{column.name}' is {shown(code)} in data row {rows[(values == code).argmax()]:,}, which is "
                "taken to mean missing. If it is real, give an empty missing_values (--missing-values)."
            )
        return pl.Series(column.name, np.where(np.isin(values, sure), np.nan, values), nan_to_null=True)

    def _count_codes(self, outside: np.ndarray) -> list[float]:
        coded = CODES[np.searchsorted(CODES, outside).clip(None, len(CODES) - 1)] == outside
        codes, counts = np.unique(outside[coded], return_counts=True)
        self._codes.update(dict(zip(codes.tolist(), counts.tolist(), strict=True)))
        low, high, others = self.covariate.low, self.covariate.high, outside[~coded]
        above = len(others) - np.searchsorted(others, (high + CODES) / 2)
        self._company += np.where(high < CODES, above, np.searchsorted(others, (low + CODES) / 2))
        return codes.tolist()

    def _gap(self, code: float) -> float:
        return max(code - self.covariate.high, self.covariate.low - code)

    def _is_sure(self, code: float) -> bool:
        """Whether even one person with this value is no measurement. A lone 99 can be."""
        covariate = self.covariate
        if code <= -7 and covariate.low >= 0:
            return True
        far = self._gap(code) > max(FAR * (covariate.high - covariate.low), 3)
        return far and (code < 0 or code > 100 or covariate.is_indicator)

    def refuse_codes(self) -> None:
        for code, count in self._inside.items():
            if count >= max(2 * SPIKE, 0.01 * self._people):
                refuse_codes(self.covariate.name, [shown(code)], count, "far more than chance would give")
        spread = self.covariate.high - self.covariate.low
        found = []
        for code, count in sorted(self._codes.items()):
            gap = self._gap(code)
            if (code < 0) != (code < self.covariate.low):
                continue
            apart = (gap >= 3 or (gap == 2 and code == 9)) and is_spike(code, count, gap, spread)
            negative = code < 0 <= self.covariate.low and count >= SPIKE
            nearer = self._codes[code - np.sign(code)] if abs(code) < 10 and gap > 1 else 0  # a count's tail
            stands_out = count > self._company[np.searchsorted(CODES, code)] + nearer
            if (count > 1 and self._is_sure(code)) or ((apart or negative) and stands_out):
                found.append(code)
        if found:
            people = sum(self._codes[code] for code in found)
            refuse_codes(self.covariate.name, list(map(shown, found)), people, "outside the study's range")

    def refuse_recoded(self) -> None:
        """Codes from 1 where the study's ran from 0, or the reverse, are mostly familiar and all wrong."""
        ours = self._study_codes
        theirs = [code + 1 - 2 * ours[0] for code in ours]
        if ours and self._seen == set(map(str, theirs)) and self._people >= LEAST_REFUSED:
            raise IVRulesError(
                f"Column '{self.covariate.name}' is coded from {theirs[0]} to {theirs[-1]}, but in the study "
                f"from {ours[0]} to {ours[-1]}. {self._advice}"
            )

    def refuse_mostly_unfamiliar(self) -> None:
        covariate = self.covariate
        if self._strange < LEAST_REFUSED or 2 * self._strange <= self._people:
            return
        if covariate.levels:
            had = ", ".join(map(repr, covariate.levels[1:6])) + (", ..." if len(covariate.levels) > 6 else "")
        else:
            had = f"{covariate.low:g} to {covariate.high:g}"
        example = "a missing value" if 2 * self._gaps > self._strange else repr(self._example)
        raise IVRulesError(
            f"Column '{covariate.name}' is unfamiliar for {self._strange:,} of {self._people:,} people: it "
            f"holds {example}, where the study had {had}. {self._advice}"
        )

    @property
    def _advice(self) -> str:
        name = self.covariate.name
        return (
            "Code it as the study did. If these people really are of new kinds, about which the study says "
            f'little, give allow_unfamiliar=[{name!r}] (--allow-unfamiliar "{name}").'
        )

    def warnings(self) -> list[str]:
        """How many people have values that the study never saw. A few beyond its range are to be expected."""
        name, found = self.covariate.name, list(self.lone_codes)
        if self.covariate.levels:
            pooled = (
                f"{self._strange:,} people have a level of '{name}' that was rare or absent in the study, "
                "and are scored as its pooled level."
            )
            return [pooled] if self._strange else []
        if self._gaps:
            found.append(
                f"{self._gaps:,} people lack '{name}', which no one in the study did, and are scored at its "
                f"median, {self.covariate.fill:g}."
            )
        if (outside := self._strange - self._gaps - len(self.lone_codes)) > 0.01 * self._people:
            found.append(
                f"{outside:,} people have '{name}' outside the study's range, and are scored as at its edge."
            )
        return found


def _whole_codes(covariate: Covariate) -> list[int]:
    """The study's codes, if they count up from 0 or from 1."""
    if not covariate.levels:
        return {(0.0, 1.0): [0, 1], (1.0, 2.0): [1, 2]}.get((covariate.low, covariate.high), [])
    levels = [level for level in covariate.levels if level not in (OTHER, MISSING)]
    if not covariate.codes and are_yes_and_no(levels):
        return [0, 1]
    codes = {code for _, code in covariate.codes} or set(map(spelling, levels))
    runs = (list(range(first, first + len(codes))) for first in (0, 1))
    return next((run for run in runs if len(run) > 1 and set(map(str, run)) == codes), [])
