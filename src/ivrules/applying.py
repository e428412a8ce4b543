"""Decisions for a file of any length. It is read once, and only a few numbers a person are kept in memory."""

import io
import os
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from tempfile import TemporaryFile
from typing import IO, Unpack

import numpy as np
import polars as pl

from ivrules.errors import IVRulesError
from ivrules.options import check_count
from ivrules.policy.assignment import draw, fill_slots
from ivrules.policy.newcomers import Newcomers, Options
from ivrules.rule import Rule
from ivrules.tables.output import atomic_path, spreadsheet_safe
from ivrules.tables.read import ID, ROW, read_batches

FilePath = str | os.PathLike[str]
Progress = Callable[[str, float | None], None]


@dataclass(frozen=True)
class Tally:
    people: int
    chosen: int
    unfamiliar: int
    unfamiliar_by_covariate: dict[str, int]
    warnings: list[str]


class Spool:
    """Frames set aside in a file that has no name, and so can't be left behind."""

    def __init__(self, file: IO[bytes]) -> None:
        self._file = file
        self._sizes: list[int] = []

    def add(self, frame: pl.DataFrame) -> None:
        frame.write_ipc(buffer := io.BytesIO())
        self._sizes.append(self._file.write(buffer.getbuffer()))

    def __iter__(self) -> Iterator[pl.DataFrame]:
        self._file.seek(0)
        return (pl.read_ipc(self._file.read(size)) for size in self._sizes)


def apply_rule(
    rule: Rule,
    source: FilePath,
    out: FilePath,
    *,
    id_column: str | None = None,
    slots: int | None = None,
    seed: int = 0,
    progress: Progress = lambda *_: None,
    **options: Unpack[Options],
) -> Tally:
    """Write id, priority, probability, decision and unfamiliar as CSV, deciding as `rule.assign` does."""
    check_count("seed", seed, 0)
    if slots is not None:
        check_count("slots", slots, 0)
    refuse_overwriting(out, source, "the file of people")
    newcomers = Newcomers(rule.policy, **options)
    with atomic_path(out) as temporary, temporary.open("wb") as file, TemporaryFile() as scratch:
        scored = Spool(scratch)
        for people in read_batches(source, **newcomers.reading, id_column=id_column):
            scored.add(_score(newcomers, people))
            progress(f"Scored {newcomers.people:,} people", None)
        newcomers.check(listing=True)
        if id_column is not None:
            _refuse_repeats(scored, id_column, newcomers.people)
        probability = _gathered(scored, "probability" if slots is None else "benefit", newcomers.people)
        if slots is not None:
            probability = fill_slots(probability, probability > 0, slots)
        decision = draw(probability, seed)

        # Where people's costs differ, so do the orders of priority and of benefit.
        explained = ["benefit"] if slots is not None and rule.policy.costs_vary else []
        start = unfamiliar = 0
        for batch in scored:
            rows = slice(start, start + batch.height)
            batch.with_columns(
                id=spreadsheet_safe(batch["id"]),
                probability=probability[rows],
                decision=decision[rows],
                benefit=batch["benefit"] * rule.policy.unit,
            ).select("id", "priority", "probability", "decision", "unfamiliar", *explained).write_csv(
                file, include_header=not start
            )
            start, unfamiliar = rows.stop, unfamiliar + int(batch["unfamiliar"].sum())
            progress("Writing", start / newcomers.people)
    counts = dict((+newcomers.unfamiliar).most_common())
    return Tally(newcomers.people, int(decision.sum()), unfamiliar, counts, newcomers.lone_codes())


def refuse_overwriting(out: FilePath, source: FilePath, what: str) -> None:
    with suppress(OSError):
        if os.path.samefile(os.path.expanduser(out), os.path.expanduser(source)):
            raise IVRulesError(f"The decisions would overwrite {what}, {source}. Give another name.")


def _score(newcomers: Newcomers, people: pl.DataFrame) -> pl.DataFrame:
    policy, menu = newcomers.policy, newcomers.menu(people)
    return pl.DataFrame(
        {
            "id": people[ID if ID in people.columns else ROW],
            "benefit": policy.claim_to_a_slot(menu),
            "priority": policy.priority(menu) + 0.0,
            "probability": policy.chance(menu),
            "unfamiliar": newcomers.flags(people).astype(np.int8),
        }
    )


def _gathered(scored: Spool, name: str, people: int) -> np.ndarray:
    whole, start = np.empty(people), 0
    for batch in scored:
        whole[start : start + batch.height] = batch[name].to_numpy()
        start += batch.height
    return whole


def _refuse_repeats(scored: Spool, id_column: str, people: int) -> None:
    """Compare hashes, which take little room, and then the ids themselves where two hashes agree."""
    hashes, count = np.empty(people, np.uint64), 0
    for batch in scored:
        ids = batch["id"].drop_nulls()
        hashes[count : count + len(ids)] = ids.hash().to_numpy()
        count += len(ids)
    hashes = hashes[:count]
    hashes.sort()
    shared = pl.Series(hashes[1:][hashes[1:] == hashes[:-1]])
    if shared.is_empty():
        return
    suspect = pl.col("id").hash().is_in(shared.head(1000).implode())
    ids = pl.concat(batch.filter(suspect)["id"].drop_nulls() for batch in scored)
    for repeated in ids.filter(ids.is_duplicated()).head(1):
        raise IVRulesError(
            f"The id {repeated!r} is in {(ids == repeated).sum():,} rows of '{id_column}', and "
            f"{len(shared):,} rows in all repeat an id, so one person could get two places or two decisions. "
            "Keep one row for each person, or name a column that tells people apart."
        )
