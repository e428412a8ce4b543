"""Kinds of people, described by their covariates."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np
import polars as pl

from ivrules.tables.covariates import Covariate


@dataclass(frozen=True)
class Condition:
    """A text covariate has one of `levels`; or a weighted sum of numbers lies in (`low`, `high`]."""

    terms: tuple[tuple[str, float], ...]  # (covariate, weight); usually one covariate, of weight 1
    low: float = -np.inf
    high: float = np.inf
    missing: bool = False  # whether it holds where a number is missing
    levels: tuple[str, ...] = ()

    def total(self, people: pl.DataFrame, covariates: Mapping[str, Covariate]) -> np.ndarray:
        total = np.zeros(people.height)
        for name, weight in self.terms:
            total += weight * covariates[name].encode(people[name])
        return total

    def covers(self, total: np.ndarray) -> np.ndarray:
        return ((total > self.low) & (total <= self.high)) | (np.isnan(total) & self.missing)

    def holds(self, people: pl.DataFrame, covariates: Mapping[str, Covariate]) -> np.ndarray:
        total = self.total(people, covariates)
        if self.levels:
            return np.isin(covariates[self.terms[0][0]].levels, self.levels)[total.astype(int)]
        return self.covers(total)

    def __str__(self) -> str:
        parts = (f"{weight:+g}·{name}".replace("+1·", "+").replace("-1·", "-") for name, weight in self.terms)
        name = " ".join(f"{part[0]} {part[1:]}" for part in parts).removeprefix("+ ")
        if self.levels:
            return f"{name} in {{{', '.join(map(repr, self.levels))}}}"
        if self.low >= self.high:
            return f"{name} missing"
        ends = ((">", self.low), ("<=", self.high))
        words = " and ".join(f"{name} {sign} {end:.12g}" for sign, end in ends if np.isfinite(end))
        return f"({words or name} or missing)" if self.missing else words or f"{name} not missing"


@dataclass(frozen=True)
class Region:
    """The people for whom every condition holds."""

    conditions: tuple[Condition, ...]

    def __str__(self) -> str:
        return " and ".join(map(str, self.conditions))

    @property
    def names(self) -> list[str]:
        return list(dict.fromkeys(name for condition in self.conditions for name, _ in condition.terms))

    def holds(self, people: pl.DataFrame, covariates: Mapping[str, Covariate]) -> np.ndarray:
        return np.all([condition.holds(people, covariates) for condition in self.conditions], axis=0)
