"""Designs that real studies have: strata, sites, skewed covariates, and people with no comparison.

Each draws a world, such as its sites' odds and levels, and returns how to draw people from it.
"""

from collections.abc import Callable
from dataclasses import dataclass, field

import numpy as np
import polars as pl
from scipy.special import expit

from ivrules.simulation.design import Population


@dataclass(frozen=True)
class People:
    columns: dict
    chance: np.ndarray | float  # of the offer
    baseline: np.ndarray | float
    effect: np.ndarray | float = 0.2
    compliance: np.ndarray | float = 0.6
    lottery: np.ndarray | None = None  # groups in which the number of offers is fixed
    together: np.ndarray | None = None  # groups that are assigned whole
    binary: bool = False
    attrition: np.ndarray | None = None  # added to the log odds of an observed outcome, if offered

    def without(self, hidden):
        return (1 - self.compliance) * (0.1 + 0.6 * hidden)

    def sample(self, rng):
        n = len(self.columns["x1"])
        unit = np.arange(n) if self.together is None else self.together
        first = np.unique(unit, return_index=True)[1]
        luck = rng.random(len(first))
        if self.lottery is not None:  # each one's place in their lottery's queue
            queue = pl.DataFrame({"luck": luck, "lottery": self.lottery[first]})
            luck = (
                queue.select(((pl.col("luck").rank() - 0.5) / pl.len()).over("lottery"))
                .to_series()
                .to_numpy()
            )
        z, hidden = 1.0 * (luck[unit] < self.chance), rng.integers(0, 2, n)
        a = 1.0 * (rng.random(n) < self.without(hidden) + z * self.compliance)
        mean = self.baseline + a * self.effect + (hidden - 0.5) * (0.1 if self.binary else 1)
        y = 1.0 * (rng.random(n) < mean) if self.binary else mean + rng.standard_normal(n)
        if self.attrition is not None:
            y[rng.random(n) > expit(1 + z * self.attrition)] = np.nan
        return pl.DataFrame({**self.columns, "z": z, "a": a, "y": y})

    def population(self):
        none = np.zeros(len(self.columns["x1"]))
        without, effect = none + self.without(0.5), none + self.effect
        uptake = without, without + self.compliance
        return Population(
            pl.DataFrame(self.columns), none + self.chance, uptake, effect, effect * self.compliance
        )


@dataclass(frozen=True)
class Study:
    n: int
    world: Callable  # rng -> (n -> People)
    covariates: tuple = ("x1", "x2")
    options: dict = field(default_factory=dict)
    depth: int | None = None
    absorb: str | None = None  # the odds are equal, so compare with 2SLS that absorbs this column


def normals(rng, n, count=2):
    return {f"x{j}": rng.standard_normal(n) for j in range(1, count + 1)}


def text(codes):
    return np.char.add("s", codes.astype(str))


def grouped(count, odds=1.0, level=1.0, label=text, fixed=False, slope=0.0, varies=0.0, share=0.0, **more):
    """Groups whose log odds rise with their outcome's level. `slope` is that of the log odds on x2."""

    def world(rng):
        shock, other = rng.standard_normal((2, count))

        def draw(n):
            x, site = normals(rng, n), np.arange(n) % count
            if more.get("uneven"):
                sizes = np.exp(other)
                site = rng.choice(count, n, p=sizes / sizes.sum())
            x["x2"] = x["x2"] + 0.5 * shock[site]
            weight = np.exp(0.5 * rng.standard_normal(n))
            chance = expit(share + odds * (0.8 * shock + 0.6 * other)[site] + slope * x["x2"])
            return People(
                x | {"site": label(site), "w": weight, "region": site // 10},
                chance.clip(0.1, 0.9) if more.get("clip", True) else chance,
                level * shock[site]
                + 0.5 * x["x1"]
                + 0.3 * x["x2"]
                + more.get("by_weight", 0) * np.log(weight),
                0.2 + varies * x["x1"] + more.get("by_site", 0) * shock[site],
                (0.6 + more.get("complies", 0) * np.tanh(shock))[site],
                lottery=site if fixed else None,
                attrition=shock[site] if more.get("attrition") else None,
            )

        return draw

    return world


def crossed(*counts, additive=False, label=text):
    def world(rng):
        shock = rng.standard_normal(counts)
        if additive:
            shock = np.add.outer(*(0.7 * rng.standard_normal(count) for count in counts))

        def draw(n):
            x, codes = normals(rng, n), tuple(rng.integers(0, count, n) for count in counts)
            names = {
                name: label(each) for name, each in zip(("school", "year", "grade"), codes, strict=False)
            }
            return People(x | names, expit(shock[codes]).clip(0.1, 0.9), 0.7 * shock[codes] + 0.5 * x["x1"])

        return draw

    return world


def villages(count, per_stratum):
    """Villages of unequal size are assigned whole, within strata of like villages."""

    def world(rng):
        stratum = np.arange(count) // per_stratum
        level, sizes = rng.standard_normal(count)[stratum], np.exp(0.4 * rng.standard_normal(count))
        shock = level + 0.3 * rng.standard_normal(count) + 0.5 * np.log(sizes)
        chance = np.full(count, 0.5) if per_stratum in (2, count) else np.where(level > 0, 0.75, 0.25)

        def draw(n):
            x, village = normals(rng, n), rng.choice(count, n, p=sizes / sizes.sum())
            village[:count] = np.arange(count)
            names = {"village": text(village), "site": stratum[village]}
            baseline = shock[village] + 0.5 * x["x1"]
            return People(x | names, chance[village], baseline, lottery=stratum[village], together=village)

        return draw

    return world


def households(rng):
    def draw(n):
        x, home = normals(rng, n), np.repeat(np.arange(n), rng.integers(1, 4, n))[:n]
        coded = {"age": rng.integers(18, 70, n), "educ": rng.integers(6, 18, n), "state": text(home % 30)}
        return People(x | coded | {"home": home}, 0.5, rng.standard_normal(n)[home] + coded["age"] / 30)

    return draw


def plain(make, count=2):
    """No groups: `make` gives the people's other fields from their normal covariates."""

    def world(rng):
        def draw(n):
            x = normals(rng, n, count)
            fields = {"columns": x, "chance": 0.5, "baseline": 0.5 * x["x1"] + 0.3 * x["x2"]}
            return People(**fields | make(x))

        return draw

    return world


def skewed(shape, odds=0.8):
    """The odds and the outcome follow x2, which the study sees only through `shape`."""
    return plain(
        lambda x: {
            "columns": x | {"x2": shape(x["x2"])},
            "chance": expit(odds * x["x2"]),
            "baseline": x["x2"],
            "effect": 0.3,
        }
    )


def weak_confounders(count, shape=np.asarray):
    def make(x):
        seen = {name: shape(values) for name, values in x.items()}
        index = sum((v - v.mean()) / v.std() for v in seen.values()) / np.sqrt(count)
        return {"columns": seen, "chance": expit(0.6 * index), "baseline": 0.7 * index}

    return plain(make, count)


def automatic(inside, odds=0.0, exceptions=0.0):
    """Everyone `inside` gets the offer, and has another effect and level."""

    def make(x):
        return {
            "chance": np.where(inside(x), 1 - exceptions, expit(odds * x["x2"])),
            "baseline": 0.5 * x["x1"] + 0.3 * x["x2"] + 0.5 * inside(x),
            "effect": 0.6 + 0.3 * x["x1"] - 2 * inside(x),
        }

    return plain(make, 3)


def unmoved(compliance, lower):
    return plain(lambda x: {"compliance": compliance(x), "effect": 0.8 + 0.3 * x["x1"] - 1.5 * lower(x)}, 3)


def rivals(count):
    return plain(lambda x: {"effect": 0.3 + 0.5 * sum(x[f"x{j}"] for j in range(1, count + 1))}, 5)


def binary_sites(rng):
    shock = rng.standard_normal(60)

    def draw(n):
        x, site = normals(rng, n), np.arange(n) % 60
        baseline = 0.1 + 0.6 * expit(1.5 * shock[site] + 0.5 * x["x1"])
        return People(x | {"site": site}, expit(shock[site]).clip(0.1, 0.9), baseline, 0.1, binary=True)

    return draw


def numbered(count):
    return tuple(f"x{j}" for j in range(1, count + 1))


def top_quarter(x):
    return x["x2"] > 0.674


SITE, STRATA, CODES = ("x1", "x2", "site"), {"strata": "site"}, np.asarray
CELLS = ("x1", "x2", "school", "year")
STUDIES = {
    "300 lotteries of 10, as text": Study(3000, grouped(300, fixed=True), SITE),
    "300 lotteries of 10, odds barely unequal": Study(3000, grouped(300, odds=0.2), SITE),
    "300 lotteries of uneven size, `strata`": Study(
        3000, grouped(300, uneven=True, varies=0.5), options=STRATA
    ),
    "40 sites, as text and `cluster`": Study(3000, grouped(40), SITE, {"cluster": "site"}),
    "40 sites, as `cluster` only": Study(3000, grouped(40), options={"cluster": "site"}),
    "40 sites as text, whose compliance follows their effect": Study(
        4000, grouped(40, by_site=0.3, complies=0.3), SITE
    ),
    "40 sites as `strata`, likewise": Study(4000, grouped(40, by_site=0.3, complies=0.3), options=STRATA),
    "100 sites as integer codes": Study(20_000, grouped(100, label=CODES), SITE),
    "100 sites as codes, odds barely unequal": Study(3000, grouped(100, odds=0.15, label=CODES), SITE),
    "60 sites as codes, a binary outcome": Study(3000, binary_sites, SITE),
    "20 schools × 12 years as text, odds by cell": Study(4800, crossed(20, 12), CELLS),
    "200 schools and 30 years as codes, odds by each": Study(
        4000, crossed(200, 30, additive=True, label=CODES), CELLS
    ),
    "10 schools × 5 years × 4 grades": Study(4000, crossed(10, 5, 4), (*CELLS, "grade")),
    "`strata`, and odds that follow a covariate": Study(
        3000, grouped(200, slope=0.7, clip=False, odds=0.5), options=STRATA
    ),
    "`strata` of 6, with weights and clusters": Study(
        3000,
        grouped(500, fixed=True, by_weight=1, varies=0.5),
        options=STRATA | {"weights": "w", "cluster": "region"},
    ),
    "`strata` of 8, with attrition by stratum and arm": Study(
        3200, grouped(400, fixed=True, attrition=True), options=STRATA | {"missing_outcome": "weight"}
    ),
    "Matched pairs": Study(2000, grouped(1000, odds=0, level=2, fixed=True), options=STRATA, absorb="site"),
    "Matched pairs, effects vary": Study(
        2000, grouped(1000, odds=0, fixed=True, varies=0.7), options=STRATA, depth=2
    ),
    "One offer in each 4": Study(
        2000, grouped(500, odds=0, level=2, fixed=True, share=-1.1), options=STRATA, absorb="site"
    ),
    "50 `strata`, equal odds": Study(2000, grouped(50, odds=0, level=2), options=STRATA, absorb="site"),
    "50 pairs of villages": Study(2000, villages(100, 2), options=STRATA | {"cluster": "village"}),
    "Villages in `strata` of 4, unequal odds": Study(
        3000, villages(200, 4), options=STRATA | {"cluster": "village"}
    ),
    "100 villages assigned whole, as text too": Study(
        2000, villages(100, 100), ("x1", "x2", "village"), {"cluster": "village"}
    ),
    "Households of 1 to 3, coded covariates": Study(
        2000, households, ("x1", "age", "educ", "state"), {"cluster": "home"}
    ),
    "Lognormal income": Study(100_000, skewed(lambda x: np.exp(10 + x))),
    "Pareto-like income": Study(10_000, skewed(lambda x: np.exp(np.exp(0.6 * x)))),
    "60 weak confounders": Study(1500, weak_confounders(60), numbered(60)),
    "40 rare binary confounders": Study(1500, weak_confounders(40, lambda x: 1.0 * (x > 1.3)), numbered(40)),
    "Automatic offer above a cut-off": Study(2000, automatic(top_quarter), numbered(3)),
    "The same, with rising odds and 1% exceptions": Study(
        3000, automatic(top_quarter, 0.7, 0.01), numbered(3)
    ),
    "Automatic offer on two conditions": Study(
        2000, automatic(lambda x: (x["x2"] > 0) & (x["x3"] > 0.4)), numbered(3)
    ),
    "Automatic offer on a sum": Study(2000, automatic(lambda x: x["x2"] + x["x3"] > 1.2), numbered(3)),
    "A quarter have 3% compliance": Study(
        4000, unmoved(lambda x: 0.6 - 0.57 * top_quarter(x), top_quarter), numbered(3)
    ),
    "The same, in a small study": Study(
        1000, unmoved(lambda x: 0.6 - 0.57 * top_quarter(x), top_quarter), numbered(3)
    ),
    "A quarter have 15% compliance": Study(
        4000, unmoved(lambda x: 0.6 - 0.45 * top_quarter(x), top_quarter), numbered(3)
    ),
    "Compliance and effect fade together": Study(
        4000,
        unmoved(lambda x: 0.7 * expit(1.5 - 2.5 * x["x2"]), lambda x: expit(2.5 * x["x2"] - 1.5)),
        numbered(3),
    ),
    "A tree of depth 1; 3 covariates matter alike": Study(3000, rivals(3), numbered(5), depth=1),
    "A tree of depth 2; 4 covariates matter alike": Study(3000, rivals(4), numbered(5), depth=2),
}
