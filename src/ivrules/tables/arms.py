"""Two-valued columns: which label means 1."""

import numpy as np
import polars as pl

from ivrules.errors import IVRulesError

WORDS = {"1": 1.0, "true": 1.0, "yes": 1.0, "0": 0.0, "false": 0.0, "no": 0.0}


def _spelling(value: object) -> str:
    """So that 2, 2.0 and "2" agree, as do True and 1, and "Trained" and "trained"."""
    text = str(value).strip().casefold()
    try:
        return f"{WORDS[text] if text in WORDS else float(text):.15g}"
    except ValueError:
        return text


def refuse_missing(column: pl.Series, role: str) -> None:
    if count := column.null_count():
        raise IVRulesError(
            f"The {role} column '{column.name}' is missing for {count:,} of {len(column):,} people, first in "
            f"row {column.is_null().arg_true()[0] + 1:,}. Fill it in, or remove those rows yourself."
        )


def _values(column: pl.Series) -> tuple[pl.Series, list[str]]:
    values = column.drop_nulls().unique().sort().head(50)
    return values, [_spelling(value) for value in values]


def _shown(values: pl.Series) -> str:
    shown = [f"{value:g}" if isinstance(value, float) else repr(value) for value in values.head(6)]
    return ", ".join(shown) + (", ..." if len(values) > 6 else "")


def arm(column: pl.Series, role: str, option: str, label: object) -> np.ndarray:
    """The treatment or the instrument as 0 and 1. `option` is the argument that gave `label`."""
    refuse_missing(column, role)
    values, spellings = _values(column)
    distinct = set(spellings)
    if len(distinct) != 2:
        raise IVRulesError(
            f"The {role} column '{column.name}' must have exactly two values, but holds {_shown(values)}. "
            + ("Recode it to two groups." if len(distinct) > 2 else "Both groups must be in the data.")
        )
    if label is None and distinct != {"0", "1"}:
        raise IVRulesError(
            f"The {role} column '{column.name}' holds {_shown(values)}. Which label means {option}? "
            f"Say so with {option}=... (--{option} on the command line)."
        )
    one = "1" if label is None else _spelling(label)
    if one not in distinct:
        raise IVRulesError(
            f"{option}={label!r} is not in the {role} column '{column.name}', which holds {_shown(values)}. "
            "Give one of those."
        )
    return column.replace_strict(values, [float(spelling == one) for spelling in spellings]).to_numpy()


def outcome_numbers(column: pl.Series) -> pl.Series:
    if column.dtype.is_numeric():
        return column
    values, spellings = _values(column)
    if not set(spellings) <= {"0", "1"}:
        raise IVRulesError(
            f"The outcome column '{column.name}' holds {_shown(values)}. Recode it as numbers, or as yes "
            "and no."
        )
    return column.replace_strict(values, [float(spelling) for spelling in spellings], return_dtype=pl.Float64)
