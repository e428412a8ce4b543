"""Decisions for a file of any length. It is read twice, and only a few numbers a person are kept."""

import os
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import dataclass

import numpy as np
import polars as pl

from ivrules.assignment import draw, fill_slots
from ivrules.errors import IVRulesError
from ivrules.options import check_count
from ivrules.policy import Policy
from ivrules.rule import Rule
from ivrules.tables.output import atomic_path, spreadsheet_safe
from ivrules.tables.read import read_batches

FilePath = str | os.PathLike[str]
Progress = Callable[[str, float | None], None]
NUMBERED_BATCH = 250_000


@dataclass(frozen=True)
class Tally:
    people: int
    chosen: int
    unfamiliar: int
    unfamiliar_by_covariate: dict[str, int]


def apply_rule(
    rule: Rule,
    source: FilePath,
    out: FilePath,
    *,
    id_column: str | None = None,
    slots: int | None = None,
    seed: int = 0,
    progress: Progress = lambda *_: None,
) -> Tally:
    """Write id, priority, probability, decision and unfamiliar as CSV, deciding as `rule.assign` does."""
    check_count("seed", seed, 0)
    if slots is not None:
        check_count("slots", slots, 0)
    refuse_overwriting(out, source, "the file of people")
    with atomic_path(out) as temporary, temporary.open("wb") as file:
        columns, counts = _score(rule.policy, source, id_column, slots, progress)
        decision = draw(columns["probability"], seed)
        columns |= {"decision": decision, "unfamiliar": columns.pop("unfamiliar")}
        start, people = 0, len(decision)
        for ids in _ids(source, id_column, people):
            rows = slice(start, start + len(ids))
            numbers = {name: column[rows] for name, column in columns.items()}
            pl.DataFrame({"id": ids, **numbers}).write_csv(file, include_header=not start)
            start = rows.stop
            progress("Writing", start / people)
    return Tally(people, int(decision.sum()), int(columns["unfamiliar"].sum()), dict((+counts).most_common()))


def refuse_overwriting(out: FilePath, source: FilePath, what: str) -> None:
    with suppress(OSError):
        if os.path.samefile(os.path.expanduser(out), os.path.expanduser(source)):
            raise IVRulesError(f"The decisions would overwrite {what}, {source}. Give another name.")


def _score(
    policy: Policy, source: FilePath, id_column: str | None, slots: int | None, progress: Progress
) -> tuple[dict[str, np.ndarray], Counter[str]]:
    reading = policy.reading()
    if id_column is not None and id_column not in reading["columns"]:  # so that a wrong name is refused early
        reading |= {"columns": [*reading["columns"], id_column], "verbatim": [id_column]}
    priorities, chances, strangers, read = [], [], [], 0
    counts: Counter[str] = Counter()
    for people in read_batches(source, **reading):
        benefit, cost = policy.appraise(people)
        flags = policy.unfamiliar(people)
        priorities.append(policy.priority(benefit, cost) + 0.0)
        chances.append(policy.cut.decide(benefit, cost) if slots is None else benefit > 0)
        strangers.append(np.any([np.zeros(people.height, bool), *flags.values()], axis=0).astype(np.int8))
        counts.update({name: int(flagged.sum()) for name, flagged in flags.items()})
        read += people.height
        progress(f"Scored {read:,} people", None)
    priority, chance = _joined(priorities), _joined(chances)
    probability = chance if slots is None else fill_slots(priority, chance, slots)
    return {"priority": priority, "probability": probability, "unfamiliar": _joined(strangers)}, counts


def _joined(pieces: list[np.ndarray]) -> np.ndarray:
    whole = np.concatenate(pieces)
    pieces.clear()
    return whole


def _ids(source: FilePath, id_column: str | None, people: int) -> Iterator[pl.Series]:
    if id_column is None:
        for start in range(0, people, NUMBERED_BATCH):
            yield pl.int_range(start + 1, min(start + NUMBERED_BATCH, people) + 1, eager=True)
        return
    read = 0
    for batch in read_batches(source, [id_column], verbatim=[id_column]):
        read += batch.height
        if read <= people:
            yield spreadsheet_safe(batch.to_series())
    if read != people:
        raise IVRulesError(
            f"{source} had {people:,} rows when it was scored and {read:,} when its ids were read. Give a "
            "file that nothing else is writing to."
        )
