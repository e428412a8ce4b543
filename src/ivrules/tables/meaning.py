"""What a column's cells mean: their type, less the codes for missing values, under their value labels.

Every column passes through here, whatever its format or role, for a study and for new people alike.
"""

from collections.abc import Callable
from dataclasses import dataclass, field, replace

import numpy as np
import polars as pl

from ivrules.tables import notation
from ivrules.tables.cells import ColumnReader, Labels, from_objects, tidy
from ivrules.tables.covariates import Covariate
from ivrules.tables.matching import Matcher
from ivrules.tables.missing_codes import refuse_codes
from ivrules.tables.spelling import ANSWERS, are_yes_and_no, means_no_answer, spelling, truth


@dataclass
class Meaning:
    """Settles the successive batches of one column."""

    reader: ColumnReader
    labels: Labels = field(default_factory=dict)
    missing: tuple[str, ...] = ()  # spellings of codes, or of their labels
    real: bool = False  # whether the user has said that no other value means missing
    labelled: bool = False  # whether value labels may take the place of codes
    known: Covariate | None = None  # what the study made of the column
    blanked: int = 0  # how many cells have held one of `missing`

    def __post_init__(self) -> None:
        self.missing = tuple(sorted({*self.missing, *self._other_names()}))

    def _other_names(self) -> list[str]:
        """The code of each label that is named as missing, and the label of each such code."""
        pairs = [(code, spelling(label)) for code, label in self.labels.items()]
        return [code for code, label in pairs if label in self.missing] + [
            label for code, label in pairs if code in self.missing and means_no_answer(label)
        ]

    def read(self, raw: pl.Series, rows: np.ndarray) -> pl.Series:
        raw = from_objects(raw.to_list(), self.reader.decimal) if raw.dtype == pl.Object else raw.alias("")
        if raw.dtype in (pl.String, pl.Categorical, pl.Enum):
            raw = self._without_words(raw)
            if self.known is not None and self.known.is_indicator:
                raw = _answers_as_digits(raw)
        column = self._without_codes(self.reader.read(raw, rows))
        if self.labels and (column.dtype == pl.String or column.dtype.is_numeric()):
            column = self._under_labels(column)
        return column.alias(self.reader.name)

    def recorded_in(self, covariate: Covariate) -> Covariate:
        """The covariate, with what a rule needs to read new people's codes as the study's were read."""
        codes = sorted((label, code) for code, label in self.labels.items() if label in covariate.levels)
        unused = [] if self.real or covariate.levels else self._no_answers()
        missing = tuple(sorted({*self.missing, *unused}))
        return replace(covariate, codes=tuple(codes), missing=missing, real=self.real)

    def _no_answers(self) -> list[str]:
        return [code for code, label in self.labels.items() if means_no_answer(label)]

    def _without_words(self, raw: pl.Series) -> pl.Series:
        """These go before the column is typed, so that "Refused" does not make text of numbers."""
        words = [code for code in self.missing if _number(code) is None]
        return self._blank(raw, _where(tidy(raw), lambda cell: spelling(cell) in words)) if words else raw

    def _without_codes(self, column: pl.Series) -> pl.Series:
        if self.missing and column.dtype == pl.String:
            return self._blank(column, _where(column, lambda cell: spelling(cell) in self.missing))
        numbers = [number for number in map(_number, self.missing) if number is not None]
        if numbers and column.dtype.is_numeric():
            single = pl.Series(numbers).cast(pl.Float32).to_list()  # 99.9, as Stata stores it
            return self._blank(column, column.is_in(numbers + single).fill_null(False))
        return column

    def _blank(self, column: pl.Series, coded: pl.Series) -> pl.Series:
        self.blanked += int(coded.sum())
        return column.to_frame().select(pl.when(~coded).then(pl.first())).to_series()

    def _under_labels(self, column: pl.Series) -> pl.Series:
        if self.labelled and (column.dtype == pl.String or self._names_categories(column)):
            codes = tidy(column)
            seen = codes.drop_nulls().unique()
            names = self._trusted([spelling(code) for code in seen])
            texts = [names.get(spelling(code), code) for code in seen]
            known = [None if text.lower() in notation.MISSING else text for text in texts]
            return codes.replace_strict(seen, known, default=None, return_dtype=pl.String)
        if self.known is not None:
            self.refuse_no_answers(column)
            if self.known.is_indicator and (answers := self._answers()):
                return column.replace(answers)
        return column

    def _names_categories(self, column: pl.Series) -> bool:
        """Whether most codes have a label. A quantity has labels only for its ends, or for its gaps."""
        if column.n_unique() > 2 * len(self.labels) + 1:
            return False
        names = [self.labels.get(spelling(code)) for code in column.drop_nulls().unique()]
        answers = [name for name in names if name is None or not means_no_answer(name)]
        return 2 * answers.count(None) < len(answers) or None not in names

    def _trusted(self, codes: list[str]) -> Labels:
        """The labels by which to match these new people's codes to the study's levels."""
        if self.known is None:
            return self.labels
        by_name, by_code = Matcher(self.known.levels), self.known.matcher()
        if not self.known.codes and not any(map(by_name.position, self.labels.values())):
            return {}  # the study had only the codes
        if any(by_code.position(code) != by_name.position(name) > 0 for code, name in self.labels.items()):
            return {code: self.labels.get(code, f"code {code}") for code in codes}  # numbered another way
        return self.labels

    def _answers(self) -> dict[float, float]:
        """The 1 or 0 that each code stands for, if the labels are yes and no and the codes others."""
        named = {code: label for code, label in self.labels.items() if not means_no_answer(label)}
        if not are_yes_and_no(named.values()) or None in map(_number, named) or set(named) == {"0", "1"}:
            return {}
        return {float(code): float(truth(label) == 1) for code, label in named.items()}

    def refuse_no_answers(self, column: pl.Series) -> None:
        """Refuse to take as a measurement a code with a label such as "Refused"."""
        suspect = self._no_answers()
        if self.real or not suspect or not column.dtype.is_numeric():
            return
        codes = tidy(column)
        held = codes.filter(codes.is_in(suspect))
        if found := sorted(held.unique(), key=float):
            labels = " and ".join(repr(self.labels[code]) for code in found)
            refuse_codes(self.reader.name, found, len(held), f"labelled {labels}")


def _answers_as_digits(raw: pl.Series) -> pl.Series:
    cells = raw.cast(pl.String)
    if not cells.str.contains(r"^\s*\p{L}").any():
        return raw
    digits = {word: str(answer) for word, answer in ANSWERS.items()}
    return tidy(cells).str.to_lowercase().replace_strict(digits, default=cells, return_dtype=pl.String)


def _where(cells: pl.Series, holds: Callable[[str], bool]) -> pl.Series:
    chosen = pl.Series(list(filter(holds, cells.drop_nulls().unique())), dtype=pl.String)
    return cells.is_in(chosen.implode()).fill_null(False)


def _number(code: str) -> float | None:
    try:
        return float(code)
    except ValueError:
        return None
