"""When two spellings are one value, and what the wording of a label says."""

import re
import unicodedata
from collections.abc import Collection

# True and false as spreadsheets write them in several languages.
BOOLEANS = {
    **dict.fromkeys(("true", "wahr", "vrai", "verdadero", "verdadeiro", "vero", "waar"), 1),
    **dict.fromkeys(("false", "falsch", "faux", "falso", "onwaar"), 0),
}
ANSWERS = {
    **BOOLEANS,
    **dict.fromkeys(("yes", "y", "ja", "oui", "sí", "si", "sì", "sim"), 1),
    **dict.fromkeys(("no", "n", "nein", "nee", "non", "não"), 0),
}
ODD_SPACES = {"\u00a0": " ", "\u2007": " ", "\u2009": " ", "\u202f": " ", "\u200b": "", "\ufeff": ""}

_ODD_SPACES = str.maketrans(ODD_SPACES)
_NUMBER = re.compile(r"\+?(-?)0*([0-9]+)(?:[.,]([0-9]*?)0*)?")
_NUMBERING = re.compile(r"^[\[(]?-?[0-9]+(?:[\]).:]| ?[=-])? *(?=[^\W\d])")  # as in "1. Yes"
_NO_ANSWER = re.compile(
    r"refus(ed|al)( to (answer|say))?|(declined|prefers? not|rather not)( to)? (answer|say|state)|declined"
    r"|(do|does|did)( not|n['’]?t) (know|answer|apply|remember)|can(['’]?t|not) (say|choose)|dk|rf|na|n\.a\."
    r"|no (answer|response|data|information)|non-? ?response|(system |user )?missing( data| value)?|unknown"
    r"|not (applicable|answered|asked|ascertained|available|stated|reported|recorded|known|in universe)"
    r"|inap(plicable)?|niu|iap|(valid |legitimate )?skip(ped)?|lost to follow-? ?up"
    r"|keine angabe|wei(ss|ß) nicht|verweigert|ne sait pas|refus|no sabe|no contesta|ns|nc"
)
_NEGATION = re.compile(r"(did not|does not|not|non|no|never)\b[- ]*")
_CONTROL = re.compile(r"(control|comparison|placebo|untreated|untrained|usual care|wait-? ?list)")


def tidy_text(text: str) -> str:
    return unicodedata.normalize("NFC", text.translate(_ODD_SPACES)).strip()


def spelling(value: object) -> str:
    """One spelling for 2, 2.0, "02" and "2,0", and one for "Trained" and " trained"."""
    text = tidy_text(str(value)).casefold()
    if number := _NUMBER.fullmatch(text.replace("−", "-")):
        sign, whole, fraction = number.groups()
        return f"{sign}{whole}.{fraction}" if fraction else f"{sign * (whole != '0')}{whole}"
    return text


def truth(value: object) -> int | None:
    """1 or 0 for a way of writing yes or no, such as True, "N", 1 or "2. No, never"."""
    text = _words(value)
    return ANSWERS.get(re.split("[,;:(]", text)[0].strip(), {"1": 1, "t": 1, "0": 0, "f": 0}.get(text))


def are_yes_and_no(values: Collection[object]) -> bool:
    return {truth(value) for value in values} == {0, 1}


def means_no_answer(label: str) -> bool:
    """Whether a value label is one such as "Refused" or "Don't know / no answer"."""
    parts = [part.strip() for part in re.split(r"[/,;()]| or | - ", _words(label).replace("n/a", "na"))]
    return bool(_NO_ANSWER.fullmatch(parts[0]))


def means_without(label: str) -> bool:
    """Whether a label is one such as "Control" or "Not enrolled"."""
    return bool(_NEGATION.match(_words(label)) or _CONTROL.match(_words(label)))


def denies(label: str, other: str) -> bool:
    """Whether `label` is to `other` as "Not employed" or "Unemployed" is to "Employed"."""
    words, negation = _words(label), _NEGATION.match(_words(label))
    return words == f"un{_words(other)}" or bool(negation and words[negation.end() :] == _words(other))


def _words(value: object) -> str:
    return _NUMBERING.sub("", spelling(value)) if re.search(r"[\W_]", str(value)) else spelling(value)
