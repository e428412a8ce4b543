"""A simulated world whose truths can be computed."""

import io
import pkgutil
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import cloudpickle
import numpy as np
import polars as pl
import scipy.special

from ivrules.errors import IVRulesError
from ivrules.tables.covariates import describe
from ivrules.tables.read import read_table

if TYPE_CHECKING:
    from ivrules.analysis.effects import Effects

People = Mapping[str, np.ndarray]
Draw = Callable[[np.random.Generator, int], Any]
Seed = int | Sequence[int] | np.random.Generator
ROLES = ("instrument", "treatment", "outcome")


@dataclass(frozen=True)
class Population:
    """Fresh people with their true conditional means; every array has one entry a person."""

    covariates: pl.DataFrame
    instrument_probability: np.ndarray
    uptake: tuple[np.ndarray, np.ndarray]  # P(treated) without and with encouragement
    effect: np.ndarray  # of treatment
    encouragement_effect: np.ndarray

    @property
    def compliance(self) -> np.ndarray:
        return self.uptake[1] - self.uptake[0]

    def take(self, rows: np.ndarray) -> "Population":
        return Population(
            self.covariates[rows],
            self.instrument_probability[rows],
            (self.uptake[0][rows], self.uptake[1][rows]),
            self.effect[rows],
            self.encouragement_effect[rows],
        )

    def described_by(self, study: "Effects") -> "Population":
        """Without the kinds of people that the study left out."""
        regions = [omission.region for omission in study.comparisons.omissions if omission.region]
        if not regions:
            return self
        names = list(dict.fromkeys(name for region in regions for name in region.names))
        text = [c.terms[0][0] for region in regions for c in region.conditions if c.levels]
        people = read_table(self.covariates, names, text=text)
        covariates = {covariate.name: covariate for covariate in describe(people, names)}
        inside = np.any([region.holds(people, covariates) for region in regions], axis=0)
        return self.take(np.flatnonzero(~inside))


@dataclass(frozen=True)
class Design:
    """How covariates `w`, a hidden factor `u`, instrument `z`, treatment `a` and outcome arise.

    people(rng, n)      a dict of covariate arrays
    instrument(w)       P(z = 1)
    treatment(w, z, u)  P(a = 1)
    outcome(w, a, u)    the outcome's mean
    noise(rng, n)       mean-zero noise added to it; None makes the outcome binary
    hidden              the equally likely values of u, which is independent of w and z
    rules               what `simulate` asks by default
    """

    name: str
    people: Draw
    instrument: Callable[[People], Any]
    treatment: Callable[[People, Any, Any], Any]
    outcome: Callable[[People, Any, Any], Any]
    noise: Draw | None = None
    hidden: Sequence[float] = (0.0, 1.0)
    about: str = ""
    rules: Sequence[Mapping[str, Any]] = ({"treat": 0.25},)

    def sample(self, n: int, seed: Seed = 0) -> pl.DataFrame:
        """The covariates of `n` people, then the columns instrument, treatment and outcome."""
        rng = np.random.default_rng(seed)
        people = self.people(rng, n)

        def flip(role: str, probability: Any) -> np.ndarray:
            return (rng.random(n) < self._probability(role, probability)).astype(float)

        hidden = rng.choice(self.hidden, n)
        instrument = flip("instrument", self.instrument(people))
        treatment = flip("treatment", self.treatment(people, instrument, hidden))
        mean = self.outcome(people, treatment, hidden)
        outcome = flip("outcome", mean) if self.noise is None else mean + self.noise(rng, n)
        return pl.DataFrame({**people, "instrument": instrument, "treatment": treatment, "outcome": outcome})

    def population(self, n: int, seed: Seed = 0) -> Population:
        """Fresh people, with the hidden factor averaged out exactly."""
        people = self.people(np.random.default_rng(seed), n)
        no, yes = np.zeros(n), np.ones(n)
        levels = [np.full(n, value) for value in self.hidden]
        without, given = (np.array([no + self.treatment(people, z, u) for u in levels]) for z in (no, yes))
        effect = np.array([no + self.outcome(people, yes, u) - self.outcome(people, no, u) for u in levels])
        return Population(
            covariates=pl.DataFrame(dict(people) or {"": no}),
            instrument_probability=no + self.instrument(people),
            uptake=(without.mean(axis=0), given.mean(axis=0)),
            effect=effect.mean(axis=0),
            encouragement_effect=((given - without) * effect).mean(axis=0),
        )

    def __reduce__(self) -> tuple[Any, ...]:
        """Workers receive a design whole, since they can't import a user's script."""
        _DesignPickler(parts := io.BytesIO()).dump(vars(self))
        return _unpack, (parts.getvalue(),)

    def _probability(self, role: str, values: Any) -> Any:
        low, high = np.min(values), np.max(values)
        if not (low >= 0 and high <= 1):
            raise IVRulesError(
                f"In design '{self.name}', {role} must give probabilities, but ranges from {low:.3g} to "
                f"{high:.3g}. Keep it within 0 and 1"
                + (", or give `noise` for a continuous outcome." if role == "outcome" else ".")
            )
        return values


class _DesignPickler(cloudpickle.Pickler):
    def reducer_override(self, value: Any) -> Any:
        """SciPy's functions, such as expit, name no module, so pickle would credit them to the script."""
        name = value.__name__ if isinstance(value, np.ufunc) else None
        if name and getattr(scipy.special, name, None) is value:
            return pkgutil.resolve_name, (f"scipy.special:{name}",)
        return super().reducer_override(value)


def _unpack(parts: bytes) -> Design:
    return Design(**cloudpickle.loads(parts))
