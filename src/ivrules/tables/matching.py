"""Which of the study's levels a label means, where that is sure."""

from collections import Counter
from collections.abc import Iterable, Sequence

from ivrules.tables.spelling import are_yes_and_no, spelling, tidy_text, truth

OTHER, MISSING = "(other)", "(missing)"


class Matcher:
    """Tries the label as it is, in any case, as a number, as a level's code, and as yes or no."""

    def __init__(self, levels: Sequence[str], codes: Iterable[Sequence[str]] = ()) -> None:
        self._exact = {level: position for position, level in enumerate(levels)}
        named = {level: at for level, at in self._exact.items() if level not in (OTHER, MISSING)}
        self._any_case = {tidy_text(level).casefold(): at for level, at in reversed(self._exact.items())}
        self._spelled = _unambiguous([(spelling(level), at) for level, at in named.items()])
        coded = {code: named[level] for level, code in codes if level in named}
        if all(self._spelled.get(code, at) == at for code, at in coded.items()):  # no code is another's label
            self._spelled.update(coded.items())

        answers = [level for level in named if truth(level) is not None]
        in_digits = any(map(_is_digit, answers))
        plain = len(answers) == len(named)  # only then are 1 and 0 surely yes and no
        self._answers = {}
        if are_yes_and_no(answers) and (plain or not in_digits):
            self._answers = _unambiguous([(truth(level), named[level]) for level in answers])
        self._digits_answer = plain and all(
            self._answers.get(truth(code)) == at for code, at in coded.items()
        )

    def position(self, label: str) -> int:
        """The level's position, or 0 for none."""
        for known, key in ((self._exact, str), (self._any_case, str.casefold), (self._spelled, spelling)):
            if key(label) in known:
                return known[key(label)]
        if self._answers and (self._digits_answer or not _is_digit(label)):
            return self._answers.get(truth(label), 0)
        return 0


def _is_digit(label: str) -> bool:
    return spelling(label) in ("0", "1")


def _unambiguous(pairs: Sequence[tuple[object, int]]) -> dict[object, int]:
    counts = Counter(key for key, _ in pairs)
    return {key: position for key, position in pairs if counts[key] == 1}
