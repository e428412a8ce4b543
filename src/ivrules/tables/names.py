"""Finding the columns that the user named among those of a table."""

import difflib
from collections.abc import Iterable, Sequence

from ivrules.errors import IVRulesError
from ivrules.tables.spelling import tidy_text

NAMES_SHOWN = 12


def tidy_name(name: object) -> str:
    """A header's cell as text. A workbook gives 2019 as a float."""
    return tidy_text(str(int(name) if isinstance(name, float) and name.is_integer() else name))


def nearest_name(name: str, names: Iterable[str]) -> str:
    """Return " Did you mean 'x'?" for the closest of `names`, or "" if none is close."""
    by_folded = {other.casefold(): other for other in names}
    close = difflib.get_close_matches(name.casefold(), by_folded, n=1)
    return f" Did you mean {by_folded[close[0]]!r}?" if close else ""


def locate(columns: Sequence[str], header: Iterable[object], where: str) -> list[int]:
    """Return the position of each of `columns` in `header`, refusing absent and repeated names."""
    names = [tidy_name(cell) for cell in header]
    positions = []
    for column in map(tidy_name, columns):
        if column not in names:
            present = [name for name in names if name]
            shown = ", ".join(repr(name[:40]) for name in present[:NAMES_SHOWN])
            more = f" and {len(present) - NAMES_SHOWN} more" if len(present) > NAMES_SHOWN else ""
            advice = nearest_name(column, present) or f" Its columns are: {shown or 'none'}{more}."
            raise IVRulesError(f"There is no column {column!r} in {where}.{advice}")
        if names.count(column) > 1:
            raise IVRulesError(
                f"There are {names.count(column)} columns named {column!r} in {where}. Rename all but one."
            )
        positions.append(names.index(column))
    return positions
