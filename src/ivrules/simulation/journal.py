"""Finished replicates on disk, one a line, so that a killed run resumes where it stopped."""

import hashlib
import json
import os
from contextlib import suppress
from importlib.metadata import version
from pathlib import Path
from typing import Any

from ivrules.errors import IVRulesError
from ivrules.simulation.replicate import Setup


class Journal:
    """Its file is named after everything that affects the numbers, so other runs can share the folder."""

    def __init__(self, folder: str | os.PathLike[str] | None, setup: Setup) -> None:
        self.entries: dict[tuple[int, int], dict[str, Any]] = {}
        self._path = None if folder is None else Path(folder, f"replicates-{_fingerprint(setup)}.jsonl")
        self._append("")
        for line in self._path.read_bytes().splitlines() if self._path else ():
            with suppress(ValueError):  # a line cut short by a kill; that replicate runs again
                entry = json.loads(line)
                self.entries[entry["n"], entry["number"]] = entry

    def add(self, entry: dict[str, Any]) -> None:
        self.entries[entry["n"], entry["number"]] = entry
        self._append("\n" + json.dumps(entry))

    def _append(self, text: str) -> None:
        if self._path is None:
            return
        try:
            self._path.parent.mkdir(parents=True, exist_ok=True)
            with self._path.open("a", encoding="ascii") as file:
                file.write(text)
        except OSError as error:
            raise IVRulesError(
                f"Could not write {self._path}: {error.strerror}. Give a writable folder."
            ) from error


def _fingerprint(setup: Setup) -> str:
    """The design counts by what it draws, so editing a user's design starts a new journal."""
    population = setup.design.population(500)
    drawn = setup.design.sample(500).write_csv(), population.effect.tolist(), population.compliance.tolist()
    asked = (
        setup.rules,
        setup.versus,
        setup.level,
        setup.estimator,
        setup.seed,
        sorted(setup.fit_options.items()),
    )
    return hashlib.sha256(repr((drawn, asked, version("ivrules"))).encode()).hexdigest()[:16]
