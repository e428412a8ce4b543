"""Scoring new people, and what to refuse or warn of when they are unlike the study's."""

from collections import Counter
from collections.abc import Iterable
from typing import Any, TypedDict, Unpack

import numpy as np
import polars as pl

from ivrules.errors import IVRulesError
from ivrules.policy.policy import Policy
from ivrules.scores.menu import Menu
from ivrules.tables.covariates import refuse_infinite
from ivrules.tables.missing_codes import declared_codes
from ivrules.tables.names import nearest_name
from ivrules.tables.read import ROW
from ivrules.tables.strangeness import Strangeness


class Options(TypedDict, total=False):
    """How to read new people."""

    missing_values: Any  # codes beyond those that the study named: a list, or a dict by column
    encoding: str | None
    decimal: str | None
    allow_unfamiliar: str | Iterable[str] | None  # covariates in which most people really are new


class Newcomers:
    """Scores one table of people, a batch at a time. Whether it is sound is known only at the end."""

    def __init__(self, policy: Policy, **options: Unpack[Options]) -> None:
        for name in options.keys() - Options.__annotations__:
            raise TypeError(f"There is no option {name!r}. Give {', '.join(Options.__annotations__)}.")
        self.policy = policy
        names = [covariate.name for covariate in policy.covariates]
        declared = declared_codes(options.get("missing_values"), names)
        self.reading: dict[str, Any] = policy.reading() | {"missing_values": declared, "numbered": True}
        self.reading |= {"encoding": options.get("encoding"), "decimal": options.get("decimal")}
        self._allowed = _allowed(options.get("allow_unfamiliar"), names)
        self._columns = [Strangeness(each, declared.get(each.name) == ()) for each in policy.used.values()]
        self.people = self.blank_rows = 0
        self.unfamiliar: Counter[str] = Counter()  # by covariate
        self._left_out: Counter[str] = Counter()  # by description

    def flags(self, people: pl.DataFrame) -> np.ndarray:
        """Who is unfamiliar in any covariate."""
        flags = self.policy.unfamiliar(people)
        self.unfamiliar.update({name: int(flagged.sum()) for name, flagged in flags.items()})
        return np.any([np.zeros(people.height, bool), *flags.values()], axis=0)

    def menu(self, people: pl.DataFrame) -> Menu:
        """Of a batch that was read with the arguments in `reading`."""
        rows = people[ROW].to_numpy()
        self.people += people.height
        self.blank_rows = int(rows[-1]) - self.people if len(rows) else 0
        columns = {ROW: people[ROW]}
        for each in self._columns:
            column = people[each.covariate.name]
            if not each.covariate.levels:
                refuse_infinite(column, rows)
            columns[column.name] = each.add(column, rows)
        people, covariates = pl.DataFrame(columns), {each.name: each for each in self.policy.covariates}
        for region in self.policy.left_out:
            self._left_out[str(region)] += int(region.holds(people, covariates).sum())
        return self.policy.menu(people)

    def check(self, *, listing: bool) -> None:
        """Refuse a table that seems to be coded unlike the study's. For a list, odd numbers count too."""
        for each in self._columns:
            each.refuse_codes()
            if each.covariate.name not in self._allowed:
                each.refuse_recoded()
                if listing or each.covariate.levels:
                    each.refuse_mostly_unfamiliar()

    def warnings(self) -> list[str]:
        found = [message for each in self._columns for message in each.warnings()]
        found += [
            f"{count:,} people have {who}. The study could not show the effect for such people, so their "
            "scores are extrapolated."
            for who, count in (+self._left_out).items()
        ]
        if self.blank_rows:
            found.append(
                f"Wholly blank rows ({self.blank_rows:,}) are skipped, so the results are for the "
                f"{self.people:,} other rows, in order."
            )
        return found

    def lone_codes(self) -> list[str]:
        return [message for each in self._columns for message in each.lone_codes]


def _allowed(given: Any, names: list[str]) -> list[str]:
    if given is not None and not isinstance(given, Iterable):
        raise IVRulesError(f"allow_unfamiliar is {given!r}. Give a list of covariates.")
    allowed = [] if given is None else [given] if isinstance(given, str) else list(given)
    for name in allowed:
        if name not in names:
            raise IVRulesError(
                f"allow_unfamiliar names {name!r}, which is not one of the rule's covariates."
                f"{nearest_name(str(name), names) or ' Leave it out.'}"
            )
    return allowed
