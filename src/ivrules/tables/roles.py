"""Which column plays which part, as the user said it."""

from collections import Counter
from dataclasses import dataclass
from numbers import Real
from typing import Any

from ivrules.errors import IVRulesError
from ivrules.options import check_notation
from ivrules.tables.missing_codes import Declared, declared_codes, plain_codes
from ivrules.tables.names import nearest_name

MOST_COVARIATES = 500


@dataclass(frozen=True)
class Roles:
    outcome: str
    treatment: str
    instrument: str | None
    covariates: list[str]
    decide_on: list[str]
    weights: str | None = None
    cluster: str | None = None
    instrument_probability: float | str | None = None
    treated: object = None
    encouraged: object = None
    higher_is_better: bool = True
    missing_outcome: str | None = None
    outcome_range: tuple[float, float] | None = None
    strata: list[str] | None = None
    categories: list[str] | None = None
    missing_values: Any = None
    encoding: str | None = None
    decimal: str | None = None

    def __post_init__(self) -> None:
        self._check_names()
        self._check_groups()
        check_notation(self.encoding, self.decimal)
        if self.missing_values is not None:  # as plain lists, which a study's settings can be written with
            object.__setattr__(self, "missing_values", plain_codes(self.missing_values))
        known = self.instrument_probability
        if not (
            known is None or isinstance(known, str) or (isinstance(known, Real) and 0 < float(known) < 1)
        ):
            raise IVRulesError(
                f"instrument_probability is {known!r}. Give a number strictly between 0 and 1, or a column."
            )
        if self.missing_outcome not in (None, "weight", "drop"):
            raise IVRulesError(f"missing_outcome is {self.missing_outcome!r}. Give 'weight' or 'drop'.")
        if self.higher_is_better not in (True, False):
            raise IVRulesError(f"higher_is_better is {self.higher_is_better!r}. Give True or False.")
        span = self.outcome_range
        if span is not None and not (
            isinstance(span, tuple | list)
            and len(span) == 2
            and all(isinstance(end, Real) for end in span)
            and 0 < span[1] - span[0] < float("inf")
        ):
            raise IVRulesError(f"outcome_range is {span!r}. Give two finite numbers: (lowest, highest).")

    def _check_names(self) -> None:
        for name in self.columns:
            if not isinstance(name, str):
                raise IVRulesError(
                    f"Columns are named by text, but one is given as {name!r:.60}. Give its name."
                )
        if len(self.covariates) > MOST_COVARIATES:
            raise IVRulesError(
                f"There are {len(self.covariates):,} covariates; the limit is {MOST_COVARIATES}. Name fewer."
            )
        main = {"outcome": self.outcome, "treatment": self.treatment, "instrument": self.instrument}
        for role, column in main.items():
            if column in self.covariates:
                raise IVRulesError(
                    f"'{column}' is the {role}, so it can't be a covariate too. Covariates must be known "
                    "before the instrument is set: leave it out."
                )
        if len(set(main.values())) < 3:
            raise IVRulesError(
                "The outcome, treatment and instrument must be different columns, but are "
                f"{self.outcome!r}, {self.treatment!r} and {self.instrument!r}. To go without an "
                "instrument, say instrument=None."
            )
        for name, count in Counter(self.covariates).most_common(1) + Counter(self.decide_on).most_common(1):
            if count > 1:
                raise IVRulesError(f"Covariate '{name}' is named {count} times. Name it once.")
        for name in self.decide_on:
            if name not in self.covariates:
                raise IVRulesError(
                    f"decide_on names '{name}', which is not a covariate."
                    f"{nearest_name(str(name), self.covariates)} Add it to covariates, or leave it out."
                )

    def _check_groups(self) -> None:
        for name in self.strata or ():
            if name in (self.outcome, self.treatment, self.instrument):
                raise IVRulesError(
                    f"strata names '{name}', which is the outcome, the treatment or the instrument. "
                    "Strata are groups that were fixed before the instrument was set."
                )
        for name in self.categories or ():
            if name not in self.columns:
                raise IVRulesError(
                    f"categories names {name!r}, which is not one of the columns in use."
                    f"{nearest_name(str(name), self.columns)} Add it to covariates, or leave it out."
                )
            if name in (self.outcome, self.weights, self.instrument_probability):
                raise IVRulesError(f"categories names '{name}', which must be a quantity. Leave it out.")

    @property
    def groups(self) -> list[str]:
        """The cluster and the strata."""
        return [name for name in (self.cluster, *(self.strata or ())) if name is not None]

    @property
    def missing_codes(self) -> Declared:
        """A plain list spares the groups, as 99 may well be a cluster's number."""
        spared = [name for name in self.groups if name not in self.covariates]
        measured = [name for name in self.columns if name not in spared]
        return declared_codes(self.missing_values, measured, self.groups)

    @property
    def columns(self) -> list[str]:
        known = self.instrument_probability if isinstance(self.instrument_probability, str) else None
        optional = (self.instrument, self.weights, self.cluster, known)
        return [
            self.outcome,
            self.treatment,
            *(name for name in optional if name is not None),
            *(self.strata or ()),
            *self.covariates,
        ]
