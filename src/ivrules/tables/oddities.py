"""Values in a study's columns that may not be what they seem: codes for missing values, and wild cells."""

import numpy as np
import polars as pl

from ivrules.tables.meaning import Meaning
from ivrules.tables.missing_codes import refuse_suspects, wild
from ivrules.tables.read import ROW
from ivrules.tables.roles import Roles


def check_columns(table: pl.DataFrame, meanings: dict[str, Meaning], roles: Roles) -> list[str]:
    """Refuse codes that were not named as missing, and return notes, which give no one's value."""
    notes = []
    if not isinstance(roles.missing_values, dict) and (
        blanked := [f"{each.blanked:,} in '{name}'" for name, each in meanings.items() if each.blanked]
    ):
        notes.append(f"missing_values applies to every column, and made cells missing: {', '.join(blanked)}.")
    for name in dict.fromkeys([roles.outcome, *roles.covariates, *filter(None, [roles.weights])]):
        column, meaning = table[name].alias(""), meanings[name]
        if column.dtype.is_numeric():
            notes += _check_numbers(column, meaning, table[ROW], lone=name not in roles.covariates)
        elif meaning.reader.zero_padded:
            notes.append(
                f"'{name}' has leading zeros, so its values are taken as labels. If it is a quantity, remove "
                "them; if not, name it in categories (--categories)."
            )
    return notes


def _check_numbers(column: pl.Series, meaning: Meaning, rows: pl.Series, lone: bool) -> list[str]:
    name, numbers = meaning.reader.name, column.to_numpy()
    values, counts = np.unique(numbers[np.isfinite(numbers)], return_counts=True)
    if meaning.real:
        return []
    meaning.refuse_no_answers(column)
    refuse_suspects(name, values, counts, lone=lone)
    if not (far := wild(values, counts)):
        return []
    found = rows.filter(np.isin(numbers, far))
    where = f"row{'s' * (len(found) > 1)} {', '.join(map(str, found))}"
    return [
        f"'{name}' is far from everyone else's in data {where}. Check for a slip, or for a code that belongs "
        "in missing_values (--missing-values)."
    ]
